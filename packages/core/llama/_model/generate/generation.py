"""The loop that generates: compute, sample a token, and turn it into text."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from llama import capi
from llama._model.compute.contexts import Decoder
from llama._model.generate.results import Answer, FinishReason, Outcome, Usage
from llama._model.generate.sampling import Sampling
from llama._model.generate.streamed_text import Hidden, until_stop, whole_characters
from llama._model.generate.thoughts import Thoughts
from llama._model.load.vocabulary import Vocabulary
from llama._model.worker.abort import AbortFlag, Cancelled


class Generation:
    """One continuation of `prompt`, of at most `room` tokens. It computes only while it is read.

    Other calls may use the model between two steps. So each step asks `decoder` for the present
    context, and gives it all the tokens so far. A `reply` starts a text, so it goes without the
    space that some tokenizers put first.
    """

    def __init__(
        self,
        prompt: list[int],
        sampling: Sampling,
        *,
        room: int,
        reply: bool,
        thoughts: Thoughts,
        vocabulary: Vocabulary,
        decoder: Callable[[], Decoder],
        abort: AbortFlag,
    ) -> None:
        self._prompt, self._sampling, self._reply = prompt, sampling, reply
        self._steps = room if sampling.max_tokens is None else min(room, sampling.max_tokens)
        self._vocabulary, self._decoder, self._abort = vocabulary, decoder, abort
        self._tokens, self._thoughts = prompt.copy(), thoughts
        self._finish_reason: FinishReason = "cancelled"  # unless it reaches an end of its own

    def outcome(self) -> Outcome:
        sampled = len(self._tokens) - len(self._prompt)
        return self._finish_reason, Usage(len(self._prompt), sampled), self._thoughts.text

    def answer(self) -> Answer:
        answer = Answer("".join(self.pieces()))
        answer.finish_reason, answer.usage, answer.reasoning = self.outcome()
        return answer

    def pieces(self) -> Iterator[str]:
        return self._thoughts.answer_in(self._text())

    def _text(self) -> Iterator[str]:
        if (yield from until_stop(whole_characters(self._chunks()), self._sampling.stop)):
            self._finish_reason = "stop"

    def _chunks(self) -> Iterator[bytes | Hidden]:
        vocabulary = self._vocabulary
        if self._sampling.seed is not None:
            self._decoder().forget()
        with self._sampling.sampler(vocabulary, self._prompt) as sampler:
            for step in range(self._steps):
                try:
                    self._abort.check()
                    decoder = self._decoder()
                    decoder.evaluate(self._tokens)
                except Cancelled:
                    return
                token = capi.llama_sampler_sample(sampler, decoder.pointer, -1)
                self._tokens.append(token)
                if vocabulary.ends_generation(token):
                    self._finish_reason = "stop"
                    yield self._spelling_for_stops(token)
                    return
                if not (chunk := vocabulary.piece(token)):
                    spelling = vocabulary.spelling(token)
                    is_tag = self._thoughts.awaits(spelling)
                    yield spelling.encode() if is_tag else self._spelling_for_stops(token)
                elif self._reply and step == 0:
                    yield vocabulary.detokenize([token], special=False)
                else:
                    yield chunk
        self._finish_reason = "length"

    def _spelling_for_stops(self, token: int) -> Hidden:
        """Only a stop string that holds all of it sees it: "user" must not match `<|user|>`."""
        spelling = self._vocabulary.spelling(token)
        return Hidden(spelling if any(spelling in stop for stop in self._sampling.stop) else "")
