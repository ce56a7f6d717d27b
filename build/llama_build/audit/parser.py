"""Runs LIEF in a process of its own, where a malformed binary can crash or stall it unharmed."""

import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from llama_build.audit.binary import Binary
from llama_build.errors import BuildError

_SECONDS = 60
_SPARE_MEMORY = 2 << 30
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class MalformedError(Exception):
    """The text says what is wrong with the binary."""


class Parser:
    """Starts at once, so that LIEF's slow import overlaps whatever the caller does first."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="llama-audit-")
        self._is_ready = False
        self._start()

    def __enter__(self) -> "Parser":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._scratch.cleanup()

    def parse(self, data: bytes, kind: str) -> list[Binary]:
        if not self._is_ready:
            if (greeting := self._exchange()) != "":
                raise BuildError(
                    f"the audit cannot start its parser, LIEF: {greeting or 'it crashed'}\n"
                    '  fix: install the "build" extra; in a checkout: pip install ".[build]"'
                )
            self._is_ready = True
        path = Path(self._scratch.name) / "binary"
        path.write_bytes(data)
        answer = self._exchange(path, kind)
        if answer is None:
            self._stop()
            self._start()
            raise MalformedError(f"the parser crashed on it, or took more than {_SECONDS} s")
        if isinstance(answer, str):
            raise MalformedError(answer)
        return list(answer)

    def _exchange(self, *request: object) -> Any:
        """None if the process has ended."""
        assert self._process.stdin
        assert self._process.stdout
        try:
            if request:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            return None

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def _stop(self) -> None:
        self._is_ready = False
        self._process.kill()
        with contextlib.suppress(OSError), self._process:
            pass


def serve() -> None:
    """Greets with the reason why LIEF is unusable, then answers with binaries or a complaint."""
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)

        def answer(value: object) -> None:
            pickle.dump(value, answers)
            answers.flush()

        try:
            from llama_build.audit.formats import read
        except ImportError as error:
            return answer(str(error))
        answer("")
        while True:
            path, kind = pickle.load(sys.stdin.buffer)
            _limit_memory(4 * path.stat().st_size + _SPARE_MEMORY)
            # Its watchdog needs no GIL, which LIEF holds while it parses.
            faulthandler.dump_traceback_later(_SECONDS, exit=True)
            try:
                answer(read(path, kind))
            except Exception as error:
                answer(str(error) or type(error).__name__)
            faulthandler.cancel_dump_traceback_later()


def _limit_memory(most: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):
            resource.setrlimit(
                resource.RLIMIT_AS, (most, resource.getrlimit(resource.RLIMIT_AS)[1])
            )
