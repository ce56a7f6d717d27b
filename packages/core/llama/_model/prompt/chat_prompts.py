"""From messages to tokens, by the chat template that a model holds or names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from llama._errors import ModelError
from llama._model.load.weights import Weights
from llama._model.prompt.builtin_templates import builtin_names, render_builtin
from llama._model.prompt.content_forms import Message, PromptWriter
from llama._model.prompt.plain_text import template_parts
from llama._model.worker.abort import AbortFlag

_MOST_WRITERS = 8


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
        self._render: Callable[[Sequence[Message], Mapping[str, object]], str]
        if self._is_builtin:
            self._render = lambda messages, _options: render_builtin(name, messages)
        else:
            from llama._model.prompt.template import ChatTemplate  # jinja2 is slow to import

            variables = self._vocabulary.template_variables()
            template = ChatTemplate(weights.path, source, variables, interrupt=abort.check)
            self._render = template.render
        self._path = weights.path
        self._writers: dict[str, PromptWriter] = {}

    def prompt(
        self, messages: Sequence[Message], options: Mapping[str, object], *, parse_special: bool
    ) -> tuple[str, list[int]]:
        """The prompt's text and tokens. Without `parse_special`, what it was given stays text."""
        # A Jinja template writes all the special tokens that the model expects.
        vocabulary, add_special = self._vocabulary, self._is_builtin
        given = [*messages, options]
        text = self._write(given)
        tokens = vocabulary.tokenize_prompt(text, add_special=add_special)
        if not parse_special:
            specials = vocabulary.special_spellings(tokens)
            if parts := template_parts(text, specials, given, self._write, self.source):
                tokens = vocabulary.tokenize_parts(parts, add_special=add_special)
        return text, tokens

    def _write(self, given: Sequence[Message]) -> str:
        """`given` is the messages, and last the template's options."""
        *messages, options = given
        # The options may change which forms of a message the template reads.
        if (key := repr(options)) not in self._writers:
            if len(self._writers) == _MOST_WRITERS:
                self._writers.clear()
            render = self._render
            self._writers[key] = PromptWriter(self._path, lambda each: render(each, options))
        return self._writers[key].write(messages)
