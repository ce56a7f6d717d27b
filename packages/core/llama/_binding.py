"""The functions of `llama.capi`, each bound to its address when it is first called."""

from __future__ import annotations

import ctypes
from typing import Any

import llama_loader


class _Nullable:
    """A callback parameter that also takes None, which ctypes refuses for function pointers."""

    def __init__(self, prototype: Any) -> None:
        self._prototype = prototype

    def from_param(self, value: object) -> object:
        return None if value is None else self._prototype.from_param(value)


class Function:
    """A C function. One that the natives lack raises `NativesError` when it is called."""

    __slots__ = ("__name__", "_bound", "argtypes", "restype")

    def __init__(self, name: str, restype: Any, *argtypes: Any) -> None:
        self.__name__ = name
        self.restype = restype
        self.argtypes = argtypes
        self._bound: Any = None

    def __call__(self, *arguments: object) -> Any:
        return (self._bound or self._as_parameter_)(*arguments)

    def __repr__(self) -> str:
        return f"<C function {self.__name__}>"

    def exists(self) -> bool:
        """Whether the natives have it."""
        natives = llama_loader.current()
        try:
            return bool(natives.symbol(self.__name__))
        except llama_loader.NativesError:
            return False

    @property
    def _as_parameter_(self) -> Any:
        """The function pointer. ctypes reads this, so one function can be another's callback."""
        if self._bound is None:
            address = llama_loader.current().symbol(self.__name__)
            bound: Any = ctypes.CFUNCTYPE(self.restype, *self.argtypes)(address)
            bound.argtypes = [
                _Nullable(each) if hasattr(each, "_restype_") else each for each in self.argtypes
            ]
            self._bound = bound
        return self._bound
