"""The metadata and the list of tensors of a GGUF file, or of all parts of a split one."""

from __future__ import annotations

import ctypes
import math
import os
from collections import Counter
from dataclasses import dataclass, field

from llama import capi
from llama._errors import native_failure
from llama._model.check.split_files import split_parts
from llama._model.load.weights import check_file
from llama_loader.internal import capture_errors

_DOWNLOAD_AGAIN = "download or copy it again"


@dataclass
class Header:
    """`numbers` holds whole numbers and booleans, and `lengths` the length of each array."""

    texts: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    bytes_by_type: Counter[str] = field(default_factory=Counter)
    files: list[str] = field(default_factory=list)

    @property
    def architecture(self) -> str:
        return self.texts.get("general.architecture", "")

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def hyperparameter(self, name: str) -> int | None:
        return self.numbers.get(f"{self.architecture}.{name}")


def read_header(path: str) -> Header:
    """Raises ModelError for a file that is damaged or cut short. The natives must be loaded."""
    header = _with_file(Header(), path)
    if header.numbers.get("split.count", 0) > 1:
        header = Header()
        for part in split_parts(path):
            check_file(part)
            _with_file(header, part)
    return header


def _with_file(header: Header, path: str) -> Header:
    with capture_errors() as reasons:
        file = capi.gguf_init_from_file(os.fsencode(path), capi.gguf_init_params(no_alloc=True))
    if not file:
        raise native_failure(f"The header of {path} cannot be read.", reasons, _DOWNLOAD_AGAIN)
    try:
        _add_metadata(header, file)
        end = _add_tensors(header, file)
    finally:
        capi.gguf_free(file)
    if (size := os.path.getsize(path)) < end:
        why = f"it has {size:,} bytes, and its header describes {end:,}"
        raise native_failure(f"{path} is cut short.", [why], _DOWNLOAD_AGAIN)
    header.files.append(path)
    return header


def _add_metadata(header: Header, file: ctypes._Pointer[capi.gguf_context]) -> None:
    whole_numbers = {
        capi.GGUF_TYPE_BOOL: capi.gguf_get_val_bool,
        capi.GGUF_TYPE_UINT16: capi.gguf_get_val_u16,
        capi.GGUF_TYPE_UINT32: capi.gguf_get_val_u32,
        capi.GGUF_TYPE_INT32: capi.gguf_get_val_i32,
        capi.GGUF_TYPE_UINT64: capi.gguf_get_val_u64,
    }
    for n in range(capi.gguf_get_n_kv(file)):
        key, kind = _text(capi.gguf_get_key(file, n)), capi.gguf_get_kv_type(file, n)
        if kind in whole_numbers:
            header.numbers[key] = int(whole_numbers[kind](file, n))
        elif kind == capi.GGUF_TYPE_STRING:
            header.texts[key] = _text(capi.gguf_get_val_str(file, n))
        elif kind == capi.GGUF_TYPE_ARRAY:
            length = header.lengths[key] = capi.gguf_get_arr_n(file, n)
            has_texts = capi.gguf_get_arr_type(file, n) == capi.GGUF_TYPE_STRING
            if has_texts and key.endswith(".classifier.output_labels"):
                labels = (capi.gguf_get_arr_str(file, n, place) for place in range(length))
                header.labels = tuple(map(_text, labels))


def _add_tensors(header: Header, file: ctypes._Pointer[capi.gguf_context]) -> int:
    """Returns where in the file the last tensor ends."""
    start, end = capi.gguf_get_data_offset(file), 0
    for n in range(capi.gguf_get_n_tensors(file)):
        name, size = _text(capi.gguf_get_tensor_name(file, n)), capi.gguf_get_tensor_size(file, n)
        header.shapes[name] = tuple(capi.gguf_get_tensor_ne(file, n)[: capi.GGML_MAX_DIMS])
        header.bytes_by_type[_text(capi.ggml_type_name(capi.gguf_get_tensor_type(file, n)))] += size
        end = max(end, start + capi.gguf_get_tensor_offset(file, n) + size)
    return end


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
