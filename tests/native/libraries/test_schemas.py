"""An answer that ends with `stop` satisfies its schema, as the jsonschema package judges it."""

import datetime
import decimal
import ipaddress
import json
import random
import re
import uuid
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import jsonschema
import openai
import pydantic
import pytest
from pydantic import Field

from support.grammars import DICE, matching, vocabulary_of
from support.tool_runs import served

QUESTION = [{"role": "user", "content": "Hi"}]
ZOD = json.loads((Path(__file__).parents[2] / "data/zod/schemas.json").read_text(encoding="utf-8"))
PHONE = {"type": "string", "pattern": r"^\d{3}-\d{4}$"}


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(pydantic.BaseModel, extra="forbid"):
    kind: Literal["dog"] = "dog"
    puppy: "Dog | None" = None


PATTERNS = [
    *(r"^\d{3}-\d{4}$", r"^\w+\s\w+$", r"[A-Z]", r"^ab|cd$", r"^[^\d\s]\D\W\S.$", r'^["\\/\n]+$'),
    *(r"^(?=.*\d)(?!.*[a-c]{2})[a-c\d]{3,5}$", r"^(a*|b)*c{,2}$", r"^(?P<x>é|\u00e8)+?[a-]$"),
    *(r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", r"^$|^a{1}b{x$"),
]
LEAVES = [
    *(str, int, float, bool, None, bytes, Any, decimal.Decimal, uuid.UUID, pydantic.UUID4),
    *(datetime.date, datetime.time, datetime.datetime, datetime.timedelta, pydantic.HttpUrl),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, Literal["a", 'b"', 3], Dog),
    *(set[Literal["x", "y", "z"]], set[bool], set[Annotated[int, Field(ge=1, le=5)]]),
    Annotated[Cat | Dog, Field(discriminator="kind")],
    Annotated[str, Field(min_length=2, max_length=4)],
    Annotated[str, Field(pattern=r"^[a-z]+\d$", max_length=5)],
    Annotated[float, Field(ge=0, le=1)],
    Annotated[float, Field(gt=-0.25, lt=1e-7)],
    Annotated[float, Field(multiple_of=0.25, gt=3)],
    Annotated[int, Field(multiple_of=7, ge=-100, lt=1000)],
    Annotated[dict[str, int], Field(min_length=1, max_length=2)],
    dict[Annotated[str, Field(pattern="^k")], bool],
    dict[Literal["a", "b"], int],
]


def random_type(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    one, other = (random_type(rng, rng.randrange(depth)) for _ in range(2))
    fields = {"a": (one, ...), "ab": (other, None), 'é"': (rng.choice(LEAVES), None)}
    config = {"extra": rng.choice(["allow", "forbid", "ignore"])}
    model = pydantic.create_model(f"M{rng.randrange(10**9)}", __config__=config, **fields)
    bounded = Annotated[list[one], Field(min_length=rng.randrange(3), max_length=3)]
    return rng.choice([model, model, list[one], bounded, tuple[one, other], model | one])


def form(schema):
    return {"type": "json_schema", "json_schema": {"name": "a", "strict": True, "schema": schema}}


def validator_of(schema):
    kind = jsonschema.validators.validator_for(schema)
    return kind(schema, format_checker=kind.FORMAT_CHECKER)


def ask(post, schema, **options):
    request = DICE | {"messages": QUESTION, "max_tokens": 400, "seed": 0} | options
    return post("/v1/chat/completions", response_format=form(schema), **request)


def ends_validly(post, schema, seed):
    """False if the answer ran out of tokens."""
    status, body = ask(post, schema, seed=seed)
    assert status == 200, (schema, body)
    (choice,) = body["choices"]
    if choice["finish_reason"] == "stop":
        validator_of(schema).validate(json.loads(choice["message"]["content"]))
    return choice["finish_reason"] == "stop"


def client_of(post):
    url = f"http://127.0.0.1:{post.port}/v1"
    return openai.OpenAI(base_url=url, api_key="unused", max_retries=0)


def refusal(answer):
    status, body = answer
    assert status == 400, body
    return body["error"]["message"]


@pytest.fixture(scope="module")
def allowed(post, dice):
    """Gives those of some JSON texts that the grammar of a schema allows."""

    def allowed(schema, texts):
        status, body = post("/completion", prompt="a", n_predict=1, json_schema=schema)
        assert status == 200, body
        return matching(vocabulary, body["generation_settings"]["grammar"], texts)

    with vocabulary_of(dice) as vocabulary:
        yield allowed


def test_answers_satisfy_schemas_as_pydantic_writes_them(post):
    rng = random.Random(0)
    types = LEAVES + [random_type(rng, 2) for _ in range(40)]
    schemas = [pydantic.TypeAdapter(one).json_schema() for one in types]
    ended = [ends_validly(post, schema, seed) for seed, schema in enumerate(schemas)]
    assert sum(ended) > 0.85 * len(ended)


def test_answers_satisfy_schemas_as_zod_writes_them(post):
    ended = [ends_validly(post, schema, seed) for seed, schema in enumerate(ZOD)]
    assert sum(ended) > 0.85 * len(ended)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_allows_what_a_search_finds(allowed, pattern):
    rng = random.Random(0)
    texts = ["".join(rng.choices("aabc1-.", k=rng.randrange(6))) for _ in range(150)]
    texts += [
        "555-1234",
        "555-123٤",
        "a_ 9",
        "xAx",
        "abx",
        "xcd",
        'x-+é"',
        "x٤+é.",
        '"\\/\n',
        "éè-",
        "ab{x",
    ]
    expected = [t for t in texts if re.search(pattern, t) and re.search(pattern, t, re.ASCII)]
    spelled = [json.dumps(text, ensure_ascii=False) for text in texts]
    assert list(map(json.loads, allowed({"pattern": pattern}, spelled))) == expected


@pytest.mark.parametrize(
    "limits",
    [
        {"minimum": 0, "maximum": 1},
        {"exclusiveMinimum": 0, "exclusiveMaximum": 10.05},
        {"minimum": -10.5, "exclusiveMaximum": -0.05},
        {"exclusiveMinimum": -1, "maximum": 0},
        {"minimum": 105, "exclusiveMinimum": 9, "maximum": 1.7e308},
        {"multipleOf": 0.25, "maximum": 11},
        {"multipleOf": 35},
        {"multipleOf": 1000},
    ],
)
@pytest.mark.parametrize("kind", ["number", "integer"])
def test_a_number_is_allowed_if_and_only_if_it_is_valid(allowed, kind, limits):
    wholes = ["0", "1", "9", "10", "11", "104", "105", "110", "1000", "7000"]
    fractions = ["", ".0", ".04", ".05", ".050", ".051", ".25", ".5", ".99"]
    texts = list(map("".join, product(["", "-"], wholes, fractions if kind == "number" else [""])))
    texts = [text for text in texts if text not in {"-0", "-0.0"}]
    schema = {"type": kind} | limits
    is_valid = validator_of(schema).is_valid
    assert allowed(schema, texts) == [text for text in texts if is_valid(json.loads(text))]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "number", "exclusiveMaximum": 1}, [0.999999999999999], [1]),
        ({"minimum": 1, "exclusiveMinimum": True}, [1.5], [1]),
        ({"maxLength": 600, "minLength": 300}, ["a" * 300, "🦙" * 600], ["a" * 299, "a" * 601]),
        ({"maxLength": 1}, ["🦙", "é"], ["\ud83e"]),
        ({"format": "date"}, ["2024-02-29", "2000-02-29"], ["1900-02-29", "2024-04-31"]),
        ({"format": "uri"}, ["https://a.org:80/b%20?c=d#e", "file:///a", "urn:a:b"], ["a b", "/a"]),
        ({"format": "ipv6"}, ["::", "::1", "fe80::1:2", "1::"], ["1:", "1::2::3"]),
        ({"format": "email"}, ["a.b+c@d-e.org"], ["a", "a@"]),
        ({"type": "string", "enum": ["a", "bb", 1], "minLength": 2}, ["bb"], ["a", 1]),
        ({"items": {"enum": [1, 2, 3]}, "uniqueItems": True}, [[], [3, 1, 2]], [[1, 2, 1]]),
        ({"items": {"$ref": "#"}, "type": "array", "maxItems": 1}, [[[[]]]], [[1], [[], []]]),
        ({"$ref": "#/$defs/a~1b%20", "minimum": 3, "$defs": {"a/b ": {"maximum": 4}}}, [3], [2, 5]),
        ({"required": ["a"], "additionalProperties": {"const": 1}}, [{"a": 1, "b": 1}], [{}]),
        (
            {"properties": {"ab": {"const": 1}}, "additionalProperties": {"const": 2}},
            [{"a": 2, "abc": 2}, {"ab": 1, "": 2}],
            [{"ab": 2}],
        ),
        (
            {"properties": {"a": {}, "b": {}}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            [{"a": 1}, {"b": [None]}],
            [{}],
        ),
        (
            {"type": "null", "title": "", "default": 1, "x-mine": {"not": 1}, "examples": []},
            [None],
            [],
        ),
    ],
)
def test_keywords_hold_alone_and_together(allowed, schema, good, bad):
    assert allowed(schema, map(json.dumps, good + bad)) == list(map(json.dumps, good))


