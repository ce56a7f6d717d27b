"""Renders a model's chat template as transformers does, since models are trained on that."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser

from llama._errors import ModelError
from llama._model.prompt.sandbox import BoundedEnvironment

_LONGEST_SOURCE = 256 * 1024


class _Refusal(TemplateError):
    """The template's own objection to a conversation."""


class _Generation(Extension):
    """`{% generation %}` marks the assistant's words for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.Scope(body, lineno=line)


class ChatTemplate:
    """The template `source` of the model `name`. It came with a download, so it is not trusted."""

    def __init__(
        self,
        name: str,
        source: str,
        variables: Mapping[str, str],
        *,
        seconds: float = 5,
        interrupt: Callable[[], None] = lambda: None,
    ) -> None:
        self._name, self._source, self._variables = name, source, variables
        self._compiled: Template | None = None
        self._environment = BoundedEnvironment(
            seconds,
            interrupt,
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[_Generation, loopcontrols],
        )
        self._environment.filters["tojson"] = self._to_json
        self._environment.globals.update(raise_exception=_refuse, strftime_now=strftime_now)

    def render(
        self, messages: Sequence[Mapping[str, object]], options: Mapping[str, object] | None = None
    ) -> str:
        """The prompt that asks for the assistant's next message. `options` are more variables."""
        defaults = {"tools": None, "documents": None, "add_generation_prompt": True}
        try:
            if len(self._source) > _LONGEST_SOURCE:
                raise TemplateError(f"it is longer than {_LONGEST_SOURCE} characters")
            if self._compiled is None:
                self._compiled = self._environment.from_source(self._source)
            self._environment.new_budget([*messages, options] if options else messages)
            variables = {**defaults, **self._variables, **(options or {})}
            return self._compiled.render(variables, messages=messages)
        except _Refusal as error:
            raise ValueError(
                f"the chat template of {self._name} refuses these messages: {error}"
            ) from None
        except Exception as error:
            raise ModelError(
                f"the chat template of {self._name} failed: {type(error).__name__}: {error}\n"
                "  fix: lay out the prompt yourself, and use generate()"
            ) from error

    def _to_json(
        self,
        value: object,
        ensure_ascii: bool = False,
        indent: int | str | None = None,
        separators: tuple[str, str] | None = None,
        sort_keys: bool = False,
    ) -> str:
        """Jinja's own filter escapes HTML and sorts the keys."""
        budget = self._environment.budget
        budget.reserve(indent if isinstance(indent, int) else 0)
        encoder = json.JSONEncoder(
            ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
        )
        text: str = budget.charge("".join(map(budget.charge, encoder.iterencode(value))))
        return text


def _refuse(message: str) -> NoReturn:
    raise _Refusal(message)


def strftime_now(format: str) -> str:
    return datetime.now().strftime(format)
