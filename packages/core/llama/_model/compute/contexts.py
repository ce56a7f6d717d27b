"""Upstream's `llama_context`, set up to generate or to embed."""

from __future__ import annotations

import array
import contextlib
import ctypes
import math
import weakref
from collections.abc import Iterator, Sequence

from llama import capi
from llama._binding import Function
from llama._errors import ModelError, native_failure
from llama._model.compute.thread_pool import ThreadPool
from llama._model.load.weights import Weights
from llama._model.worker.abort import AbortFlag
from llama._model.worker.memory import MEMORY_FIX, check_headroom
from llama_loader.internal import capture_errors

# Upstream's physical batch. A GPU cannot be interrupted within one.
BATCH = 512
_TEXTS_PER_BATCH = 64
# Reuse changes how sums are rounded, so a shorter prefix is computed again: that costs little.
_SHORTEST_REUSED = 32
# For all of a context's bookmarks together. A stream that gets none is computed again.
_BOOKMARK_BYTES = 2**30
# Like llama_process, but it returns where the CUDA backend aborts. Only our natives have it.
_process_on_gpu = Function(
    "llama_private_process", ctypes.c_int32, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p
)


class Context:
    """What generating and embedding share: the context, its memory and one batch.

    Once `is_broken`, it may only be freed: a backend that ran out of memory has lost its buffers.
    """

    def __init__(
        self,
        weights: Weights,
        pool: ThreadPool,
        abort: AbortFlag,
        params: capi.llama_context_params,
    ) -> None:
        self._weights, self._abort = weights, abort
        params.n_threads = params.n_threads_batch = pool.size
        params.abort_callback, params.abort_callback_data = abort.callback, abort.address
        self._configure(params)
        self._adapter: str | None = None
        self.is_broken = False
        is_guarded = weights.placement.gpus and _process_on_gpu.exists()
        self._guarded_process = _process_on_gpu if is_guarded else None
        check_headroom()
        with capture_errors() as reasons:
            self.pointer = capi.llama_init_from_model(weights.pointer, params)
        if not self.pointer:
            raise native_failure(
                f"{weights.path} cannot be given a context of {params.n_ctx} tokens.",
                reasons,
                MEMORY_FIX,
            )
        capi.llama_attach_threadpool(self.pointer, pool.pointer, pool.pointer)
        self._memory = capi.llama_get_memory(self.pointer)
        self._batch = capi.llama_batch_ext_init(self.pointer)

    def free(self) -> None:
        capi.llama_batch_ext_free(self._batch)
        capi.llama_free(self.pointer)

    def adapt(self, name: str | None) -> None:
        """Compute with that adapter from now on; None is the base model."""
        if name != self._adapter:
            chosen = [] if name is None else [self._weights.adapters[name]]
            adapters = (ctypes.POINTER(capi.llama_adapter_lora) * len(chosen))(*chosen)
            capi.llama_set_adapters_lora(self.pointer, adapters, len(chosen), ctypes.c_float(1))
            self._adapter = name

    def _configure(self, params: capi.llama_context_params) -> None:
        """A subclass's last word on the parameters."""

    def _add(self, tokens: Sequence[int], sequence: int, start: int) -> int:
        """Append `tokens` to the batch, and return the index of the last."""
        batch, position, index = self._batch, capi.llama_pos(), -1
        for position.value, token in enumerate(tokens, start):
            index = capi.llama_batch_ext_add_token(batch, sequence, token)
            capi.llama_batch_ext_set_pos(batch, index, position)
        return index

    def _process(self, kind: int) -> None:
        """Compute the batch, and empty it."""
        try:
            self._abort.check()
            self._weights.files.check()
            with capture_errors() as reasons:
                process = self._guarded_process or capi.llama_process
                status = process(self.pointer, kind, self._batch)
        finally:
            capi.llama_batch_ext_clear(self._batch)
        if status != 0:
            # Upstream calls these statuses fatal.
            self.is_broken = status < -1
            if not self.is_broken:
                # Half-computed values may be NaN, which no attention mask hides.
                capi.llama_memory_clear(self._memory, True)
            self._abort.check()
            raise native_failure(
                f"{self._weights.path} failed to compute, with status {status}.",
                reasons,
                MEMORY_FIX,
            )

    def _not_numbers(self, what: str) -> ModelError:
        """The error for a result of NaN, or of zeros: some quantized types round NaN to zero."""
        capi.llama_memory_clear(self._memory, True)
        return native_failure(
            f"{self._weights.path} computed {what} that are NaN, infinite or all zero.",
            ["its weights are damaged, or the computation overflowed"],
            "download or convert it again; `llama cli --check-tensors` names a damaged tensor. "
            "If none is and it runs on a GPU, try gpu_layers=0",
        )


