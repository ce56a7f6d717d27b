"""The models that are compared when the user names none."""

from __future__ import annotations

import os
from pathlib import Path

from llama import capi
from llama._errors import native_failure
from llama._synthetic import random_model
from llama_loader.internal import capture_errors

_WIDTH = 512
# The tools run the last. It holds Q6_K too.
_QUANTIZED = {
    "Q8_0": capi.LLAMA_FTYPE_MOSTLY_Q8_0,
    "Q4_0": capi.LLAMA_FTYPE_MOSTLY_Q4_0,
    "Q4_K_M": capi.LLAMA_FTYPE_MOSTLY_Q4_K_M,
}


def write_models(folder: Path) -> dict[str, str]:
    """One random Llama in each of the usual types of weights. Returns the paths, by type."""
    model = random_model.decoder(
        width=_WIDTH, hidden=2 * _WIDTH, kv_heads=2, embedding_gain=_WIDTH**0.5
    )
    paths = {"F16": str(model.write(folder / "F16.gguf"))}
    params = capi.llama_model_quantize_default_params()
    for name, params.ftype in _QUANTIZED.items():
        paths[name] = str(folder / f"{name}.gguf")
        source, target = os.fsencode(paths["F16"]), os.fsencode(paths[name])
        with capture_errors() as reasons:
            if capi.llama_model_quantize(source, target, params):
                fix = "make room in the temporary folder, or name another with TMPDIR"
                raise native_failure(f"{paths[name]} cannot be written.", reasons, fix)
    return paths
