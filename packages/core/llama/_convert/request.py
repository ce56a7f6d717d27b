"""What `llama convert` is asked for, and the files by which it talks to its child."""

from __future__ import annotations

from dataclasses import dataclass

# The converter writes these itself.
FLOAT_TYPES = ("F32", "F16", "BF16")
# `llama quantize` makes these of its result. The smaller ones need an importance matrix.
QUANTIZED_TYPES = (
    *("Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0", "Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0"),
    *("IQ4_NL", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K"),
)

# In the scratch folder. The child reads the first, and leaves a model or the reason why not.
REQUEST_FILE, FAILURE_FILE = "request.json", "failure.txt"
MODEL_FILE, PROJECTOR_FILE = "model.gguf", "projector.gguf"


@dataclass(frozen=True)
class Request:
    """`source` and `base` are folders, or names on the hub. No `type` keeps the checkpoint's."""

    source: str
    type: str | None = None
    base: str | None = None
    merge: bool = False
    trust_remote_code: bool = False
    verbose: bool = False