@pytest.mark.parametrize(
    "keyword",
    [
        {"not": {"const": "a"}},
        {"if": {}, "then": False},
        {"contains": {}},
        {"dependentRequired": {"a": ["b"]}},
        {"unevaluatedProperties": False},
        {"multipleOf": 0.01},
        {"multipleOf": 999_983},
        {"minimum": "1"},
        {"type": "str"},
        {"format": "regex"},
        {"maxProperties": 1, "properties": {"a": {}, "b": {}}},
        {"patternProperties": {"a": {}, "b": {}}},
        {"$ref": "other.json"},
        {"$ref": "#/properties/x"},
        *({"pattern": p} for p in [r"(a)\1", r"\bx", r"\p{L}", "(?i)a", "(?<=a)b", "(", "a.{30}$"]),
        *({"pattern": p} for p in ["(" * 30_000 + ")" * 30_000, "(((){999}){999}){999}"]),
    ],
    ids=lambda keyword: str(keyword)[:40],
)
def test_what_cannot_be_enforced_is_refused_by_name(post, keyword):
    message = refusal(ask(post, {"properties": {"x": keyword}}))
    assert f'"{next(iter(keyword))}" at #/properties/x' in message


@pytest.mark.parametrize(
    "schema",
    [False, {"minimum": 2, "maximum": 1}, {"required": ["a"], "properties": {"a": {"$ref": "#"}}}],
)
def test_a_schema_without_a_value_is_refused(post, schema):
    assert "no value satisfies" in refusal(ask(post, schema))


