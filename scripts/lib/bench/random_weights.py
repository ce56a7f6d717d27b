"""Writes a quantized model in a real model's shape, in seconds, from a pool of random blocks.

It runs as `python random_weights.py SHAPE_AS_JSON TYPE FILE`, in a Python that has the natives.
"""

from __future__ import annotations

import ctypes
import functools
import json
import math
import random
import re
import struct
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from llama import capi
from llama._synthetic.gguf_writer import F16, F32, header
from llama._synthetic.random_model import RandomModel, tokens_of

# Every row is a whole number of pieces, and a piece is a whole number of blocks of any type.
_PIECE, _POOL = 256, 2048
# A line of `llama quantize --dry-run` for a tensor that it would quantize.
_PLANNED = re.compile(r"\] (\S+\.weight) .* MiB \((\w+)\)$", re.MULTILINE)

_Tensors = Mapping[str, tuple[int, ...]]


class Shape(NamedTuple):
    """A Llama, or with `experts` a Qwen3 mixture of experts, where `hidden` is an expert's."""

    layers: int
    width: int
    hidden: int
    heads: int
    kv_heads: int
    head_width: int
    vocabulary: int
    tied_output: bool = False
    experts: int = 0
    experts_used: int = 0


def write(shape: Shape, kind: str, path: Path) -> None:
    """`kind` is a type of `llama quantize`, which also chooses the type of each tensor."""
    model, tensors = _description(shape), dict(_tensors(shape))
    # The quantizer plans from the header alone, so its input is a hole in the file.
    floats = {
        name: F16 if len(sizes) > 1 and "_inp" not in name else F32
        for name, sizes in tensors.items()
    }
    with path.open("wb") as file:
        file.write(_header(model, tensors, floats))
        file.truncate(file.tell() + sum(_size(tensors[name], floats[name]) for name in tensors))
    types = floats | _planned_types(path, kind)
    model.metadata["general.file_type"] = getattr(capi, f"LLAMA_FTYPE_MOSTLY_{kind}")
    model.metadata["general.quantization_version"] = 2
    with path.open("wb") as file:
        file.write(_header(model, tensors, types))
        for name, sizes in tensors.items():
            file.writelines(_data(name, sizes, types[name], shape))


def _description(shape: Shape) -> RandomModel:
    model = RandomModel("qwen3moe" if shape.experts else "llama")
    model.metadata["general.name"] = "random weights"
    model.add_tokenizer("llama", tokens_of(shape.vocabulary))
    model.add_hyperparameters(
        {
            "context_length": 32768,
            "block_count": shape.layers,
            "embedding_length": shape.width,
            "feed_forward_length": shape.hidden * (shape.experts_used or 1),
            "attention.head_count": shape.heads,
            "attention.head_count_kv": shape.kv_heads,
            "attention.key_length": shape.head_width,
            "attention.value_length": shape.head_width,
            "attention.layer_norm_rms_epsilon": 1e-5,
            "rope.freq_base": 500000.0,
        }
    )
    if shape.experts:
        counts = {"expert_count": shape.experts, "expert_used_count": shape.experts_used}
        model.add_hyperparameters({**counts, "expert_feed_forward_length": shape.hidden})
    return model


def _tensors(shape: Shape) -> Iterator[tuple[str, tuple[int, ...]]]:
    width, hidden, head = shape.width, shape.hidden, shape.head_width
    yield "token_embd.weight", (width, shape.vocabulary)
    yield "output_norm.weight", (width,)
    if not shape.tied_output:
        yield "output.weight", (width, shape.vocabulary)
    layer: dict[str, tuple[int, ...]] = {
        "attn_norm": (width,),
        "attn_q": (width, shape.heads * head),
        "attn_k": (width, shape.kv_heads * head),
        "attn_v": (width, shape.kv_heads * head),
        "attn_output": (shape.heads * head, width),
        "ffn_norm": (width,),
    }
    ffn = {"ffn_gate": (width, hidden), "ffn_up": (width, hidden), "ffn_down": (hidden, width)}
    if shape.experts:
        layer |= {"attn_q_norm": (head,), "attn_k_norm": (head,)}
        layer["ffn_gate_inp"] = (width, shape.experts)
        layer |= {f"{name}_exps": (*sizes, shape.experts) for name, sizes in ffn.items()}
    else:
        layer |= ffn
    for number in range(shape.layers):
        yield from ((f"blk.{number}.{name}.weight", sizes) for name, sizes in layer.items())


def _size(sizes: tuple[int, ...], kind: int) -> int:
    return capi.ggml_row_size(kind, math.prod(sizes))


def _header(model: RandomModel, tensors: _Tensors, types: Mapping[str, int]) -> bytes:
    layout = [
        (name, sizes, types[name], _size(sizes, types[name])) for name, sizes in tensors.items()
    ]
    return header(model.metadata.items(), layout)


def _planned_types(floats: Path, kind: str) -> dict[str, int]:
    command = [sys.executable, "-m", "llama", "quantize", "--dry-run", str(floats), kind]
    plan = subprocess.run(command, capture_output=True, text=True, errors="replace")
    planned = _PLANNED.findall(plan.stderr)
    if plan.returncode or not planned:
        sys.exit(f"{plan.stderr[-2000:]}`llama quantize --dry-run` gave no plan for {kind}.")
    return {name: getattr(capi, f"GGML_TYPE_{each.upper()}") for name, each in planned}


def _data(name: str, sizes: tuple[int, ...], kind: int, shape: Shape) -> Iterator[bytes]:
    if len(sizes) == 1:
        yield struct.pack("<f", 1) * sizes[0]
        return
    # A matrix keeps the size of a vector. An embedding is as large as what the layers add to it:
    # a small one drowns in what attention gives all tokens alike, and they choose the same experts.
    is_input = name == "token_embd.weight" and not shape.tied_output
    pool = _pool(kind, 1 if is_input else sizes[0] ** -0.5)
    chance, pieces = random.Random(name), math.prod(sizes) // _PIECE
    for first in range(0, pieces, 2**16):
        yield b"".join(chance.choices(pool, k=min(2**16, pieces - first)))


@functools.cache
def _pool(kind: int, deviation: float) -> list[bytes]:
    """Pieces of normally distributed values, in this type."""
    values = (ctypes.c_float * (_PIECE * _POOL))()
    values[:] = [value * deviation for value in _normal_values()]
    size = _size((_PIECE,), kind)
    pool = ctypes.create_string_buffer(size * _POOL)
    capi.ggml_quantize_chunk(kind, values, pool, 0, _POOL, _PIECE, None)
    data = pool.raw
    return [data[start : start + size] for start in range(0, len(data), size)]


@functools.cache
def _normal_values() -> list[float]:
    chance = random.Random(0)
    return [chance.gauss(0, 1) for _ in range(_PIECE * _POOL)]


if __name__ == "__main__":
    write(Shape(*json.loads(sys.argv[1])), sys.argv[2], Path(sys.argv[3]))
