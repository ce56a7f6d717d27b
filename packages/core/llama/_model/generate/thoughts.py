"""Parts the thoughts of a thinking model from its answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class _Tags(NamedTuple):
    """What a model writes around its thoughts, and then before its answer."""

    start: str
    end: str
    before_answer: tuple[str, ...] = ()


# A model uses the first whose start its chat template holds.
_TAGS = (
    _Tags(
        "<|channel|>analysis<|message|>",
        "<|end|>",
        ("<|start|>assistant", "<|channel|>final<|message|>"),
    ),
    _Tags("<|channel>thought", "<channel|>"),
    _Tags("<|START_THINKING|>", "<|END_THINKING|>"),
    _Tags("<|inner_prefix|>", "<|inner_suffix|>"),
    _Tags("[THINK]", "[/THINK]"),
    _Tags("<mm:think>", "</mm:think>"),
    _Tags("<seed:think>", "</seed:think>"),
    _Tags("<think>", "</think>"),
)


class Thoughts:
    """Collects the thoughts at the start of one reply to `prompt`, which `template` wrote."""

    def __init__(self, template: str = "", prompt: str = "") -> None:
        # Some templates name only the end, to cut the thoughts out of earlier answers.
        used = [tags for tags in _TAGS if tags.start in template]
        self._tags = next(iter(used), _TAGS[-1] if _TAGS[-1].end in template else None)
        self._is_begun = self._tags is not None and prompt.rstrip().endswith(self._tags.start)
        self._thoughts = self._held = self._awaited = ""

    @property
    def text(self) -> str | None:
        return self._thoughts.strip() or None

    def awaits(self, spelling: str) -> bool:
        """Whether a special token is part of the next tag, and so must not be hidden."""
        return bool(spelling) and spelling in self._awaited

    def answer_in(self, pieces: Iterator[str]) -> Iterator[str]:
        """The pieces of the answer alone. Thoughts that are cut short leave no answer."""
        if tags := self._tags:
            if has_thoughts := self._is_begun or self._skip(tags.start, pieces):
                self._collect(tags.end, pieces)
            for header in tags.before_answer:
                self._skip(header, pieces)
            self._awaited = ""
            if has_thoughts:
                while not self._held.strip() and self._read(pieces):
                    pass
                self._held = self._held.lstrip()
            if self._held:
                yield self._held
        yield from pieces

    def _skip(self, tag: str, pieces: Iterator[str]) -> bool:
        """Drop `tag` if it comes next. It reads no further than it must to tell."""
        self._awaited = tag
        while tag[:-1].startswith(self._held.lstrip()) and self._read(pieces):
            pass
        if found := self._held.lstrip().startswith(tag):
            self._held = self._held.lstrip().removeprefix(tag)
        return found

    def _collect(self, end: str, pieces: Iterator[str]) -> None:
        self._awaited = end
        while end not in self._held and self._read(pieces):
            pass
        self._thoughts, _, self._held = self._held.partition(end)

    def _read(self, pieces: Iterator[str]) -> bool:
        self._held += (piece := next(pieces, ""))
        return bool(piece)
