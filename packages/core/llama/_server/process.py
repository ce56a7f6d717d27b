"""The running `llama serve`: its log tells when it is ready, and why it has failed."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence

from llama._server.watchdog import watched_child

_logger = logging.getLogger("llama.native.server")
# Without a handler, logging would print upstream's routine warnings to stderr.
_logger.addHandler(logging.NullHandler())

_LEVELS = {"debug": logging.DEBUG, "warn": logging.WARNING, "error": logging.ERROR}
# Logged once the model is loaded, with the port that the system chose.
_LISTENING = re.compile(r"srv +\w+: listening on (\S+)\n")
# Logged by recipes/overlay/common/hooks/after-fitting.h.
_SHORTFALL = re.compile(r"\d+ of \d+ layers fit in the GPU's free memory.*")
_MOST_ERRORS = 6
# Upstream's own words at the start of a line. What it quotes follows a colon or a quotation mark.
_OWN_WORDS = re.compile(r"""(\w+ +[\w()]+: |\w+: )?[^:'"\n]*""")
_UNQUOTED = re.compile(r"""[^'"\n]*""")
_FAILED_ASSERTION = re.compile(r"\S+\.(c|cpp|cu|cuh|h|m):\d+: .*")
# A server finishes its batch before it obeys SIGTERM, which can take minutes on a CPU.
_GRACE_SECONDS = 2
# A process that is stuck inside a driver does not die at once, or at all.
_KILL_SECONDS = 20


class ServerProcess:
    """Starts a server that logs JSON lines, and passes them to `logging` on a thread.

    `url` is empty until it is ready. `errors` are those that it logged while loading, or later
    since its last ordinary line. `stopped` is true once `stop()` has been called. `shortfall`
    says what of the model did not fit the GPU.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.url, self.errors, self.stopped = "", list[str](), False
        self.shortfall = ""
        self._parent = os.getpid()
        self._ready_or_ended, self._ended = threading.Event(), threading.Event()
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        child = watched_child(command, env=environment, stdin=subprocess.DEVNULL, **streams)
        self._reader = threading.Thread(target=self._read_log, name="llama.Server log", daemon=True)
        with contextlib.ExitStack() as unless_interrupted:
            self._process = unless_interrupted.enter_context(child)
            self.pid = self._process.pid
            self._reader.start()
            self._watchdog = unless_interrupted.pop_all()

    def wait_until_ready(self) -> bool:
        """False if it ended instead."""
        # On Windows, only a wait with a timeout can be interrupted.
        while not self._ready_or_ended.wait(0.1):
            pass
        return bool(self.url)

    def ending(self, wait: float = 0) -> str:
        """How it ended, as in "exited with status 1". Empty if it is still running after `wait`."""
        if not self._ended.wait(wait):
            return ""
        if (status := self._process.returncode) < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def stop(self) -> None:
        """End it, and wait until it has gone. In a forked child this leaves it running."""
        self.stopped = True
        if os.getpid() != self._parent:
            return
        with self._watchdog, contextlib.suppress(subprocess.TimeoutExpired):
            self._process.terminate()
            self._process.wait(_GRACE_SECONDS)
        # The garbage collector may call this on any thread.
        if threading.current_thread() is not self._reader:
            self._ended.wait(_KILL_SECONDS)

    def _read_log(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._handle(*_parse(line.decode(errors="replace")))
        self._process.wait()
        self._ended.set()
        self._ready_or_ended.set()

    def _handle(self, level: int, message: str, is_plain: bool) -> None:
        if not (text := message.strip()):
            return
        if level < logging.ERROR and self.url:
            self.errors = []
        elif level >= logging.ERROR and text not in self.errors:
            # The first ones name the cause, and the rest only that their callers failed.
            self.errors = [*self.errors, text][:_MOST_ERRORS]
        # Once it serves, a line may quote a request. That is logged only for those who debug.
        shown = _without_quotes(level, text, is_plain) if self.url else text
        if shown == text or level == logging.DEBUG:
            _logger.log(level, "%s", text)
        else:
            if shown:
                _logger.log(level, "%s [the rest is logged at DEBUG]", shown)
            _logger.debug("%s", text)
        if not (self.url or self.shortfall) and _SHORTFALL.fullmatch(text):
            self.shortfall = text
        if not self.url and (listening := _LISTENING.fullmatch(message)):
            self.url, self.errors = listening[1], []
            self._ready_or_ended.set()


def _parse(line: str) -> tuple[int, str, bool]:
    """A line's level and text, and whether it is plain text, as a failed assertion is."""
    try:
        entry = json.loads(line)
        return _LEVELS.get(entry.get("level"), logging.INFO), str(entry.get("msg", line)), False
    except (ValueError, AttributeError, TypeError):
        return logging.ERROR, line, True


def _without_quotes(level: int, text: str, is_plain: bool) -> str:
    """The start of a line that can hold nothing of a request. A refused grammar comes plain."""
    pattern = _FAILED_ASSERTION if is_plain else _OWN_WORDS if level > logging.INFO else _UNQUOTED
    return match[0].rstrip() if (match := pattern.match(text)) else ""
