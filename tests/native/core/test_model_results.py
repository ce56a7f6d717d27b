"""Why a generation ended, how many tokens it took, and `cancel`."""

import copy
import inspect
import json
import pickle
from collections.abc import Generator

import pytest

from llama import ModelError, Usage, capi
from llama._model.prompt.limits import Budget
from support import tiny_models as tiny
from support.model_fixtures import cancel_at, cpu_model

HI = [{"role": "user", "content": "Hi"}]
GREEDY = {"temperature": 0}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It answers a, b, a special token, c, and the end of the text."""
    path = tmp_path_factory.mktemp("reciter") / "reciter.gguf"
    with cpu_model(tiny.reciter("a", "b", "<|user|>", "c", "</s>").write(path), context=32) as it:
        yield it


@pytest.mark.parametrize(
    ("options", "text", "reason", "tokens"),
    [
        ({}, "abc", "stop", 5),
        ({"max_tokens": 5}, "abc", "stop", 5),
        ({"max_tokens": 2}, "ab", "length", 2),
        ({"max_tokens": 0}, "", "length", 0),
        ({"stop": "b", "max_tokens": 2}, "a", "stop", 2),
        ({"stop": "bx", "max_tokens": 2}, "ab", "length", 2),
        ({"stop": "<|user|>"}, "ab", "stop", 3),
        ({"stop": "b<|user|>c"}, "a", "stop", 4),
        ({"stop": "c</s>"}, "ab", "stop", 5),
        ({"stop": ["<|user|>x", "<|system|>"]}, "abc", "stop", 5),
        ({"stop": ["user", "<"]}, "abc", "stop", 5),
    ],
    ids=str,
)
def test_a_result_says_how_it_ended(model, options, text, reason, tokens):
    for whole, stream, prompt, length in [
        (model.generate, model.stream, [1, 300, 301], 3),
        (model.chat, model.stream_chat, HI, 7),
    ]:
        expected = (text, reason, Usage(prompt_tokens=length, completion_tokens=tokens))
        answer, pieces = whole(prompt, **GREEDY, **options), stream(prompt, **GREEDY, **options)
        assert (answer, answer.finish_reason, answer.usage) == expected
        assert (pieces.finish_reason, pieces.usage) == (None, None)
        assert ("".join(pieces), pieces.finish_reason, pieces.usage) == expected


def test_a_full_context_is_a_length(model):
    answer = model.generate([300] * 30, **GREEDY)
    assert (answer, answer.finish_reason, answer.usage) == ("ab", "length", Usage(30, 2))


def test_an_answer_is_a_string_that_copies_and_pickles(model):
    answer = model.chat(HI, **GREEDY)
    assert (json.dumps(answer), repr(answer), {"abc": 1}[answer]) == ('"abc"', "'abc'", 1)
    pickled = [pickle.dumps(answer, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    for other in (copy.copy(answer), copy.deepcopy(answer), *map(pickle.loads, pickled)):
        assert (other, other.finish_reason, other.usage) == ("abc", "stop", answer.usage)


def test_a_stream_is_a_generator(model):
    stream = model.stream("x", **GREEDY)
    assert isinstance(stream, Generator)
    assert inspect.isgenerator(stream)
    assert (stream.send(None), inspect.getgeneratorstate(stream)) == ("a", "GEN_SUSPENDED")
    stream.close()
    assert (list(stream), stream.finish_reason) == ([], "cancelled")
    assert stream.usage.completion_tokens == 1
    with pytest.raises(KeyError):
        model.stream("x").throw(KeyError())


def test_cancel_returns_what_there_is_and_the_model_goes_on(model, monkeypatch):
    cancel_at(monkeypatch, model, capi, "llama_process", 3)
    answer = model.chat(HI, stop="bx", **GREEDY)
    assert (answer, answer.finish_reason, answer.usage) == ("ab", "cancelled", Usage(7, 2))
    assert model.chat(HI, **GREEDY) == "abc"


def test_cancel_ends_streams_between_two_reads_and_no_later_call(model):
    started, unstarted = model.stream("x", **GREEDY), model.stream("x", **GREEDY)
    assert next(started) == "a"
    model.cancel()
    later = model.stream("x", **GREEDY)
    assert model.generate("x", **GREEDY) == "abc"
    for stream in (started, unstarted):
        assert (list(stream), stream.finish_reason) == ([], "cancelled")
    assert "".join(later) == "abc"


def test_cancel_stops_a_template(model, monkeypatch):
    cancel_at(monkeypatch, model, Budget, "check_time", 2)
    answer = model.chat(HI, **GREEDY)
    assert (answer, answer.finish_reason, answer.usage) == ("", "cancelled", Usage(0, 0))
    assert model.chat(HI, **GREEDY) == "abc"


def test_a_cancelled_embed_raises(tiny_encoder, monkeypatch):
    with cpu_model(tiny_encoder) as model:
        expected = model.embed(["a"])
        cancel_at(monkeypatch, model, capi, "llama_process", 2)
        with pytest.raises(ModelError, match="was cancelled"):
            model.embed(["a"] * 100)
        assert model.embed(["a"]) == expected
    model.cancel()
