"""Everything native that a `Model` owns. Only the model's own thread touches it."""

from __future__ import annotations

import array
import functools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from llama import capi
from llama._errors import ModelError, native_failure
from llama._model.check import arguments
from llama._model.compute import parallel as together
from llama._model.compute import scores
from llama._model.compute.contexts import Decoder, Embedder, decoder_params
from llama._model.compute.parallel import ParallelDecoder
from llama._model.compute.thread_pool import ThreadPool
from llama._model.generate.batches import Checked, answer_all
from llama._model.generate.generation import Generation
from llama._model.generate.results import Answer
from llama._model.generate.sampling import Sampling
from llama._model.generate.thoughts import Thoughts
from llama._model.load import fitting, gguf_files
from llama._model.load.adapters import load_adapter
from llama._model.load.fitting import Gpu, Placement
from llama._model.load.rpc_connections import RpcConnections
from llama._model.load.weights import POSITION_TABLE, Weights
from llama._model.prompt.prompts import Chat, Prompts, Raw
from llama._model.worker.abort import AbortFlag, Cancelled
from llama._model.worker.memory import is_about_memory
from llama._model.worker.progress import Progress
from llama_loader import Device
from llama_loader.internal import capture_errors

# Models are trained on up to millions of tokens, and the memory for all of them is taken at once.
DEFAULT_CONTEXT = 4096


class Opening(NamedTuple):
    """The checked arguments of `Model`, but for those that say where it runs."""

    context: int | None
    threads: int
    mmap: bool
    vocab_only: bool
    adapters: Mapping[str, str]


