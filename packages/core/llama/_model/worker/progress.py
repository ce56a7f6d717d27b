"""Shows on stderr how far a long call has come."""

from __future__ import annotations

import contextlib
import sys
import time

# A terminal's line is written over. In a log each one stays.
_TERMINAL_SECONDS, _LOG_SECONDS = 0.2, 10.0


class Progress:
    """Counts `total` things of the kind `noun` within a `with` block. Silent unless `shown`."""

    def __init__(self, noun: str, total: int, shown: bool) -> None:
        self._noun, self._total, self._done = noun, total, 0
        self._stream = sys.stderr if shown else None
        self._in_place = bool(self._stream and self._stream.isatty())
        self._width = 0

    def __enter__(self) -> None:
        self._started = time.monotonic()
        self._show()

    def __exit__(self, *exception: object) -> None:
        self._show(is_last=True)

    def advance(self) -> None:
        self._done += 1
        if self._done < self._total and time.monotonic() >= self._due:
            self._show()

    def _show(self, *, is_last: bool = False) -> None:
        now = time.monotonic()
        self._due = now + (_TERMINAL_SECONDS if self._in_place else _LOG_SECONDS)
        if not self._stream:
            return
        spent = now - self._started
        line = f"{self._done} of {self._total} {self._noun} in {_clock(spent)}"
        if self._done and not is_last:
            line += f", about {_clock(spent / self._done * (self._total - self._done))} left"
        if self._in_place:
            line, self._width = "\r" + line.ljust(self._width), len(line)
        # A reader that has gone away must not cost the results.
        with contextlib.suppress(OSError, ValueError):
            end = "" if self._in_place and not is_last else "\n"
            print(line, end=end, file=self._stream, flush=True)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
