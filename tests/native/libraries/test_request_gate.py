"""Who may call the server, which fields it takes, and its limits."""

import inspect
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from llama._synthetic.gguf_writer import F32, Number, Tensor, write_gguf
from support import tiny_models as tiny
from support.tool_runs import Served, run_tool, served

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
RESPONSES, ANTHROPIC, EMBED = "/v1/responses", "/v1/messages", "/v1/embeddings"
MESSAGES = [{"role": "user", "content": "Hi"}]
BODIES = {
    CHAT: {"messages": MESSAGES, "max_tokens": 1},
    TEXT: {"prompt": "Hi", "max_tokens": 1},
    RESPONSES: {"input": "Hi", "max_output_tokens": 1},
    ANTHROPIC: {"messages": MESSAGES, "max_tokens": 1},
    EMBED: {"input": "Hi"},
}
OTHER_SITE = "http://other.example"


@pytest.fixture(scope="module")
def server(tiny_model):
    with served(tiny_model, "-c", 256) as post:
        yield post


def refusal(answer):
    status, body = answer
    assert status == 400, body
    return body["error"]["message"]


def status_with(server, **headers):
    return server.send(TEXT, BODIES[TEXT], headers)[0]


def test_without_a_key_only_the_servers_own_page_and_names_are_answered(server):
    own = f"127.0.0.1:{server.port}"
    assert status_with(server) == status_with(server, Origin=f"http://{own}") == 200
    for host in ("localhost:1", "LOCALHOST.", "[::1]:1", "192.0.2.1"):
        assert status_with(server, Host=host) == 200
    for origin in (OTHER_SITE, "null", "http://localhost:1"):
        assert status_with(server, Origin=origin) == 403
    for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example:1"):
        assert status_with(server, Host=host, Origin=f"http://{host}") == 403
    status, body = server.send("/props", headers={"Host": "other.example"})
    assert (status, "--allowed-hosts other.example" in body["error"]["message"]) == (403, True)


def test_the_user_may_allow_sites_and_names(tiny_model):
    options = "--cors-origins", f"http://a.example,{OTHER_SITE}", "--allowed-hosts", "x,My.example"
    with served(tiny_model, *options) as server:
        with server.open(TEXT, BODIES[TEXT], {"Origin": OTHER_SITE}) as answer:
            assert answer.headers["Access-Control-Allow-Origin"] == OTHER_SITE
            assert answer.status == 200
        assert status_with(server, Host="my.example:1", Origin="http://my.example:1") == 200
        assert status_with(server, Origin="http://b.example") == 403
        assert status_with(server, Host="b.example") == 403


def test_a_key_is_enough_from_any_site_however_its_file_was_saved(tiny_model, tmp_path):
    (tmp_path / "keys").write_bytes(b"\xef\xbb\xbffirst \r\n\r\n# none\r\nsecond\r\n")
    with served(tiny_model, "--api-key-file", tmp_path / "keys") as server:
        for key, status in {"first": 200, "second": 200, "# none": 401, "": 401}.items():
            headers = {"Origin": OTHER_SITE, "Host": "my.example", "Authorization": f"Bearer {key}"}
            assert status_with(server, **headers) == status


@pytest.mark.parametrize("content", [b"", b" \r\n", b"# a comment\n", "key".encode("utf-16"), None])
def test_a_key_that_is_blank_starts_no_server(tiny_model, tmp_path, content):
    (tmp_path / "keys").write_bytes(content or b"")
    option = ("--api-key", " ") if content is None else ("--api-key-file", tmp_path / "keys")
    result = run_tool("serve", "-m", tiny_model, "--port", 0, *option, status=1, timeout=20)
    assert re.search("holds no key|not UTF-8", result.stderr)


