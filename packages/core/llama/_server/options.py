"""Checks the arguments of `Server`, and spells them as those of `llama serve`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise

from llama._model.check import arguments
from llama._model.check.threads import default_threads
from llama_loader.internal import explain

_DEFAULT_CONTEXT = 4096
# Upstream counts the context of all requests in 32 signed bits, after rounding it up.
_LARGEST_CONTEXT = 2**30
# LLAMA_MAX_SEQ and GGML_MAX_N_THREADS
_MOST_PARALLEL, _MOST_THREADS = 256, 512

_ADDRESS_FLAGS = ("--host", "--api-prefix", "--ssl-key-file", "--ssl-cert-file")
_LOG_FLAGS = ("--log-disable", "--no-log-jsonl")
_VERBOSITY_FLAGS = ("-lv", "--verbosity", "--log-verbosity")


def serve_arguments(
    path: str,
    *,
    context: int | None,
    parallel: int | None,
    mmproj: str | os.PathLike[str] | None,
    embeddings: bool,
    reranking: bool,
    gpu_layers: int | None,
    devices: Sequence[str] | None,
    threads: int | None,
    args: Sequence[str | os.PathLike[str]] | None,
) -> list[str]:
    """The arguments of `llama serve`. `args` come last, and so win."""
    words = ["--log-jsonl", "--verbosity", "3", "--host", "127.0.0.1", "--port", "0"]
    words += ["--model", _existing(path), *_context_arguments(context, parallel)]
    if mmproj is not None:
        words += ["--mmproj", _existing(os.fsdecode(mmproj))]
    if embeddings and reranking:
        raise ValueError("a model gives embeddings or reranks, not both: start a Server for each")
    words += ["--embeddings"] if embeddings else ["--reranking"] if reranking else []
    threads = min(default_threads(), _MOST_THREADS) if threads is None else threads
    words += ["--threads", str(arguments.integer("threads", threads, 1, _MOST_THREADS))]
    return [*words, *_gpu_arguments(gpu_layers, devices), *_further_arguments(args)]


def without_config_files(environment: Mapping[str, str]) -> dict[str, str]:
    """`environment`, changed so that the server reads no llama.cpp/config.ini."""
    changed = {**environment, "LLAMA_IGNORE_CONFIG_FILES": "1"}
    # Natives that do not know that variable find the files through these.
    if sys.platform == "win32":
        return {k: v for k, v in changed.items() if k not in ("APPDATA", "PROGRAMDATA")}
    own = environment.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    # The Vulkan loader looks for the user's drivers in both, and llama.cpp only in the first.
    others = environment.get("XDG_CONFIG_DIRS") or "/etc/xdg"
    return changed | {"XDG_CONFIG_HOME": os.devnull, "XDG_CONFIG_DIRS": f"{own}:{others}"}


def _existing(path: str) -> str:
    """Raises the system's own error for a missing file, as `Model` does."""
    os.stat(path)
    return path


def _context_arguments(context: int | None, parallel: int | None) -> list[str]:
    """Upstream's `--ctx-size` is that of all requests together."""
    slots = 1 if parallel is None else arguments.integer("parallel", parallel, 1, _MOST_PARALLEL)
    if context is None:
        return ["--parallel", str(slots), "--ctx-size", str(_DEFAULT_CONTEXT * slots)]
    each = arguments.integer("context", context, 1, _LARGEST_CONTEXT // slots)
    # Without this limit, a slot's share would be rounded up to a multiple of 256.
    limit = ["--kv-unified-per-slot", str(each)]
    return ["--parallel", str(slots), "--ctx-size", str(each * slots), *limit]


def _gpu_arguments(gpu_layers: int | None, devices: Sequence[str] | None) -> list[str]:
    """Names and numbers mean what they do in `Model`."""
    layers = None if gpu_layers is None else arguments.integer("gpu_layers", gpu_layers, -1)
    names = None if devices is None else arguments.texts("devices", devices)
    words = [] if layers is None else ["--gpu-layers", "all" if layers < 0 else str(layers)]
    if layers == 0:
        names = []
    if names is not None:
        words += ["--device", ",".join(name for name in names if name.upper() != "CPU") or "none"]
    return words


def _further_arguments(args: Sequence[str | os.PathLike[str]] | None) -> list[str]:
    """Refuses those that would hide the server's address, or the line that says it is ready."""
    words = [
        os.fsdecode(word) if isinstance(word, os.PathLike) else arguments.text(f"args[{n}]", word)
        for n, word in enumerate(arguments.items("args", () if args is None else args, "str"))
    ]
    for word, value in pairwise([*words, ""]):
        flag = word.replace("_", "-")
        if flag in _ADDRESS_FLAGS:
            why, fix = "it speaks plain HTTP at the root of 127.0.0.1", "run `llama serve` instead"
        elif flag in _LOG_FLAGS or (flag in _VERBOSITY_FLAGS and not _shows_info(value)):
            why = "it learns from the log that the model is ready"
            fix = "leave it out, and set the level of the logger llama.native.server"
        else:
            continue
        raise ValueError(explain(f"A Server cannot take {word} in args.", why=why, fix=fix))
    return words


def _shows_info(verbosity: str) -> bool:
    return verbosity.isdecimal() and int(verbosity) >= 3
