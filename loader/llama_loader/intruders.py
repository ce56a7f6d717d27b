"""Detects another ggml in the process that ours would bind to. For ELF systems."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from llama_loader.elf import ElfError, read_elf
from llama_loader.errors import NativesError
from llama_loader.text import explain

# One or two from each library.
_TELLTALES = (
    *("ggml_init", "ggml_commit", "ggml_backend_load", "ggml_backend_dev_count"),
    *("ggml_graph_compute", "gguf_init_empty", "llama_backend_init", "mtmd_free"),
)
_RTLD_DI_LINKMAP = 2


class _LinkMap(ctypes.Structure):
    _fields_ = (("address", ctypes.c_void_p), ("name", ctypes.c_char_p))


def check_for_intruders(libraries: Sequence[Path], isolated: bool) -> None:
    """`isolated`: the references between `libraries` accept only their own symbol version."""
    if sys.platform != "linux":
        return
    # The system resolves a dependency by its name first, among all that is loaded.
    for path in libraries:
        name = read_elf(path).soname or path.name
        other = _loaded_under(name)
        if other and not _is_one_of(other, [path]):
            raise _refusal(other, f"it has the same name as {path}")
    for symbol in _TELLTALES:
        other = _global_provider(symbol)
        if other and not _is_one_of(other, libraries) and not (isolated and _is_versioned(other)):
            raise _refusal(
                other, f"its symbols are global, and would replace those of {libraries[0]}"
            )


def _refusal(intruder: Path, why: str) -> NativesError:
    return NativesError(
        explain(
            "Another ggml is already in this process, and the two would mix.",
            intruder=intruder,
            why=why,
            fix="do not load or preload that library, or use it in a process of its own",
        )
    )


def _is_one_of(path: Path, libraries: Sequence[Path]) -> bool:
    return os.path.exists(path) and any(os.path.samefile(path, library) for library in libraries)


def _is_versioned(path: Path) -> bool:
    """glibc ignores versions altogether for a library that has no table of them."""
    try:
        return read_elf(path).has_symbol_versions
    except ElfError:
        return False


def _linker() -> ctypes.CDLL:
    """Before glibc 2.34 these functions are in libdl, which Python itself links."""
    return ctypes.CDLL(None)


def _loaded_under(name: str) -> Path | None:
    try:
        library = ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None
    link_map = ctypes.POINTER(_LinkMap)()
    _linker().dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return Path(os.fsdecode(link_map.contents.name))


def _global_provider(symbol: str) -> Path | None:
    function = getattr(_linker(), symbol, None)
    info = (ctypes.c_char_p * 4)()  # Dl_info, which starts with the file's name
    if function is None or not _linker().dladdr(function, info):
        return None
    return Path(os.fsdecode(info[0] or b""))
