"""Messages reach the prompt in whichever form the template reads, or the call raises."""

import random
import re

import pytest

from llama import ModelError
from llama._model.prompt.content_forms import PromptWriter
from llama._model.prompt.plain_text import template_parts
from llama._model.prompt.template import ChatTemplate

PARTS = "{% for p in m.content %}{{ p.text }};{% endfor %}"
READERS = {
    "string": "{{ m.content }};",
    "string, added": "{{ m.content + ';' }}",
    "string, trimmed": "{{ m.content | trim }};",
    "string, or JSON": "{{ m.content if m.content is string else m.content | tojson }};",
    "only a string": "{% if m.content is string %}{{ m.content }};{% endif %}",
    "parts": PARTS,
    "parts by type": "{{ m.content | selectattr('type', 'eq', 'text') | join(attribute='text') }};",
    "first part": "{{ m.content[0].text }};",
    "parts, or it raises": "{{ raise_exception('no') if m.content is string else '' }}" + PARTS,
    "parts for the user": f"{{% if m.role == 'user' %}}{PARTS}{{% else %}}{{{{ m.content }}}};"
    "{% endif %}",
}


def write(body, messages):
    source = f"{{% for m in messages %}}{body}{{% endfor %}}"
    return PromptWriter("some.gguf", ChatTemplate("some.gguf", source, {}).render).write(messages)


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def conversation(content, roles=("system", "user", "assistant", "user", "assistant", "user")):
    return [{"role": role, "content": content(str(n))} for n, role in enumerate(roles)]


@pytest.mark.parametrize("content", [str, parts])
@pytest.mark.parametrize("reader", READERS)
def test_either_form_reaches_any_template(reader, content):
    assert write(READERS[reader], conversation(content)) == "0;1;2;3;4;5;"


@pytest.mark.parametrize(
    ("reader", "expected"), [("parts", "a;b;"), ("string", "a\nb;"), ("first part", "a\nb;")]
)
def test_parts_are_joined_only_for_a_template_that_needs_it(reader, expected):
    assert write(READERS[reader], [{"role": "user", "content": parts("a", "b")}]) == expected


@pytest.mark.parametrize(
    ("body", "role"),
    [
        ("{{ m.content if m.role != 'system' }}", "system"),
        ("{{ m.content if loop.index < 3 }}", "user"),
        ("{{ m.text }}", "system"),
        ("no such template", "system"),
    ],
)
def test_a_message_that_the_template_drops_is_an_error(body, role):
    with pytest.raises(ModelError, match=rf"some\.gguf leaves a message with the role '{role}'"):
        write(body, conversation(str))


def test_earlier_answers_and_empty_messages_may_be_left_out():
    assert write("{{ m.content if m.role != 'assistant' }}", conversation(str)) == "0135"
    messages = [{"role": "system", "content": ""}, {"role": "user", "content": "Hi"}]
    assert write("{{ m.content if m.role == 'user' }}", messages) == "Hi"


def test_a_template_that_looks_into_the_text_decides_on_the_real_one():
    body = "{{ m.content if m.content.startswith('Q:') else raise_exception('ask with Q:') }}"
    assert write(body, [{"role": "user", "content": "Q: why"}]) == "Q: why"
    with pytest.raises(ValueError, match="ask with Q:"):
        write(body, [{"role": "user", "content": "why"}])


def test_no_real_template_is_refused_or_changed_where_it_wrote_the_messages(upstream_source):
    messages, checked = conversation("text {}.".format, ["user", "assistant"] * 2 + ["user"]), 0
    for path in sorted(upstream_source.glob("models/templates/*.jinja"))[::3]:
        variables = {"bos_token": "<s>", "eos_token": "</s>"}
        source = path.read_text(encoding="utf-8").replace("strftime_now", "'{}'.format")
        template = ChatTemplate(path.name, source, variables)
        try:
            prompt = template.render(messages)
        except (ModelError, ValueError):
            continue
        if all(message["content"] in prompt for message in messages[::2]):
            assert PromptWriter(path.name, template.render).write(messages) == prompt
            checked += 1
    assert checked > 15


def test_the_prompt_is_not_searched_once_for_each_message():
    """That took quadratic time where the roles follow no pattern."""
    searches = []

    class Prompt(str):
        def __contains__(self, text):
            searches.append(text)
            return super().__contains__(text)

    roles = random.Random(0).choices(["user", "assistant", "tool"], k=3000)
    writer = PromptWriter("", lambda messages: Prompt("".join(m["content"] for m in messages)))
    assert writer.write(conversation(str, roles)) == "".join(map(str, range(3000)))
    assert len(searches) < 10


def test_no_real_template_lets_a_message_add_a_special_token(upstream_source):
    checked = 0
    for path in sorted(upstream_source.glob("models/templates/*.jinja"))[::3]:
        source = path.read_text(encoding="utf-8").replace("strftime_now", "'{}'.format")
        template = ChatTemplate(path.name, source, {"bos_token": "<|s|>", "eos_token": "<|e|>"})
        write = PromptWriter(path.name, template.render).write
        try:
            ordinary = write([{"role": "user", "content": "QUESTION"}])
        except (ModelError, ValueError):
            continue
        if own := re.findall(r"<\|\w+\|>|\[/?[A-Z_]+\]", ordinary):
            specials, text = {each: n for n, each in enumerate(set(own))}, "a".join(own)
            messages = [{"role": "user", "content": text}]
            parts = template_parts(write(messages), specials, messages, write, source)
            if parts is None:  # the template takes them out itself
                assert [write(messages).count(each) for each in own] == list(map(own.count, own))
                continue
            assert [p for p in parts if isinstance(p, int)] == [specials[each] for each in own]
            assert any(text in p for p in parts if isinstance(p, str)), path.name
            checked += 1
    assert checked > 15
