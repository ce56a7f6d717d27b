"""What the files of a model say before, or apart from, loading them."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from llama import capi

_PART = re.compile(r"(.+)-\d{5}-of-(\d{5})\.gguf", re.DOTALL)


def split_parts(file: str) -> list[str]:
    """The names of all the files of a split model, from the name of one. Else `file` alone."""
    if not (match := _PART.fullmatch(file)):
        return [file]
    stem, count = match.groups()
    return [f"{stem}-{n:05}-of-{count}.gguf" for n in range(1, int(count) + 1)] or [file]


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
