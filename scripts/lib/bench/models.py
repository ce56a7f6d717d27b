"""The benchmark's models, which are made once and kept in the build cache."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lib.bench import random_weights
from lib.bench.random_weights import Shape
from lib.bench.rounds import output_of
from llama._convert.packages import REQUIREMENTS
from llama._synthetic import random_model
from llama_build import cache
from llama_build.smoke.convert_model import smollm2

LLAMA_1B = Shape(16, 2048, 8192, 32, 8, 64, 128256, tied_output=True)
# An eighth of the layers and of the vocabulary, so that the output layer keeps its share.
QWEN3_30B_A3B_PART = Shape(6, 2048, 768, 32, 4, 128, 151936 // 8, experts=128, experts_used=8)

_GRANITE = "ibm-granite/granite-3.1-1b-a400m-instruct", "0da7a48b0276d500ce5922fd2b33944091fc6c09"
_DRAWING = 1  # in the cache's key: raise it when the random weights change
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
    return _quantized(python, "smollm2", "Q8_0", lambda _: smollm2(cache.cache_root() / "models"))


def large(python: Path, kind: str) -> Path:
    return _quantized(python, "smollm2-1.7B", kind, lambda out: smollm2(out, "1.7B"))


def granite(python: Path, kind: str) -> Path:
    """A real mixture of experts. Converting it needs torch in the environment of `python`."""

    def convert(file: Path) -> None:
        if python != Path(sys.executable):  # the benchmark's own environment, and not the user's
            output_of(sys.executable, "-m", "pip", f"--python={python}", "install", *REQUIREMENTS)
        source = "@".join(_GRANITE)
        output_of(python, "-m", "llama", "convert", source, "--type", kind, "--out", file)

    return _kept(f"granite-{_GRANITE[1][:12]}-{kind}", convert)


def with_random_weights(shape: Shape, python: Path, kind: str) -> Path:
    def draw(file: Path) -> None:
        output_of(python, "-I", random_weights.__file__, json.dumps(shape), kind, file)

    return _kept(f"random-{cache.key(shape, _DRAWING)}-{kind}", draw)


def _quantized(python: Path, name: str, kind: str, whole: Callable[[Path], Path]) -> Path:
    """`whole` gives the file to quantize. It is called with a temporary folder."""

    def quantize(file: Path) -> None:
        with cache.scratch() as folder:
            output_of(python, "-m", "llama", "quantize", whole(folder), file, kind)

    return _kept(f"{name}-{kind}", quantize)


def _kept(name: str, make: Callable[[Path], None]) -> Path:
    folder = cache.cache_root() / "models" / name
    return cache.entry(folder, lambda _: make(folder / "model.gguf")) / "model.gguf"


def weight_bytes(path: Path) -> int:
    """What a token reads, in a dense model whose embedding table is its output layer too."""
    import gguf

    return sum(int(tensor.n_bytes) for tensor in gguf.GGUFReader(path).tensors)


def _generate(folder: Path) -> Path:
    return random_model.decoder(**_SHAPE, tied_output=True).write(folder / "whole.gguf")