def test_a_routers_models_are_safe_from_other_sites_and_its_children_want_the_key(
    tiny_model, tmp_path
):
    (tmp_path / "models").mkdir()
    shutil.copy(tiny_model, tmp_path / "models/tiny.gguf")
    options, env = ("--models-dir", tmp_path / "models"), {"LLAMA_CACHE": str(tmp_path / "cache")}
    with served(None, *options, env=env) as router:
        assert router.send("/models?model=tiny", None, {"Origin": OTHER_SITE}, "DELETE")[0] == 403

    (tmp_path / "keys").write_text('a,"key"\n')
    key, body = {"Authorization": 'Bearer a,"key"'}, BODIES[TEXT] | {"model": "tiny"}
    with served(None, *options, "--api-key-file", tmp_path / "keys", env=env) as router:
        assert router.send(TEXT, body, key)[0] == 200
        assert "'echo'" in refusal(router.send(TEXT, body | {"echo": True}, key))
        (model,) = router.send("/models", headers=key)[1]["data"]
        arguments = model["status"]["args"]
        child = Served(arguments[arguments.index("--port") + 1], None)
        assert (child.send(TEXT, body)[0], child.send(TEXT, body, key)[0]) == (401, 200)
        assert "key" not in " ".join(arguments).replace(str(tmp_path), "")

        with router.open(TEXT, body | {"stream": True}, key | {"X-Conversation-Id": "c"}) as stream:
            stream.read()
        assert len(router.send("/v1/streams/lookup", {"conversation_ids": ["c"]}, key)[1]) == 1


