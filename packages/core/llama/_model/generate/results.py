"""What the methods that generate return: the text, why it ended and how many tokens it took."""

from __future__ import annotations

import dataclasses
import types
from collections.abc import Callable, Generator
from typing import Any, Literal, NamedTuple

FinishReason = Literal["stop", "length", "cancelled"]


@dataclasses.dataclass(frozen=True)
class Usage:
    """The tokens of one call. Those of the completion include the one that ended it."""

    __module__ = "llama"

    prompt_tokens: int
    completion_tokens: int


class Outcome(NamedTuple):
    """The attributes that an `Answer` and a `Stream` get."""

    finish_reason: FinishReason
    usage: Usage
    reasoning: str | None


class Answer(str):
    """Generated text, with `finish_reason`, `usage` and `reasoning`. Its methods return a `str`."""

    __module__ = "llama"

    finish_reason: FinishReason
    usage: Usage
    reasoning: str | None = None


class Stream(Generator[str, None, None]):
    """A generator of pieces of text. The attributes of an `Answer` are None until it has ended."""

    __module__ = "llama"

    def __init__(
        self,
        pieces: Generator[str, None, None],
        outcome: Callable[[], Outcome],
    ) -> None:
        self._pieces, self._outcome = pieces, outcome
        self.finish_reason: FinishReason | None = None
        self.usage: Usage | None = None
        self.reasoning: str | None = None

    def send(self, value: None, /) -> str:
        try:
            return self._pieces.send(value)
        except StopIteration:
            vars(self).update(self._outcome()._asdict())
            raise

    def throw(self, *exception: Any) -> str:
        return self._pieces.throw(*exception)

    def close(self) -> None:
        self._pieces.close()
        vars(self).update(self._outcome()._asdict())

    # A real generator cannot hold attributes. These two keep `inspect.isgenerator` true, by which
    # frameworks decide whether to stream a response.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.GeneratorType

    def __getattr__(self, name: str) -> Any:
        if name.startswith("gi_"):
            return getattr(self._pieces, name)
        raise AttributeError(f"'Stream' object has no attribute {name!r}")
