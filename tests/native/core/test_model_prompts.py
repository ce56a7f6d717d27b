"""The tokens that a prompt or a conversation becomes."""

import pytest

from llama import ModelError
from llama._model.prompt.builtin_templates import builtin_names
from support import tiny_models as tiny
from support.model_fixtures import cpu_model

QUESTION = [{"role": "user", "content": "Why?"}]
PARTS = [{"role": "user", "content": [{"type": "text", "text": "Why?"}]}]


@pytest.fixture
def prompt_of(tmp_path, computed):
    """The text that a model with this template computes for these messages."""

    def prompt(template, messages, **options):
        computed.clear()
        with cpu_model(tiny.decoder(chat_template=template).write(tmp_path / "chat.gguf")) as model:
            model.chat(messages, max_tokens=1, **options)
            return model.detokenize(computed)

    return prompt


@pytest.mark.parametrize("messages", [QUESTION, PARTS], ids=["string", "parts"])
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("Q:{{ messages[0].content }}", "Q:Why?"),
        ("Q:{% for part in messages[0].content %}{{ part.text }}{% endfor %}", "Q:Why?"),
        ("chatml", "<s> <|im_start|>user\nWhy?<|im_end|>\n<|im_start|>assistant\n"),
        ("gemma\n", "<s> <start_of_turn>user\nWhy?<end_of_turn>\n<start_of_turn>model\n"),
        ("mistral-v7-tekken", "<s> [INST]Why?[/INST]"),
    ],
)
def test_the_question_is_in_the_prompt(prompt_of, template, expected, messages):
    assert prompt_of(template, messages) == expected


def test_every_built_in_template_goes_by_its_name(prompt_of):
    assert len(builtin_names()) > 40
    for name in builtin_names():
        prompt = prompt_of(name, QUESTION)
        assert "Why?" in prompt
        assert not prompt.startswith("<s><s>")


def test_what_a_named_template_cannot_write_is_refused(prompt_of):
    with pytest.raises(ModelError, match=r"chat\.gguf leaves a message with the role 'user' out"):
        prompt_of("chatlm", QUESTION)
    with pytest.raises(ValueError, match="NUL"):
        prompt_of("chatml", [{"role": "user", "content": "cut\0short"}])


@pytest.mark.parametrize("text", ["", "Hi", "Hi</s>"])
def test_a_start_or_end_token_that_is_spelled_out_is_not_added_again(tmp_path, computed, text):
    file = tiny.decoder()
    file.metadata["tokenizer.ggml.add_eos_token"] = text.endswith("</s>")
    with cpu_model(file.write(tmp_path / "model.gguf")) as model:
        answer = model.generate(f"<s>{text}", max_tokens=1)
        assert computed == model.tokenize(f"<s>{text}", parse_special=True)
        assert (computed.count(1), answer.usage.prompt_tokens) == (1, len(computed))
        computed.clear()
        model.generate([1, 1], max_tokens=1, seed=0)
        assert computed == [1, 1]


def test_a_template_does_not_double_the_start_token_of_a_message(prompt_of):
    messages = [{"role": "user", "content": "<s>Why?"}]
    template = "{{ bos_token }}{{ messages[0].content }}"
    assert prompt_of(template, messages, parse_special=True) == "<s> Why?"
