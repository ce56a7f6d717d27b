"""Models with random weights that speak and listen: each a decoder and its projector."""

import io
import wave

from llama._synthetic.gguf_writer import F32, Tensor
from llama._synthetic.random_model import CONTROL, RandomModel
from support import tiny_models as tiny

_WIDTH, _MEL_BINS = 32, 128


def speaker():
    """A Soprano. It says noise until it is stopped."""
    vocoder = _projector("gen.audio", "gen_audio", "clip.gen.audio.projector_type", "soprano")
    _add_linear(vocoder, "a.gen.wav.input", tiny.WIDTH, _WIDTH)
    _add_linear(vocoder, "a.gen.wav.output", _WIDTH, 2048 + 2)
    for name in ("norm", "output_norm", "up.blk.0.norm"):
        _add_layer_norm(vocoder, f"a.gen.wav.{name}")
    _add_linear(vocoder, "a.gen.wav.up.blk.0.dwconv", 3, 1, _WIDTH)
    for name in ("pw1", "pw2"):
        _add_linear(vocoder, f"a.gen.wav.up.blk.0.{name}", _WIDTH, _WIDTH)
    vocoder.tensors["a.gen.wav.up.blk.0.gamma"] = _zeros(_WIDTH)
    tokens = dict.fromkeys(["[TEXT]", "[START]", "[STOP]"], CONTROL)
    return tiny.with_tokens(tiny.decoder(), tokens), vocoder


def listener(decoder):
    """Qwen2-Audio's encoder, for `decoder`."""
    encoder = _projector("audio", "audio", "clip.projector_type", "qwen2a")
    encoder.metadata["clip.audio.num_mel_bins"] = _MEL_BINS
    for number, inputs in enumerate([_MEL_BINS, _WIDTH], 1):
        encoder.add_matrix(f"a.conv1d.{number}", 3, inputs, _WIDTH)
        encoder.tensors[f"a.conv1d.{number}.bias"] = _zeros(1, _WIDTH)
    encoder.tensors["a.position_embd.weight"] = _zeros(_WIDTH, 1500)
    for name in ("blk.0.ln1", "blk.0.ln2", "post_ln"):
        _add_layer_norm(encoder, f"a.{name}")
    for name in ("attn_q", "attn_v", "attn_out", "ffn_up", "ffn_down"):
        _add_linear(encoder, f"a.blk.0.{name}", _WIDTH, _WIDTH)
    encoder.add_matrix("a.blk.0.attn_k", _WIDTH, _WIDTH)
    _add_linear(encoder, "mm.a.fc", _WIDTH, tiny.WIDTH)
    return decoder, encoder


def recording():
    """One second of a buzz, as a WAV file."""
    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(range(256)) * 125)
    return data.getvalue()


def _projector(section, encoder, type_key, kind):
    model = RandomModel("clip")
    model.metadata |= {f"clip.has_{encoder}_encoder": True, type_key: kind}
    sizes = {"embedding_length": _WIDTH, "feed_forward_length": _WIDTH, "block_count": 1}
    sizes |= {"projection_dim": tiny.WIDTH, "attention.head_count": 1}
    sizes["attention.layer_norm_epsilon"] = 1e-6
    model.add_hyperparameters({f"{section}.{key}": value for key, value in sizes.items()})
    return model


def _add_linear(model, name, *shape):
    model.add_matrix(name, *shape)
    model.tensors[f"{name}.bias"] = _zeros(shape[-1])


def _add_layer_norm(model, name):
    model.add_norm(name, _WIDTH)
    model.tensors[f"{name}.bias"] = _zeros(_WIDTH)


def _zeros(columns, rows=1):
    return Tensor((columns, rows), F32, bytes(4 * columns * rows))
