"""Hands messages to a chat template in the form that it reads, and checks that it writes them.

Some templates read a message's content as a string, some as a list of parts, and some as either,
depending on the role. Given the other form, most write nothing, or Python's spelling of a list.
So a conversation's shape is first tried with markers in place of its texts.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from llama._errors import ModelError
from llama._model.prompt.limits import Exceeded

Message = Mapping[str, Any]
# The groups of roles whose content becomes a list of one part, while the rest become strings.
# None leaves each message as it was given.
_Form = tuple[str, ...] | None

_GROUPS = ("user", "system", "assistant")
_FORMS: list[_Form] = [None, *(f for n in range(4) for f in itertools.combinations(_GROUPS, n))]
# Digits survive a template that trims, escapes or changes the case of a text.
_FIRST_MARKER = 730_500_000_000
# A marker, and the key before it if the template has printed a list of parts.
_MARKER = re.compile(r"""(text['"]: ?['"])?(7305[0-9]{8})""")
_MOST_SHAPES = 64


class _Shape(NamedTuple):
    """A message without its text. `parts` is 0 for a string, and at most 2."""

    role: str
    parts: int
    has_text: bool


class PromptWriter:
    """Writes the prompts of the model `name` with `render`, its chat template."""

    def __init__(self, name: str, render: Callable[[Sequence[Message]], str]) -> None:
        self._name, self._render = name, render
        self._forms: dict[tuple[_Shape, ...], _Form] = {}

    def write(self, messages: Sequence[Message]) -> str:
        """The prompt. Raises ModelError if the template has no place for one of the messages."""
        sample = _without_repeats(messages)
        shapes = tuple(map(_shape, sample))
        if shapes not in self._forms:
            if len(self._forms) == _MOST_SHAPES:
                self._forms.clear()
            self._forms[shapes] = self._choose_form(sample)
        return self._render(_in_form(messages, self._forms[shapes]))

    def _choose_form(self, sample: Sequence[Message]) -> _Form:
        markers = map(str, itertools.count(_FIRST_MARKER))
        marked = [_with_markers(message, lambda: next(markers)) for message in sample]
        dropped: dict[_Form, list[str]] = {}
        for form in _FORMS:
            try:
                prompt = self._render(_in_form(marked, form))
            except (ModelError, ValueError) as error:
                if isinstance(error.__cause__, Exceeded):
                    raise
                continue
            written = _written_markers(prompt)
            dropped[form] = [
                each["role"] for each in marked if not written.issuperset(_texts(each))
            ]
            if not dropped[form]:
                break
        if not dropped:
            # Every form failed on the markers, so the real messages are rendered as given.
            return None
        best = min(dropped, key=lambda form: len(dropped[form]))
        # Templates shorten the assistant's earlier turns on purpose.
        if roles := [role for role in dropped[best] if role != "assistant"]:
            raise ModelError(
                f"the chat template of {self._name} leaves a message with the role {roles[0]!r} "
                "out of the prompt.\n"
                "  fix: move its text into the last 'user' message, "
                "or lay out the prompt yourself and use generate()"
            )
        return best


def _texts(message: Message) -> list[str]:
    content = message["content"]
    return [content] if isinstance(content, str) else [part["text"] for part in content]


def _shape(message: Message) -> _Shape:
    parts = 0 if isinstance(message["content"], str) else min(len(message["content"]), 2)
    return _Shape(message["role"], parts, any(_texts(message)))


def _without_repeats(messages: Sequence[Message]) -> list[Message]:
    """A short conversation of the same shape: a pair of turns like the one before is left out."""
    kept: list[Message] = []
    for message in messages:
        kept.append(message)
        if len(kept) > 4 and list(map(_shape, kept[-4:-2])) == list(map(_shape, kept[-2:])):
            del kept[-2:]
    return kept


def _with_markers(message: Message, marker: Callable[[], str]) -> Message:
    content = message["content"]
    if isinstance(content, str):
        return {**message, "content": content and marker()}
    parts = [{**part, "text": part["text"] and marker()} for part in content]
    return {**message, "content": parts}


def _in_form(messages: Sequence[Message], form: _Form) -> Sequence[Message]:
    if form is None:
        return messages
    converted = []
    for message in messages:
        text = "\n".join(_texts(message))  # as llama.cpp's server joins them
        as_parts = (message["role"] if message["role"] in _GROUPS else "user") in form
        content = [{"type": "text", "text": text}] if as_parts else text
        converted.append({**message, "content": content})
    return converted


def _written_markers(prompt: str) -> set[str]:
    """The markers that are in the prompt, and never inside a printed list. And the empty text."""
    found = _MARKER.findall(prompt)
    return {"", *(marker for _, marker in found)} - {marker for key, marker in found if key}
