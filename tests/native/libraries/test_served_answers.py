"""Requests that upstream's tools refuse though they are ordinary, or answer wrongly in silence."""

import math
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from llama import Model
from llama._synthetic.gguf_writer import F32, Tensor
from support import tiny_models as tiny
from support.tool_runs import run_tool, served

QUESTION = [{"role": "user", "content": "Call get_weather."}]
TOOLS = [{"type": "function", "function": {"name": "get_weather", "description": "Of a city."}}]
CONTEXT = 1280


def letters(count, start=0):
    """A text of `count` tokens with the special ones, whose every part is different."""
    return "".join(chr(33 + (start + n * n // 1000) % 15) for n in range(count - 2))


def vectors_of(answer):
    status, body = answer
    assert status == 200, body
    return [item["embedding"] for item in body["data"]]


@pytest.mark.parametrize(
    ("kind", "pooling"), [("decoder", 1), ("decoder", 2), ("decoder", 3), ("encoder", 1)]
)
def test_any_text_that_fits_the_context_is_embedded(kind, pooling, tmp_path):
    model = getattr(tiny, kind)(context=CONTEXT)
    model.add_hyperparameters({"pooling_type": pooling})
    path = model.write(tmp_path / "model.gguf")
    texts = [letters(count, count) for count in (520, 9, CONTEXT, 1100, 30)]
    with served(path, "--embeddings") as post:
        vectors = vectors_of(post("/v1/embeddings", input=texts))
        status, refusal = post("/v1/embeddings", input=letters(CONTEXT + 1))
    assert (status, refusal["error"]["type"]) == (400, "exceed_context_size_error")
    with Model(path, threads=1, gpu_layers=0) as whole:
        assert vectors == [pytest.approx(vector, abs=2e-3) for vector in whole.embed(texts)]


def test_long_texts_of_several_clients_share_one_context(tmp_path):
    path = tiny.decoder(context=CONTEXT).write(tmp_path / "model.gguf")
    texts = [letters(count, count) for count in (1200, 600, 1100, 700, 1000, 900)]
    with served(path, "--embeddings", "--pooling", "mean") as post, ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda t: vectors_of(post("/v1/embeddings", input=t))[0], texts))
        (alone,) = vectors_of(post("/v1/embeddings", input=texts[2]))
    assert together[2] == pytest.approx(alone, abs=2e-3)


def test_without_pooling_a_long_text_has_a_row_for_each_token(tiny_model):
    with served(tiny_model, "--embeddings", "--pooling", "none") as post:
        status, (result,) = post("/embeddings", input=letters(600))
    assert (status, len(result["embedding"])) == (200, 600)


def test_tools_reach_the_model_or_are_refused(tiny_model, upstream_source):
    request = {"messages": QUESTION, "tools": TOOLS, "max_tokens": 1}
    with served(tiny_model) as post:
        status, body = post("/v1/chat/completions", **request)
        assert (status, "no place for tools" in body["error"]["message"]) == (400, True)
        flat = [{"type": "function", "parameters": {}, **TOOLS[0]["function"]}]
        assert post("/v1/responses", input="Hi", tools=flat, max_output_tokens=1)[0] == 400
        assert post("/v1/chat/completions", **request, tool_choice="none")[0] == 200
        assert post("/v1/chat/completions", **request, tools_optional=True)[0] == 200
        assert post("/v1/chat/completions", **request | {"tools": []})[0] == 200
    template = upstream_source / "models/templates/Qwen-Qwen2.5-7B-Instruct.jinja"
    with served(tiny_model, "--chat-template-file", template) as post:
        assert "Of a city." in post("/apply-template", **request)[1]["prompt"]


def test_a_template_may_be_the_name_of_a_built_in_one(tmp_path):
    with served(tiny.decoder(chat_template="zephyr").write(tmp_path / "model.gguf")) as post:
        prompt = post("/apply-template", messages=QUESTION)[1]["prompt"]
    assert prompt == "<|user|>\nCall get_weather.<|endoftext|>\n<|assistant|>\n"


def test_a_template_that_reads_only_parts_gets_the_question(tmp_path):
    template = (
        "{% for m in messages %}{% if m.content is not string %}"
        "{% for part in m.content %}{{ part.text }}{% endfor %}{% endif %}{% endfor %}A:"
    )
    with served(tiny.decoder(chat_template=template).write(tmp_path / "model.gguf")) as post:
        assert post("/apply-template", messages=QUESTION)[1]["prompt"] == "Call get_weather.A:"


def test_special_tokens_in_a_prompt_and_in_stop(tiny_model):
    with served(tiny_model) as post:
        plain, spelled = (post("/completion", prompt=p, n_predict=1)[1] for p in ("a", "<s>a"))
        request = {"prompt": "a", "n_predict": 5, "logit_bias": [[4, 100]]}  # only <|user|>
        stopped = post("/completion", **request, stop=["<|user|>"])[1]
        other = post("/completion", **request, stop=["x<|user|>"])[1]
    assert spelled["tokens_evaluated"] == plain["tokens_evaluated"]
    assert (stopped["stop_type"], stopped["tokens_predicted"], stopped["content"]) == (
        "word",
        1,
        "",
    )
    assert (other["stop_type"], other["content"]) == ("limit", "")


def test_weights_that_hold_a_nan_give_an_error(tmp_path):
    model = tiny.decoder()
    values = struct.pack("<f", math.nan) + struct.pack("<f", 1) * (tiny.WIDTH - 1)
    model.tensors["blk.0.ffn_norm.weight"] = Tensor((tiny.WIDTH,), F32, values)
    path = model.write(tmp_path / "model.gguf")
    assert "NaN" in run_tool("completion", "-m", path, "-p", "a", "-no-cnv", status=1).stderr
    with served(path, "--embeddings", "--pooling", "mean") as post:
        for status, body in (post("/v1/embeddings", input="a"), post("/completion", prompt="a")):
            assert (status, "NaN" in body["error"]["message"]) == (500, True)


def test_only_a_reranker_reranks_and_it_does_not_embed(reranker, tiny_encoder):
    with served(reranker, "--reranking") as post:
        assert post("/v1/rerank", query="a", documents=["b"])[0] == 200
        assert post("/v1/embeddings", input="a")[0] == 400
    refused = run_tool(
        "serve", "-m", tiny_encoder, "--reranking", "--port", 0, status=1, timeout=60
    )
    assert "cannot rerank" in refused.stderr


@pytest.mark.parametrize("pattern", ["deepseek-coder", "deepseek-llm", "gpt-4o", "tekken"])
def test_a_huge_word_is_one_word_and_does_not_end_the_server(pattern, tmp_path):
    """These patterns go to std::regex. "aa" is a token, so a cut in the word would show."""
    model = tiny.decoder()
    tokens = model.metadata["tokenizer.ggml.tokens"]
    tokens[-2:] = ["Ġ", "Ġa"]
    model.metadata |= {"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": pattern}
    model.metadata["tokenizer.ggml.merges"] = ["Ġ a", "a a"]
    with served(model.write(tmp_path / "model.gguf")) as post:
        ids = post("/tokenize", content=" " + "a" * 200_001 + " a")[1]["tokens"]
    assert [tokens[each] for each in ids] == ["Ġa", *["aa"] * 100_000, "Ġa"]
