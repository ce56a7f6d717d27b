"""Parts the thoughts of a thinking model from its answer."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterator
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
        self._is_over = self._tags is not None and prompt.rstrip().endswith(self._tags.end)
        self._thoughts = self._held = ""
        self._awaited = ""
        if self._tags:
            self._awaited = self._tags.end if self._is_begun else self._tags.start
        self._is_parted, self._is_whole = self._tags is None, False
        self._parting: Iterator[None] | None = None

    @property
    def text(self) -> str | None:
        return self._thoughts.strip() or None

    def awaits(self, spelling: str) -> bool:
        """Whether a special token is part of the next tag, and so must not be hidden."""
        return bool(spelling) and spelling in self._awaited

    def grammar(self) -> str:
        """The rule `reply`, in GBNF: any thoughts, and then an answer by the rule `root`."""
        if not (tags := self._tags) or self._is_over:
            return "reply ::= root\n"
        headers = list(map(json.dumps, tags.before_answer))
        without = " ".join([*headers[-1:], "root"])
        first = "thought0" if self._is_begun else f"{json.dumps(tags.start)} thought0 | {without}"
        rules = [f"reply ::= {first}"]
        # The rule thoughtN has read N characters of the end, whose first occurs only once in it.
        end = [f"\\x{ord(character):02x}" for character in tags.end]
        for n, character in enumerate(end):
            again = f" | [{end[0]}] thought1" if n else ""
            other = f"[^{character}{end[0]}] thought0"
            rules.append(f"thought{n} ::= [{character}] thought{n + 1}{again} | {other}")
        rules.append(f"thought{len(end)} ::= {' '.join(headers)} [ \\n]{{0,4}} root")
        return "\n".join(rules) + "\n"

    def add(self, piece: str, *, is_last: bool = False) -> str:
        """What `piece` of the reply adds to the answer. Thoughts that are cut short leave none."""
        self._held, self._is_whole = self._held + piece, is_last
        if self._tags and not self._is_parted:
            self._parting = self._parting or self._part(self._tags)
            next(self._parting, None)
        if not self._is_parted:
            return ""
        answer, self._held = self._held, ""
        return answer

    def _part(self, tags: _Tags) -> Iterator[None]:
        """Take all that precedes the answer out of what is held. It yields to wait for more."""
        if has_thoughts := self._is_begun or (yield from self._skip(tags.start)):
            self._awaited = tags.end
            while tags.end not in self._held and not self._is_whole:
                yield
            self._thoughts, _, self._held = self._held.partition(tags.end)
        for header in tags.before_answer:
            yield from self._skip(header)
        self._awaited = ""
        if has_thoughts:
            while not self._held.strip() and not self._is_whole:
                yield
            self._held = self._held.lstrip()
        self._is_parted = True

    def _skip(self, tag: str) -> Generator[None, None, bool]:
        """Drop `tag` if it comes next. It waits no longer than it must to tell."""
        self._awaited = tag
        while tag[:-1].startswith(self._held.lstrip()) and not self._is_whole:
            yield
        if found := self._held.lstrip().startswith(tag):
            self._held = self._held.lstrip().removeprefix(tag)
        return found