class Bookmark:
    """Where a stream's part of the memory waits while other calls have their turn."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.state: ctypes.Array[ctypes.c_uint8] | None = None


def decoder_params(size: int) -> capi.llama_context_params:
    """For one sequence of `size` tokens."""
    params = capi.llama_context_default_params()
    params.n_ctx = size
    params.n_batch = params.n_ubatch = BATCH
    params.n_outputs_max = 1
    params.swa_full = False
    return params


class Decoder(Context):
    """A context for one sequence, which remembers the tokens that its memory holds."""

    def __init__(self, weights: Weights, pool: ThreadPool, abort: AbortFlag, size: int) -> None:
        super().__init__(weights, pool, abort, decoder_params(size))
        self._held: list[int] = []
        self._reader: weakref.ref[Bookmark] | None = None
        self._bookmarks = weakref.WeakSet[Bookmark]()
        self._ones = array.array("f", [1]) * weights.vocabulary.size
        self._dot = capi.ggml_get_type_traits_cpu(capi.GGML_TYPE_F32).contents.vec_dot

    @property
    def generates(self) -> bool:
        return bool(self._memory) and capi.llama_get_causal_attn(self.pointer)

    def forget(self) -> None:
        self._held = []

    def adapt(self, name: str | None) -> None:
        if name != self._adapter:
            self.forget()
        super().adapt(name)

    def turn_to(self, bookmark: Bookmark, adapter: str | None) -> None:
        """Go on where that generation was. Streams that take turns then compute nothing twice."""
        reader = self._reader() if self._reader else None
        if reader is bookmark:
            return
        if reader and self._held:
            self._save(reader)
        self.adapt(adapter)
        self._reader = weakref.ref(bookmark)
        state, bookmark.state = bookmark.state, None
        if state:
            capi.llama_memory_clear(self._memory, False)
            restored = capi.llama_state_seq_set_data(self.pointer, state, len(state), 0)
            self._held = bookmark.tokens if restored else []

    def _save(self, bookmark: Bookmark) -> None:
        size = capi.llama_state_seq_get_size(self.pointer, 0)
        if size + sum(len(each.state or ()) for each in self._bookmarks) > _BOOKMARK_BYTES:
            return
        with contextlib.suppress(MemoryError):
            state = (ctypes.c_uint8 * size)()
            check_headroom()
            if capi.llama_state_seq_get_data(self.pointer, state, size, 0):
                bookmark.tokens, bookmark.state = self._held, state
                self._bookmarks.add(bookmark)

    def evaluate(self, tokens: list[int]) -> None:
        """Compute the logits of the token that follows `tokens`."""
        held, self._held = self._held, []  # stays empty if this fails
        kept = self._keep(held, tokens)
        for start in range(kept, len(tokens), BATCH):
            last = self._add(tokens[start : start + BATCH], 0, start)
            if start + BATCH >= len(tokens):
                capi.llama_batch_ext_set_output_logits(self._batch, last, True)
            self._process(capi.LLAMA_PROCESS_TYPE_DECODE)
        self._check_logits(-1)
        self._held = tokens.copy()

    def _check_logits(self, row: int) -> None:
        """One NaN makes their sum NaN. ggml's dot product adds them up in microseconds."""
        logits, total = capi.llama_get_logits_ith(self.pointer, row), ctypes.c_float()
        ones, count = self._ones.buffer_info()
        self._dot(count, total, 0, logits, 0, ones, 0, 1)
        # Minus infinity is how some models rule a token out.
        if not total.value < math.inf or (total.value == 0 and not any(logits[:count])):
            raise self._not_numbers("logits")

    def _keep(self, held: list[int], tokens: list[int]) -> int:
        """Cut the memory down to a start that it shares with `tokens`, and return its length."""
        if held and held == tokens[:-1]:
            return len(held)
        pairs = enumerate(zip(held, tokens[:-1], strict=False))
        shared = next((n for n, (a, b) in pairs if a != b), min(len(held), len(tokens) - 1))
        # Sliding windows and recurrent states drop their past, so they can only be extended.
        if shared >= _SHORTEST_REUSED and (
            shared == len(held)
            or (
                capi.llama_memory_seq_pos_min(self._memory, 0) == 0
                and capi.llama_memory_seq_rm(self._memory, 0, shared, -1)
            )
        ):
            return shared
        capi.llama_memory_clear(self._memory, False)
        return 0


