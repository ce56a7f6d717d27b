"""Routes the natives' log to `logging`, under `llama.native`. No descriptor is redirected."""

from __future__ import annotations

import atexit
import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    import logging

# The numbers of `logging`.
_DEBUG, _INFO, _WARNING, _ERROR = 10, 20, 30, 40
# enum ggml_log_level. Its other values continue the previous message.
_LEVELS = {1: _DEBUG, 2: _INFO, 3: _WARNING, 4: _ERROR}

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)
_Setter = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


class _ThreadState(threading.local):
    level = _INFO
    unfinished = b""
    errors: list[str] | None = None
    is_logged = True


_state = _ThreadState()


@cache
def _logger() -> logging.Logger:
    import logging

    logger = logging.getLogger("llama.native")
    # Without a handler, logging would print upstream's many routine warnings to stderr.
    logger.addHandler(logging.NullHandler())
    return logger


def _emit(line: bytes) -> None:
    text = line.decode(errors="replace").strip()
    if text:
        if _state.errors is not None and _state.level >= _ERROR:
            _state.errors.append(text)
        # Nobody listens before `logging` is imported, and importing it is slow.
        if _state.is_logged and "logging" in sys.modules:
            _logger().log(_state.level, "%s", text)


def _receive(level: int, text: bytes | None, _user_data: int | None) -> None:
    if level in _LEVELS:
        _emit(_state.unfinished)
        _state.level, _state.unfinished = _LEVELS[level], b""
    *lines, _state.unfinished = (_state.unfinished + (text or b"")).split(b"\n")
    for line in lines:
        _emit(line)


_callback = _Callback(_receive)


def route(setter_address: int) -> None:
    """Install the callback through a C function with the signature of `llama_log_set`."""
    setter = _Setter(setter_address)
    setter(ctypes.cast(_callback, ctypes.c_void_p), None)
    # A thread that logs while the interpreter shuts down must not enter Python, and a null
    # callback would mean stderr. C's abs() takes the level and does nothing.
    libc = ctypes.cdll.msvcrt if sys.platform == "win32" else ctypes.CDLL(None)
    atexit.register(setter, ctypes.cast(libc.abs, ctypes.c_void_p), None)


@contextmanager
def capture_errors(*, is_logged: bool = True) -> Iterator[list[str]]:
    """Collect the errors that the natives log on this thread: a failed call's only reason.

    Unless `is_logged`, none of this thread's lines goes to `logging` meanwhile.
    """
    outer, errors = (_state.errors, _state.is_logged), list[str]()
    _state.errors, _state.is_logged = errors, is_logged
    try:
        yield errors
    finally:
        _emit(_state.unfinished)
        _state.unfinished = b""
        _state.errors, _state.is_logged = outer
