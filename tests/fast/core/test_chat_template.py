import itertools
import json
import time
import tracemalloc
from datetime import datetime
from pathlib import Path

import pytest

from llama import ModelError
from llama._model.prompt import template as _template
from llama._model.prompt.template import ChatTemplate

REFERENCE = json.loads((Path(__file__).parents[2] / "data/chat-prompts.json").read_bytes())


def render(source, messages=REFERENCE["messages"], **limits):
    return ChatTemplate("some.gguf", source, REFERENCE["variables"], **limits).render(messages)


def upstream_template(source, name):
    return (source / f"models/templates/{name}.jinja").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def frozen_clock(monkeypatch):
    class Frozen(datetime):
        @classmethod
        def now(cls):
            return cls.fromisoformat(REFERENCE["now"])

    monkeypatch.setattr(_template, "datetime", Frozen)


@pytest.mark.parametrize("name", REFERENCE["upstream"])
def test_real_templates_match_transformers(upstream_source, name):
    assert render(upstream_template(upstream_source, name)) == REFERENCE["upstream"][name]


@pytest.mark.parametrize("name", REFERENCE["features"])
def test_environment_matches_transformers(name):
    case = REFERENCE["features"][name]
    assert render(case["template"]) == case["prompt"]


def test_limits_grow_with_the_conversation():
    messages = [{"role": "user", "content": "word " * 1000}] * 600
    copying = (
        "{% set ns = namespace(text='') %}"
        "{% for m in messages %}{% set ns.text = ns.text + m.content %}{% endfor %}{{ ns.text }}"
    )
    assert render(copying, messages, seconds=60) == "word " * 600_000


def test_the_time_limit_grows_for_a_template_that_compares_all_messages(
    upstream_source, monkeypatch
):
    """The clock counts steps, and by it these messages take more than a short chat may."""
    steps = itertools.count()
    monkeypatch.setattr(time, "thread_time", lambda: next(steps) / 10_000)
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"<{n}>"} for n in range(301)]
    assert "<300>" in render(upstream_template(upstream_source, "google-gemma-4-31B-it"), messages)
    assert next(steps) > 5 * 10_000


def test_each_rendering_has_its_own_budget():
    template = ChatTemplate(
        "m", "{% for _ in range(40) %}{% set x = 'x' * 10**6 %}{% endfor %}ok", {}
    )
    assert [template.render([]) for _ in range(3)] == ["ok"] * 3


BIG = "{% set big = 'x' * 500000 %}"


def doubling(step, start="'xx'"):
    return (
        f"{{% set ns = namespace(v={start}) %}}"
        f"{{% for _ in range(99) %}}{{% set ns.v = {step} %}}{{% endfor %}}{{{{ ns.v }}}}"
    )


@pytest.mark.parametrize(
    "source",
    [
        "{{ 9**(9**9) }}",
        "{% autoescape 'x'|center(10**10) %}{% endautoescape %}",
        "{{ 'x' * 10**10 }}",
        "{{ 10**10 * [0] }}",
        "{{ 'x'|center(10000000000) }}",
        "{{ ['x']|map('center', 10**10)|list }}",
        "{{ 'x'.ljust(10**10) }}",
        "{{ ('x'|safe).zfill(10**10) }}",
        "{{ '%1000000000d' % 1 }}",
        "{{ '%*d'|format(10**9, 1) }}",
        "{{ '{:1000000000}'.format(1) }}",
        "{{ '{:{}}'.format(1, 10**9) }}",
        "{{ strftime_now('%1000000000Y') }}",
        "{{ [1]|batch(10**9, 0)|list }}",
        "{{ [1]|slice(10**9)|list }}",
        "{{ 1|round(-1000000000) }}",
        "{{ [[1]]|tojson(indent=10**9) }}",
        "{{ ('\n' * 10**5)|indent(10**5) }}",
        BIG + "{{ big.replace('x', big) }}",
        BIG + "{{ big|replace(new=big, old='') }}",
        BIG + "{{ big.join(big) }}",
        BIG + "{{ range(9999)|map('string')|join(big) }}",
        BIG + "{{ ('{0}' * 9999).format(big) }}",
        BIG + "{{ big.strip('y' * 500000 + 'x') }}",
        BIG + "{{ {}.fromkeys(range(9999), big) }}",
        BIG + "{% for _ in range(9999) %}{{ big }}{% endfor %}",
        BIG + "{% set x %}{% for _ in range(9999) %}{{ big ~ _ }}{% endfor %}{% endset %}",
        "{% for _ in range(99999) %}" + "x" * 9999 + "{% endfor %}",
        doubling("ns.v + ns.v"),
        doubling("ns.v ~ ns.v"),
        doubling("[ns.v, ns.v]"),
        doubling("(ns.v, ns.v)"),
        doubling("{1: ns.v, 2: ns.v}.items()"),
        doubling("dict(a=ns.v, b=ns.v)"),
        doubling("ns.v * ns.v", start="3"),
    ],
    ids=lambda source: source[-60:],
)
def test_memory_is_bounded(source):
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match=r"some\.gguf failed: Exceeded: it (?!ran for)"):
            render(source, seconds=60)
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def test_namespaces_hide_what_they_hold():
    assert render(doubling("namespace(a=ns.v, b=ns.v)")) == "<Namespace>"


@pytest.mark.parametrize(
    "source",
    [
        "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) ~ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
        BIG + "{{ range(99999)|map('string')|select('in', big)|list }}",
        "{{ (['x'] * 9999)|sort(attribute='0.' * 99999 + '0') }}",
    ],
    ids=["loops", "recursion", "tests", "paths"],
)
def test_time_is_bounded(source):
    with pytest.raises(ModelError, match=r"some\.gguf failed: Exceeded: it ran for more than"):
        render(source, seconds=0.05)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{{ ''.__class__.__mro__ }}", "SecurityError"),
        ("{{ messages.append(1) }}", "SecurityError"),
        ("{{ '\t'.expandtabs(10**10) }}", "SecurityError"),
        ("{{ lipsum(10**9) }}", "undefined"),
        ("{% include 'other' %}", "no loader"),
        ("{% if %}", "TemplateSyntaxError"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "RecursionError"),
        ("{{ 1 }}" * 99999, "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_template_names_its_model(source, reason):
    with pytest.raises(ModelError, match=rf"some\.gguf failed: .*{reason}"):
        render(source)


def test_a_refusal_blames_the_messages(upstream_source):
    gemma = upstream_template(upstream_source, "google-gemma-2-2b-it")
    with pytest.raises(ValueError, match=r"some\.gguf refuses these messages: System role"):
        render(gemma, [{"role": "system", "content": "Be brief."}])
