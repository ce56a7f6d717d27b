"""From messages to tokens, by the chat template that a model holds or names."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from llama._errors import ModelError
from llama._model.load.weights import Weights
from llama._model.prompt.builtin_templates import builtin_names, render_builtin
from llama._model.prompt.content_forms import Message, PromptWriter
from llama._model.prompt.plain_text import template_parts
from llama._model.worker.abort import AbortFlag


class ChatPrompts:
    """Raises ModelError if the model has no template."""

    def __init__(self, weights: Weights, abort: AbortFlag) -> None:
        source, self._vocabulary = weights.chat_template, weights.vocabulary
        if source is None:
            raise ModelError(
                f"{weights.path} has no chat template.\n"
                "  fix: use generate(), or an instruction-tuned model"
            )
        self.source = source
        name = source.strip().lower()
        self._is_builtin = name in builtin_names()
        render: Callable[[Sequence[Message]], str]
        if self._is_builtin:
            render = functools.partial(render_builtin, name)
        else:
            from llama._model.prompt.template import ChatTemplate  # jinja2 is slow to import

            variables = self._vocabulary.template_variables()
            render = ChatTemplate(weights.path, source, variables, interrupt=abort.check).render
        self._writer = PromptWriter(weights.path, render)

    def prompt(self, messages: Sequence[Message], *, parse_special: bool) -> tuple[str, list[int]]:
        """The prompt's text and tokens. Without `parse_special`, the messages stay text."""
        # A Jinja template writes all the special tokens that the model expects.
        vocabulary, add_special = self._vocabulary, self._is_builtin
        text = self._writer.write(messages)
        tokens = vocabulary.tokenize_prompt(text, add_special=add_special)
        if not parse_special:
            specials = vocabulary.special_spellings(tokens)
            if parts := template_parts(text, specials, messages, self._writer.write, self.source):
                tokens = vocabulary.tokenize_parts(parts, add_special=add_special)
        return text, tokens
