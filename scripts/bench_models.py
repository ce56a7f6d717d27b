"""The benchmark's two models, which are made once and kept in the build cache."""

from __future__ import annotations

import itertools
import string
import subprocess
from collections.abc import Callable
from pathlib import Path

import gguf
import numpy as np

from convert_model import smollm2
from gguf_file import writing
from llama_build import cache

_WIDTH, _HIDDEN, _LAYERS, _HEADS, _KV_HEADS, _TOKENS = 1024, 2816, 16, 16, 4, 32000


def models(python: Path) -> dict[str, Path]:
    """By their names in the report. `python` has llama installed, and quantizes them."""
    folder = cache.cache_root() / "models"

    def quantized(name: str, kind: str, whole: Callable[[Path], Path]) -> Path:
        def fill(out: Path) -> None:
            tool = [python, "-m", "llama", "quantize", whole(out), out / "model.gguf", kind]
            subprocess.run(list(map(str, tool)), check=True, capture_output=True)
            (out / "whole.gguf").unlink(missing_ok=True)

        return cache.entry(folder / f"{name}-{kind}", fill) / "model.gguf"

    shape = cache.key(_WIDTH, _HIDDEN, _LAYERS, _HEADS, _KV_HEADS, _TOKENS)
    return {
        "SmolLM2 135M, Q8_0": quantized("smollm2", "Q8_0", lambda _: smollm2(folder)),
        "generated 213M, Q4_K_M": quantized(f"generated-{shape}", "Q4_K_M", _generate),
    }


def weight_bytes(path: Path) -> int:
    """What a token reads: both models use their embedding table as the output layer too."""
    return sum(int(tensor.n_bytes) for tensor in gguf.GGUFReader(path).tensors)


def _generate(folder: Path) -> Path:
    """A Llama with random weights. Each token that it can choose is a piece of ASCII text."""
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    silent = len(tokens)
    letters = string.ascii_letters + "▁.,"
    words = ("".join(word) for n in (1, 2, 3) for word in itertools.product(letters, repeat=n))
    tokens |= dict.fromkeys(itertools.islice(words, _TOKENS - silent), kinds.NORMAL)
    random = np.random.default_rng(0)

    with writing(folder / "whole.gguf", "llama") as writer:

        def matrix(name: str, rows: int, columns: int, zeros: int = 0) -> None:
            values = random.standard_normal((rows, columns), np.float32) / columns**0.5
            values[:zeros] = 0
            writer.add_tensor(f"{name}.weight", values.astype(np.float16))

        writer.add_context_length(4096)
        writer.add_embedding_length(_WIDTH)
        writer.add_feed_forward_length(_HIDDEN)
        writer.add_block_count(_LAYERS)
        writer.add_head_count(_HEADS)
        writer.add_head_count_kv(_KV_HEADS)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_tokenizer_model("llama")
        writer.add_token_list(list(tokens))
        writer.add_token_types(list(tokens.values()))
        writer.add_token_scores([0.0] * len(tokens))
        matrix("token_embd", _TOKENS, _WIDTH, zeros=silent)
        norms = ["output_norm"]
        for block in (f"blk.{layer}" for layer in range(_LAYERS)):
            norms += [f"{block}.attn_norm", f"{block}.ffn_norm"]
            matrix(f"{block}.attn_q", _WIDTH, _WIDTH)
            matrix(f"{block}.attn_k", _WIDTH // _HEADS * _KV_HEADS, _WIDTH)
            matrix(f"{block}.attn_v", _WIDTH // _HEADS * _KV_HEADS, _WIDTH)
            matrix(f"{block}.attn_output", _WIDTH, _WIDTH)
            matrix(f"{block}.ffn_gate", _HIDDEN, _WIDTH)
            matrix(f"{block}.ffn_up", _HIDDEN, _WIDTH)
            matrix(f"{block}.ffn_down", _WIDTH, _HIDDEN)
        for name in norms:
            writer.add_tensor(f"{name}.weight", np.ones(_WIDTH, np.float32))
    return folder / "whole.gguf"
