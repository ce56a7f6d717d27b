"""Loads LoRA adapters for a model, which frees them with itself."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping

from llama import capi
from llama._errors import ModelError, native_failure
from llama._model.load.weights import Weights, check_file
from llama_loader.internal import capture_errors


def adapter_paths(adapters: object) -> dict[str, str]:
    """The argument `adapters`, checked as far as that can be done before the model is loaded."""
    if not isinstance(adapters, Mapping) or not all(
        isinstance(name, str) and isinstance(path, str | os.PathLike)
        for name, path in adapters.items()
    ):
        raise TypeError(
            f"adapters must map names to files, as in {{'support': 'a.gguf'}}, not {adapters!r}"
        )
    paths = {name: os.fsdecode(path) for name, path in adapters.items()}
    for path in paths.values():
        check_file(path)
    return paths


def load_adapter(weights: Weights, path: str) -> ctypes._Pointer[capi.llama_adapter_lora]:
    with capture_errors() as reasons:
        adapter = capi.llama_adapter_lora_init(weights.pointer, os.fsencode(path))
    if not adapter:
        raise native_failure(
            f"{path} cannot be used as an adapter of {weights.path}.",
            reasons,
            "name a complete LoRA adapter, and open the model that it was trained on",
        )
    if capi.llama_adapter_get_alora_n_invocation_tokens(adapter):
        raise ModelError(
            f"{path} is an activated LoRA, which applies to only a part of the prompt.\n"
            '  fix: use llama.Server(model, args=["--lora", this file])'
        )
    return adapter
