"""Counting, scoring, classifying, arrays, adapters and a template's options."""

import math
import sys

import numpy as np
import pytest

import llama
from llama import capi
from support import tiny_models as tiny
from support.model_fixtures import cancel_at, cpu_model

HI = [{"role": "user", "content": "Hi</s>"}]
GREEDY = {"temperature": 0, "max_tokens": 8}


@pytest.fixture
def model(tiny_model):
    with cpu_model(tiny_model, context=256) as model:
        yield model


@pytest.fixture(scope="module")
def chatter(smollm2):
    with cpu_model(smollm2, context=256) as model:
        yield model


def stepwise_score(model, prompt, continuation):
    """From the logits of plain generation, one token at a time."""
    total = 0
    for n, token in enumerate(continuation):
        model.generate(prompt + continuation[:n], max_tokens=1)
        row = capi.llama_get_logits_ith(model._engine._context.pointer, -1)
        logits = np.array(row[: model._engine.weights.vocabulary.size])
        total += logits[token] - np.logaddexp.reduce(logits)
    return total


@pytest.mark.parametrize("options", [{}, {"parse_special": True}, {"parse_special": False}])
def test_count_tokens_is_what_usage_says(tiny_model, model, options):
    with llama.Model(tiny_model, vocab_only=True) as counter:
        for prompt, call in [("a</s>", model.generate), ([1, 9], model.generate), (HI, model.chat)]:
            usage = call(prompt, max_tokens=0, **options).usage
            assert counter.count_tokens(prompt, **options) == usage.prompt_tokens


def test_count_tokens_knows_no_limit_and_a_prompt_may_stay_text(model):
    assert model.count_tokens("7" * 1000) == 1002
    assert model.count_tokens("a</s>", parse_special=False) == model.count_tokens("a</s>") + 3


def test_a_score_is_the_sum_of_log_probabilities(model):
    prompt, rests = [1, 300, 301], [[310], [311, 312, 313], list(range(270, 345))]
    expected = [stepwise_score(model, prompt, rest) for rest in rests]
    assert model.score(prompt, rests) == pytest.approx(expected, rel=0.002)
    everything = model.score(prompt, ([token] for token in range(370)))
    assert sum(map(math.exp, everything)) == pytest.approx(1, abs=0.01)


def test_a_token_too_unlikely_for_a_float_still_has_a_score(tmp_path):
    certain = tiny.reciter("a", "b")
    certain.tensors["output_norm.weight"] = tiny._tensor(np.full(tiny.WIDTH, 20))
    with cpu_model(certain.write(tmp_path / "model.gguf")) as model:
        assert model.score("x", ["a", "b"]) == pytest.approx([0, -320], abs=1)


def test_a_continuation_has_the_tokens_that_it_has_in_the_whole_text(model):
    prompt, whole = (model.tokenize(text, add_special=True) for text in ("ab", "abc d</s>"))
    assert model.score("ab", ["c d</s>"]) == pytest.approx(
        model.score(prompt, [whole[len(prompt) :]])
    )
    assert model.score("ab ", ["c"]) == model.score("ab", [" c"])


def test_the_prompt_of_a_score_is_computed_once(model, computed):
    model.score("7" * 100, ["11", "22", "33", "44"])
    assert len(computed) == 101 + 4 * 2
    model.score("7" * 100 + "8", ["c"])
    assert len(computed) == 101 + 4 * 2 + 2


def test_a_real_model_scores_the_right_answer_highest(chatter):
    paris, rome = chatter.score("The capital of France is ", ["Paris", "Rome"])
    assert 0 > paris > -2 > rome + 2
    question = [{"role": "user", "content": "What is the capital of France?"}]
    right, wrong = chatter.score(
        question, [f"The capital of France is {c}" for c in ("Paris", "X")]
    )
    assert right > -2 > wrong


