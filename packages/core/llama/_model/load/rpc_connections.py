"""A model's connections to RPC workers.

Their devices are never registered with ggml, where every later model would find them.
"""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from llama import capi
from llama._errors import ModelError, native_failure
from llama._model.check.endpoints import check_reachable
from llama._model.load.fitting import Gpu
from llama_loader import Natives, NativesError
from llama_loader.internal import capture_errors, explain

_T = TypeVar("_T")

# ggml keeps one connection to an endpoint, for all models. Each entry is (endpoint, process).
_in_use: list[tuple[str, int]] = []
_connecting = threading.Lock()


def check_rpc_is_loaded(natives: Natives) -> None:
    if not capi.ggml_backend_reg_by_name(b"RPC"):
        raise NativesError(
            explain(
                "rpc= needs the rpc module, which is not loaded.",
                loaded=", ".join(natives.backends),
                fix="add rpc to LLAMA_NATIVES_BACKENDS or `backends`; else see `llama doctor`",
            )
        )


def _function(name: str, result: Any, argument: Any) -> Any:
    registry = capi.ggml_backend_reg_by_name(b"RPC")
    address = capi.ggml_backend_reg_get_proc_address(registry, f"ggml_backend_rpc_{name}".encode())
    return ctypes.CFUNCTYPE(result, argument)(address) if address else None


class RpcConnections:
    """Connects to workers, and notices when one is lost.

    A watch is our patch's handle on one connection. Natives built without our patches have none,
    and abort when a worker is lost.
    """

    def __init__(self, endpoints: Sequence[str]) -> None:
        self._endpoints = endpoints
        self._connected: list[str] = []
        self._watches: dict[str, int] = {}
        self.gpus: list[Gpu] = []

    def connect(self) -> None:
        for endpoint in self._endpoints:
            with _connecting, capture_errors() as reasons:
                _check_available(endpoint)
                devices = self._open(endpoint)
            if not devices:
                fix = "run the same version of llama on both machines"
                raise native_failure(f"The RPC worker {endpoint} cannot be used.", reasons, fix)
            self.gpus += [Gpu(endpoint, device, is_remote=True) for device in devices]

    def run(self, function: Callable[[], _T]) -> _T:
        """Call `function`. A lost worker reads as zeros, so the result counts only if none is."""
        try:
            result = function()
        except ModelError:
            self._check()
            raise
        self._check()
        return result

    def free(self) -> None:
        for watch in self._watches.values():
            _function("watch_free", None, ctypes.c_void_p)(watch)
        for endpoint in self._connected:
            _in_use.remove((endpoint, os.getpid()))

    def _open(self, endpoint: str) -> list[capi.ggml_backend_dev_t]:
        if start_watch := _function("watch", ctypes.c_void_p, ctypes.c_char_p):
            if not (watch := start_watch(endpoint.encode())):
                return []
            self._watches[endpoint] = watch
        self._connected.append(endpoint)
        _in_use.append((endpoint, os.getpid()))
        add_server = _function("add_server", capi.ggml_backend_reg_t, ctypes.c_char_p)
        registry = add_server(endpoint.encode())
        count = capi.ggml_backend_reg_dev_count(registry) if registry else 0
        devices = [capi.ggml_backend_reg_dev_get(registry, index) for index in range(count)]
        # ggml keeps these once it has them, and llama.cpp does not expect a null one.
        return devices if all(map(capi.ggml_backend_dev_buffer_type, devices)) else []

    def _check(self) -> None:
        for endpoint, watch in self._watches.items():
            if _function("watch_lost", ctypes.c_bool, ctypes.c_void_p)(watch):
                fix = "close every model that uses it, start the worker again, and open them anew"
                headline = f"The connection to the RPC worker {endpoint} was lost."
                raise ModelError(explain(headline, fix=fix)) from None


def _check_available(endpoint: str) -> None:
    holder = dict(_in_use).get(endpoint)
    if holder is None:
        try:
            check_reachable(endpoint)
        except ConnectionError as error:
            raise ModelError(str(error)) from None
    elif holder != os.getpid():
        headline = f"The RPC worker {endpoint} was in use before a fork, and has one client only."
        raise ModelError(explain(headline, fix="close the parent's model before the fork"))


def _unlock() -> None:
    global _connecting
    _connecting = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)
