"""Streams are whole, requests wait their turn, and a signal ends both."""

import contextlib
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import tiny_models as tiny
from support.tool_runs import events_of, served

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
MESSAGES = [{"role": "user", "content": "Hi"}]
LLAMA = [f"<0x{byte:02X}>" for byte in "🦙".encode()]


@pytest.fixture(scope="module")
def reciting(tmp_path_factory):
    """It answers `a🦙b`, over and over, in six tokens."""
    path = tiny.reciter("a", *LLAMA, "b").write(tmp_path_factory.mktemp("reciter") / "a.gguf")
    with served(path, "-c", 64, "--temp", 0) as post:
        yield post


def choices_of(events):
    return [choice for event in events for choice in event["choices"]]


@pytest.mark.parametrize("max_tokens", [0, 1, 3, 6, 7, -1])
def test_a_stream_has_the_text_of_the_whole_answer(reciting, max_tokens):
    """The end of each could begin the stop string, or is half a character."""
    request = {"max_tokens": max_tokens, "stop": "a🦙b" * 200}
    whole = reciting(TEXT, prompt="?", **request)[1]
    text, count = whole["choices"][0]["text"], whole["usage"]["completion_tokens"]
    assert (count == max_tokens or max_tokens < 0, bool(text)) == (True, max_tokens != 0)
    choices = choices_of(reciting.stream(TEXT, prompt="?", **request))
    assert "".join(choice["text"] for choice in choices) == text
    assert choices[-1]["finish_reason"] == "length"

    text = reciting(CHAT, messages=MESSAGES, **request)[1]["choices"][0]["message"]["content"]
    choices = choices_of(reciting.stream(CHAT, messages=MESSAGES, **request))
    assert "".join(choice["delta"].get("content") or "" for choice in choices) == text


@pytest.mark.parametrize("alternatives", [0, 2])
def test_each_token_has_its_probability_and_its_own_bytes(reciting, alternatives):
    request = {"messages": MESSAGES, "max_tokens": 6, "stop": "a🦙c"}
    request |= {"logprobs": True, "top_logprobs": alternatives}
    for choices in (
        reciting(CHAT, **request)[1]["choices"],
        choices_of(reciting.stream(CHAT, **request)),
    ):
        entries = [each for c in choices for each in (c.get("logprobs") or {}).get("content", [])]
        assert [each["bytes"] for each in entries] == [[byte] for byte in "a🦙b".encode()]


def test_a_stop_string_counts_when_its_token_ends_inside_a_character(smollm2):
    request = {"prompt": "x", "grammar": 'root ::= "a 🦙 b"', "logit_bias": [[" ", False]]}
    with served(smollm2, "-c", 256, "--temp", 0) as post:
        assert post(TEXT, **request, stop="a ")[1]["choices"][0]["text"] == ""

        request = {"prompt": "Monday, Tuesday, Wednesday,", "stop": "iday", "logprobs": 1}
        (choice,) = post(TEXT, **request)[1]["choices"]
    tokens = [each["token"] for each in choice["logprobs"]["content"]]
    assert (choice["text"], tokens) == (" Thursday, Fr", [" Thursday", ",", " Friday"])


def test_a_prompt_that_can_never_fit_waits_for_no_other(tiny_model):
    with served(tiny_model, "-c", 256, "--context-shift") as post:
        endless = {"prompt": "a", "ignore_eos": True, "max_tokens": -1, "stream": True}
        with post.open(TEXT, endless) as stream:
            stream.readline()
            assert post(TEXT, prompt=[5] * 300)[0] == 400


def test_requests_that_fit_only_alone_get_the_answers_that_they_get_alone(smollm2):
    """Some prompts have to wait, and some answers outgrow their share on the way."""
    prompts = [
        f"{', '.join(map(str, range(100 + n, 100 + n + size)))},"
        for n, size in enumerate([4, 6, 24, 20, 5, 8])
    ]
    with served(smollm2, "-c", 256) as post, ThreadPoolExecutor(len(prompts)) as pool:

        def answer(prompt):
            status, body = post(TEXT, prompt=prompt, max_tokens=90, temperature=0)
            assert status == 200, body
            return body["choices"][0]["text"]

        together = list(pool.map(answer, prompts))
    for prompt, text in zip(prompts, together, strict=True):
        last = int(prompt.split()[-1].rstrip(","))
        assert text == "".join(f" {number}," for number in range(last + 1, last + 19))


def test_200_clients_and_more_choices_than_slots_are_all_answered(tiny_model):
    with served(tiny_model, "-c", 256) as post, ThreadPoolExecutor(200) as pool:
        answers = pool.map(lambda n: post(TEXT, prompt="a" * (n + 1), max_tokens=20), range(200))
        assert [status for status, _ in answers] == [200] * 200
        for count in (4, 9):
            body = post(TEXT, prompt="a" * 150, max_tokens=60, n=count, seed=1, ignore_eos=True)[1]
            assert [choice["index"] for choice in body["choices"]] == list(range(count))
            assert len({choice["text"] for choice in body["choices"]}) == count
            assert body["usage"]["completion_tokens"] == 60 * count


def test_a_client_that_leaves_while_it_waits_harms_no_other(tiny_model):
    with served(tiny_model, "-c", 512, "--temp", 0) as post:
        request = {"prompt": "a" * 200, "max_tokens": 300, "stream": True}
        alone = choices_of(post.stream(TEXT, **request))
        with post.open(TEXT, request) as first:
            with post.open(TEXT, request | {"prompt": "b" * 200}) as second:
                second.readline()
            assert len(choices_of(events_of(first))) == len(alone)
        assert post(TEXT, prompt="b" * 200, max_tokens=1)[0] == 200


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("headers", [{}, {"X-Conversation-Id": "c"}])
def test_a_signal_ends_each_request_with_an_error_and_then_the_server(tiny_model, number, headers):
    options = "-np", 1, "--context-shift", "-c", 256, "--temp", 0
    with served(tiny_model, *options) as post, ThreadPoolExecutor(1) as pool:
        with post.open(CHAT, {"messages": MESSAGES, "stream": True}, headers) as stream:
            waiting = pool.submit(post, CHAT, messages=MESSAGES)
            for _ in range(2000):
                stream.readline()
            post.process.send_signal(number)
            assert events_of(stream)[-1]["error"]["message"] == "The server is stopping."
        assert waiting.result()[0] == 503
        assert post.process.wait(60) == 0


def test_a_slot_that_cannot_be_saved_leaves_the_earlier_file(tiny_model, tmp_path):
    with served(tiny_model, "-np", 1, "--slot-save-path", tmp_path) as post:
        post(TEXT, prompt="a", max_tokens=1)
        assert post("/slots/0?action=save", filename="slot")[0] == 200
        saved = (tmp_path / "slot").read_bytes()
        post(TEXT, prompt="a" * 200, max_tokens=1)
        resource.prlimit(post.process.pid, resource.RLIMIT_FSIZE, (len(saved), len(saved)))
        with contextlib.suppress(ConnectionError):  # the limit ends it with a signal
            post("/slots/0?action=save", filename="slot")
    assert (tmp_path / "slot").read_bytes() == saved
