"""`generate_many` and `chat_many` give what a loop gives, with less work."""

import tracemalloc

import pytest

import llama
from llama import capi
from llama._model.generate.generation import Generation
from support import tiny_models as tiny
from support.model_fixtures import cancel_at, cpu_model

START = "Every one of these prompts starts with the same few words. "
PROMPTS = [START + "abcdefghij"[n:] * n for n in range(10)]
GREEDY = {"temperature": 0, "max_tokens": 6}
KINDS = {
    "attention": tiny.decoder,
    "window": lambda: tiny.decoder(sliding_window=16),
    "recurrent": tiny.recurrent,
}


@pytest.fixture
def model(tiny_model):
    with cpu_model(tiny_model) as model:
        yield model


@pytest.fixture
def batches(monkeypatch):
    """The sequences of the tokens in each batch."""
    found, add, process = [[]], capi.llama_batch_ext_add_token, capi.llama_process
    monkeypatch.setattr(
        capi, "llama_batch_ext_add_token", lambda *args: found[-1].append(args[1]) or add(*args)
    )
    monkeypatch.setattr(capi, "llama_process", lambda *args: found.append([]) or process(*args))
    return found


def whole(answers):
    return [(str(each), each.finish_reason, each.usage, each.reasoning) for each in answers]


@pytest.mark.parametrize("kind", KINDS)
def test_the_answers_and_scores_are_those_of_a_loop(tmp_path, kind):
    with cpu_model(KINDS[kind]().write(tmp_path / "model.gguf")) as model:
        expected = [model.generate(prompt, **GREEDY) for prompt in PROMPTS]
        assert len(set(expected)) > 3
        for parallel in (1, 3, None):
            assert whole(model.generate_many(PROMPTS, parallel, **GREEDY)) == whole(expected)
        alone = [model.score(START, [text])[0] for text in expected]
        assert model.score(START, expected) == pytest.approx(alone, abs=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3, "top_k": 3, "max_tokens": 5},
        {**GREEDY, "stop": list("aeiouAEIOU0123456789")},
        {**GREEDY, "repeat_penalty": 3, "parse_special": True},
        {"max_tokens": 0},
    ],
    ids=str,
)
def test_the_options_mean_the_same(model, options):
    chats = [[{"role": "user", "content": text}] for text in ("a", "</s>", "ccc", "a")]
    assert whole(model.chat_many(iter(chats), 3, **options)) == whole(
        model.chat(each, **options) for each in chats
    )


def test_thoughts_are_parted_in_each_answer(tmp_path):
    template = "{{ messages[0].content }}<think>"
    thinker = tiny.with_tokens(tiny.decoder(chat_template=template), {"</think>": tiny.CONTROL})
    path = tiny.reciter("H", "</think>", "N", "</s>", model=thinker).write(tmp_path / "m.gguf")
    with cpu_model(path) as model:
        answers = model.chat_many([[{"role": "user", "content": c}] for c in "ab"], temperature=0)
    assert [(each, each.reasoning) for each in answers] == [("N", "H")] * 2


def test_a_shared_start_is_computed_once_and_the_next_starts_as_one_ends(model, batches):
    answers = model.generate_many(PROMPTS, 3, temperature=0, max_tokens=9, stop=list("aeiouAEI"))
    shared = model.count_tokens(START) - 1
    steps = [each.usage.completion_tokens for each in answers]
    total = sum(each.usage.prompt_tokens - shared - 1 for each in answers) + sum(steps)
    assert batches[0] == [0] * shared
    assert sum(map(len, batches[1:])) == total
    widths = [len(set(each)) for each in batches[1:-1]]
    assert len(set(steps)) > 1
    assert widths[0] == 3
    assert widths == sorted(widths, reverse=True)


@pytest.mark.parametrize("kind", KINDS)
def test_answers_that_outgrow_the_context_together_each_get_all_of_it(
    tmp_path, kind, batches, monkeypatch
):
    last, take = {}, Generation.take

    def watched(generation, decoder, row):
        if len(generation.tokens) == 255:
            last[tuple(generation.tokens)] = capi.llama_get_logits_ith(decoder.pointer, row)[:350]
        take(generation, decoder, row)

    monkeypatch.setattr(Generation, "take", watched)
    with cpu_model(KINDS[kind]().write(tmp_path / "model.gguf"), context=256) as model:
        answers = model.generate_many(["xa", "xb", "xc"], temperature=0)
        assert max(len(set(each)) for each in batches) == len(last) == 3
        assert {each.usage for each in answers} == {llama.Usage(4, 252)}
        for tokens, logits in last.copy().items():
            model.generate(tokens)
            assert logits == pytest.approx(last[tokens], abs=0.03)


