"""Runs child processes that may abort, hang or leave processes of their own.

A child reports in records: lines of tab-separated fields that start with `llama-probe`. The first
is `started` and the last `done`. Only that counts as success, since the exit status reads 0 when
the host ignores SIGCHLD. Other lines are a driver's or ggml's log.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from llama_loader.text import printable

Command = Sequence[str | Path]

_MARK = "llama-probe"
_MAX_OUTPUT = 4 << 20
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Outcome:
    records: tuple[tuple[str, ...], ...] = ()
    log: tuple[str, ...] = ()
    returncode: int = 0
    timed_out_after: float = 0

    def all(self, kind: str, fields: int = 0) -> list[tuple[str, ...]]:
        """The fields of each whole record of this kind. With no fields, one `(kind,)` for each."""
        whole = [r for r in self.records if r[0] == kind and len(r) == fields + 1]
        return [record[1:] or record for record in whole]

    @property
    def status(self) -> str:
        """For a child that did not finish."""
        return "timeout" if self.timed_out_after else "crashed"

    @property
    def ending(self) -> str:
        """How a child that did not finish ended, to follow "it"."""
        if self.timed_out_after:
            return f"did not finish in {self.timed_out_after:g} s"
        if self.returncode < 0:
            how = f"died of signal {-self.returncode} ({signal.strsignal(-self.returncode)})"
        else:
            how = f"ended early with status {self.returncode}"
        return f"{how}: {self.last_words}" if self.log else how

    @property
    def last_words(self) -> str:
        alarms = ("error", "fail", "assert", "abort", "invalid", "what()")
        lines = [line for line in self.log if any(word in line.lower() for word in alarms)]
        return " / ".join(lines[:2] or self.log[-1:])[:400]


def python_command(*arguments: str | Path) -> Command | None:
    """child.py in an isolated interpreter. None if none is known: in a frozen application or an
    embedding host, `sys.executable` would start that program again."""
    script = Path(__file__).with_name("child.py")
    if getattr(sys, "frozen", False) or not script.is_file():
        return None
    installed = os.path.join(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
    for python in (sys.executable or "", installed):
        is_python = os.path.basename(python).lower().startswith(("python", "pypy"))
        if is_python and os.access(python, os.X_OK):
            return [python, "-I", "-S", script, *arguments]
    return None


def run_children(
    jobs: Sequence[Sequence[Command | None]], timeout: float, stdin: bytes = b""
) -> list[Outcome]:
    """Run the jobs side by side. A job lists alternatives; the first that starts is used."""
    with contextlib.ExitStack() as stack:
        children = [_start(alternatives, stdin, stack) for alternatives in jobs]
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and any(c and c[0].poll() is None for c in children):
            time.sleep(_POLL_SECONDS)
        return [_collect(*child, timeout) if child else Outcome() for child in children]


def _start(
    alternatives: Sequence[Command | None], stdin: bytes, stack: contextlib.ExitStack
) -> tuple[subprocess.Popen[bytes], IO[bytes]] | None:
    for command in filter(None, alternatives):
        with contextlib.suppress(OSError):
            # Files rather than pipes: a grandchild that keeps a pipe open would keep us waiting.
            source, output = stack.enter_context(_scratch()), stack.enter_context(_scratch())
            source.write(stdin)
            source.seek(0)
            process = subprocess.Popen(
                command,
                stdin=source,
                stdout=output,
                stderr=output,
                # ggml would attach a debugger to print a backtrace.
                env={**os.environ, "GGML_NO_BACKTRACE": "1"},
                start_new_session=True,
            )
            stack.callback(_end, process)
            return process, output
    return None


def _scratch() -> IO[bytes]:
    if sys.platform == "linux":
        # It needs no writable folder. Some builds of Python lack it.
        with contextlib.suppress(OSError, AttributeError):
            return open(os.memfd_create("llama-probe"), "w+b")
    return tempfile.TemporaryFile()


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    # A process that is stuck inside a driver does not die at once, or at all.
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(2)


def _collect(process: subprocess.Popen[bytes], output: IO[bytes], timeout: float) -> Outcome:
    returncode = process.poll()
    output.seek(0)
    records, log = [], []
    for line in output.read(_MAX_OUTPUT).decode(errors="replace").split("\n"):
        mark, *fields = line.rstrip("\r").split("\t")
        if mark == _MARK and fields:
            records.append(tuple(map(printable, fields)))
        elif line.strip():
            log.append(printable(line.strip()))
    return Outcome(
        tuple(records), tuple(log), returncode or 0, timeout if returncode is None else 0
    )
