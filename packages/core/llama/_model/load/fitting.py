"""Which layers go on which GPU. By default as many as fit, which upstream's own code decides.

The other side is recipes/overlay/src/hooks/private-interface/gpu-memory.cpp.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from llama import capi
from llama._binding import Function
from llama._model.worker.abort import AbortFlag
from llama._model.worker.memory import check_headroom
from llama._model.worker.os_thread import reentrant_lock
from llama_loader.internal import capture_errors

_TakeOutcome = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_char_p)
_pointer = ctypes.c_void_p
_fit = Function(
    "llama_private_fit",
    None,
    *(ctypes.c_char_p, _pointer, _pointer, ctypes.c_size_t, _pointer, _pointer, _TakeOutcome),
)

_turn = reentrant_lock()


class Gpu(NamedTuple):
    """A local GPU by its name, or one of an RPC worker's by the worker's address."""

    name: str
    handle: capi.ggml_backend_dev_t
    is_remote: bool = False


class Placement(NamedTuple):
    """`gpu_layers` is -1 for all. `shortfall` says in words what did not fit."""

    gpus: list[Gpu]
    gpu_layers: int
    fitted: capi.llama_model_params | None = None
    shortfall: str = ""

    def apply(self, params: capi.llama_model_params) -> None:
        handles = [gpu.handle for gpu in self.gpus]
        params.devices = (capi.ggml_backend_dev_t * (len(handles) + 1))(*handles)
        params.n_gpu_layers = self.gpu_layers if handles else 0
        if self.fitted:
            params.n_gpu_layers = self.fitted.n_gpu_layers
            params.tensor_split = self.fitted.tensor_split
            params.tensor_buft_overrides = self.fitted.tensor_buft_overrides

    def layers_on_gpus(self, layers: int) -> int:
        """How many of a model's `layers` are there."""
        if not self.gpus:
            return 0
        return layers if self.gpu_layers < 0 else min(self.gpu_layers, layers)

    def device_names(self, layers: int) -> tuple[str, ...]:
        """Where a model of that many layers runs."""
        names = [gpu.name for gpu in self.gpus]
        if self.fitted and len(names) > 1 and any(shares := self.fitted.tensor_split[: len(names)]):
            names = [name for name, share in zip(names, shares, strict=True) if share]
        if not names or self.shortfall or self.layers_on_gpus(layers) < layers:
            names.append("CPU")
        return tuple(dict.fromkeys(names))


def can_fit() -> bool:
    """Natives that were built without our patches cannot."""
    return _fit.exists()


@contextmanager
def taking_turns(abort: AbortFlag) -> Iterator[None]:
    """Hold this from `fit` until the memory is taken, or two models would count on the same.

    Upstream's fitting is not thread-safe either.
    """
    turn = _turn
    while not turn.acquire(timeout=0.1):
        abort.check()
    try:
        yield
    finally:
        turn.release()


def fit(
    path: str, gpus: list[Gpu], context: capi.llama_context_params, reserve: int, abort: AbortFlag
) -> Placement:
    """As much as fits beside `context` and `reserve` more bytes on each GPU.

    A file that cannot be measured gets all the layers, so that loading it gives the reason.
    """
    everything, params = Placement(gpus, -1), capi.llama_model_default_params()
    everything.apply(params)
    params.progress_callback = capi.llama_progress_callback(lambda _done, _data: not abort)
    # Set here, so that `params` keeps them alive.
    params.tensor_split = split = (ctypes.c_float * capi.llama_max_devices())()
    overrides = (capi.llama_model_tensor_buft_override * capi.llama_max_tensor_buft_overrides())()
    params.tensor_buft_overrides = overrides
    outcomes: list[tuple[int, bytes]] = []
    take = _TakeOutcome(lambda on_gpu, shortfall: outcomes.append((on_gpu, shortfall)))
    check_headroom()
    # Its trial loads would fill the log with placements that are not used.
    with capture_errors(is_logged=False):
        both = ctypes.byref(params), ctypes.byref(context)
        _fit(os.fsencode(path), *both, reserve, split, overrides, take)
    abort.check()
    if not outcomes:
        return everything
    on_gpu, shortfall = outcomes[0][0], outcomes[0][1].decode()
    if on_gpu == 0:
        return Placement([], 0, None, shortfall)
    return Placement(gpus, on_gpu, params, shortfall)


def _unlock() -> None:
    global _turn
    _turn = reentrant_lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)
