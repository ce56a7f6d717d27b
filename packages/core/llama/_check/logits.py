"""Computes a model's logits on one device, and measures how far they are from the CPU's."""

from __future__ import annotations

import contextlib
import ctypes
import math
import os
from collections.abc import Sequence

from llama import capi
from llama._errors import native_failure
from llama._model.model import Model
from llama_loader.internal import capture_errors

CONTEXT = 256
# A batch and single tokens reach different kernels.
_BATCHES = (40, 1, 1, 1)
_TEXT = (
    "The river rises in the hills to the north, and flows through three towns before it reaches "
    "the sea. In spring, when the snow melts, the water covers the meadows on both of its banks. "
)
_FIX = "free some of the device's memory, or check a smaller model"

Rows = list[list[float]]


def tolerance(is_trained: bool) -> float:
    """Of the squared error over the squared logits.

    Backends round differently, and a trained model's many layers add to that. A broken kernel is
    wrong by far more.
    """
    return 5e-2 if is_trained else 2e-2


def prompt(model: Model, count: int) -> list[int]:
    """Ordinary text, since a trained model is more sensitive to rounding on nonsense."""
    return (model.tokenize(_TEXT * 8) * count)[:count]


class Run:
    """How `model` would compute. It outlives the model, so that the weights are held only once."""

    def __init__(self, path: str, model: Model, device: str) -> None:
        self._path, self._device = path, device
        self._layers, self._threads = model.gpu_layers, model.threads
        self._tokens = prompt(model, sum(_BATCHES))

    def logits(self, flash: bool) -> Rows:
        """Those of the last token of each batch."""
        with contextlib.ExitStack() as stack, capture_errors() as reasons:
            placing = capi.llama_model_default_params()
            gpus = [capi.ggml_backend_dev_by_name(self._device.encode())] if self._layers else []
            placing.devices = (capi.ggml_backend_dev_t * 2)(*gpus)
            placing.n_gpu_layers = self._layers
            if not (model := capi.llama_model_load_from_file(os.fsencode(self._path), placing)):
                raise native_failure(f"{self._path} cannot be loaded.", reasons, _FIX)
            stack.callback(capi.llama_model_free, model)

            params = capi.llama_context_default_params()
            params.n_ctx = CONTEXT
            params.n_threads = params.n_threads_batch = self._threads
            params.flash_attn_type = (
                capi.LLAMA_FLASH_ATTN_TYPE_ENABLED if flash else capi.LLAMA_FLASH_ATTN_TYPE_DISABLED
            )
            if not (context := capi.llama_init_from_model(model, params)):
                raise native_failure(f"{self._path} cannot be given a context.", reasons, _FIX)
            stack.callback(capi.llama_free, context)

            width = capi.llama_vocab_n_tokens(capi.llama_model_get_vocab(model))
            rows, start = [], 0
            for count in _BATCHES:
                tokens = (ctypes.c_int32 * count)(*self._tokens[start : start + count])
                if status := capi.llama_decode(context, capi.llama_batch_get_one(tokens, count)):
                    raise native_failure(f"Computing failed with status {status}.", reasons, _FIX)
                rows.append(list(map(float, capi.llama_get_logits_ith(context, -1)[:width])))
                start += count
            return rows


def error(actual: Sequence[Sequence[float]], expected: Sequence[Sequence[float]]) -> float | None:
    """That of the worst row. None if a logit is not a number."""
    errors = [
        math.dist(got, row) / (math.hypot(*row) or math.nan)
        for got, row in zip(actual, expected, strict=True)
    ]
    return max(value * value for value in errors) if all(map(math.isfinite, errors)) else None
