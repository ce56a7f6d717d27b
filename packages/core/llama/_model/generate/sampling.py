"""The options of a generation, and the sampler that they describe."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict

from llama import capi
from llama._model.check import arguments
from llama._model.generate.schemas import Constraint, Schema
from llama._model.load.vocabulary import Vocabulary

_PENALTY_WINDOW = 64
# Dividing the logits by less than this could overflow them.
_COLDEST = 1e-6

# Chooses a token from a row of a context's logits.
Sampler = Callable[[Any, int], int]


class SamplingOptions(TypedDict, total=False):
    """The keyword arguments of every method that generates."""

    max_tokens: int | None
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repeat_penalty: float
    frequency_penalty: float
    presence_penalty: float
    seed: int | None
    stop: str | Sequence[str] | None
    adapter: str | None
    schema: Mapping[str, Any] | type | None


@dataclasses.dataclass(frozen=True)
class Sampling:
    """`SamplingOptions`, checked and completed."""

    max_tokens: int | None
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repeat_penalty: float
    frequency_penalty: float
    presence_penalty: float
    seed: int | None
    stop: list[str]
    adapter: str | None
    schema: Schema | None

    @classmethod
    def from_options(cls, options: SamplingOptions) -> Sampling:
        known = SamplingOptions.__annotations__
        for name in options:
            if name not in known:
                raise TypeError(f"there is no option {name!r}; the options are {', '.join(known)}")

        def real(name: str, default: float, low: float, high: float) -> float:
            return arguments.real(name, options.get(name, default), low, high)

        def optional(name: str, high: int) -> int | None:
            value = options.get(name)
            return None if value is None else arguments.integer(name, value, 0, high)

        stop, schema = options.get("stop"), options.get("schema")
        stops = (
            []
            if stop is None
            else arguments.texts("stop", [stop] if isinstance(stop, str) else stop)
        )
        if "" in stops:
            raise ValueError("a stop string cannot be empty")
        return cls(
            max_tokens=optional("max_tokens", 2**63 - 1),
            temperature=real("temperature", 0.8, 0, 1000),
            top_k=arguments.integer("top_k", options.get("top_k", 40), 0),
            top_p=real("top_p", 0.95, 0, 1),
            min_p=real("min_p", 0.05, 0, 1),
            repeat_penalty=real("repeat_penalty", 1, 0.001, 1000),
            frequency_penalty=real("frequency_penalty", 0, -1000, 1000),
            presence_penalty=real("presence_penalty", 0, -1000, 1000),
            # LLAMA_DEFAULT_SEED itself tells upstream to pick a seed at random.
            seed=optional("seed", capi.LLAMA_DEFAULT_SEED - 1),
            stop=stops,
            adapter=options.get("adapter"),
            schema=None if schema is None else Schema.checked(schema),
        )

    def longest(self, prompt: int, context: int) -> int:
        """How many tokens a prompt of that many and its answer may have together."""
        return context if self.max_tokens is None else min(context, prompt + self.max_tokens)

    @contextmanager
    def sampler(
        self, vocabulary: Vocabulary, prompt: Sequence[int], constraint: Constraint | None
    ) -> Iterator[Sampler]:
        """A sampler that has seen `prompt`. It refers to no model, so it may outlive one."""
        chain = capi.llama_sampler_chain_init(capi.llama_sampler_chain_default_params())
        try:
            for stage in self._stages(vocabulary):
                capi.llama_sampler_chain_add(chain, stage)
            for token in prompt[-_PENALTY_WINDOW:]:
                capi.llama_sampler_accept(chain, token)
            sample = constraint.sample if constraint else capi.llama_sampler_sample
            yield functools.partial(sample, chain)
        finally:
            capi.llama_sampler_free(chain)

    def _stages(self, vocabulary: Vocabulary) -> Iterator[ctypes._Pointer[capi.llama_sampler]]:
        """In the order of upstream's tools, so that the same values mean the same."""
        if suppressed := vocabulary.suppressed():
            never = [capi.llama_logit_bias(token, -math.inf) for token in suppressed]
            biases = (capi.llama_logit_bias * len(never))(*never)
            yield capi.llama_sampler_init_logit_bias(vocabulary.size, len(biases), biases)
        penalties = (self.repeat_penalty, self.frequency_penalty, self.presence_penalty)
        if penalties != (1, 0, 0):
            yield capi.llama_sampler_init_penalties(vocabulary.size, _PENALTY_WINDOW, *penalties)
        if self.temperature < _COLDEST:
            yield capi.llama_sampler_init_greedy()
            return
        yield capi.llama_sampler_init_top_k(self.top_k)
        yield capi.llama_sampler_init_top_p(self.top_p, 1)
        yield capi.llama_sampler_init_min_p(self.min_p, 1)
        yield capi.llama_sampler_init_temp(self.temperature)
        seed = capi.LLAMA_DEFAULT_SEED if self.seed is None else self.seed
        yield capi.llama_sampler_init_dist(seed)
