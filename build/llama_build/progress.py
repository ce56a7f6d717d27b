"""What a build tells the person who waits for it."""

import re
import sys
import time

_STEP = re.compile(r"\[(\d+)/(\d+)\] ")
_SECONDS_BETWEEN_LINES = 15


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Progress:
    """Shows ninja's step counter: one moving line on a terminal, a line now and then in a log."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._started = self._shown = time.monotonic()
        self._line_is_open = False

    def feed(self, line: str) -> None:
        step = _STEP.match(line)
        if not step:
            return
        now = time.monotonic()
        minutes, seconds = divmod(int(now - self._started), 60)
        text = f"{self._title}: step {step[1]} of {step[2]}, {minutes}:{seconds:02}"
        if sys.stderr.isatty():
            print(f"\r{text}  ", end="", file=sys.stderr, flush=True)
            self._line_is_open = True
        elif now - self._shown >= _SECONDS_BETWEEN_LINES:
            say(text)
            self._shown = now

    def close(self) -> None:
        if self._line_is_open:
            say("")