@pytest.mark.parametrize(
    ("prompt", "continuations", "options", "error", "message"),
    [
        ("a", "bc", {}, TypeError, "continuations must be a list"),
        ("a ", ["b", ""], {}, ValueError, r"continuations\[1\] has no tokens"),
        ("a", ["b", 3], {}, TypeError, r"continuations\[1\] must be"),
        ("a", ["b" * 254], {}, ValueError, r"with continuations\[0\] has 257 tokens"),
        ("a", ["b"], {"template_options": {}}, ValueError, "template_options needs messages"),
        (["a"], ["b"], {}, TypeError, r"messages\[0\] must be a dict"),
    ],
)
def test_a_bad_score_is_refused(model, computed, prompt, continuations, options, error, message):
    with pytest.raises(error, match=message):
        model.score(prompt, continuations, **options)
    assert computed == []


def test_scores_may_fill_the_context_or_be_cancelled(model, monkeypatch):
    assert model.score("a", []) == []
    first, second = model.score("a", ["b" * 253] * 2)
    assert first == pytest.approx(second, rel=0.001)
    cancel_at(monkeypatch, model, capi, "llama_process", 2)
    with pytest.raises(llama.ModelError, match="cancelled"):
        model.score("a", ["b", "c"])
    assert model.score("a", ["b" * 253]) == pytest.approx([first], rel=0.001)


def test_template_options_reach_the_template_in_every_call_and_stay_text(tmp_path):
    template = "<|user|>{{ messages[0].content }}{{ note }}{{ 'no' if enable_thinking is false }}"
    with cpu_model(tiny.decoder(chat_template=template).write(tmp_path / "m.gguf")) as model:
        plain = model.count_tokens(HI)
        options = {"template_options": {"enable_thinking": False, "note": "<s>"}}
        assert model.count_tokens(HI, **options) == plain + len("<s>no")
        stream = model.stream_chat(HI, max_tokens=0, **options)
        stream.close()
        answer, (one,) = (
            model.chat(HI, **GREEDY, **options),
            model.chat_many([HI], **GREEDY, **options),
        )
        assert {each.usage.prompt_tokens for each in (stream, answer, one)} == {plain + 5}
        assert model.score(HI, ["a"], **options) != model.score(HI, ["a"])
        assert model.count_tokens(HI) == plain


@pytest.mark.parametrize(
    ("options", "message"),
    [({"messages": []}, "cannot hold"), ({"run": print}, "not JSON"), ("x", "must be a dict")],
)
def test_bad_template_options(model, options, message):
    with pytest.raises((TypeError, ValueError), match=f"template_options.*{message}"):
        model.chat(HI, template_options=options)


def test_an_array_holds_the_same_vectors(tiny_encoder, monkeypatch):
    with cpu_model(tiny_encoder) as model:
        for normalize in (True, False):
            array = model.embed_array(["a", "bc"], normalize=normalize)
            assert array.dtype == np.float32
            assert array == pytest.approx(np.array(model.embed(["a", "bc"], normalize=normalize)))
        assert model.embed_array([]).shape == (0, tiny.WIDTH)
        monkeypatch.setitem(sys.modules, "numpy", None)
        with pytest.raises(ModuleNotFoundError, match="pip install numpy"):
            model.embed_array(["a"])


def test_truncating_keeps_the_start_and_the_closing_token(tiny_encoder):
    with cpu_model(tiny_encoder, context=8) as model:
        with pytest.raises(ValueError, match=r"(?s)texts\[0\] has 11 tokens.*truncate=True"):
            model.embed(["abcdefghi"])
        assert model.embed(["abcdefghi", "z"], truncate=True) == model.embed(["abcdef", "z"])


