"""One answer in the making: samples each token, and turns it into text."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

from llama._model.compute.contexts import Bookmark, Decoder
from llama._model.generate.results import Answer, FinishReason, Outcome, Usage
from llama._model.generate.sampling import Sampler, Sampling
from llama._model.generate.schemas import Constraint
from llama._model.generate.streamed_text import Hidden, StreamedText
from llama._model.generate.thoughts import Thoughts
from llama._model.load.vocabulary import Vocabulary
from llama._model.worker.abort import AbortFlag, Cancelled

_CUT_SHORT = {
    "length": "the answer was cut short at max_tokens, or by a full context.\n"
    "  fix: raise max_tokens or context, or limit the schema's strings and arrays",
    "cancelled": "the answer was cancelled before its end.",
}


class Generation:
    """One continuation of `prompt`, which ends when it has filled a context of `context` tokens.

    A `reply` starts a text, so it goes without the space that some tokenizers put first.
    """

    def __init__(
        self,
        prompt: Sequence[int],
        sampling: Sampling,
        *,
        context: int,
        reply: bool,
        thoughts: Thoughts,
        vocabulary: Vocabulary,
    ) -> None:
        self.tokens, self._prompt_tokens = list(prompt), len(prompt)
        self._sampling, self._reply, self._thoughts = sampling, reply, thoughts
        self._vocabulary = vocabulary
        self._longest = sampling.longest(len(prompt), context)
        self._text = StreamedText(sampling.stop)
        self._pieces: list[str] = []
        self._pieces_read = 0
        self._constraint: Constraint | None = None
        self._fault = _CUT_SHORT["cancelled"]
        self._resources = contextlib.ExitStack()
        self._finish_reason: FinishReason | None = None
        if self._longest == len(prompt):
            self._end("length")

    @property
    def is_done(self) -> bool:
        return self._finish_reason is not None

    @property
    def wanted(self) -> int:
        """The position of the token whose logits it needs next."""
        return len(self.tokens) - 1

    def take(self, decoder: Decoder, row: int) -> None:
        """Sample the next token from that row of the decoder's logits."""
        token = self._sample(decoder.pointer, row)
        self._pieces.append(self._thoughts.add(self._text.add(self._chunk(token))))
        self.tokens.append(token)
        if self._text.stop or self._vocabulary.ends_generation(token):
            self._end("stop")
        elif len(self.tokens) == self._longest:
            self._end("length")

    def pieces(self, decoder: Callable[[], Decoder], abort: AbortFlag) -> Iterator[str]:
        """Generate alone, and only while the pieces are read.

        Other calls may use the model between two steps. So each step asks `decoder` for the present
        context, and gives it all the tokens so far.
        """
        bookmark = Bookmark()
        while not self.is_done:
            try:
                abort.check()
                current = decoder()
                current.turn_to(bookmark, self._sampling.adapter)
                if self._sampling.seed is not None and len(self.tokens) == self._prompt_tokens:
                    current.forget()
                current.evaluate(self.tokens)
            except Cancelled:
                self._end("cancelled")
            else:
                self.take(current, -1)
            if piece := self._read():
                yield piece

    def outcome(self) -> Outcome:
        usage = Usage(self._prompt_tokens, len(self.tokens) - self._prompt_tokens)
        value = None
        if schema := self._sampling.schema:
            value = "".join(self._pieces), self._fault, schema.pydantic_class
        return Outcome(self._finish_reason or "cancelled", usage, self._thoughts.text, value)

    def answer(self) -> Answer:
        """The text so far. This cancels what is left to do."""
        if not self.is_done:
            self._end("cancelled")
        answer = Answer("".join(self._pieces))
        self.outcome().put_on(answer)
        return answer

    @functools.cached_property
    def _sample(self) -> Sampler:
        """Made for the first token, and freed at the end."""
        keep, vocabulary = self._resources.enter_context, self._vocabulary
        if schema := self._sampling.schema:
            self._constraint = keep(schema.constraint(vocabulary, self._thoughts.grammar()))
        return keep(self._sampling.sampler(vocabulary, self.tokens, self._constraint))

    def _chunk(self, token: int) -> bytes | Hidden:
        vocabulary = self._vocabulary
        if vocabulary.ends_generation(token):
            return self._spelling_for_stops(token)
        if not (chunk := vocabulary.piece(token)):
            spelling = vocabulary.spelling(token)
            # A grammar counts the spelling as text, so the answer must have it too.
            is_text = self._constraint or self._thoughts.awaits(spelling)
            return spelling.encode() if is_text else self._spelling_for_stops(token)
        if self._reply and len(self.tokens) == self._prompt_tokens:
            return vocabulary.detokenize([token], special=False)
        return chunk

    def _spelling_for_stops(self, token: int) -> Hidden:
        """Only a stop string that holds all of it sees it: "user" must not match `<|user|>`."""
        spelling = self._vocabulary.spelling(token)
        return Hidden(spelling if any(spelling in stop for stop in self._sampling.stop) else "")

    def _end(self, reason: FinishReason) -> None:
        self._resources.close()
        self._finish_reason = reason
        self._pieces.append(self._thoughts.add(self._text.rest(), is_last=True))
        if reason != "stop":
            self._fault = _CUT_SHORT[reason]
        elif (schema := self._sampling.schema) and self._constraint:
            text = "".join(self._pieces)
            self._fault = self._constraint.failure or schema.fault_of(text, self._text.stop)

    def _read(self) -> str:
        unread, self._pieces_read = self._pieces[self._pieces_read :], len(self._pieces)
        return "".join(unread)