REFUSED = {
    TEXT: {"echo": True, "suffix": "a", "best_of": 2, "guided_choice": ["a"], "prompt_logprobs": 0}
    | {"min_tokens": 5, "skip_special_tokens": False, "repetition_penalty": 1.2, "temprature": 1},
    CHAT: {"audio": {"voice": "a"}, "function_call": "auto", "functions": [{"name": "a"}]}
    | {"modalities": ["audio"], "moderation": {"model": "a"}, "verbosity": "low"}
    | {"web_search_options": {}, "response_format": "json", "logit_bias": {"999": 1}}
    | {"tool_choice": {"type": "function", "function": {"name": "absent"}}}
    | {"enable_thinking": False, "temp": 0, "stop": 5, "samplers": ["top_k", "made_up"]},
    RESPONSES: {"background": True, "background_options": {"a": 1}, "conversation": "a"}
    | {"image": {"a": 1}, "include": ["message.output_text.logprobs"], "prompt": {"id": "a"}}
    | {"previous_response_id": "a", "top_logprobs": 2, "moderation": {"model": "a"}}
    | {"text": {"verbosity": "low"}, "tools": [{"type": "web_search"}], "max_output_tokens": 0},
    ANTHROPIC: {"mcp_servers": [{"url": "a"}], "seed": 1, "max_tokens": 0}
    | {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
    EMBED: {"dimensions": 8},
}
HARMLESS = {"user": "a", "metadata": {"a": "b"}, "store": True, "service_tier": "auto"} | {
    "safety_identifier": "a",
    "prediction": {"type": "content", "content": "a"},
    **dict.fromkeys(["prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"], "a"),
    **dict.fromkeys(["access_programs", "context_management", "storage_routing"], "a"),
    "max_tool_calls": 1,
    "truncation": "auto",
}
HONOURED = """model messages prompt input instructions encoding_format frequency_penalty logit_bias
    logprobs max_completion_tokens max_tokens n parallel_tool_calls presence_penalty reasoning
    reasoning_effort seed stop stream stream_options temperature tool_choice tools
    top_logprobs top_p"""


@pytest.mark.parametrize("route", REFUSED)
def test_a_field_that_would_be_passed_over_is_refused_by_name(server, route):
    for name, value in REFUSED[route].items():
        assert f"'{name}" in refusal(server(route, **BODIES[route] | {name: value})), name


def test_a_request_that_would_be_followed_in_part_is_refused(server):
    schema = {"type": "object"}
    document = {"type": "document", "source": {"type": "text", "data": "a"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [document]}
    picture = {"type": "image", "source": {"type": "file", "file_id": "a"}}
    for route, fields, named in [
        (CHAT, {"response_format": {"type": "json_schema", "json_schema": schema}}, ".schema"),
        (CHAT, {"response_format": {"type": "json_object"}, "grammar": 'root ::= "a"'}, "grammar"),
        (CHAT, {"json_schema": schema, "grammar": 'root ::= "a"'}, "grammar"),
        (CHAT, {"tool_choice": "required"}, "no 'tools'"),
        (ANTHROPIC, {"messages": [{"role": "user", "content": [document]}]}, "document"),
        (ANTHROPIC, {"messages": [{"role": "user", "content": [result]}]}, "document"),
        (ANTHROPIC, {"messages": [{"role": "user", "content": [picture]}]}, "file"),
    ]:
        assert named in refusal(server(route, **BODIES[route] | fields)), fields


def test_the_responses_api_takes_the_short_form_of_an_assistants_message(server):
    turns = [*MESSAGES, {"role": "assistant", "content": "Hello"}, *MESSAGES]
    status, body = server(RESPONSES, **BODIES[RESPONSES] | {"input": turns}, top_logprobs=0)
    assert status == 200, body


def test_bookkeeping_and_values_that_ask_for_nothing_pass(server):
    idle = {"echo": False, "suffix": None, "best_of": 1, "repetition_penalty": 1.0, "made_up": []}
    for route in (TEXT, CHAT, RESPONSES, ANTHROPIC):
        status, body = server(route, **BODIES[route], **HARMLESS, **idle)
        assert status == 200, body
    assert "'min_tokens'" in refusal(
        server(ANTHROPIC, **BODIES[ANTHROPIC], extra_params={"min_tokens": 1})
    )


def test_every_parameter_of_the_official_client_has_been_decided():
    client = pytest.importorskip("openai").OpenAI(api_key="unused")
    calls = {CHAT: client.chat.completions, TEXT: client.completions}
    for route, calls_it in (
        calls | {RESPONSES: client.responses, EMBED: client.embeddings}
    ).items():
        known = {*REFUSED[route], *HARMLESS, *HONOURED.split(), "timeout"}
        names = set(inspect.signature(calls_it.create).parameters) - known
        assert names == {"extra_headers", "extra_query", "extra_body"}


def test_unknown_fields_pass_on_request_and_the_models_own_width_does(tiny_encoder):
    with served(tiny_encoder, "--embeddings") as post:
        assert post(EMBED, input="a", dimensions=tiny.WIDTH)[0] == 200
    with served(tiny_encoder, "--embeddings", "--ignore-unknown-fields") as post:
        assert post(EMBED, input="a", made_up=1)[0] == 200


def test_a_tool_that_is_chosen_by_name_is_the_only_one_and_required(smollm2, upstream_source):
    template = upstream_source / "models/templates/Qwen-Qwen2.5-7B-Instruct.jinja"
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    names = ["get_weather", "ring_bell"]
    request = {"messages": [{"role": "user", "content": "Weather?"}], "max_tokens": 40}
    request |= {"temperature": 0}
    with served(smollm2, "-c", 1024, "--chat-template-file", template) as post:
        tools = [{"type": "function", "function": {"name": n, "parameters": schema}} for n in names]
        choice = {"type": "function", "function": {"name": "ring_bell"}}
        chosen = post("/apply-template", **request, tools=tools, tool_choice=choice)[1]["prompt"]
        assert ("ring_bell" in chosen, "get_weather" in chosen) == (True, False)
        options = {"tools": tools, "tool_choice": choice, "verbose": True, "max_tokens": 1}
        for more in ({}, {"response_format": {"type": "json_object"}}):
            settings = post(CHAT, **request | options, **more)[1]["__verbose"][
                "generation_settings"
            ]
            assert ("ring_bell" in settings["grammar"], settings["grammar_lazy"]) == (True, False)

        tools = [{"name": name, "input_schema": schema} for name in names]
        counts = [
            post(f"{ANTHROPIC}/count_tokens", **request, **options)[1]["input_tokens"]
            for options in (
                {"tools": tools, "tool_choice": {"type": "tool", "name": "ring_bell"}},
                {"tools": tools[1:]},
            )
        ]
        assert counts[0] == counts[1]


def test_an_adapter_applies_only_where_it_is_asked_for(tiny_model, server, tmp_path):
    random = np.random.default_rng(0)
    tensors = {
        f"blk.0.attn_q.weight.lora_{half}": Tensor(
            shape, F32, random.normal(size=shape).astype("<f4").tobytes()
        )
        for half, shape in {"a": (tiny.WIDTH, 8), "b": (8, tiny.WIDTH)}.items()
    }
    metadata = {"general.architecture": "llama", "general.type": "adapter", "adapter.type": "lora"}
    metadata["adapter.lora.alpha"] = Number("f", 8.0)
    adapter = write_gguf(tmp_path / "adapter.gguf", metadata.items(), tensors.items())

    def text(post, **options):
        request = {"prompt": "Once upon a time", "max_tokens": 16, "temperature": 0}
        return post(TEXT, **request, **options)[1]["choices"][0]["text"]

    base = text(server)
    with served(tiny_model, "--lora", adapter) as post:
        adapted = text(post)
        assert text(post, lora=[]) == base != adapted
        absent = [{"id": 1, "scale": 1}]
        assert "no adapter with the id 1" in refusal(post(TEXT, prompt="a", lora=absent))
        assert "no adapter with the id 1" in refusal(post.send("/lora-adapters", absent))
    with served(tiny_model, "--lora", adapter, "--lora-init-without-apply") as post:
        assert (text(post), text(post, lora=[{"id": 0, "scale": 1}])) == (base, adapted)


def test_past_a_limit_the_refusal_takes_little_memory(server):
    def peak_megabytes():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024

    before, long = peak_megabytes(), "word " * 2_000_000
    for route, fields in [
        (TEXT, {"repeat_last_n": 10**8, "repeat_penalty": 1.1}),
        (TEXT, {"dry_penalty_last_n": 10**8, "dry_multiplier": 1}),
        (TEXT, {"prompt": long}),
        (TEXT, {"prompt": ["a", long]}),
        (CHAT, {"messages": [{"role": "user", "content": long}]}),
        (ANTHROPIC, {"system": long}),
        (RESPONSES, {"extra_params": {"repeat_last_n": 10**8}}),
        (TEXT, {"prompt": ["a"] * 100, "n": 1000}),
        (TEXT, {"prompt": "1 " * 100_000, "n": 1024}),
        (TEXT, {"stop": ["a"] * 2000}),
        (TEXT, {"stop": "a" * 5000}),
        (TEXT, {"samplers": ["penalties"] * 2000}),
        (TEXT, {"logprobs": 10**6, "max_tokens": 10}),
        (CHAT, {"metadata": dict.fromkeys(map(str, range(5000)), 1)}),
        (CHAT, {"metadata": json.loads("[" * 200 + "]" * 200)}),
    ]:
        assert "limit of" in refusal(server(route, **BODIES[route] | fields)), list(fields)
    assert "limit of" in refusal(server("/tokenize", content=long))
    assert "limit of" in refusal(server.send("/detokenize", b"[" * 10**6))
    assert peak_megabytes() < before + 300
    assert server(TEXT, **BODIES[TEXT], repeat_last_n=4096, stop=["a"] * 100)[0] == 200


def test_a_refused_requests_text_is_logged_only_on_request(tiny_model):
    for options, is_logged in {(): False, ("--verbose",): True}.items():
        with served(tiny_model, *options) as post:
            refusal(post.send(CHAT, b'{"messages": "my secret'))
            refusal(
                post(CHAT, messages=[{"role": "user", "content": "a"}], tool_choice="my secret")
            )
            refusal(post(TEXT, prompt="a", grammar='root ::= "my secret" missing'))
            post.process.terminate()
            post.process.wait()
            log = post.process.log.read_text()
        assert ("my secret" in log, "got status 400" in log) == (is_logged, True)
