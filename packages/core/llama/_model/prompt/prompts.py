"""From what a call was given, a text, token ids or messages, to the tokens of its prompt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from llama._model.check import arguments
from llama._model.load.weights import Weights
from llama._model.prompt.chat_prompts import ChatPrompts
from llama._model.worker.abort import AbortFlag


class Raw(NamedTuple):
    """A text or token ids, to be continued as they are."""

    content: str | list[int]
    parse_special: bool

    @classmethod
    def checked(cls, prompt: object, parse_special: bool) -> Raw:
        if not isinstance(prompt, str):
            prompt = arguments.items("prompt", prompt, "token ids")
        return cls(prompt, bool(parse_special))


class Chat(NamedTuple):
    """Messages, to be laid out by the chat template."""

    messages: list[Mapping[str, object]]
    parse_special: bool
    template_options: dict[str, Any]

    @classmethod
    def checked(cls, messages: object, parse_special: bool, template_options: object) -> Chat:
        options = arguments.template_options(template_options)
        return cls(arguments.messages(messages), bool(parse_special), options)


def raw_or_chat(prompt: object, parse_special: bool | None, template_options: object) -> Raw | Chat:
    """For a call that takes either. `parse_special` defaults as in `generate` and in `chat`."""
    if not isinstance(prompt, str):
        prompt = arguments.items("prompt", prompt, "messages or of token ids")
        if not (prompt and hasattr(prompt[0], "__index__")):
            return Chat.checked(prompt, bool(parse_special), template_options)
    if template_options is not None:
        raise ValueError("template_options needs messages: a text goes through no chat template")
    return Raw.checked(prompt, parse_special is None or parse_special)


class Prompts:
    """Tokenizes the prompts of one model. Its chat template is not read until one needs it."""

    def __init__(self, weights: Weights, abort: AbortFlag) -> None:
        self._weights, self._abort = weights, abort
        self._chat: ChatPrompts | None = None

    @property
    def chat(self) -> ChatPrompts:
        self._chat = self._chat or ChatPrompts(self._weights, self._abort)
        return self._chat

    def read(self, prompt: Raw | Chat) -> tuple[str, list[int]]:
        """What the chat template wrote, if there is one, and the tokens."""
        vocabulary = self._weights.vocabulary
        if isinstance(prompt, Chat):
            messages, parse_special, options = prompt
            return self.chat.prompt(messages, options, parse_special=parse_special)
        if not isinstance(prompt.content, str):
            return "", vocabulary.checked("prompt", prompt.content)
        if prompt.parse_special:
            return "", vocabulary.tokenize_prompt(prompt.content, add_special=True)
        return "", vocabulary.tokenize_parts([prompt.content], add_special=True)

    def read_continued(
        self, prompt: Raw | Chat, continuations: Sequence[object]
    ) -> tuple[list[int], list[list[int]]]:
        """The tokens of `prompt`, and of each text or list of ids that might follow it."""
        vocabulary, spaces = self._weights.vocabulary, ""
        all_texts = all(isinstance(each, str) for each in continuations)
        if isinstance(prompt, Raw) and isinstance(prompt.content, str) and all_texts:
            # A word's token begins with the space before it, so a model expects none after one.
            text = prompt.content.rstrip(" ") or prompt.content
            spaces = prompt.content.removeprefix(text)
            prompt = Raw(text, prompt.parse_special)
        first, rests = self.read(prompt)[1], []
        for index, each in enumerate(continuations if first else []):
            self._abort.check()
            name = f"continuations[{index}]"
            if isinstance(each, str):
                rests.append(vocabulary.tokenize_continuation(each and spaces + each, first[-1]))
            else:
                rests.append(vocabulary.checked(name, each))
            if not rests[-1]:
                raise ValueError(f"{name} has no tokens, so it has no score")
        return first, rests
