"""Writes a GGUF file with the standard library alone. It checks nothing."""

from __future__ import annotations

import struct
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

# ggml's numbers for the types of tensors.
F32, F16, Q8_0 = 0, 1, 8

_ALIGNMENT = 32
# GGUF's numbers for the types of values. Those of numbers go by their `struct` formats.
_NUMBERS = {"B": 0, "b": 1, "H": 2, "h": 3, "I": 4, "i": 5, "f": 6, "?": 7}
_NUMBERS |= {"Q": 10, "q": 11, "d": 12}
_STRING, _ARRAY = 8, 9
_USUAL_FORMATS: dict[type, str] = {bool: "?", int: "I", float: "f"}


class Number(NamedTuple):
    """A metadata value in a chosen `struct` format. A plain int is "I", and a float "f"."""

    format: str
    value: object


class Tensor(NamedTuple):
    """`shape` is in ggml's order: the length of a row comes first."""

    shape: tuple[int, ...]
    type: int
    data: bytes


def write_gguf(
    path: Path,
    metadata: Collection[tuple[str, object]],
    tensors: Collection[tuple[str, Tensor]],
) -> Path:
    """Write the file, so that it is either whole or absent, and return `path`."""
    layout = [(name, shape, kind, len(data)) for name, (shape, kind, data) in tensors]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(header(metadata, layout))
        for _, tensor in tensors:
            file.writelines([tensor.data, bytes(-len(tensor.data) % _ALIGNMENT)])
    return partial.replace(path)


def header(
    metadata: Collection[tuple[str, object]],
    tensors: Collection[tuple[str, tuple[int, ...], int, int]],
) -> bytes:
    """All that comes before the data, from each tensor's name, shape, type and size in bytes."""
    result = bytearray(b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata)))
    for key, value in metadata:
        kind, encoded = _encode(value)
        result += _string(key) + struct.pack("<I", kind) + encoded
    offset = 0
    for name, shape, kind, size in tensors:
        result += _string(name)
        result += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)
        offset += size + -size % _ALIGNMENT
    return bytes(result) + bytes(-len(result) % _ALIGNMENT)


def _encode(value: object) -> tuple[int, bytes]:
    """GGUF's number for the type of `value`, and its bytes."""
    if isinstance(value, str):
        return _STRING, _string(value)
    if isinstance(value, list):
        items = [_encode(item) for item in value]
        start = struct.pack("<IQ", items[0][0] if items else _STRING, len(items))
        return _ARRAY, start + b"".join(encoded for _, encoded in items)
    number = value if isinstance(value, Number) else Number(_USUAL_FORMATS[type(value)], value)
    return _NUMBERS[number.format], struct.pack(f"<{number.format}", number.value)


def _string(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()
