"""llama.cpp for Python. Importing this package opens no library."""

import importlib
from typing import TYPE_CHECKING

from llama._errors import ModelError
from llama_loader import Device, Natives, NativesError, NativesWarning, load

__all__ = [
    "Device",
    "Model",
    "ModelError",
    "Natives",
    "NativesError",
    "NativesWarning",
    "capi",
    "load",
]

if TYPE_CHECKING:
    from llama import capi
    from llama._model import Model

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "capi":
            return importlib.import_module("llama.capi")
        if name == "Model":
            return importlib.import_module("llama._model").Model
        if name == "__version__":
            return importlib.import_module("llama_loader.catalog").catalog().version
        raise AttributeError(f"module 'llama' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
