"""A real thread, and a way to wait for it, that also work under gevent and eventlet.

Those libraries replace `threading`'s threads with greenlets. Native code on a greenlet would run
on the main thread's small stack, and would hold up every other greenlet until it returned.
"""

from __future__ import annotations

import _thread
import importlib.machinery
import importlib.util
import os
import sys
import threading
import time
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

# A wait is not woken by Ctrl-C on Windows, nor anywhere by a signal that another thread received.
_POLL_SECONDS = 0.1
_GREENLET_POLL_SECONDS = 0.001


def _unpatched_thread_module() -> Any:
    """A new instance of the built-in module, which nobody has patched."""
    importer = importlib.machinery.BuiltinImporter
    spec = importer.find_spec("_thread")
    assert spec
    module = importlib.util.module_from_spec(spec)
    importer.exec_module(module)
    return module


_native = _unpatched_thread_module()
_starting = _native.allocate_lock()

reentrant_lock: Callable[[], _thread.RLock] = _native.RLock


class Completion:
    """Something that finishes once, on any thread, and that any number of others may wait for."""

    def __init__(self) -> None:
        self._pending = _native.allocate_lock()
        self._pending.acquire()
        self._finished = False

    def finish(self) -> None:
        self._finished = True
        self._pending.release()

    def wait(self) -> bool:
        """Wait for a moment, and return whether it has finished. Greenlets run meanwhile."""
        if isinstance(time.sleep, BuiltinFunctionType):
            self._pending.acquire(timeout=0 if self._finished else _POLL_SECONDS)
        else:
            time.sleep(_GREENLET_POLL_SECONDS)
        return self._finished


class OsThread:
    """A daemon thread that runs `target`. Raises RuntimeError if the system refuses one."""

    def __init__(self, name: str, target: Callable[[], None], stack_bytes: int) -> None:
        self._ident: int | None = None
        self._ended = Completion()
        self._thread: threading.Thread | None = None
        # Python has one stack size for all new threads, so it is put back at once.
        with _starting:
            usual = _native.stack_size(stack_bytes)
            try:
                if isinstance(_thread.start_new_thread, BuiltinFunctionType):
                    # Debuggers and log records know only the threads of `threading`.
                    self._thread = threading.Thread(None, self._run, name, [target], daemon=True)
                    self._thread.start()
                else:
                    _native.start_new_thread(self._run, (target,))
            finally:
                _native.stack_size(usual)

    @property
    def is_current(self) -> bool:
        return bool(self._ident == _native.get_ident())

    def join(self) -> None:
        while not self._ended.wait():
            pass
        if self._thread:
            self._thread.join()

    def _run(self, target: Callable[[], None]) -> None:
        self._ident = _native.get_ident()
        try:
            target()
        finally:
            self._ident = None  # a later thread may get the same number
            self._ended.finish()


def _unlock() -> None:
    global _starting
    _starting = _native.allocate_lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_unlock)