def test_prompts_longer_than_a_batch_with_nothing_in_common(model):
    prompts = [[token] * length for token, length in [(300, 700), (301, 1), (302, 600)]]
    assert model.generate_many(prompts, **GREEDY) == [model.generate(p, **GREEDY) for p in prompts]


def test_more_prompts_cost_no_more_memory_than_their_text(model):
    def peak(count):
        tracemalloc.start()
        model.generate_many([START] * count, **{**GREEDY, "max_tokens": 1})
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most, model._engine._context.room

    (few, room), (many, same_room) = peak(40), peak(440)
    assert room == same_room
    assert (many - few) / 400 < 2000


@pytest.mark.parametrize(
    ("prompts", "options", "error", "message"),
    [
        (["a", "b" * 5000], {}, ValueError, r"prompts\[1\]: the prompt has 5002 tokens"),
        (["a", None], {}, TypeError, r"prompts\[1\]: prompt must be"),
        (["a", [10**6]], {}, ValueError, r"prompts\[1\]: prompt\[0\] must be from 0"),
        (["a", "\ud800"], {}, ValueError, r"prompts\[1\]: .*surrogates"),
        ("ab", {}, TypeError, "prompts must be a list"),
        (["a"], {"parallel": 0}, ValueError, "parallel must be from 1 to 255"),
        (["a"], {"progress": print}, TypeError, "progress must be True or False"),
        (["a"], {"max_token": 1}, TypeError, "there is no option 'max_token'"),
    ],
)
def test_bad_input_is_named_before_any_work(model, computed, prompts, options, error, message):
    with pytest.raises(error, match=message):
        model.generate_many(prompts, **options)
    assert computed == []


def test_a_bad_conversation_is_named(model):
    hi = {"role": "user", "content": "Hi"}
    with pytest.raises(ValueError, match=r"conversations\[1\]: messages\[0\] has no 'content'"):
        model.chat_many([[hi], [{"role": "user"}]])
    with pytest.raises(TypeError, match=r"conversations\[0\]: messages must be a list"):
        model.chat_many([hi])


def test_none_and_the_most_at_once(model):
    assert model.generate_many([]) == []
    answers = model.generate_many(["a"] * 256, 255, temperature=0, max_tokens=2)
    assert answers == [model.generate("a", temperature=0, max_tokens=2)] * 256


def test_cancel_keeps_the_finished_answers_and_the_model_goes_on(model, monkeypatch):
    expected = model.generate_many(PROMPTS[:6], 2, **GREEDY)
    cancel_at(monkeypatch, model, capi, "llama_process", 10)
    answers = model.generate_many(PROMPTS[:6], 2, **GREEDY)
    assert whole(answers[:2]) == whole(expected[:2])
    assert [each.finish_reason for each in answers[2:]] == ["cancelled"] * 4
    assert [each.usage.completion_tokens for each in answers[2:]] == [2, 2, 0, 0]
    assert all(map(str.startswith, expected, answers))
    assert model.generate_many(PROMPTS[:6], 2, **GREEDY) == expected


def test_progress_is_counted_on_stderr_if_asked(model, capsys):
    model.generate_many(["a", "b", "c"], **GREEDY)
    assert capsys.readouterr() == ("", "")
    model.generate_many(["a", "b", "c"], progress=True, **GREEDY)
    model.embed(["a", "b"], progress=True)
    counts = [line.partition(" in ")[0] for line in capsys.readouterr().err.splitlines()]
    assert {"0 of 3 answers", "3 of 3 answers", "2 of 2 texts"} <= set(counts)


@pytest.mark.parametrize("kind", KINDS)
def test_streams_that_take_turns_compute_nothing_twice(tmp_path, kind, computed):
    with cpu_model(KINDS[kind]().write(tmp_path / "model.gguf")) as model:
        prompts = ["a" + START, "b" + START]
        expected = [list(model.stream(each, **GREEDY)) for each in prompts]
        work = len(computed)
        streams = [model.stream(each, **GREEDY) for each in prompts]
        assert list(zip(*streams, strict=True)) == list(zip(*expected, strict=True))
        assert len(computed) == 2 * work
