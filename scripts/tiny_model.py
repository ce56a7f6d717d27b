"""Generates tiny GGUF models with seeded random weights, for tests and for checking a GPU.

They write nonsense, but always the same nonsense. Every width is a multiple of 256 and a head has
64 values, so that quantization and the GPU kernels take their usual paths.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

import gguf
import numpy as np

from gguf_file import writing

WIDTH, HIDDEN, HEADS, LAYERS = 256, 512, 4, 2
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "<|{{ message.role }}|>{{ message.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
_CONTROLS = ["<s>", "</s>", "<|system|>", "<|user|>", "<|assistant|>"]
_CHARACTERS = [chr(code) for code in range(33, 127)]
_WORDS = ["t", "th", "the", "a", "an", "and", "o", "of", "on", "i", "in", "is", "it"]


class _Tensors:
    def __init__(self, writer: gguf.GGUFWriter, seed: int) -> None:
        self._writer = writer
        self._random = np.random.RandomState(seed)  # its stream is the same in every NumPy

    def matrix(self, name: str, rows: int, columns: int, *, gain: float = 1, mute: int = 0) -> None:
        """The first `mute` rows are zero."""
        values = self._random.normal(0, gain / columns**0.5, (rows, columns))
        values[:mute] = 0
        self._writer.add_tensor(f"{name}.weight", values.astype(np.float16))

    def table(self, name: str, rows: int, columns: int = WIDTH) -> None:
        values = self._random.normal(0, 1, (rows, columns))
        self._writer.add_tensor(f"{name}.weight", values.astype(np.float32))

    def norm(self, name: str, *, bias: bool = False) -> None:
        self._writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
        if bias:
            self._writer.add_tensor(f"{name}.bias", np.zeros(WIDTH, np.float32))


def _add_shape(writer: gguf.GGUFWriter, context: int, layers: int) -> None:
    writer.add_context_length(context)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(layers)
    writer.add_head_count(HEADS)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)


def _add_tokens(writer: gguf.GGUFWriter, tokens: Mapping[str, gguf.TokenType]) -> None:
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))


def _add_byte_tokenizer(writer: gguf.GGUFWriter) -> int:
    """Add a tokenizer that takes any text, and return its size."""
    tokens = {
        "<unk>": gguf.TokenType.UNKNOWN,
        **dict.fromkeys(_CONTROLS, gguf.TokenType.CONTROL),
        **dict.fromkeys((f"<0x{byte:02X}>" for byte in range(256)), gguf.TokenType.BYTE),
        **dict.fromkeys(["▁", *_CHARACTERS, *(f"▁{w}" for w in _WORDS)], gguf.TokenType.NORMAL),
    }
    writer.add_tokenizer_model("llama")
    _add_tokens(writer, tokens)
    writer.add_token_scores([-float(rank) for rank in range(len(tokens))])
    return len(tokens)


def decoder(
    path: Path,
    *,
    seed: int = 0,
    context: int = 4096,
    layers: int = LAYERS,
    chat_template: str | None = CHAT_TEMPLATE,
    sliding_window: int | None = None,
) -> Path:
    """Write a Llama whose tokenizer takes any text. At temperature 0 it never ends a text itself.

    With `sliding_window` it is a Gemma 3, whose attention forgets all but that many tokens.
    """
    with writing(path, "gemma3" if sliding_window else "llama") as writer:
        _add_shape(writer, context, layers)
        writer.add_head_count_kv(HEADS // 2)
        writer.add_layer_norm_rms_eps(1e-5)
        tokens = _add_byte_tokenizer(writer)
        if chat_template is not None:
            writer.add_chat_template(chat_template)
        if sliding_window:
            writer.add_sliding_window(sliding_window)
        tensors = _Tensors(writer, seed)
        tensors.table("token_embd", tokens)
        tensors.norm("output_norm")
        tensors.matrix("output", tokens, WIDTH, gain=4, mute=1 + len(_CONTROLS))
        for block in (f"blk.{layer}" for layer in range(layers)):
            tensors.norm(f"{block}.attn_norm")
            tensors.matrix(f"{block}.attn_q", WIDTH, WIDTH, gain=2)
            tensors.matrix(f"{block}.attn_k", WIDTH // 2, WIDTH)
            tensors.matrix(f"{block}.attn_v", WIDTH // 2, WIDTH)
            tensors.matrix(f"{block}.attn_output", WIDTH, WIDTH, gain=2)
            tensors.norm(f"{block}.ffn_norm")
            tensors.matrix(f"{block}.ffn_gate", HIDDEN, WIDTH)
            tensors.matrix(f"{block}.ffn_up", HIDDEN, WIDTH)
            tensors.matrix(f"{block}.ffn_down", WIDTH, HIDDEN)
            if sliding_window:
                tensors.norm(f"{block}.post_attention_norm")
                tensors.norm(f"{block}.post_ffw_norm")
                for name in ("attn_q_norm", "attn_k_norm"):
                    writer.add_tensor(f"{block}.{name}.weight", np.ones(WIDTH // HEADS, np.float32))
    return path


def encoder(path: Path, *, seed: int = 0, context: int = 2048) -> Path:
    """Write a BERT that pools by the mean. Each letter of a word is one token."""
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = {
        **dict.fromkeys(special, gguf.TokenType.CONTROL),
        **dict.fromkeys([*_CHARACTERS, *(f"▁{c}" for c in _CHARACTERS)], gguf.TokenType.NORMAL),
    }
    with writing(path, "bert") as writer:
        _add_shape(writer, context, LAYERS)
        writer.add_layer_norm_eps(1e-12)
        writer.add_causal_attention(False)
        writer.add_pooling_type(gguf.PoolingType.MEAN)
        writer.add_tokenizer_model("bert")
        _add_tokens(writer, tokens)
        writer.add_token_type_count(2)
        writer.add_pad_token_id(0)
        writer.add_unk_token_id(1)
        writer.add_bos_token_id(2)
        writer.add_sep_token_id(3)
        writer.add_mask_token_id(4)
        tensors = _Tensors(writer, seed)
        tensors.table("token_embd", len(tokens))
        tensors.table("token_types", 2)
        tensors.table("position_embd", context)
        tensors.norm("token_embd_norm", bias=True)
        for block in (f"blk.{layer}" for layer in range(LAYERS)):
            for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
                tensors.matrix(f"{block}.{name}", WIDTH, WIDTH)
            tensors.norm(f"{block}.attn_output_norm", bias=True)
            tensors.matrix(f"{block}.ffn_up", HIDDEN, WIDTH)
            tensors.matrix(f"{block}.ffn_down", WIDTH, HIDDEN)
            tensors.norm(f"{block}.layer_output_norm", bias=True)
    return path


def encoder_decoder(path: Path, *, seed: int = 0) -> Path:
    """Write a T5 with one layer on each side."""
    with writing(path, "t5") as writer:
        _add_shape(writer, 1024, 1)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_relative_attn_buckets_count(32)
        tensors = _Tensors(writer, seed)
        tensors.table("token_embd", _add_byte_tokenizer(writer))
        for attention in ("enc.blk.0.attn", "dec.blk.0.attn", "dec.blk.0.cross_attn"):
            tensors.norm(f"{attention}_norm")
            for part in "qkvo":
                tensors.matrix(f"{attention}_{part}", WIDTH, WIDTH, gain=0.5)
        for side in ("enc", "dec"):
            tensors.table(f"{side}.blk.0.attn_rel_b", 32, HEADS)
            tensors.norm(f"{side}.blk.0.ffn_norm")
            tensors.matrix(f"{side}.blk.0.ffn_up", HIDDEN, WIDTH)
            tensors.matrix(f"{side}.blk.0.ffn_down", WIDTH, HIDDEN)
            tensors.norm(f"{side}.output_norm")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a tiny GGUF model with random weights.")
    parser.add_argument("kind", choices=["decoder", "encoder"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write = decoder if arguments.kind == "decoder" else encoder
    print(write(arguments.path, seed=arguments.seed))


if __name__ == "__main__":
    main()
