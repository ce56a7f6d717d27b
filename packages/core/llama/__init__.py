"""llama.cpp for Python. Importing this package opens no library."""

import importlib

from llama._errors import ModelError

__all__ = [
    "Answer",
    "Device",
    "Info",
    "Model",
    "ModelError",
    "Natives",
    "NativesError",
    "NativesWarning",
    "Server",
    "Stream",
    "Usage",
    "capi",
    "inspect",
    "install",
    "load",
    "load_llama_cpp",
    "recommend",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from llama import capi
    from llama._inspect.info import Info, inspect
    from llama._install.installation import install, recommend
    from llama._llama_cpp.load import load_llama_cpp
    from llama._model.generate.results import Answer, Stream, Usage
    from llama._model.model import Model
    from llama._server.server import Server
    from llama_loader import Device, Natives, NativesError, NativesWarning, load

    __version__: str
else:
    # Even the loader waits: pytest imports this package, for its plugin, in every run.
    _HOMES = {
        "Model": "llama._model.model",
        "Server": "llama._server.server",
        **dict.fromkeys(["install", "recommend"], "llama._install.installation"),
        **dict.fromkeys(["Info", "inspect"], "llama._inspect.info"),
        "load_llama_cpp": "llama._llama_cpp.load",
        **dict.fromkeys(["Answer", "Stream", "Usage"], "llama._model.generate.results"),
        **dict.fromkeys(
            ["Device", "Natives", "NativesError", "NativesWarning", "load"], "llama_loader"
        ),
    }

    def __getattr__(name: str) -> object:
        if name == "capi":
            return importlib.import_module("llama.capi")
        if name in _HOMES:
            value = getattr(importlib.import_module(_HOMES[name]), name)
            return globals().setdefault(name, value)
        if name == "__version__":
            return importlib.import_module("llama_loader.internal").catalog().version
        raise AttributeError(f"module 'llama' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
