"""Turns a shortage of memory into an error before llama.cpp meets it."""

import mmap
import re

from llama._errors import ModelError, native_failure

# llama.cpp reports a large buffer that it cannot get, but aborts on some of its small ones.
_HEADROOM_BYTES = 64 * 2**20

MEMORY_FIX = (
    "if memory is short, lower context or gpu_layers, or raise the process's limit (ulimit -v, -d)"
)


def check_headroom() -> None:
    """Raise MemoryError if the process is close to its limit. No page is touched."""
    try:
        mmap.mmap(-1, _HEADROOM_BYTES, access=mmap.ACCESS_COPY).close()
    except OSError:
        raise MemoryError(f"less than {_HEADROOM_BYTES // 2**20} MiB is left") from None


def is_about_memory(reasons: str) -> bool:
    return bool(re.search("allocate|bad_alloc|out of memory|OutOf(Device|Host)Memory", reasons))


def out_of_memory(name: str, error: MemoryError) -> ModelError:
    return native_failure(f"{name} ran out of memory.", map(str, error.args), MEMORY_FIX)
