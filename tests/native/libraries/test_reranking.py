"""A BERT reranker against the scores that transformers gave."""

import json

import numpy as np
import pytest

from lib import bert_models
from llama._synthetic.gguf_writer import write_gguf
from support import tiny_models as tiny
from support.environments import CHECKOUT
from support.tool_runs import served

EXPECTED = json.loads((CHECKOUT / "tests/data/rerank-scores.json").read_bytes())["scores"]


def scores_of(path, expected=EXPECTED):
    """Four slots put several pairs into one batch."""
    found = {}
    with served(path, "--reranking", "--parallel", 4) as post:
        for query, documents in expected.items():
            documents = list(documents)
            results = post("/v1/rerank", query=query, documents=documents)[1]["results"]
            found[query] = {documents[each["index"]]: each["relevance_score"] for each in results}
    return found


def reranker_without(path, *names):
    metadata, tensors = (
        [item for item in part.items() if item[0] not in names]
        for part in bert_models.contents("reranker")
    )
    return write_gguf(path, metadata, tensors)


def test_the_scores_are_those_of_transformers(reranker):
    for query, scores in scores_of(reranker).items():
        assert scores == pytest.approx(EXPECTED[query], abs=0.03)


@pytest.mark.parametrize("keys", [["add_sep_token"], ["add_sep_token", "add_eos_token"]])
def test_a_file_that_does_not_say_how_a_pair_is_written_gets_the_same(keys, tmp_path):
    path = reranker_without(tmp_path / "old.gguf", *(f"tokenizer.ggml.{key}" for key in keys))
    for query, scores in scores_of(path).items():
        assert scores == pytest.approx(EXPECTED[query], abs=0.03)


def test_a_file_without_the_pooler_finds_the_best_document(tmp_path):
    path = reranker_without(tmp_path / "old.gguf", "cls.weight", "cls.bias")
    for query, scores in scores_of(path).items():
        assert max(scores, key=scores.get) == max(EXPECTED[query], key=EXPECTED[query].get)


def test_the_head_of_a_distilbert_uses_relu(tmp_path):
    """A DistilBERT is a BERT without token types."""
    model = tiny.encoder()
    del model.tensors["token_types.weight"]
    spellings = ["[CLS]", "▁a", "[SEP]", "▁b", "[SEP]"]
    pair = list(map(model.metadata["tokenizer.ggml.tokens"].index, spellings))
    with served(model.write(tmp_path / "body.gguf"), "--embeddings", "--pooling", "cls") as post:
        answer = post("/v1/embeddings", input=[pair], embd_normalize=-1)[1]
    values = answer["data"][0]["embedding"]
    for name, rows in {"cls": tiny.WIDTH, "cls.output": 1}.items():
        model.add_matrix(name, tiny.WIDTH, rows)
        weights = np.frombuffer(model.tensors[f"{name}.weight"].data, "<f2").reshape(rows, -1)
        values = weights @ (values if name == "cls" else np.maximum(values, 0))
    found = scores_of(model.write(tmp_path / "whole.gguf"), {"a": ["b"]})
    assert found["a"]["b"] == pytest.approx(values[0], abs=0.01)
