"""Turns the bytes of generated tokens into pieces of text."""

import codecs
from collections.abc import Sequence


class Hidden(str):
    """A special token's spelling: a stop string can match it, but it is left out of the text."""


class StreamedText:
    """The whole characters before the first stop string. What may begin one is held back."""

    def __init__(self, stops: Sequence[str] = ()) -> None:
        self._stops = stops
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""
        self._shown: list[str] = []  # what each character of `_held` adds to the text
        self.stop: str | None = None  # the one that was found

    def add(self, chunk: bytes | Hidden) -> str:
        """The text that is certain now. `chunk` is UTF-8 that may be cut anywhere."""
        piece = chunk if isinstance(chunk, Hidden) else self._decoder.decode(chunk)
        held = self._held + piece
        self._shown += [""] * len(piece) if isinstance(piece, Hidden) else piece
        if found := [(index, stop) for stop in self._stops if (index := held.find(stop)) >= 0]:
            (end, self.stop), safe = min(found), len(held)
            del self._shown[end:]
        else:
            ends = (n for n in range(len(held)) if any(s.startswith(held[n:]) for s in self._stops))
            safe = next(ends, len(held))
        text, self._held, self._shown = "".join(self._shown[:safe]), held[safe:], self._shown[safe:]
        return text

    def rest(self) -> str:
        """What was held back when the text ended. An unfinished character is dropped."""
        return "".join(self._shown)
