"""`Model` parts thoughts from the answer as the server does, on the makers' own templates."""

import pickle

import pytest

import llama
from llama._synthetic.random_model import CONTROL, NORMAL
from support import tiny_models as tiny
from support.model_fixtures import cpu_model

QUESTION = [{"role": "user", "content": "Why?"}]
USER_DEFINED = 4
MINISTRAL = "mistralai-Ministral-3-14B-Reasoning-2512"
# A template, the type of its tags, and what the model writes before its answer. @ is its thought.
CASES = [
    (MINISTRAL, CONTROL, "[THINK] @ [/THINK]"),
    ("Qwen-Qwen3-0.6B", USER_DEFINED, "<think> @ </think>"),
    ("Qwen-QwQ-32B", USER_DEFINED, "@ </think>"),
    ("ByteDance-Seed-OSS", USER_DEFINED, "<seed:think> @ </seed:think>"),
    ("MiniMax-M3", USER_DEFINED, "<mm:think> @ </mm:think>"),
    ("Cohere2MoE", CONTROL, "@ <|END_THINKING|> <|START_TEXT|>"),
    ("google-gemma-4-31B-it", CONTROL, "<|channel> thought\n @ <channel|>"),
]


@pytest.fixture
def thinker(tmp_path, upstream_source):
    def write(template, kind, script):
        source = (upstream_source / f"models/templates/{template}.jinja").read_text("utf-8")
        # The server sets this, and some templates think only then.
        source = "{% set enable_thinking = true %}" + source
        words = script.split(" ")
        tags = {w: NORMAL if w[0].isalpha() else kind for w in words if len(w) > 1}
        model = tiny.with_tokens(tiny.decoder(chat_template=source), tags)
        return tiny.reciter(*words, "$", "%", "</s>", model=model).write(tmp_path / "think.gguf")

    return write


@pytest.mark.parametrize(("template", "kind", "script"), CASES, ids=[case[0] for case in CASES])
def test_the_answer_is_the_servers(thinker, template, kind, script):
    path = thinker(template, kind, script)
    with llama.Server(path, threads=1, context=2048) as server:
        reply = server.request("/v1/chat/completions", {"messages": QUESTION, "temperature": 0})
    served = reply["choices"][0]["message"]
    with cpu_model(path) as model:
        answer = model.chat(QUESTION, temperature=0)
        stream = model.stream_chat(QUESTION, temperature=0)
        assert (stream.reasoning, "".join(stream), stream.reasoning) == (None, "$%", "@")
    assert (answer, answer.reasoning) == ("$%", "@")
    assert (served["content"], served["reasoning_content"].strip()) == ("$%", "@")
    assert pickle.loads(pickle.dumps(answer)).reasoning == "@"


def test_thoughts_that_are_cut_short_leave_no_answer_and_a_raw_prompt_has_none(thinker):
    with cpu_model(thinker(*CASES[0])) as model:
        cut = model.chat(QUESTION, temperature=0, max_tokens=2)
        assert (cut, cut.reasoning, cut.finish_reason) == ("", "@", "length")
        stopped = model.chat(QUESTION, temperature=0, stop="%")
        assert (stopped, stopped.reasoning, stopped.finish_reason) == ("$", "@", "stop")
        raw = model.generate("Why?", temperature=0)
        assert (raw, raw.reasoning) == ("@$%", None)
