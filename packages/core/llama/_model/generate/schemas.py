"""JSON schemas, by the server's own code, which libllama offers through our private interface.

The other side is recipes/overlay/src/hooks/private-interface/schemas.cpp.
"""

from __future__ import annotations

import ctypes
import functools
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import llama_loader
from llama import capi
from llama._binding import Function
from llama._model.check import arguments
from llama._model.load.vocabulary import Vocabulary
from llama_loader.internal import explain

_TakeText = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
_text, _pointer = ctypes.c_char_p, ctypes.c_void_p
_grammar = Function("llama_private_schema_grammar", ctypes.c_bool, _text, _TakeText)
_check = Function("llama_private_schema_check", ctypes.c_bool, _text, _text, _TakeText)
_sample = Function("llama_private_sample", capi.llama_token, *[_pointer] * 3, ctypes.c_int32)

# A grammar's sampler cannot return an error. It allows only the end, and its name is the reason.
_FAILED = "the grammar failed"


class Schema(NamedTuple):
    """A JSON schema as text, and the Pydantic class that it came from, if any."""

    source: bytes
    pydantic_class: Any

    @classmethod
    def checked(cls, schema: Any) -> Schema:
        is_class = isinstance(schema, type) and hasattr(schema, "model_json_schema")
        if not (is_class or isinstance(schema, Mapping)):
            raise TypeError(
                f"schema must be a JSON schema in a dict, or a Pydantic class, not {schema!r:.80}"
            )
        document = schema.model_json_schema() if is_class else dict(schema)
        with arguments.naming("schema"):
            source = json.dumps(document, allow_nan=False).encode()
        return cls(source, schema if is_class else None)

    def require_enforceable(self, vocabulary: Vocabulary) -> None:
        with self.constraint(vocabulary, "reply ::= root\n"):
            pass

    @contextmanager
    def constraint(self, vocabulary: Vocabulary, rules: str) -> Iterator[Constraint]:
        """For one reply. In `rules`, `reply` says what may come before the value, `root`."""
        sampler = vocabulary.grammar_sampler(_grammar_of(self.source) + rules, "reply")
        if not sampler:
            raise _unenforceable("its grammar is too large")
        try:
            yield Constraint(sampler)
        finally:
            capi.llama_sampler_free(sampler)

    def fault_of(self, text: str, stop: str | None) -> str:
        """What is wrong with an answer that ended by itself, or at the string `stop`."""
        has_run, result = _call(_check, self.source, text.encode())
        if has_run:
            fault = f"breaks {result}" if result else ""
        else:
            fault = f"cannot be read as complete JSON: {result}"
        if stop is not None:
            # The start of a number is a number too.
            if not fault and text[-1].isdigit() and stop[0] in "0123456789.eE":
                fault = "is only the start of a number"
            return fault and explain(
                f"the stop string {stop!r} ended the answer, and it {fault}.",
                fix="leave stop out: a schema ends the answer by itself",
            )
        return fault and explain(
            f"the answer {fault}, which cannot be enforced while the model writes.",
            fix="ask for it in the prompt, or leave it out of the schema",
        )


class Constraint:
    """Keeps one reply within its grammar."""

    def __init__(self, sampler: ctypes._Pointer[capi.llama_sampler]) -> None:
        self._sampler = sampler
        self.failure = ""

    def sample(self, chain: ctypes._Pointer[capi.llama_sampler], context: Any, row: int) -> int:
        token: int = _sample(chain, self._sampler, context, row)
        name = (capi.llama_sampler_name(self._sampler) or b"").decode(errors="replace")
        if name.startswith(_FAILED):
            self.failure = explain(f"{name}.", fix="simplify the schema")
        return token


@functools.lru_cache(maxsize=8)
def _grammar_of(source: bytes) -> str:
    if not _grammar.exists():
        raise llama_loader.NativesError(
            explain(
                "schema= needs natives that were built with this package's patches.",
                directory=llama_loader.current().directory,
                fix="use the natives of this release, or give the schema to llama.Server",
            )
        )
    is_made, result = _call(_grammar, source)
    if not is_made:
        raise _unenforceable(result)
    return result


def _call(function: Function, *texts: bytes) -> tuple[bool, str]:
    """Whether it succeeded, and its result or its reason."""
    taken: list[bytes] = []
    succeeded = function(*texts, _TakeText(taken.append))
    return succeeded, taken[0].decode(errors="replace")


def _unenforceable(reason: str) -> ValueError:
    return ValueError(
        explain(f"schema: {reason}.", fix="change the schema, or leave that part out")
    )