@pytest.mark.parametrize("labels", [["bad", "so-so", "good"], ["toxic"]])
def test_classify_gives_the_probabilities_of_the_head(tmp_path, labels):
    weights = np.random.default_rng(0).normal(0, 0.1, (len(labels), tiny.WIDTH))
    head, texts = tiny.classifier(labels, weights), ["fine", "awful " * 9]
    with cpu_model(head.write(tmp_path / "head.gguf")) as model:
        results = model.classify(texts)
        assert model.classify(["a" * 99], truncate=True) == model.classify(["a" * 62])
    del head.tensors["cls.output.weight"]
    with cpu_model(head.write(tmp_path / "body.gguf")) as body:
        odds = np.exp(body.embed_array(texts, normalize=False) @ weights.T)
        with pytest.raises(llama.ModelError, match="no classifier's head"):
            body.classify(texts)
    expected = odds / (odds.sum(1, keepdims=True) + (len(labels) == 1))
    assert results == [
        pytest.approx(dict(zip(labels, row, strict=True)), abs=1e-4) for row in expected
    ]


def test_each_adapter_gives_what_its_merged_model_gives(tmp_path):
    def results(model, **adapter):
        prompt = "A prompt that is long enough for its start to be reused"
        texts = [model.generate(prompt, **GREEDY, **adapter) for _ in range(2)]
        texts += model.generate_many([prompt, prompt], **GREEDY, **adapter)
        numbers = model.score(prompt, ["a"], **adapter) + model.embed(["a"], **adapter)[0][:9]
        return texts, numbers

    base, files, expected = tiny.decoder(), {}, {}
    for seed, name in enumerate(["one", "two", None]):
        lora, merged = tiny.adapter(base, seed=seed) if name else (None, base)
        files |= {name: lora.write(tmp_path / f"{name}.gguf")} if name else {}
        with cpu_model(path := merged.write(tmp_path / f"merged{seed}.gguf")) as model:
            expected[name] = results(model)
    assert len({texts[0] for texts, _ in expected.values()}) == 3
    prompt = "A prompt that is long enough for its start to be reused"
    with cpu_model(path, adapters=files) as model:
        for name, (texts, numbers) in expected.items():
            assert results(model, adapter=name) == (texts, pytest.approx(numbers, abs=0.02))
        # Now in one context, where what one adapter computed must not serve the next.
        wanted = [texts[0] for texts, _ in expected.values()]
        assert [model.generate(prompt, **GREEDY, adapter=name) for name in expected] == wanted
        assert [model.generate_many([prompt], **GREEDY, adapter=n)[0] for n in expected] == wanted
        streams = [model.stream(prompt, **GREEDY, adapter=name) for name in expected]
        assert list(map("".join, zip(*zip(*streams, strict=True), strict=True))) == wanted
        with pytest.raises(ValueError, match=r"no adapter named 'three'.*'one', 'two'"):
            model.chat(HI, adapter="three")


def test_a_wrong_adapter_is_refused_when_the_model_is_opened(tiny_model, tiny_encoder, tmp_path):
    wider = tiny.adapter(tiny.random_model.decoder(width=512))[0].write(tmp_path / "wider.gguf")
    other = tiny.adapter(tiny.encoder())[0].write(tmp_path / "other.gguf")
    lora = tiny.adapter(tiny.decoder())[0]
    (cut := tmp_path / "cut.gguf").write_bytes(lora.write(cut).read_bytes()[:-2000])
    lora.metadata["adapter.alora.invocation_tokens"] = [300]
    for path, reason in [
        (wider, "incorrect shape"),
        (other, "arch mismatch"),
        (cut, "incomplete"),
        (tiny_encoder, "general.type"),
        (lora.write(tmp_path / "activated.gguf"), "activated LoRA"),
    ]:
        with pytest.raises(llama.ModelError, match=f"(?s){path.name}.*{reason}"):
            cpu_model(tiny_model, adapters={"a": path})
    with pytest.raises(FileNotFoundError):
        cpu_model(tiny_model, adapters={"a": tmp_path / "missing.gguf"})
    with pytest.raises(TypeError, match="adapters must map names to files"):
        cpu_model(tiny_model, adapters=[wider])
