"""GGUF models with random weights, for the pytest fixture, tuning, benchmarks and GPU checks.

The weights are the same on every machine, so the text is always the same nonsense. Keep widths to
multiples of 256, so that quantization and the GPU kernels take their usual paths.
"""

from __future__ import annotations

import hashlib
import itertools
import math
import string
import struct
from collections.abc import Mapping
from pathlib import Path

from llama._synthetic.gguf_writer import F16, F32, Q8_0, Number, Tensor, write_gguf

HEAD_WIDTH = 64
# GGUF's numbers for the types of tokens.
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6

_SILENT_TOKENS = {
    "<unk>": UNKNOWN,
    **dict.fromkeys(["<s>", "</s>", "<|system|>", "<|user|>", "<|assistant|>"], CONTROL),
    **dict.fromkeys((f"<0x{byte:02X}>" for byte in range(256)), BYTE),
}
# The smallest vocabulary that takes any text. Its printable characters come last.
TOKENS = _SILENT_TOKENS | dict.fromkeys(["▁", *map(chr, range(33, 127))], NORMAL)
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "<|{{ message.role }}|>{{ message.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)

_FILE_TYPES = {F16: 1, Q8_0: 7}
# A Q8_0 block is a 16-bit scale and 32 signed bytes. Random bytes have this standard deviation.
_BLOCK, _BLOCK_BYTES, _BYTE_DEVIATION = 32, 34, 74


class RandomModel:
    """A model of any architecture in memory. Fill or alter `metadata` and `tensors`, then `write`.

    Its matrices have the type `weights`, which is F16 or Q8_0.
    """

    def __init__(self, architecture: str, weights: int = F16) -> None:
        self.architecture, self._weights = architecture, weights
        self.metadata: dict[str, object] = {
            "general.architecture": architecture,
            "general.name": "tiny",
            "general.file_type": _FILE_TYPES[weights],
        }
        self.tensors: dict[str, Tensor] = {}

    def write(self, path: Path) -> Path:
        return write_gguf(path, self.metadata.items(), self.tensors.items())

    def add_hyperparameters(self, values: Mapping[str, object]) -> None:
        """Set metadata whose keys start with the name of the architecture."""
        self.metadata |= {f"{self.architecture}.{key}": value for key, value in values.items()}

    def add_tokenizer(self, kind: str, tokens: Mapping[str, int]) -> None:
        """`tokens` maps each spelling to its type."""
        self.metadata |= {
            "tokenizer.ggml.model": kind,
            "tokenizer.ggml.tokens": list(tokens),
            "tokenizer.ggml.token_type": [Number("i", each) for each in tokens.values()],
            "tokenizer.ggml.scores": [0.0] * len(tokens),
        }

    def add_norm(self, name: str, width: int) -> None:
        self.tensors[f"{name}.weight"] = Tensor((width,), F32, struct.pack("<f", 1) * width)

    def add_matrix(self, name: str, *shape: int, gain: float = 1, zero_rows: int = 0) -> None:
        """A matrix that scales a vector by about `gain`. Its first `zero_rows` rows are zero."""
        columns, rows = shape[0], math.prod(shape[1:])
        size = gain / columns**0.5
        if self._weights == F16:
            row_bytes, data = 2 * columns, _random_f16(name, rows * columns, size)
        else:
            row_bytes = columns // _BLOCK * _BLOCK_BYTES
            data = _random_q8_0(name, rows * columns, size)
        data[: zero_rows * row_bytes] = bytes(zero_rows * row_bytes)
        self.tensors[f"{name}.weight"] = Tensor(shape, self._weights, bytes(data))


def decoder(
    *,
    architecture: str = "llama",
    width: int = 256,
    hidden: int = 512,
    layers: int = 2,
    kv_heads: int | None = None,
    context: int = 4096,
    vocabulary: int = len(TOKENS),
    weights: int = F16,
    embedding_gain: float = 1,
    tied_output: bool = False,
) -> RandomModel:
    """A Llama with a chat template. Greedily, it writes printable ASCII and never ends a text.

    Args:
        architecture: Another name, for a model that adds to a Llama's tensors.
        kv_heads: The default is as many as the query has.
        vocabulary: How many tokens there are. Those beyond `TOKENS` are short words.
        embedding_gain: A large one makes the logits less sensitive to rounding in the layers.
        tied_output: The embedding table is the output layer too.
    """
    model = RandomModel(architecture, weights)
    model.add_hyperparameters({"context_length": context, "attention.layer_norm_rms_epsilon": 1e-5})
    model.add_tokenizer("llama", tokens_of(vocabulary))
    model.metadata["tokenizer.chat_template"] = CHAT_TEMPLATE
    model.add_hyperparameters(
        {
            "embedding_length": width,
            "feed_forward_length": hidden,
            "block_count": layers,
            "attention.head_count": width // HEAD_WIDTH,
            **({"attention.head_count_kv": kv_heads} if kv_heads else {}),
        }
    )
    # A zero row of the output layer is never the likeliest.
    silent = len(_SILENT_TOKENS)
    model.add_matrix(
        "token_embd", width, vocabulary, gain=embedding_gain, zero_rows=silent if tied_output else 0
    )
    model.add_norm("output_norm", width)
    if not tied_output:
        model.add_matrix("output", width, vocabulary, zero_rows=silent)
    kv_width = kv_heads * HEAD_WIDTH if kv_heads else width
    for block in (f"blk.{layer}" for layer in range(layers)):
        model.add_norm(f"{block}.attn_norm", width)
        for part, rows in {"q": width, "k": kv_width, "v": kv_width, "output": width}.items():
            model.add_matrix(f"{block}.attn_{part}", width, rows)
        model.add_norm(f"{block}.ffn_norm", width)
        model.add_matrix(f"{block}.ffn_gate", width, hidden)
        model.add_matrix(f"{block}.ffn_up", width, hidden)
        model.add_matrix(f"{block}.ffn_down", hidden, width)
    return model


def tokens_of(vocabulary: int) -> dict[str, int]:
    """`TOKENS`, and then short words, up to this many in all."""
    words = (word for n in (2, 3, 4) for word in itertools.product(string.ascii_letters, repeat=n))
    more = map("".join, itertools.islice(words, vocabulary - len(TOKENS)))
    return TOKENS | dict.fromkeys(more, NORMAL)


def _random_f16(seed: str, count: int, size: float) -> bytearray:
    """Values with a random sign and mantissa, times the power of two that is nearest `size`."""
    data = bytearray(hashlib.shake_128(seed.encode()).digest(2 * count))
    exponent = struct.pack("<e", size * 1.5)[1] & 0x7C
    data[1::2] = data[1::2].translate(bytes(high & 0x83 | exponent for high in range(256)))
    return data


def _random_q8_0(seed: str, count: int, size: float) -> bytearray:
    """Values whose standard deviation is `size`."""
    blocks = count // _BLOCK
    data = bytearray(hashlib.shake_128(seed.encode()).digest(blocks * _BLOCK_BYTES))
    for offset, byte in enumerate(struct.pack("<e", size / _BYTE_DEVIATION)):
        data[offset::_BLOCK_BYTES] = bytes([byte]) * blocks
    return data
