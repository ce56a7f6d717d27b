"""How much memory a model takes, and how much this machine has left."""

from __future__ import annotations

import contextlib
import ctypes
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from llama import capi
from llama._errors import ModelError
from llama._inspect.header import Header
from llama._model.check.threads import control_groups
from llama._server.captured_run import run_captured
from llama_loader import Natives
from llama_loader.internal import Launcher

_MIB = 2**20
# The tokens that `Model` and the server compute at once.
_BATCH = 512
# Python, the libraries, and a tokenizer's tables.
_PROCESS_BYTES, _BYTES_FOR_A_TOKEN = 36 * _MIB, 400
_DEVICE_ROW = re.compile(r"^\S+ (\d+) (\d+) (\d+)\s*$", re.MULTILINE)
_ERROR_LINE = re.compile(r"^[\d.]+ E (?:\w+: )?(?:error loading model: )?(.+)", re.MULTILINE)


def needed_memory(header: Header, context: int, *, generates: bool) -> int:
    """The bytes that a process needs with a full context. Raises ModelError if it does not load.

    Upstream's `fit-params` builds the model and its context without allocating them, so this holds
    for every architecture. It runs in a child, which a damaged file may abort.
    """
    launcher = Launcher.from_settings()
    # A text to embed is computed in one piece.
    batch = str(_BATCH if generates else context)
    command = [str(launcher.tool_path("llama")), "fit-params", "--fit-print", "on"]
    command += ["-m", header.files[0], "-c", str(context), "-b", batch, "-ub", batch]
    inherited = launcher.tool_environment().items()
    environment = {name: value for name, value in inherited if not name.startswith("LLAMA_ARG_")}
    result = run_captured(command, environment)
    rows = _DEVICE_ROW.findall(result.stdout)
    if result.returncode or not rows:
        reasons = _ERROR_LINE.findall(result.stderr) or result.stderr.strip().splitlines()[-1:]
        raise ModelError(reasons[0] if reasons else f"llama.cpp ended with {result.returncode}")
    weights, cache, scratch = (_MIB * sum(map(int, column)) for column in zip(*rows, strict=True))
    # The tool leaves out the weights that the CPU backend repacks.
    weights = max(weights, header.bytes_by_type.total())
    tokens = header.lengths.get("tokenizer.ggml.tokens", 0)
    if generates:
        # The tool keeps room for the logits of every token of a batch, and generating needs one's.
        # The layers' results share that room, and take about an eighth of it.
        scratch = max(scratch - min(_BATCH, context) * tokens * 4, scratch // 8)
    return weights + cache + scratch + _PROCESS_BYTES + tokens * _BYTES_FOR_A_TOKEN


def available_memory(natives: Natives) -> int:
    """The bytes that are free in main memory, and on the GPUs that have their own."""
    free = _free_on("CPU")
    if sys.platform == "linux":
        free = min([free, *linux_limits(Path("/"))])
    return free + sum(_free_on(each.name) for each in natives.devices if each.kind == "gpu")


def linux_limits(root: Path) -> Iterator[int]:
    """What the system can give without swapping, and the limit of each group above this process."""
    with contextlib.suppress(OSError):
        for size in re.findall(r"MemAvailable: +(\d+) kB", (root / "proc/meminfo").read_text()):
            yield int(size) * 1024
    for folder in control_groups(root, "memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with contextlib.suppress(OSError, ValueError):  # no limit is "max"
                yield int((folder / name).read_text())


def _free_on(device: str) -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    capi.ggml_backend_dev_memory(capi.ggml_backend_dev_by_name(device.encode()), free, total)
    return free.value
