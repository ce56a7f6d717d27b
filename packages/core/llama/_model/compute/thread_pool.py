"""ggml's compute threads. Without a pool it starts them anew for every token."""

import ctypes
from typing import Any

from llama import capi


class ThreadPool:
    """`size` is less than `wanted` if the system refused some of the threads."""

    def __init__(self, wanted: int) -> None:
        params = capi.ggml_threadpool_params_default(wanted)
        create = _function("new", capi.ggml_threadpool_t, ctypes.c_void_p)
        self.pointer: capi.ggml_threadpool_t = create(ctypes.byref(params))
        # Natives built without our patches lack this one. They get every thread, or abort.
        count = _function("get_n_threads", ctypes.c_int, capi.ggml_threadpool_t)
        self.size: int = count(self.pointer) if count else wanted

    def free(self) -> None:
        _function("free", None, capi.ggml_threadpool_t)(self.pointer)


def _function(name: str, result: Any, argument: Any) -> Any:
    """A function of whichever CPU variant was registered, or None."""
    cpu = capi.ggml_backend_dev_by_type(capi.GGML_BACKEND_DEVICE_TYPE_CPU)
    registry = capi.ggml_backend_dev_backend_reg(cpu)
    address = capi.ggml_backend_reg_get_proc_address(registry, f"ggml_threadpool_{name}".encode())
    return ctypes.CFUNCTYPE(result, argument)(address) if address else None
