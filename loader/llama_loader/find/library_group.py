"""Writes a library that holds no code and only needs others, so that they open as one.

Libraries such as oneMKL's use each other's symbols without naming each other. Opened one by one,
each lacks a symbol. As the dependencies of one library they share a scope, and no symbol of theirs
becomes global.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from llama_loader.system.cache_files import entry_name, write_bytes

_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_DT_NEEDED, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 1, 5, 6, 10, 11
_READ_WRITE = 6
_HEADER, _SEGMENT, _ENTRY = (struct.Struct(f) for f in ("=20sI3QI6H", "=2I6Q", "=2Q"))
_SYMBOL_SIZE = 24


def group_library(sample: Path, members: Sequence[Path], cache_folder: Path | None) -> Path:
    """Its path, in the cache or else in a temporary folder. Raises OSError if neither takes it.

    It is for the same machine as the library `sample`.
    """
    content = _content(sample, members)
    name = f"{entry_name(content)}.so"
    if cache_folder:
        with contextlib.suppress(OSError):
            return _kept(cache_folder / "groups" / name, content)
    return _kept(_temporary_folder() / name, content)


def _kept(path: Path, content: bytes) -> Path:
    if not (path.is_file() and path.read_bytes() == content):
        write_bytes(path, content)
    return path


@cache
def _temporary_folder() -> Path:
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="llama-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _content(sample: Path, members: Sequence[Path]) -> bytes:
    """A 64-bit ELF file: its headers, the dynamic section, the null symbol and the paths."""
    with sample.open("rb") as file:
        class_type_and_machine = file.read(20)
    strings, entries = b"\0", []
    for path in members:
        entries.append((_DT_NEEDED, len(strings)))
        strings += os.fsencode(path) + b"\0"
    dynamic = _HEADER.size + 3 * _SEGMENT.size
    dynamic_size = (len(entries) + 5) * _ENTRY.size
    symbols = dynamic + dynamic_size
    size = symbols + _SYMBOL_SIZE + len(strings)
    entries += [(_DT_SYMTAB, symbols), (_DT_SYMENT, _SYMBOL_SIZE)]
    entries += [(_DT_STRTAB, symbols + _SYMBOL_SIZE), (_DT_STRSZ, len(strings)), (0, 0)]
    sizes = (_HEADER.size, _SEGMENT.size, 3, 0, 0, 0)
    return b"".join(
        [
            _HEADER.pack(class_type_and_machine, 1, 0, _HEADER.size, 0, 0, *sizes),
            _segment(_PT_LOAD, 0, size, os.sysconf("SC_PAGESIZE")),
            _segment(_PT_DYNAMIC, dynamic, dynamic_size, 8),
            # Without this one, the system would make the stack executable.
            _segment(_PT_GNU_STACK, 0, 0, 16),
            *(_ENTRY.pack(*entry) for entry in entries),
            bytes(_SYMBOL_SIZE),
            strings,
        ]
    )


def _segment(kind: int, start: int, size: int, alignment: int) -> bytes:
    return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)
