"""What the files of a model say before, or apart from, loading them."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from llama import capi


def tensor_names(path: str) -> set[str]:
    """The names of the tensors in one file. Raises OSError if it cannot be read."""
    with _header(path) as header:
        names = (
            capi.gguf_get_tensor_name(header, n) for n in range(capi.gguf_get_n_tensors(header))
        )
        return {os.fsdecode(name) for name in names if name}


def text_value(path: str, key: str) -> str:
    """The string under `key`, or "" if there is none. Raises OSError if the file cannot be read."""
    with _header(path) as header:
        return _text(header, key)


def trained_context(path: str) -> int:
    """The length that the model was trained on, or 0. Raises OSError if the file cannot be read."""
    with _header(path) as header:
        key = f"{_text(header, 'general.architecture')}.context_length"
        index = capi.gguf_find_key(header, key.encode())
        if index < 0 or capi.gguf_get_kv_type(header, index) != capi.GGUF_TYPE_UINT32:
            return 0
        return capi.gguf_get_val_u32(header, index)


def _text(header: ctypes._Pointer[capi.gguf_context], key: str) -> str:
    index = capi.gguf_find_key(header, key.encode())
    if index < 0 or capi.gguf_get_kv_type(header, index) != capi.GGUF_TYPE_STRING:
        return ""
    return (capi.gguf_get_val_str(header, index) or b"").decode(errors="replace")


@contextmanager
def _header(path: str) -> Iterator[ctypes._Pointer[capi.gguf_context]]:
    header = capi.gguf_init_from_file(os.fsencode(path), capi.gguf_init_params(no_alloc=True))
    if not header:
        raise OSError(f"cannot read the header of {path}")
    try:
        yield header
    finally:
        capi.gguf_free(header)
