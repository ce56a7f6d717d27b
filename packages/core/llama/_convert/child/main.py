"""The child's procedure: fetch, convert and quantize, or write down why not."""

from __future__ import annotations

import errno
import json
import logging
import sys
import traceback
import warnings
from pathlib import Path

from llama._convert.child import upstream
from llama._convert.child.adapters import Adapter
from llama._convert.child.checkpoints import Checkpoint
from llama._convert.child.quantize import quantize
from llama._convert.request import (
    FAILURE_FILE,
    MODEL_FILE,
    PROJECTOR_FILE,
    QUANTIZED_TYPES,
    REQUEST_FILE,
    Request,
)
from llama._errors import ModelError
from llama_loader import NativesError
from llama_loader.internal import explain

_LONGEST_REASON = 400


def main(folder: str) -> None:
    scratch = Path(folder)
    request = Request(**json.loads((scratch / REQUEST_FILE).read_text("utf-8")))
    level = logging.INFO if request.verbose else logging.WARNING
    logging.basicConfig(level=level, format="%(message)s")
    if not request.verbose:
        warnings.simplefilter("ignore")
    try:
        _convert(request, scratch)
    except Exception as error:
        if request.verbose:
            traceback.print_exc()
        for part in scratch.glob("*.gguf"):
            part.unlink()  # on a full disk, this makes room for the reason
        (scratch / FAILURE_FILE).write_text(_explained(error, request), "utf-8", "replace")
        sys.exit(1)


def _convert(request: Request, scratch: Path) -> None:
    source = Checkpoint(request.source, with_code=request.trust_remote_code)
    if not source.is_adapter and (request.base or request.merge):
        headline = f"{source.name} is no PEFT adapter: it has no adapter_config.json."
        raise ModelError(explain(headline, fix="leave out --base and --merge"))
    if source.is_adapter and not request.merge and request.type in QUANTIZED_TYPES:
        headline = f"An adapter by itself cannot be of type {request.type}."
        raise ModelError(explain(headline, fix="leave out --type, or add --merge"))
    upstream.load(trust_remote_code=request.trust_remote_code, verbose=request.verbose)
    if not source.is_adapter:
        _convert_model(request, source, None, scratch)
        return
    adapter = Adapter(source)
    base = adapter.base(request.base)
    upstream.check_architecture(base)
    adapter.check_base(base)
    if request.merge:
        _convert_model(request, base, adapter, scratch)
    else:
        folders = adapter.write_plain(scratch / "adapter"), base.copy_settings(scratch / "base")
        upstream.convert_adapter(*folders, scratch / MODEL_FILE, request.type or "F32")


def _convert_model(
    request: Request, checkpoint: Checkpoint, adapter: Adapter | None, scratch: Path
) -> None:
    upstream.check_architecture(checkpoint)
    checkpoint.fetch_weights()
    quantized = request.type if request.type in QUANTIZED_TYPES else None
    float_type = None if quantized else request.type
    if adapter:
        adapter.merge_into(checkpoint, scratch / "tokenizer")
        float_type = float_type or "F16"  # BF16 would round small changes away
    elif quantized and "quantization_config" in checkpoint.config:
        float_type = "BF16"  # the converter would otherwise keep FP8
    if upstream.has_projector(checkpoint):
        upstream.convert_model(checkpoint, scratch / PROJECTOR_FILE, float_type, projector=True)
    floats = scratch / ("floats.gguf" if quantized else MODEL_FILE)
    upstream.convert_model(checkpoint, floats, float_type, room_for=quantized)
    if quantized:
        quantize(floats, scratch / MODEL_FILE, quantized, verbose=request.verbose)


def _explained(error: Exception, request: Request) -> str:
    if isinstance(error, (ModelError, NativesError)):
        return str(error)
    why = " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_REASON]
    fix = "check that the checkpoint is complete; --verbose shows the converter's log"
    if "trust_remote_code" in str(error):
        why = "it brings Python code of its own, which was not run"
        fix = "read that code, and if you trust it, add --trust-remote-code"
    elif isinstance(error, ModuleNotFoundError) and error.name:
        fix = f"install the package that has the module {error.name}"
    elif "pre-tokenizer was not recognized" in str(error):
        why, fix = "this llama.cpp does not know its tokenizer", "try a later release"
    elif isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or " requested and " in str(error)
    ):  # numpy reports a short write with no number
        fix = "free some space, or give --out a file on another disk"
    return explain(f"{request.source} cannot be converted.", why=why, fix=fix)
