"""From logits to probabilities: of a continuation's tokens, and of a classifier's labels."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence

from llama import capi
from llama._model.compute.contexts import Decoder


class LogSoftmax:
    """For rows of `size` logits. Upstream's sampler adds them up, many times faster than Python."""

    def __init__(self, size: int) -> None:
        self._candidates = (capi.llama_token_data * size)()
        self._row = ctypes.POINTER(ctypes.c_float * size)
        # A candidate is an id, a logit and a probability, of four bytes each.
        self._logits = memoryview(self._candidates).cast("B").cast("f")[1::3]

    def at(self, logits: ctypes._Pointer[ctypes.c_float], token: int) -> float:
        self._logits[:] = memoryview(ctypes.cast(logits, self._row).contents).cast("B").cast("f")
        listed = capi.llama_token_data_array(self._candidates, len(self._candidates), -1, False)
        sampler = capi.llama_sampler_init_dist(0)
        capi.llama_sampler_apply(sampler, listed)
        capi.llama_sampler_free(sampler)
        # The probability of `token` may have been rounded to zero, but not that of one it drew.
        drawn = self._candidates[listed.selected]
        return float(logits[token] - drawn.logit + math.log(drawn.p))


class Score:
    """A task that adds up the log-probabilities of the tokens of `continuation`."""

    def __init__(
        self, index: int, prompt: list[int], continuation: list[int], softmax: LogSoftmax
    ) -> None:
        self.index = index
        *self.tokens, self._last = *prompt, *continuation
        self.wanted, self.total = len(prompt) - 1, 0.0
        self._softmax = softmax

    @property
    def is_done(self) -> bool:
        return self.wanted == len(self.tokens)

    def take(self, decoder: Decoder, row: int) -> None:
        self.wanted += 1
        token = self._last if self.is_done else self.tokens[self.wanted]
        self.total += self._softmax.at(capi.llama_get_logits_ith(decoder.pointer, row), token)


def label_probabilities(logits: Sequence[float]) -> list[float]:
    """As in transformers: the softmax, or the sigmoid of a head that has one output."""
    return _softmax(logits) if len(logits) > 1 else _softmax([*logits, 0])[:1]


def _softmax(logits: Sequence[float]) -> list[float]:
    highest = max(logits)
    weights = [math.exp(logit - highest) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]
