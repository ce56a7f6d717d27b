"""`schema=` means in `Model` what it means in the server."""

import json
import pickle
import re
from typing import Literal

import jsonschema
import pydantic
import pytest

import llama
from llama._model.generate import schemas
from llama._model.generate.thoughts import _TAGS
from support import tiny_models as tiny
from support.model_fixtures import cpu_model

HI = [{"role": "user", "content": "Hi"}]
PHONE = {"type": "string", "pattern": r"^\d{3}-\d{4}$"}
SCHEMAS = [
    PHONE,
    {"type": "integer", "minimum": 100, "maximum": 999, "multipleOf": 7},
    {"type": "array", "items": {"enum": ["é", None, 'a"\0']}, "minItems": 2, "maxItems": 3},
    {"type": "string", "format": "date"},
    {"const": "<|user|>"},
]


class Review(pydantic.BaseModel, extra="forbid"):
    mood: Literal["good", "bad"]
    stars: int = pydantic.Field(ge=1, le=5)


@pytest.fixture(scope="module")
def model(tiny_model):
    with cpu_model(tiny_model) as model:
        yield model


@pytest.fixture(scope="module")
def server(tiny_model):
    with llama.Server(tiny_model, threads=1, gpu_layers=0) as server:
        yield server


def reciting(tmp_path, *spellings, template="x", special=()):
    base = tiny.decoder(chat_template="{{ messages[0].content }}" + template)
    base = tiny.with_tokens(base, dict.fromkeys(special, tiny.CONTROL)) if special else base
    return cpu_model(tiny.reciter(*spellings, model=base).write(tmp_path / "model.gguf"))


@pytest.mark.parametrize("schema", SCHEMAS, ids=str)
def test_answers_satisfy_the_schema_and_are_the_servers(model, server, schema):
    for seed in range(5):
        jsonschema.validate(model.chat(HI, schema=schema, seed=seed).parsed, schema)
    body = {"prompt": [1, 300], "json_schema": schema, "temperature": 0}
    answer = model.generate([1, 300], schema=schema, temperature=0)
    assert answer == server.request("/completion", body)["content"]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "properties": {"a": {"not": {"type": "string"}}}},
        {"type": "string", "pattern": r"(a)\1"},
        {"type": "integer", "minimum": 3, "maximum": 2},
        {"$ref": "#/$defs/missing"},
    ],
    ids=str,
)
def test_the_refusals_are_the_servers_and_come_before_any_work(model, server, computed, schema):
    with pytest.raises(ValueError, match=r"^schema: ") as ours:
        model.stream_chat(HI, schema=schema)
    with pytest.raises(ValueError, match=r"^schema: "):
        model.chat_many([HI], schema=schema)
    assert computed == []
    reason = str(ours.value).splitlines()[0].removeprefix("schema: ").removesuffix(".")
    with pytest.raises(ValueError, match=re.escape(reason)):
        server.request("/v1/chat/completions", {"messages": HI, "json_schema": schema})


@pytest.mark.parametrize("schema", ['{"type": "string"}', int, {"const": {1}}, {"minimum": 1e999}])
def test_what_is_no_schema_is_refused(model, schema):
    with pytest.raises((TypeError, ValueError), match=r"^schema"):
        model.chat(HI, schema=schema)


def test_every_call_gives_an_instance_of_a_pydantic_class(model):
    stream = model.stream_chat(HI, schema=Review, seed=1)
    with pytest.raises(AttributeError, match="a stream that has ended"):
        _ = stream.parsed
    text = "".join(stream)
    assert (
        stream.parsed == Review(**json.loads(text)) == model.chat(HI, schema=Review, seed=1).parsed
    )
    answers = model.chat_many([HI] * 3, schema=Review) + model.generate_many(["a"], schema=Review)
    assert {type(each.parsed) for each in answers} == {Review}
    assert not hasattr(model.chat(HI, max_tokens=1), "parsed")


def test_an_answer_keeps_its_value_when_pickled(model):
    answer = model.chat(HI, schema=PHONE)
    assert pickle.loads(pickle.dumps(answer)).parsed == json.loads(answer)


@pytest.mark.parametrize(
    ("schema", "options", "text", "message"),
    [
        ({"const": 123}, {"max_tokens": 2}, "12", "cut short"),
        ({"enum": [123]}, {"stop": "3"}, "12", "stop string '3'.*breaks"),
        ({"type": "integer"}, {"stop": "3"}, "12", "only the start of a number"),
        ({"const": [123]}, {"stop": "]"}, "[123", "complete JSON"),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, {}, "123", "breaks.*oneOf"),
    ],
)
def test_a_bad_answer_keeps_its_text_and_has_no_value(tmp_path, schema, options, text, message):
    with reciting(tmp_path, "1", "2", "3", "</s>") as model:
        (answer,) = model.generate_many(["x"], schema=schema, temperature=0, **options)
    assert answer == text
    with pytest.raises(llama.ModelError, match=message):
        _ = answer.parsed


def test_a_stream_that_is_closed_early_has_no_value(model):
    stream = model.stream("a", schema={"type": "integer", "minimum": 1000})
    next(stream)
    stream.close()
    with pytest.raises(llama.ModelError, match="cancelled"):
        _ = stream.parsed


def test_a_special_token_in_a_string_is_its_spelling(tmp_path):
    with reciting(tmp_path, '"', "<|user|>") as model:
        answer = model.generate("x", schema={"type": "string", "minLength": 8}, temperature=0)
    assert answer.parsed == "<|user|>"


@pytest.mark.parametrize("is_begun", [False, True])
@pytest.mark.parametrize("tags", _TAGS, ids=lambda tags: tags.start)
def test_a_thinking_model_thinks_freely_first(tmp_path, tags, is_begun):
    special = [tags.start, tags.end, *tags.before_answer]
    template = tags.start if is_begun else f"{{# {tags.start} #}}"
    said = ["H", tags.end[0], *special[1:], "7", "</s>"]
    said = said if is_begun else [tags.start, *said]
    # Beside these two, as in gpt-oss, <|end|> does not end the text.
    special += ["<|return|>", "<|call|>"]
    with reciting(tmp_path, *said, template=template, special=special) as model:
        answer = model.chat(HI, schema={"type": "integer"}, temperature=0, max_tokens=20)
    assert (answer.reasoning, answer.parsed) == ("H" + tags.end[0], 7)


def test_thoughts_that_the_prompt_has_closed_stay_closed(tmp_path):
    with reciting(tmp_path, "<think>", template="<think></think>", special=["<think>"]) as model:
        assert model.chat(HI, schema={"const": 7}, temperature=0, max_tokens=9).parsed == 7


def test_a_real_model_labels_a_batch(smollm2):
    schema = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome", "Berlin"]}}}
    questions = [f"Give the capital of {land} in JSON." for land in ("France", "Italy")]
    with cpu_model(smollm2, context=256) as model:
        chats = [[{"role": "user", "content": each}] for each in questions]
        answers = model.chat_many(chats, schema=schema | {"required": ["city"]}, temperature=0)
    assert [each.parsed for each in answers] == [{"city": "Paris"}, {"city": "Rome"}]


def test_natives_without_the_interface_refuse_the_option_by_name(model, monkeypatch):
    monkeypatch.setattr(schemas._grammar, "__name__", "llama_private_absent")
    with pytest.raises(llama.NativesError, match="schema= needs natives"):
        model.chat(HI, schema={"title": "compiled by no other test"})
    assert model.chat(HI, max_tokens=1)
