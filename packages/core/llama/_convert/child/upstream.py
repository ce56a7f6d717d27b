"""Runs upstream's scripts in this process, with the guards that they lack.

The guards wrap its classes from outside, so a new release of the converter needs no patch.
"""

from __future__ import annotations

import contextlib
import logging
import re
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from llama._convert.child.checkpoints import Checkpoint
from llama._convert.outputs import require_room
from llama._errors import ModelError
from llama_loader.internal import explain


def load(*, trust_remote_code: bool, verbose: bool) -> None:
    """Import the converter. It then runs a checkpoint's code only if that is trusted."""
    print("Loading the converter", file=sys.stderr)
    import transformers
    from transformers import dynamic_module_utils

    if not verbose:
        transformers.logging.set_verbosity_error()
    # Upstream trusts the tokenizers of some architectures unasked, and lets others ask on stdin.
    open_tokenizer = transformers.AutoTokenizer.from_pretrained

    def from_pretrained(*arguments: Any, **options: Any) -> Any:
        return open_tokenizer(*arguments, **options | {"trust_remote_code": trust_remote_code})

    def refuse(*_: Any, **__: Any) -> None:
        raise PermissionError("a checkpoint's code needs trust_remote_code")

    mock.patch.object(transformers.AutoTokenizer, "from_pretrained", from_pretrained).start()
    if not trust_remote_code:
        # All of transformers' other ways to a checkpoint's code end in this function.
        mock.patch.object(dynamic_module_utils, "get_class_in_module", refuse).start()
    import conversion  # puts its own `gguf` before an installed one

    # transformers 5 calls it so when positions are not scaled.
    conversion.logger.addFilter(lambda record: record.msg != "Unknown RoPE type: default")


def check_architecture(checkpoint: Checkpoint) -> None:
    """Raises ModelError if the converter has no class for the checkpoint."""
    from conversion import TEXT_MODEL_MAP, ModelBase, ModelType, get_model_architecture

    if not (checkpoint.config or ModelBase.load_hparams_guess(checkpoint.folder)):
        inner = sorted(checkpoint.folder.glob("*/*config.json"))
        example = f", such as {inner[-1].parent}" if inner else ""
        fix = f"name a folder that save_pretrained() wrote{example}"
        raise ModelError(explain(f"{checkpoint.name} has no config.json.", fix=fix))
    settings = ModelBase.load_hparams(checkpoint.folder, False)
    name: str = get_model_architecture(settings, ModelType.TEXT)
    if name not in TEXT_MODEL_MAP:
        family = re.compile(re.escape(name.partition("For")[0]) + "(For.*|Model)")
        raise ModelError(
            explain(
                f"{checkpoint.name} is a {name}, an architecture that this llama.cpp lacks.",
                known=", ".join(filter(family.fullmatch, TEXT_MODEL_MAP)),
                fix="use another model, or a later release",
            )
        )


def has_projector(checkpoint: Checkpoint) -> bool:
    from conversion import MMPROJ_MODEL_MAP, ModelBase, ModelType, get_model_architecture

    settings = ModelBase.load_hparams(checkpoint.folder, False)
    return get_model_architecture(settings, ModelType.MMPROJ) in MMPROJ_MODEL_MAP


def convert_model(
    checkpoint: Checkpoint,
    out: Path,
    float_type: str | None,
    *,
    projector: bool = False,
    room_for: str | None = None,
) -> None:
    """`room_for` is a quantized type, for whose file the disk must have room too."""
    print(f"Converting {'the projector of ' * projector}{checkpoint.name}", file=sys.stderr)
    options = ["--outtype", (float_type or "auto").lower(), f"--model-name={checkpoint.short_name}"]
    options += ["--mmproj" if projector else "--sentence-transformers-dense-modules"]
    with _checking_room(out, room_for) as tensors:
        _run("convert_hf_to_gguf.py", checkpoint.folder, "--outfile", out, *options)
    has_dense_layer = any(checkpoint.folder.glob("*_Dense/config.json"))
    if has_dense_layer and not projector and not any(n.startswith("dense_") for n in tensors):
        raise ModelError(
            explain(
                f"{checkpoint.name} would give other embeddings than in sentence-transformers.",
                why="llama.cpp has no Dense layer for this architecture",
                fix="for the vectors before that layer, convert a copy without its folder",
            )
        )


def convert_adapter(adapter: Path, base: Path, out: Path, float_type: str) -> None:
    print("Converting the adapter", file=sys.stderr)
    options = ["--outtype", float_type.lower()]
    with _checking_room(out, None):
        _run("convert_lora_to_gguf.py", adapter, "--base", base, "--outfile", out, *options)


@contextlib.contextmanager
def _checking_room(out: Path, quantized: str | None) -> Iterator[set[str]]:
    """When the writer opens its file, it knows every tensor's size and has computed none.

    The set gets the tensors' names.
    """
    from gguf import GGUFWriter

    open_file, names = GGUFWriter.open_output_file, set[str]()

    def checked(writer: Any, path: Path | None = None) -> None:
        names.update(*writer.tensors)
        size = sum(tensor.nbytes for part in writer.tensors for tensor in part.values())
        if digit := re.search(r"\d", quantized or ""):
            # With its scales, a weight takes about one bit more than its type's name says.
            size += abs(writer.get_total_parameter_count()[0]) * (int(digit[0]) + 1) / 8
        fix = "free some space, or give --out a file on another disk"
        require_room(out.parent.parent, size, purpose="the conversion", fix=fix)
        open_file(writer, path)

    with mock.patch.object(GGUFWriter, "open_output_file", checked):
        yield names


class _Errors(logging.Handler):
    """Keeps what a script logs before it exits."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def _run(script: str, *arguments: str | Path) -> None:
    errors, path = _Errors(), str(Path(sys.path[0], script))
    logging.root.addHandler(errors)
    sys.argv = [path, *map(str, arguments)]
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise RuntimeError("; ".join(errors.messages) or ending.code) from ending
    finally:
        logging.root.removeHandler(errors)
