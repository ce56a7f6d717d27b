"""One NaN in the weights of a model is an error, whichever kernel meets it."""

import gguf
import pytest

from llama import ModelError
from support import tiny_models as tiny
from support.model_fixtures import cpu_model
from support.tool_runs import run_tool

# Where a block has its F16 scale, if not at its start.
SCALE_AT = {"Q2_K": 80, "Q3_K": 108, "Q6_K": 208}
# One column, fewer than a tile, and many: each has kernels of its own.
PROMPTS = [[300] * length for length in (1, 5, 68)]


def damaged_copies(path, folder):
    """For each matrix of the first layer, its name and a file in which it starts with a NaN."""
    for tensor in gguf.GGUFReader(path).tensors:
        if tensor.name.startswith("blk.0.") and tensor.tensor_type.name != "F32":
            data = bytearray(path.read_bytes())
            matrices = int(tensor.shape[2]) if len(tensor.shape) == 3 else 1
            for expert in range(matrices):
                at = tensor.data_offset + expert * tensor.n_bytes // matrices
                at += SCALE_AT.get(tensor.tensor_type.name, 0)
                data[at : at + 2] = b"\x00\x7e"
            (copy := folder / f"{tensor.name}.gguf").write_bytes(data)
            yield tensor.name, copy


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        *((tiny.decoder, kind) for kind in ("Q8_0", "Q5_1", "Q4_0", "IQ4_NL", "Q4_K_M", "Q2_K")),
        (tiny.decoder, "F16"),
        (tiny.mixture_of_experts, "Q4_K_M"),
    ],
)
def test_a_nan_in_any_matrix_is_an_error(shape, kind, tmp_path):
    sound, unnoticed = tmp_path / "sound.gguf", []
    run_tool("quantize", shape().write(tmp_path / "f16.gguf"), sound, kind, 1)
    with cpu_model(sound, context=128) as model:
        assert model.generate(PROMPTS[-1], max_tokens=1, temperature=0)
    copies = dict(damaged_copies(sound, tmp_path))
    for name, path in copies.items():
        for prompt in PROMPTS:
            with cpu_model(path, context=128) as model:
                try:
                    model.generate(prompt, max_tokens=1, temperature=0)
                    unnoticed.append((name, len(prompt)))
                except ModelError as error:
                    assert "NaN" in str(error)  # noqa: PT017
    assert len(copies) >= 7
    assert unnoticed == []


@pytest.mark.parametrize("cache", ["q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"])
def test_a_quantized_cache_does_not_hide_it(cache, tiny_model, tmp_path):
    copies = dict(damaged_copies(tiny_model, tmp_path))
    for name in ("attn_k", "attn_v"):
        options = ["-p", "a", "-n", 1, "-no-cnv", "-fa", "on", "-ctk", cache, "-ctv", cache]
        failed = run_tool("completion", "-m", copies[f"blk.0.{name}.weight"], *options, status=1)
        assert "NaN" in failed.stderr
