"""Writes a random Llama of any size in Q8_0, with the standard library alone.

tiny_model.py needs NumPy and gguf, and its models are too small to time.
"""

import random
import struct
from pathlib import Path

VOCABULARY = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
SPECIAL = 3
# GGUF's value types, and ggml's tensor types.
_UINT32, _INT32, _FLOAT32, _STRING, _ARRAY = 4, 5, 6, 8, 9
_F32, _Q8_0 = 0, 8
# A Q8_0 block is a 16-bit scale and 32 signed bytes. Random bytes have this standard deviation.
_BLOCK, _BLOCK_BYTES, _SPREAD = 32, 34, 74
_ALIGNMENT, _HEAD = 32, 64


def _string(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def _value(value: object) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", _STRING) + _string(value)
    if isinstance(value, list):
        is_text = isinstance(value[0], str)
        items = (_string(item) if is_text else struct.pack("<i", item) for item in value)
        kind = _STRING if is_text else _INT32
        return struct.pack("<IIQ", _ARRAY, kind, len(value)) + b"".join(items)
    if isinstance(value, float):
        return struct.pack("<If", _FLOAT32, value)
    return struct.pack("<II", _UINT32, value)


def _matrix(generator: random.Random, columns: int, rows: int, gain: float) -> bytearray:
    blocks = rows * columns // _BLOCK
    data = bytearray(generator.randbytes(blocks * _BLOCK_BYTES))
    for offset, byte in enumerate(struct.pack("<e", gain / _SPREAD / columns**0.5)):
        data[offset::_BLOCK_BYTES] = bytes([byte]) * blocks
    return data


def write_model(path: Path, width: int) -> Path:
    layers, hidden, generator = width // 128, 3 * width, random.Random(0)
    metadata = {
        "general.architecture": "llama",
        "llama.context_length": 4096,
        "llama.embedding_length": width,
        "llama.feed_forward_length": hidden,
        "llama.block_count": layers,
        "llama.attention.head_count": width // _HEAD,
        "llama.attention.head_count_kv": width // _HEAD // 2,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": VOCABULARY,
        # Unknown, control and byte.
        "tokenizer.ggml.token_type": [2, 3, 3, *[6] * 256],
    }
    shapes: dict[str, tuple[int, ...]] = {
        "token_embd": (width, len(VOCABULARY)),
        "output_norm": (width,),
        "output": (width, len(VOCABULARY)),
    }
    for layer in range(layers):
        block: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(["attn_norm", "ffn_norm"], (width,)),
            **dict.fromkeys(["attn_q", "attn_output"], (width, width)),
            **dict.fromkeys(["attn_k", "attn_v"], (width, width // 2)),
            **dict.fromkeys(["ffn_gate", "ffn_up"], (width, hidden)),
            "ffn_down": (hidden, width),
        }
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in block.items()}

    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(metadata))
    header += b"".join(_string(key) + _value(value) for key, value in metadata.items())
    body = bytearray()
    for name, shape in shapes.items():
        if len(shape) == 1:
            kind, data = _F32, bytearray(struct.pack("<f", 1) * width)
        else:
            gain = width**0.5 if name == "token_embd" else 1
            kind, data = _Q8_0, _matrix(generator, shape[0], shape[1], gain)
        if name == "output":
            # The special tokens score 0, so greedy generation never ends early.
            muted = SPECIAL * width // _BLOCK * _BLOCK_BYTES
            data[:muted] = bytes(muted)
        header += _string(f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, len(body))
        body += data + bytes(-len(data) % _ALIGNMENT)
    path.write_bytes(header + bytes(-len(header) % _ALIGNMENT) + body)
    return path
