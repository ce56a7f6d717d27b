"""The benchmark's models, which are made once and kept in the build cache."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf

from llama._synthetic import random_model
from llama_build import cache
from llama_build.smoke.convert_model import smollm2

_SHAPE: dict[str, Any] = {
    "width": 1024,
    "hidden": 2816,
    "layers": 16,
    "kv_heads": 4,
    "vocabulary": 32000,
}


def models(python: Path) -> dict[str, Path]:
    """The small ones, by their names in the report. `python` has llama, and quantizes them."""
    generated = f"generated-{cache.key(*_SHAPE.values())}"
    return {
        "SmolLM2 135M, Q8_0": small_q8_0(python),
        "generated 213M, Q4_K_M": _quantized(python, generated, "Q4_K_M", _generate),
    }


def small_q8_0(python: Path) -> Path:
    return _quantized(python, "smollm2", "Q8_0", lambda out: smollm2(out.parent))


def large(python: Path, kind: str) -> Path:
    return _quantized(python, "smollm2-1.7B", kind, lambda out: smollm2(out.parent, "1.7B"))


def _quantized(python: Path, name: str, kind: str, whole: Callable[[Path], Path]) -> Path:
    def fill(out: Path) -> None:
        tool = [python, "-m", "llama", "quantize", whole(out), out / "model.gguf", kind]
        subprocess.run(list(map(str, tool)), check=True, capture_output=True)
        (out / "whole.gguf").unlink(missing_ok=True)

    return cache.entry(cache.cache_root() / "models" / f"{name}-{kind}", fill) / "model.gguf"


def weight_bytes(path: Path) -> int:
    """What a token reads: all these models use their embedding table as the output layer too."""
    return sum(int(tensor.n_bytes) for tensor in gguf.GGUFReader(path).tensors)


def _generate(folder: Path) -> Path:
    return random_model.decoder(**_SHAPE, tied_output=True).write(folder / "whole.gguf")
