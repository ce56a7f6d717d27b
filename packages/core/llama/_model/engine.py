"""Everything native that a `Model` owns. Only the model's own thread touches it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from llama import capi
from llama._errors import ModelError
from llama._model.compute.contexts import Decoder, Embedder
from llama._model.compute.thread_pool import ThreadPool
from llama._model.generate.generation import Generation
from llama._model.generate.sampling import Sampling
from llama._model.generate.thoughts import Thoughts
from llama._model.load.rpc_connections import RpcConnections
from llama._model.load.weights import Weights
from llama._model.prompt.chat_prompts import ChatPrompts
from llama._model.worker.abort import AbortFlag, Cancelled
from llama_loader import Device

# Models are trained on up to millions of tokens, and the memory for all of them is taken at once.
DEFAULT_CONTEXT = 4096


class Engine:
    """The weights, the threads and one context, which is replaced when another kind is needed."""

    weights: Weights

    def __init__(self, path: str, abort: AbortFlag, endpoints: Sequence[str]) -> None:
        self._path, self._abort = path, abort
        self.rpc = RpcConnections(endpoints)
        self._loaded = False
        self._pool: ThreadPool | None = None
        self._context: Decoder | Embedder | None = None
        self._chat_prompts: ChatPrompts | None = None
        self._generates = self._is_reranker = False
        self.context_size = self.threads = 0

    def load(self, gpus: Sequence[Device], gpu_layers: int, mmap: bool, vocab_only: bool) -> None:
        self.rpc.connect()
        self.weights = Weights(
            self._path,
            self._abort,
            gpus=gpus,
            remote=self.rpc.devices,
            gpu_layers=gpu_layers,
            mmap=mmap,
            vocab_only=vocab_only,
        )
        self._loaded = True

    def start(self, context: int | None, threads: int) -> None:
        """Get ready to compute, so that a context that does not fit fails now."""
        model, trained = self.weights.pointer, self.weights.trained_context
        self.context_size = context or min(trained or DEFAULT_CONTEXT, DEFAULT_CONTEXT)
        if 0 < trained < self.context_size and self.weights.has_position_table():
            self.context_size = trained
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
        self._drop_context()
        if self._pool:
            self._pool.free()
        if self._loaded:
            self.weights.free()
        self.rpc.free()

    def complete(self, prompt: str | Sequence[int], sampling: Sampling) -> Generation:
        """Check a request to continue a text or token ids. Nothing is computed yet."""
        self._check_generates()
        vocabulary = self.weights.vocabulary
        if isinstance(prompt, str):
            tokens = vocabulary.tokenize_prompt(prompt, add_special=True)
        else:
            tokens = vocabulary.checked("prompt", prompt)
        self._check_prompt(tokens)
        return self._generation(tokens, sampling, Thoughts(), reply=False)

    def chat(
        self, messages: list[Mapping[str, object]], sampling: Sampling, parse_special: bool
    ) -> Generation:
        """Check a request to answer `messages`. Nothing is computed yet."""
        self._check_generates()
        self._chat_prompts = self._chat_prompts or ChatPrompts(self.weights, self._abort)
        try:
            text, tokens = self._chat_prompts.prompt(messages, parse_special=parse_special)
            self._check_prompt(tokens)
        except Cancelled:
            # The abort flag stays set, so the generation ends before its first step.
            text, tokens = "", []
        thoughts = Thoughts(self._chat_prompts.source, text)
        return self._generation(tokens, sampling, thoughts, reply=True)

    def embed(self, texts: Sequence[str], normalize: bool) -> list[list[float]]:
        """Check every text, then compute one vector for each."""
        pool = self._require_pool()
        if self._is_reranker:
            raise ModelError(
                f"{self._path} is a reranker: it gives scores, not embeddings.\n"
                "  fix: use an embedding model, or llama.Server(path, reranking=True)"
            )
        tokenized = []
        for index, text in enumerate(texts):
            self._abort.check()
            tokens = self.weights.vocabulary.tokenize(text, add_special=True, parse_special=False)
            if not tokens:
                raise ValueError(f"texts[{index}] has no tokens, so it has no embedding")
            if len(tokens) > self.context_size:
                raise self._too_long(f"texts[{index}]", len(tokens), "is more than")
            tokenized.append(tokens)
        if not tokenized:
            return []
        longest = max(map(len, tokenized))
        if not isinstance(self._context, Embedder) or self._context.capacity < longest:
            self._drop_context()
            self._context = Embedder(self.weights, pool, self._abort, longest)
        vectors = self._context.embed(tokenized)
        return list(map(_normalized, vectors) if normalize else vectors)

    def _check_generates(self) -> None:
        self._require_pool()
        if not (self._generates and self._decoder().generates):
            raise ModelError(
                f"{self._path} cannot generate text: it is not a decoder-only language model.\n"
                "  fix: use embed(), or another model"
            )

    def _check_prompt(self, tokens: list[int]) -> None:
        if not tokens:
            raise ValueError(
                "the prompt is empty, and this model has no token to start a text with"
            )
        if len(tokens) >= self.context_size:
            raise self._too_long("the prompt", len(tokens), "leaves no room in")

    def _generation(
        self, prompt: list[int], sampling: Sampling, thoughts: Thoughts, *, reply: bool
    ) -> Generation:
        return Generation(
            prompt,
            sampling,
            room=self.context_size - len(prompt),
            reply=reply,
            thoughts=thoughts,
            vocabulary=self.weights.vocabulary,
            decoder=self._decoder,
            abort=self._abort,
        )

    def _require_pool(self) -> ThreadPool:
        if self._pool is None:
            raise ModelError(
                f"{self._path} was opened with vocab_only=True, so it can only tokenize.\n"
                "  fix: open it without vocab_only"
            )
        return self._pool

    def _decoder(self) -> Decoder:
        """The context that generates. It replaces one that embeds."""
        if not isinstance(self._context, Decoder):
            self._drop_context()
            self._context = Decoder(
                self.weights, self._require_pool(), self._abort, self.context_size
            )
        return self._context

    def _drop_context(self) -> None:
        context, self._context = self._context, None
        if context:
            context.free()

    def _too_long(self, what: str, count: int, relation: str) -> ValueError:
        trained = self.weights.trained_context
        larger = f", or open the model with a larger context (it was trained on {trained})"
        return ValueError(
            f"{what} has {count} tokens, which {relation} the context of {self.context_size}.\n"
            f"  fix: shorten it{larger if self.context_size < trained else ''}"
        )


def _normalized(vector: list[float]) -> list[float]:
    length = math.hypot(*vector)
    return [value / length for value in vector]
