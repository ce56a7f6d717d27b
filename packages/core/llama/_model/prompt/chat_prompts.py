"""From messages to tokens, by the chat template that a model holds or names."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from llama._errors import ModelError
from llama._model.load.weights import Weights
from llama._model.prompt.builtin_templates import builtin_names, render_builtin
from llama._model.prompt.content_forms import Message, PromptWriter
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

    def tokens(self, messages: Sequence[Message]) -> list[int]:
        # A Jinja template writes all the special tokens that the model expects.
        prompt = self._writer.write(messages)
        return self._vocabulary.tokenize_prompt(prompt, add_special=self._is_builtin)
