"""Files that load, but are damaged, split, or not what they are taken for."""

import math
import struct

import pytest

from llama import Model, ModelError, capi
from llama._synthetic.gguf_writer import F16, write_gguf
from support import tiny_models as tiny
from support.model_fixtures import cpu_model, run_with_model


def damaged(model, tensor, value, index=0):
    """`model` with one weight replaced, which is counted from the end of the tensor."""
    old = model.tensors[f"{tensor}.weight"]
    new = struct.pack("<e" if old.type == F16 else "<f", value)
    end = len(old.data) - index * len(new)
    data = old.data[: end - len(new)] + new + old.data[end:]
    model.tensors[f"{tensor}.weight"] = old._replace(data=data)
    return model


@pytest.mark.parametrize(
    ("tensor", "value"),
    [
        ("blk.0.attn_q", math.nan),
        ("blk.1.ffn_down", math.inf),
        ("output_norm", math.nan),
        ("output", math.nan),  # one logit alone
    ],
)
@pytest.mark.parametrize("temperature", [0, 1])
def test_a_nan_does_not_become_text(tmp_path, tensor, value, temperature):
    with cpu_model(damaged(tiny.decoder(), tensor, value).write(tmp_path / "bad.gguf")) as model:
        with pytest.raises(ModelError, match=r"bad\.gguf computed logits that are NaN"):
            model.generate("Once", max_tokens=2, temperature=temperature)
        with pytest.raises(ModelError, match=r"bad\.gguf computed logits that are NaN"):
            next(model.stream("Once", temperature=temperature))


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_K_M"])
def test_a_nan_does_not_hide_behind_quantization(tiny_model, tmp_path, kind):
    path, params = tmp_path / "bad.gguf", capi.llama_model_quantize_default_params()
    params.ftype, params.nthread = getattr(capi, f"LLAMA_FTYPE_MOSTLY_{kind}"), 1
    assert capi.llama_model_quantize(bytes(tiny_model), bytes(path), params) == 0
    # The first norm is the output's. The quantizer would refuse a NaN.
    one, nan = struct.pack("<f", 1), struct.pack("<f", math.nan)
    path.write_bytes(path.read_bytes().replace(one * tiny.WIDTH, nan * tiny.WIDTH, 1))
    with cpu_model(path) as model, pytest.raises(ModelError, match=r"bad\.gguf computed logits"):
        model.generate("Once", max_tokens=1)


@pytest.mark.parametrize("make", [tiny.decoder, tiny.encoder])
@pytest.mark.parametrize("normalize", [True, False])
def test_a_nan_does_not_become_a_vector(tmp_path, make, normalize):
    path = damaged(make(), "blk.0.ffn_up", math.nan).write(tmp_path / "bad.gguf")
    with cpu_model(path) as model, pytest.raises(ModelError, match=r"bad\.gguf computed embed"):
        model.embed(["a"], normalize=normalize)


def test_a_nan_in_one_token_does_not_outlast_its_call(tmp_path):
    file = damaged(tiny.decoder(), "token_embd", math.nan)
    with cpu_model(file.write(tmp_path / "bad.gguf")) as model:
        expected = model.generate([1], max_tokens=4, temperature=0)
        with pytest.raises(ModelError, match="NaN"):
            model.generate([1] * 9 + [369], max_tokens=1)
        assert model.generate([1], max_tokens=4, temperature=0) == expected


def test_a_real_reranker_gives_no_embeddings_and_a_real_embedder_does(reranker, minilm):
    with cpu_model(reranker) as model, pytest.raises(ModelError, match="is a reranker"):
        model.embed(["a"])
    with cpu_model(minilm) as model:
        cat, kitten, tax = model.embed(["a cat", "a kitten", "income tax"])
    assert math.dist(cat, kitten) < math.dist(cat, tax)


@pytest.mark.parametrize("pooled", [True, False])
def test_a_classifier_is_found_in_any_file_and_labels_alone_are_none(tmp_path, pooled):
    file = tiny.encoder()
    file.add_hyperparameters({"classifier.output_labels": ["LABEL_0"]})
    if not pooled:
        del file.metadata["bert.pooling_type"]
    with cpu_model(file.write(tmp_path / "embedder.gguf")) as model:
        assert len(model.embed(["a"])[0]) == tiny.WIDTH
    file.add_matrix("cls.output", tiny.WIDTH, 1)
    with (
        cpu_model(tiny.write_split(file, tmp_path)) as model,
        pytest.raises(ModelError, match="a reranker"),
    ):
        model.embed(["a"])


def test_a_split_model_has_the_positions_of_the_single_file(tmp_path):
    program = """
        model = Model(path, context=1024, threads=1)
        try:
            model.embed(["a " * 600])
        except ValueError as error:
            print(model.context, str(error).splitlines()[0], model.embed(["a " * 62]))
    """
    file = tiny.encoder(context=64)
    output = run_with_model(tiny.write_split(file, tmp_path), program)
    assert output.startswith("64 texts[0] has 602 tokens, which is more than the context of 64.")
    assert output == run_with_model(file.write(tmp_path / "single.gguf"), program)


@pytest.mark.parametrize("vocab_only", [False, True])
@pytest.mark.parametrize(
    ("metadata", "advice"),
    [
        ({"architecture": "clip"}, r"(?s)is a multimodal projector.*Server\(.*mmproj="),
        ({"architecture": "llama", "type": "adapter"}, r"(?s)is an adapter.*adapters="),
        ({"type": "imatrix"}, r"(?s)is an importance matrix.*--imatrix"),
    ],
    ids=["projector", "adapter", "imatrix"],
)
def test_a_file_that_only_adds_to_a_model_says_how(tmp_path, metadata, advice, vocab_only):
    keys = [(f"general.{key}", value) for key, value in metadata.items()]
    with pytest.raises(ModelError, match=advice):
        Model(write_gguf(tmp_path / "addition.gguf", keys, []), vocab_only=vocab_only)
