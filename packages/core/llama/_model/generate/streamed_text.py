"""Turns the bytes of generated tokens into pieces of text."""

import codecs
from collections.abc import Generator, Iterable, Iterator, Sequence


class Hidden(str):
    """A special token's spelling: a stop string can match it, but it is left out of the text."""


def whole_characters(chunks: Iterable[bytes | Hidden]) -> Iterator[str]:
    """Decode UTF-8 that is cut anywhere. A character that is unfinished at the end is dropped."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    for chunk in chunks:
        if text := chunk if isinstance(chunk, Hidden) else decoder.decode(chunk):
            yield text


def until_stop(pieces: Iterable[str], stops: Sequence[str]) -> Generator[str, None, bool]:
    """Yield the text before the first stop string, and return whether there was one.

    What may be the start of one is held back.
    """
    held, found = "", list[int]()
    shown: list[str] = []  # what each character of `held` adds to the text
    for piece in pieces:
        held += piece
        shown += [""] * len(piece) if isinstance(piece, Hidden) else piece
        if found := [index for stop in stops if (index := held.find(stop)) >= 0]:
            del shown[min(found) :]
            break
        open_ends = (n for n in range(len(held)) if any(s.startswith(held[n:]) for s in stops))
        safe = next(open_ends, len(held))
        text, held, shown = "".join(shown[:safe]), held[safe:], shown[safe:]
        if text:
            yield text
    if text := "".join(shown):
        yield text
    return bool(found)
