"""Tells the special tokens that a template wrote from those that its messages spell.

The template is rendered a second time, with a stand-in for each character of a message that could
begin a special token. Whatever the template then cuts or joins, every special token is its own.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from llama._model.prompt.content_forms import Message

# The stand-ins are lone surrogates, which no valid text holds.
_FIRST_STAND_IN = 0xD800
_TAG = re.compile(r"</?[\w:]+>|\[/?\w+\]")


def template_parts(
    prompt: str,
    specials: Mapping[str, int],
    messages: Sequence[Message],
    write: Callable[[Sequence[Message]], str],
    source: str,
) -> list[str | int] | None:
    """`prompt` as the template's own special tokens, and the texts between them.

    None if the messages spell none, so that `prompt` can be tokenized whole. `specials` are all
    that it holds, and `write` renders the template, whose text is `source`.
    """
    if not specials:
        return None
    firsts = sorted({spelling[0] for spelling in specials})
    stand_ins = {first: chr(_FIRST_STAND_IN + n) for n, first in enumerate(firsts)}
    beginnings = _beginnings(specials, source)
    masked = _with_texts(messages, lambda text: beginnings.sub(lambda m: stand_ins[m[0]], text))
    if masked == list(messages):
        return None
    spellings = re.compile(f"({'|'.join(map(re.escape, sorted(specials, key=len, reverse=True)))})")
    pieces = spellings.split(write(masked))
    if pieces[1::2] == spellings.findall(prompt):
        return None
    originals = {ord(stand_in): first for first, stand_in in stand_ins.items()}
    return [
        specials[piece] if index % 2 else piece.translate(originals)
        for index, piece in enumerate(pieces)
        if piece
    ]


def _beginnings(specials: Collection[str], source: str) -> re.Pattern[str]:
    """Matches each character that could begin one of `specials`."""
    # A letter or a space is too common to hide everywhere: templates compare roles, and trim.
    firsts = {
        re.escape(each[0]) + f"(?={re.escape(each[1:])})" * (each[0].isalnum() or each[0].isspace())
        for each in specials
    }
    # Templates look for tags such as </think> in a message, and must still find them.
    tags = {tag for tag in _TAG.findall(source) if not any(tag in s or s in tag for s in specials)}
    return re.compile("".join(f"(?!{re.escape(tag)})" for tag in tags) + f"(?:{'|'.join(firsts)})")


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of `value` with every string changed, also in a tool call's names and arguments."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {_with_texts(key, change): _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_with_texts(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value
