"""The patched tokenizers, against Hugging Face's library and upstream's recorded tokens."""

import math
from pathlib import Path

import pytest

from llama import Model
from support.model_fixtures import run_with_model
from support.reference_tokenizers import NAMES, TEXTS, pair

SEPARATOR = "\n__ggml_vocab_test__\n"
BYTE_LEVEL = ["command-r", "deepseek-coder", "deepseek-llm", "falcon", "gpt-2", "llama-bpe"]
BYTE_LEVEL += ["mpt", "qwen2", "qwen35", "refact", "starcoder"]


def vocabulary(upstream_source, name):
    return upstream_source / f"models/ggml-vocab-{name}.gguf"


@pytest.mark.parametrize("name", NAMES)
def test_ids_and_the_text_that_comes_back_are_hugging_faces(name, request):
    path, reference = pair(name, request)
    # Here the library departs from SentencePiece itself: it loses accents, and splits at U+0085.
    left_out = ("decomposed", "controls") if name == "xlm-roberta" else ()
    texts = {key: text for key, text in TEXTS.items() if key not in left_out}
    with Model(path, vocab_only=True) as model:
        ids = {key: model.tokenize(text, add_special=True) for key, text in texts.items()}
        assert ids == {key: reference.encode(text).ids for key, text in texts.items()}
        for skip in (True, False):
            back = {key: model.detokenize(each, skip_special=skip) for key, each in ids.items()}
            assert back == {key: reference.decode(each, skip) for key, each in ids.items()}


@pytest.mark.parametrize("name", [*BYTE_LEVEL, "bert-bge", "gemma-4", "llama-spm", "phi-3"])
def test_upstreams_recorded_tokens_hold_and_bytes_come_back(upstream_source, name):
    path = vocabulary(upstream_source, name)
    texts = Path(f"{path}.inp").read_bytes().decode().removesuffix(SEPARATOR).split(SEPARATOR)
    expected = [list(map(int, row.split())) for row in Path(f"{path}.out").read_text().splitlines()]
    if name == "qwen35":  # its last rows were recorded without the tokenizer's NFC
        del texts[-4:], expected[-4:]
    with Model(path, vocab_only=True) as model:
        assert list(map(model.tokenize, texts)) == expected
        if name in BYTE_LEVEL:
            texts = ["a != b", "it 's ' so ' , we 've . . .", *TEXTS.values()]
            texts.remove(TEXTS["controls"])  # Falcon has no token for one of them
            texts.remove(TEXTS["decomposed"])  # some compose it
            assert [model.detokenize(model.tokenize(text)) for text in texts] == texts


def test_different_korean_and_hindi_words_get_different_vectors(minilm):
    with Model(minilm, threads=1, gpu_layers=0) as model:
        for words in (["한국", "학교"], ["काम", "कम"]):
            assert math.dist(*model.embed(words)) > 0.1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("llama-spm", r"'\n' * 1_000_000"),
        ("llama-spm", "'a<s>' * 300_000"),
        ("deepseek-llm", "' ' * 150_000 + 'x'"),
    ],
)
def test_long_runs_take_linear_time(upstream_source, name, text):
    """Each takes about a second, and many minutes if it is quadratic."""
    program = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        model, text = Model(path, vocab_only=True), {text}
        print(len(model.tokenize(text, parse_special=True)) > len(text) / 1000)
    """
    assert run_with_model(vocabulary(upstream_source, name), program) == "True\n"
