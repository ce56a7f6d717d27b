"""What the methods that generate return: the text, why it ended and how many tokens it took."""

from __future__ import annotations

import dataclasses
import functools
import json
import types
from collections.abc import Callable, Generator
from typing import Any, Literal, NamedTuple

from llama._errors import ModelError

FinishReason = Literal["stop", "length", "cancelled"]

_NOTHING_PARSED = "`parsed` needs a call with schema=, and a stream that has ended"


@dataclasses.dataclass(frozen=True)
class Usage:
    """The tokens of one call. Those of the completion include the one that ended it."""

    __module__ = "llama"

    prompt_tokens: int
    completion_tokens: int


# An answer to a schema, why it does not satisfy that, and the schema's Pydantic class or None.
# It is a plain tuple, so that a pickled answer names no private module.
JsonText = tuple[str, str, Any]


class _Parses:
    """The attribute `parsed`. A Pydantic class's validators run when it is first read."""

    _json: JsonText | None = None

    @functools.cached_property
    def parsed(self) -> Any:
        """The value of an answer to a `schema`. Raises ModelError if it is cut short or invalid."""
        if self._json is None:
            raise AttributeError(_NOTHING_PARSED)
        text, fault, pydantic_class = self._json
        if fault:
            raise ModelError(fault)
        return pydantic_class.model_validate_json(text) if pydantic_class else json.loads(text)


class Outcome(NamedTuple):
    """The attributes that an `Answer` and a `Stream` get."""

    finish_reason: FinishReason
    usage: Usage
    reasoning: str | None
    json: JsonText | None

    def put_on(self, result: Answer | Stream) -> None:
        result.finish_reason, result.usage, result.reasoning, result._json = self


class Answer(_Parses, str):
    """Generated text, with `finish_reason`, `usage`, `reasoning` and `parsed`."""

    __module__ = "llama"

    finish_reason: FinishReason
    usage: Usage
    reasoning: str | None = None


class Stream(_Parses, Generator[str, None, None]):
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
            self._outcome().put_on(self)
            raise

    def throw(self, *exception: Any) -> str:
        return self._pieces.throw(*exception)

    def close(self) -> None:
        self._pieces.close()
        self._outcome().put_on(self)

    # A real generator cannot hold attributes. These two keep `inspect.isgenerator` true, by which
    # frameworks decide whether to stream a response.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.GeneratorType

    def __getattr__(self, name: str) -> Any:
        if name.startswith("gi_"):
            return getattr(self._pieces, name)
        if name == "parsed":
            raise AttributeError(_NOTHING_PARSED)
        raise AttributeError(f"'Stream' object has no attribute {name!r}")