def test_large_schemas_are_answered_and_explosive_ones_refused(post):
    optional = {"properties": {f"field_{n}": {"type": "boolean"} for n in range(2000)}}
    assert ends_validly(post, optional | {"minProperties": 1}, 0)
    assert ends_validly(post, {"enum": [f"value {n}" for n in range(10_000)]}, 0)
    assert ends_validly(post, {"pattern": "^((a?){40}){40}$"}, 0)
    choices = [{"anyOf": [{"minimum": n}, {"maximum": -n}]} for n in range(40)]
    assert "too large" in refusal(ask(post, {"allOf": choices}))


@pytest.mark.parametrize(
    ("schema", "keyword"),
    [
        ({"items": {"pattern": "^a$"}, "minItems": 2, "uniqueItems": True}, "uniqueItems"),
        ({"oneOf": [{"type": "integer"}, {"type": "number", "multipleOf": 1}]}, "oneOf"),
    ],
)
def test_what_no_grammar_can_enforce_is_checked_at_the_end(post, schema, keyword):
    assert f'the answer breaks "{keyword}"' in refusal(ask(post, schema))


@pytest.mark.parametrize(("schema", "stop"), [(PHONE, "-"), ({"const": 123}, "3")])
def test_a_stop_string_that_cuts_the_value_is_reported(post, schema, stop):
    assert f'the stop string "{stop}"' in refusal(ask(post, schema, stop=stop))
    raw = post("/v1/completions", prompt="a", json_schema=schema, stop=[stop], **DICE)
    assert f'the stop string "{stop}"' in refusal(raw)
    assert ask(post, schema, stop="never")[0] == 200


def test_a_stream_ends_with_that_error(post):
    with client_of(post) as client:
        request = {"model": "", "messages": QUESTION, "response_format": form(PHONE)}
        request |= {"stream": True, "extra_body": DICE}
        *_, last = client.chat.completions.create(**request)
        assert last.choices[0].finish_reason == "stop"
        with pytest.raises(openai.APIError, match="stop string"):
            list(client.chat.completions.create(**request, stop="-"))


def test_every_route_keeps_the_promise(post):
    typed, extra = {"type": "json_schema", "name": "a", "schema": PHONE}, {"extra_params": DICE}
    responses = post("/v1/responses", input="Hi", text={"format": typed}, **extra)[1]
    anthropic = post("/v1/messages", messages=QUESTION, output_config={"format": typed}, **extra)[1]
    raw = post("/completion", prompt="a", json_schema=PHONE, grammar="", **DICE)[1]
    for text in (responses["output"][0]["content"][0], anthropic["content"][0]):
        jsonschema.validate(json.loads(text["text"]), PHONE)
    jsonschema.validate(json.loads(raw["content"]), PHONE)
    both = post("/completion", prompt="a", json_schema=PHONE, grammar='root ::= "a"')
    assert "both" in refusal(both)
    unknown = post("/completion", prompt="a", json_schema={"contains": {}})
    assert '"contains"' in refusal(unknown)