class Embedder(Context):
    """A context that pools whole texts. Its batch is sized to the longest: none can be split.

    With `classifies`, a text's vector is the output of the model's head.
    """

    def __init__(
        self, weights: Weights, pool: ThreadPool, abort: AbortFlag, longest: int, classifies: bool
    ) -> None:
        model = weights.pointer
        self._width = capi.llama_model_n_cls_out(model) if classifies else weights.embedding_width
        self.capacity = -(-longest // BATCH) * BATCH
        # A recurrent state is as large for a short text as for a long one, and upstream aborts
        # when the decoder of a T5 is given a cache that sequences share.
        one_by_one = weights.has_recurrent_state or (
            capi.llama_model_has_encoder(model) and capi.llama_model_has_decoder(model)
        )
        self._sequences = 1 if one_by_one else _TEXTS_PER_BATCH
        params = capi.llama_context_default_params()
        params.n_ctx = params.n_batch = params.n_ubatch = self.capacity
        params.n_seq_max = self._sequences
        params.kv_unified = not one_by_one
        params.swa_full = False
        params.embeddings = True
        params.pooling_type = weights.pooling or capi.LLAMA_POOLING_TYPE_MEAN
        if classifies:
            params.pooling_type = capi.LLAMA_POOLING_TYPE_RANK
        super().__init__(weights, pool, abort, params)

    def embed(self, texts: Sequence[list[int]]) -> Iterator[list[float]]:
        model = self._weights.pointer
        encodes = capi.llama_model_has_encoder(model)
        for group in self._groups(texts):
            capi.llama_memory_clear(self._memory, False)
            for sequence, tokens in enumerate(group):
                last = self._add(tokens, sequence, 0)
                for index in range(last + 1 - len(tokens), last + 1):
                    capi.llama_batch_ext_set_output_embd(self._batch, index, True)
            self._process(
                capi.LLAMA_PROCESS_TYPE_ENCODE if encodes else capi.LLAMA_PROCESS_TYPE_DECODE
            )
            for sequence in range(len(group)):
                vector = capi.llama_get_embeddings_seq(self.pointer, sequence)
                if not vector:
                    what = f"{self._weights.path} gives no embeddings."
                    raise native_failure(what, [], "use an embedding model")
                if not 0 < math.hypot(*(values := vector[: self._width])) < math.inf:
                    raise self._not_numbers("embeddings")
                yield values

    def _groups(self, texts: Sequence[list[int]]) -> Iterator[list[list[int]]]:
        """Short texts share a batch, but not a long one: attention costs the square of its size."""
        group: list[list[int]] = []
        size = 0
        for tokens in texts:
            if group and (size + len(tokens) > BATCH or len(group) == self._sequences):
                yield group
                group, size = [], 0
            group.append(tokens)
            size += len(tokens)
        if group:
            yield group