class Engine:
    """The weights, the threads and one context, which is replaced when another kind is needed."""

    weights: Weights
    prompts: Prompts

    def __init__(self, path: str, abort: AbortFlag, endpoints: Sequence[str]) -> None:
        self._path, self._abort = path, abort
        self.rpc = RpcConnections(endpoints)
        self._loaded = False
        self._pool: ThreadPool | None = None
        self._context: Decoder | Embedder | None = None
        self._generates = self._is_reranker = False
        self.context_size = self.threads = 0

    def open(self, gpus: Sequence[Device], gpu_layers: int | None, options: Opening) -> None:
        """Load, and get ready to compute. With no `gpu_layers`, as many as fit go on the GPUs."""
        self.rpc.connect()
        local = (Gpu(gpu.name, capi.ggml_backend_dev_by_name(gpu.name.encode())) for gpu in gpus)
        asked = Placement([*self.rpc.gpus, *local], -1 if gpu_layers is None else gpu_layers)
        if not (asked.gpus and fitting.can_fit()):
            self._open(asked, options)
        elif gpu_layers is None:
            with fitting.taking_turns(self._abort):
                self._open(self._fit(asked, options), options)
        else:
            self._open_or_say_what_fits(asked, options)

    def _open_or_say_what_fits(self, asked: Placement, options: Opening) -> None:
        try:
            self._open(asked, options)
        except ModelError as error:
            failure = str(error).rpartition("\n  fix:")[0]
            if not is_about_memory(failure.replace(self._path, "")):
                raise
            self._unload()
            with fitting.taking_turns(self._abort):
                shortfall = self._fit(asked, options).shortfall
            if not shortfall:
                raise
            fix = "leave gpu_layers out, and the CPU takes what does not fit; or lower context"
            raise native_failure(failure, [shortfall], fix) from None

    def _fit(self, asked: Placement, options: Opening) -> Placement:
        path = self._path
        try:
            with capture_errors(is_logged=False):
                size = _context_size(
                    options.context,
                    gguf_files.trained_context(path),
                    lambda: POSITION_TABLE in gguf_files.tensor_names(path),
                )
        except OSError:
            return asked  # loading it gives the reason
        adapters = sum(map(os.path.getsize, options.adapters.values()))
        return fitting.fit(path, asked.gpus, decoder_params(size), adapters, self._abort)

    def _open(self, placement: Placement, options: Opening) -> None:
        self.weights = Weights(
            self._path, self._abort, placement, mmap=options.mmap, vocab_only=options.vocab_only
        )
        self._loaded = True
        self.prompts = Prompts(self.weights, self._abort)
        if not options.vocab_only:
            self._start(options.context, options.threads, options.adapters)

    def _start(self, context: int | None, threads: int, adapters: Mapping[str, str]) -> None:
        """Get ready to compute, so that a context that does not fit fails now."""
        for name, path in adapters.items():
            self.weights.adapters[name] = load_adapter(self.weights, path)
        model, trained = self.weights.pointer, self.weights.trained_context
        self.context_size = _context_size(context, trained, self.weights.has_position_table)
        self._pool = ThreadPool(threads)
        self.threads = self._pool.size
        self._generates = not (
            capi.llama_model_has_encoder(model) or capi.llama_model_is_diffusion(model)
        )
        if self._generates and not self.weights.pooling:
            self._generates = self._decoder().generates
        # A decoder that is a reranker always has a pooling type.
        if self.weights.pooling or not self._generates:
            self._is_reranker = self.weights.is_reranker()

    def release(self) -> None:
        self._unload()
        self.rpc.free()

    def _unload(self) -> None:
        self._drop_context()
        if self._pool:
            self._pool.free()
        if self._loaded:
            self.weights.free()
        self._pool, self._loaded = None, False

    def begin(self, prompt: Raw | Chat, sampling: Sampling) -> tuple[Generation, Iterator[str]]:
        """Check a request. Nothing is computed until the pieces of its text are read."""
        self._check_sampling(sampling)
        generation = self._generation(self._checked(prompt), sampling, isinstance(prompt, Chat))
        return generation, generation.pieces(self._decoder, self._abort)

    def answer(self, prompt: Raw | Chat, sampling: Sampling) -> Answer:
        generation, pieces = self.begin(prompt, sampling)
        for _ in pieces:
            pass
        return generation.answer()

    def answer_many(
        self,
        name: str,
        prompts: Sequence[Raw | Chat],
        sampling: Sampling,
        parallel: int | None,
        progress: bool,
    ) -> list[Answer]:
        """Check every one of the argument `name`, then answer them together."""
        self._check_sampling(sampling)
        checked = []
        for index, prompt in enumerate(prompts):
            with arguments.naming(f"{name}[{index}]"):
                checked.append(self._checked(prompt))
        if not checked:
            return []

        def run(generations: Iterator[Generation]) -> Iterator[Generation]:
            self._abort.check()
            tokens = [each.tokens for each in checked]
            start = together.shared_start(tokens)
            longest = sampling.longest(max(map(len, tokens)), self.context_size)
            decoder, room, most = self._parallel_decoder(len(start), longest, len(tokens), parallel)
            decoder.adapt(sampling.adapter)
            if sampling.seed is not None:
                decoder.forget()
            return decoder.run(start, generations, room, most)

        reply = isinstance(prompts[0], Chat)
        begin = functools.partial(self._generation, sampling=sampling, reply=reply)
        return answer_all(checked, begin, run, Progress("answers", len(checked), progress))

    def score(
        self, prompt: Raw | Chat, continuations: Sequence[object], adapter: str | None
    ) -> list[float]:
        """Check every continuation, then compute the prompt once and them together."""
        self._check_generates(adapter)
        first, rests = self.prompts.read_continued(prompt, continuations)
        self._check_prompt(first)
        for index, rest in enumerate(rests):
            if (count := len(first) + len(rest)) > self.context_size:
                what = f"the prompt with continuations[{index}]"
                raise self._too_long(what, count, "is more than")
        if not rests:
            return []
        start, longest = first[:-1], len(first) + max(map(len, rests))
        decoder, room, most = self._parallel_decoder(len(start), longest, len(rests), None)
        decoder.adapt(adapter)
        softmax = scores.LogSoftmax(self.weights.vocabulary.size)
        tasks = (scores.Score(n, first, rest, softmax) for n, rest in enumerate(rests))
        totals = {each.index: each.total for each in decoder.run(start, tasks, room, most)}
        return [totals[index] for index in range(len(rests))]

    def embed(
        self,
        texts: Sequence[str],
        normalize: bool,
        truncate: bool,
        progress: bool,
        adapter: str | None,
    ) -> Iterator[list[float]]:
        self._require_pool()
        if self._is_reranker:
            raise ModelError(
                f"{self._path} is a reranker or a classifier: it gives scores, not embeddings.\n"
                "  fix: use an embedding model, classify(), or llama.Server(path, reranking=True)"
            )
        vectors = self._pooled(texts, truncate, progress, adapter)
        return map(_normalized, vectors) if normalize else vectors

    def classify(
        self, texts: Sequence[str], truncate: bool, progress: bool, adapter: str | None
    ) -> list[dict[str, float]]:
        self._require_pool()
        if not self._is_reranker:
            raise ModelError(
                f"{self._path} has no classifier's head.\n"
                "  fix: use a model that was trained to classify, or score() each label"
            )
        labels, rows = self.weights.labels, self._pooled(texts, truncate, progress, adapter)
        if not self.weights.head_gives_probabilities:
            rows = map(scores.label_probabilities, rows)
        return [dict(zip(labels, row, strict=True)) for row in rows]

    def _pooled(
        self, texts: Sequence[str], truncate: bool, progress: bool, adapter: str | None
    ) -> Iterator[list[float]]:
        """Check every text, then compute one vector for each."""
        self._check_adapter(adapter)
        vocabulary, tokenized = self.weights.vocabulary, []
        for index, text in enumerate(texts):
            self._abort.check()
            tokens = vocabulary.tokenize(text, add_special=True, parse_special=False)
            if not tokens:
                raise ValueError(f"texts[{index}] has no tokens, so it has no embedding")
            if len(tokens) > self.context_size:
                if not truncate:
                    fix = "pass truncate=True, shorten it"
                    raise self._too_long(f"texts[{index}]", len(tokens), "is more than", fix)
                tokens = vocabulary.truncated(tokens, self.context_size)
            tokenized.append(tokens)
        if not tokenized:
            return
        longest = max(map(len, tokenized))
        self._drop_broken_context()
        if not isinstance(self._context, Embedder) or self._context.capacity < longest:
            self._drop_context()
            self._context = Embedder(
                self.weights, self._require_pool(), self._abort, longest, self._is_reranker
            )
        self._context.adapt(adapter)
        with (counter := Progress("texts", len(texts), progress)):
            for vector in self._context.embed(tokenized):
                counter.advance()
                yield vector

    def _check_sampling(self, sampling: Sampling) -> None:
        self._check_generates(sampling.adapter)
        if sampling.schema:
            sampling.schema.require_enforceable(self.weights.vocabulary)

    def _check_generates(self, adapter: str | None) -> None:
        self._require_pool()
        # Only a context can tell, and any that decodes will do.
        current = self._context if isinstance(self._context, Decoder) else None
        if not (self._generates and (current or self._decoder()).generates):
            raise ModelError(
                f"{self._path} cannot generate text: it is not a decoder-only language model.\n"
                "  fix: use embed(), or another model"
            )
        self._check_adapter(adapter)

    def _check_adapter(self, name: str | None) -> None:
        if name is not None and arguments.text("adapter", name) not in self.weights.adapters:
            known = ", ".join(map(repr, self.weights.adapters)) or "none"
            raise ValueError(
                f"there is no adapter named {name!r}; {self._path} was opened with {known}.\n"
                f"  fix: open it with adapters={{{name!r}: FILE}}"
            )

    def _checked(self, prompt: Raw | Chat) -> Checked:
        template = self.prompts.chat.source if isinstance(prompt, Chat) else ""
        try:
            self._abort.check()
            text, tokens = self.prompts.read(prompt)
            self._check_prompt(tokens)
        except Cancelled:
            # The abort flag stays set, so the generation ends before its first step.
            text, tokens = "", []
        return Checked(array.array("i", tokens), Thoughts(template, text))

    def _check_prompt(self, tokens: list[int]) -> None:
        if not tokens:
            raise ValueError(
                "the prompt is empty, and this model has no token to start a text with"
            )
        if len(tokens) >= self.context_size:
            raise self._too_long("the prompt", len(tokens), "leaves no room in")

    def _generation(self, prompt: Checked, sampling: Sampling, reply: bool) -> Generation:
        return Generation(
            prompt.tokens,
            sampling,
            context=self.context_size,
            reply=reply,
            thoughts=prompt.thoughts,
            vocabulary=self.weights.vocabulary,
        )

    def _require_pool(self) -> ThreadPool:
        if self._pool is None:
            raise ModelError(
                f"{self._path} was opened with vocab_only=True, so it can only tokenize.\n"
                "  fix: open it without vocab_only"
            )
        return self._pool

    def _decoder(self) -> Decoder:
        """The context that generates. It replaces one of another kind."""
        self._drop_broken_context()
        if type(self._context) is not Decoder:
            self._drop_context()
            self._context = Decoder(
                self.weights, self._require_pool(), self._abort, self.context_size
            )
        return self._context

    def _parallel_decoder(
        self, start: int, longest: int, count: int, parallel: int | None
    ) -> tuple[ParallelDecoder, int, int]:
        """A context for `count` sequences, with the room and the parallelism that they get.

        Neither depends on an earlier call's larger context, so that a seed repeats its answers.
        """
        parallel = min(count, parallel or together.default_parallel(self.weights))
        room = min(self.context_size, together.room_needed(start, longest, parallel))
        self._drop_broken_context()
        old = self._context if isinstance(self._context, ParallelDecoder) else None
        if old and old.room >= room and old.parallel >= parallel:
            return old, room, parallel
        self._drop_context()
        larger = (max(room, old.room), max(parallel, old.parallel)) if old else (room, parallel)
        self._context = ParallelDecoder(self.weights, self._require_pool(), self._abort, *larger)
        return self._context, room, parallel

    def _drop_broken_context(self) -> None:
        if self._context and self._context.is_broken:
            self._drop_context()

    def _drop_context(self) -> None:
        context, self._context = self._context, None
        if context:
            context.free()

    def _too_long(
        self, what: str, count: int, relation: str, fix: str = "shorten it"
    ) -> ValueError:
        trained = self.weights.trained_context
        larger = f", or open the model with a larger context (it was trained on {trained})"
        return ValueError(
            f"{what} has {count} tokens, which {relation} the context of {self.context_size}.\n"
            f"  fix: {fix}{larger if self.context_size < trained else ''}"
        )


def _context_size(asked: int | None, trained: int, has_position_table: Callable[[], bool]) -> int:
    size = asked or min(trained or DEFAULT_CONTEXT, DEFAULT_CONTEXT)
    return trained if 0 < trained < size and has_position_table() else size


def _normalized(vector: list[float]) -> list[float]:
    length = math.hypot(*vector)
    return [value / length for value in vector]