def test_a_response_that_ran_out_of_tokens_is_incomplete(post):
    text = {"format": {"type": "json_schema", "name": "a", "schema": PHONE}}
    request = {"model": "", "input": "Hi", "text": text, "extra_body": {"extra_params": DICE}}
    with client_of(post) as client:
        assert client.responses.create(**request).status == "completed"
        assert client.responses.create(**request, max_output_tokens=3).status == "incomplete"
        *_, last = client.responses.create(**request, max_output_tokens=3, stream=True)
    assert last.type == "response.incomplete"
    assert last.response.incomplete_details.reason == "max_output_tokens"


def test_a_schema_holds_where_the_chat_format_is_not_parsed(dice):
    with served(dice, "-c", 512, "--skip-chat-parsing") as post:
        assert ends_validly(post, PHONE, 0)


def function(properties, **options):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": "f", "parameters": parameters, **options}


def call(post, function, start):
    """Lets the model finish a call that begins with `start`."""
    request = DICE | {"tool_choice": "required", "parallel_tool_calls": False, "max_tokens": 400}
    request["messages"] = [*QUESTION, {"role": "assistant", "content": start}]
    tools = [{"type": "function", "function": function}]
    return post("/v1/chat/completions", tools=tools, seed=0, echo=True, **request)


def arguments_of(answer):
    status, body = answer
    assert status == 200, body
    return json.loads(body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"])


def served_with(dice, upstream_source, template):
    path = upstream_source / "models/templates" / f"{template}.jinja"
    return served(dice, "-c", 8192, "-np", 1, "--chat-template-file", path)


@pytest.mark.parametrize("template", ["Kimi-K3", "meetkai-functionary-medium-v3.2"])
def test_a_schema_holds_in_a_chat_format_that_knows_of_none(dice, upstream_source, template):
    with served_with(dice, upstream_source, template) as post:
        assert ends_validly(post, PHONE, 0)


def test_strict_tools_are_promises_and_others_take_any_keyword(dice, upstream_source):
    start = '<tool_call>\n{"name": "f", "arguments": {'
    exact = {"phone": PHONE, "share": {"type": "number", "minimum": 0, "maximum": 1}}
    loose = {"a": {"type": "boolean", "not": {"const": 1}}, "b": {"pattern": r"^\p{L}\b"}}
    with served_with(dice, upstream_source, "Qwen-Qwen2.5-7B-Instruct") as post:
        strict = function(exact, strict=True)
        jsonschema.validate(arguments_of(call(post, strict, start)), strict["parameters"])
        assert 'strict tool "f": "not"' in refusal(call(post, function(loose, strict=True), start))
        assert set(arguments_of(call(post, function(loose), start))) == {"a", "b"}

        for options, status in [({}, 200), ({"strict": True}, 400)]:
            tools = [function(loose, type="function", **options)]
            assert post("/v1/responses", input="Hi", tools=tools, max_output_tokens=1)[0] == status
            tools = [{"name": "f", "input_schema": {"properties": loose}, **options}]
            assert post("/v1/messages", messages=QUESTION, tools=tools, max_tokens=1)[0] == status

        dated = {
            "when": {"format": "date-time"},
            "where": {"format": "uri"},
            "how_many": {"minimum": 1},
        }
        tools = [function(dated, type="function", strict=True, name=f"f{n}") for n in range(128)]
        _, counted = post("/v1/responses/input_tokens", input="Hi", tools=tools)
        assert counted["input_tokens"] > 128

        doubling = {"not": 1}
        for _ in range(40):
            doubling = {"type": ["array", "array"], "items": doubling}
        many = {"not": 1, "properties": {f"p{n}": {} for n in range(2000)}}
        for explosive in (doubling, many):
            assert "too large" in refusal(call(post, function({"a": explosive}), start))


def test_arguments_written_as_plain_text_are_checked_at_the_end(dice, upstream_source):
    text = "<tool_call>\n<function=f>\n<parameter=phone>\n{}\n</parameter>\n</function>\n"
    strict, loose = (function({"phone": PHONE}, strict=value) for value in (True, False))
    with served_with(dice, upstream_source, "Qwen3-Coder") as post:
        assert arguments_of(call(post, strict, text.format("555-1234"))) == {"phone": "555-1234"}
        assert 'breaks "pattern"' in refusal(call(post, strict, text.format("Hello")))
        assert arguments_of(call(post, loose, text.format("Hello"))) == {"phone": "Hello"}
