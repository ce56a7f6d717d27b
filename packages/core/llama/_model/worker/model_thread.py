"""The thread on which one model's native calls run.

Python runs signal handlers on the main thread, and between bytecodes only. A native call made there
would put off Ctrl-C until it returned, or lose it inside a callback. So callers only wait, and
a wait can be interrupted.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
from _queue import SimpleQueue  # gevent replaces the one in `queue`
from collections.abc import Callable
from typing import Any, TypeVar

from llama._errors import ModelError, native_failure
from llama._model.worker.abort import AbortFlag, Cancelled
from llama._model.worker.memory import out_of_memory
from llama._model.worker.os_thread import Completion, OsThread, reentrant_lock

_T = TypeVar("_T")

# Several tokenizers use std::regex, which recurses once for each character of a word. This is
# address space, not memory, and the most that Python grants on Windows.
_STACK_BYTES = 255 * 2**20

_threads: set[ModelThread] = set()
_exiting = False


class _Job:
    def __init__(self, function: Callable[[], Any], cancellations: int) -> None:
        self.function, self.cancellations = function, cancellations
        self.abandoned = False
        self.result: Any = None
        self.error: BaseException | None = None
        self.completion = Completion()


class ModelThread:
    """Runs the jobs of any number of callers in turn, and `release` after the last of them."""

    def __init__(self, name: str, abort: AbortFlag, release: Callable[[], None]) -> None:
        _leave_if_exiting()
        # A model that was dropped gives its memory back before the next one asks for any.
        for other in list(_threads):
            if other.closed:
                other.close()
        self.closed: bool = False
        self.cancellations = 0
        self._name, self._abort, self._release = name, abort, release
        self._pid = os.getpid()
        self._guard = reentrant_lock()  # a signal handler may cancel or close the model
        self._running: _Job | None = None
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        try:
            self._thread = OsThread("llama.Model", self._serve, _STACK_BYTES)
        except RuntimeError as error:
            raise native_failure(
                f"{name} cannot be opened: the system refuses it a thread.",
                [str(error)],
                "raise the limit on processes (ulimit -u, a container's pids.max), "
                f"or leave {_STACK_BYTES // 2**20} MiB more under that on memory (ulimit -v, -d)",
            ) from None
        _threads.add(self)

    def run(self, function: Callable[[], _T], cancellations: int | None = None) -> _T:
        """Call `function` on the thread. An exception during the wait stops it.

        A call of several jobs passes `cancellations` as it was at the call's start. Then a
        `cancel` between two of its jobs sets the abort flag for all that follow.
        """
        self._check_usable()
        job = _Job(function, self.cancellations if cancellations is None else cancellations)
        if self._thread.is_current:
            raise ModelError(
                f"{self._name} was called from within its own call, and would wait for itself.\n"
                "  fix: do not use the model in a handler of its log"
            )
        try:
            self._jobs.put(job)
            while not job.completion.wait():
                self._check_usable()
        except BaseException:
            with self._guard:  # or the flag could stop the next caller's job
                job.abandoned = True
                if self._running is job:
                    self._abort.set(True)
            raise
        self._check_usable()
        if isinstance(job.error, Cancelled):
            raise ModelError(f"{self._name} was cancelled before it had a result.")
        if job.error is not None:
            try:
                raise job.error
            finally:
                job.error = None  # a cycle through the traceback would keep the model open
        result: _T = job.result
        return result

    def cancel(self) -> None:
        """Set the abort flag for the calls that have begun, and for no later one."""
        with self._guard:
            self.cancellations += 1
            self._abort.set(True)

    def stop(self) -> None:
        """Stop the work and have the model released. A finalizer may call it: it never waits."""
        self.closed = True
        self._abort.set(True)
        self._jobs.put(None)

    def close(self) -> None:
        """Stop, and wait until the model is released."""
        self.stop()
        if self._pid == os.getpid() and not self._thread.is_current:
            self._thread.join()

    def _check_usable(self) -> None:
        if self.closed:
            _leave_if_exiting()
            raise ValueError(f"{self._name} is closed")
        if self._pid != os.getpid():
            raise ModelError(
                f"{self._name} was opened before a fork, and its threads did not survive it.\n"
                "  fix: open the model in the child, or use the 'spawn' start method"
            )

    def _serve(self) -> None:
        try:
            while job := self._jobs.get():
                self._perform(job)
                del job  # it refers to the model, which must be free to go
            self._release()
        finally:
            _threads.discard(self)

    def _perform(self, job: _Job) -> None:
        with self._guard:
            self._abort.set(job.cancellations != self.cancellations)
            self._running = job
        try:
            if job.abandoned or self.closed:
                raise Cancelled
            job.result = job.function()
        except Cancelled:
            job.error = Cancelled()
        except MemoryError as error:
            job.error = out_of_memory(self._name, error)
        except BaseException as error:
            job.error = error
        finally:
            self._running = None
            job.completion.finish()


def _leave_if_exiting() -> None:
    """End a daemon thread that outlives the program, without a traceback."""
    if _exiting and threading.current_thread().daemon:
        raise SystemExit


@atexit.register
def _close_all() -> None:
    """No native code may still run when the interpreter and the libraries are torn down."""
    global _exiting
    _exiting = True
    for thread in list(_threads):
        thread.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_threads.clear)
