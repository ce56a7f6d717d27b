"""A BPE tokenizer's normalizer is applied, and no character vanishes."""

import unicodedata

import gguf
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, normalizers

from lib import bert_models
from llama import Model, ModelError
from llama._synthetic.gguf_writer import write_gguf
from support import tiny_models as tiny
from support.reference_tokenizers import TEXTS

DECOMPOSED = [unicodedata.normalize("NFD", text) for text in TEXTS.values()]
# Every byte that UTF-8 uses is in one of these.
CHARACTERS = [
    chr(point)
    for point in [*range(0x800), *range(0x800, 0x110000, 0x1000)]
    if not 0xD800 <= point < 0xE000
]


def vocabulary(upstream_source, name):
    return Model(upstream_source / f"models/ggml-vocab-{name}.gguf", vocab_only=True)


@pytest.mark.parametrize("name", ["qwen2", "qwen35", "command-r", "mpt", "gpt-neox"])
def test_a_tokenizer_that_composes_does_so_though_its_file_does_not_say(upstream_source, name):
    composed = normalizers.NFC().normalize_str
    with vocabulary(upstream_source, name) as model:
        for text in [*DECOMPOSED, *TEXTS.values()]:
            assert model.tokenize(text) == model.tokenize(composed(text))
            assert model.detokenize(model.tokenize(text)) == composed(text)


def test_decomposed_text_gets_the_ids_of_pythias_own_tokenizer(upstream_source):
    revision = "a39f36b100fe8a5377810d56c3f4789b9c53ac42"
    file = hf_hub_download("EleutherAI/pythia-70m", "tokenizer.json", revision=revision)
    reference = Tokenizer.from_file(file)
    with vocabulary(upstream_source, "mpt") as model:  # which has the same tokenizer
        for text in DECOMPOSED:
            assert model.tokenize(text) == reference.encode(text).ids


@pytest.mark.parametrize(
    ("pre", "keys", "expected"),
    [
        ("gpt-2", {}, "E\u0301İ"),
        ("gpt-2", {"nfc": True}, "\xc9İ"),
        ("gpt-2", {"nfc": True, "lowercase": True}, "\xe9i\u0307"),
        ("qwen2", {"nfc": False}, "E\u0301İ"),
        (None, {}, "E\u0301İ"),
        (None, {"nfc": True}, "\xc9İ"),
    ],
)
def test_the_keys_of_the_file_decide(pre, keys, expected, tmp_path):
    metadata = {"general.architecture": "llama"}
    if pre:
        tokens = [*gguf.vocab.bytes_to_unicode().values(), "ab"]
        values = {"model": "gpt2", "pre": pre, "tokens": tokens, "merges": ["a b"]}
        metadata |= {f"tokenizer.ggml.{key}": value for key, value in values.items()}
    else:
        metadata = tiny.decoder().metadata
    metadata |= {f"tokenizer.ggml.normalizer.{key}": value for key, value in keys.items()}
    with Model(write_gguf(tmp_path / "a.gguf", metadata.items(), []), vocab_only=True) as model:
        assert model.detokenize(model.tokenize("E\u0301İ")) == expected


def test_wordpiece_composes_if_the_file_says_so(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "\xe9"]
    metadata = {"general.architecture": "bert"}
    metadata |= bert_models.tokenizer_metadata({token: n for n, token in enumerate(tokens)})
    metadata |= {
        "tokenizer.ggml.normalizer.lowercase": False,
        "tokenizer.ggml.normalizer.nfc": True,
    }
    with Model(write_gguf(tmp_path / "a.gguf", metadata.items(), []), vocab_only=True) as model:
        assert model.tokenize("e\u0301") == [tokens.index("\xe9")]


def test_a_byte_with_no_token_becomes_the_replacement_character(smollm2):
    with Model(smollm2, vocab_only=True) as model:
        assert model.tokenize("12\x1d34") == model.tokenize("12\ufffd34")


def test_a_vocabulary_that_cannot_even_replace_it_opens_and_refuses_the_text(tmp_path):
    values = {"model": "gpt2", "pre": "gpt-2", "tokens": ["a", "b", "ab"], "merges": ["a b"]}
    metadata = {f"tokenizer.ggml.{key}": value for key, value in values.items()}
    path = write_gguf(
        tmp_path / "a.gguf", [("general.architecture", "llama"), *metadata.items()], []
    )
    with Model(path, vocab_only=True) as model:
        assert model.tokenize("ab") == [2]
        with pytest.raises(ModelError, match="no token for a character"):
            model.tokenize("acb")


@pytest.mark.parametrize(
    "name", ["falcon", "deepseek-coder", "deepseek-llm", "starcoder", "mpt", "gemma-4", "llama-spm"]
)
def test_no_character_vanishes(upstream_source, name):
    with vocabulary(upstream_source, name) as model:
        back = {each: model.detokenize(model.tokenize(f"1{each}2")) for each in CHARACTERS}
    assert [each for each, text in back.items() if len(text) < 3] == []
