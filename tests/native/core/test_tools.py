"""Upstream's tools, started by the `llama` command."""

import json
import os
import re
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from llama._commands.tools import TOOLS
from support.environments import REFERENCE, run

CHAT = next(case for case in REFERENCE if case["kind"] == "chat")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def listening(environment, tool, *arguments, env=None):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    command = [environment.folder / "bin/llama", tool, "--port", str(port), *arguments]
    with subprocess.Popen(command, env={**os.environ, **(env or {})}) as process:
        try:
            wait_for(process, lambda: socket.create_connection(("127.0.0.1", port)).close())
            yield process, port
        finally:
            process.kill()


def wait_for(process, attempt):
    for _ in range(1200):
        assert process.poll() is None
        try:
            return attempt()
        except urllib.error.HTTPError as error:
            error.close()
        except OSError:
            pass
        time.sleep(0.1)
    return pytest.fail("the server did not come up")


def request(port, path, body=None):
    with DIRECT.open(f"http://127.0.0.1:{port}{path}", body, timeout=120) as response:
        return json.load(response)


def test_serve_answers_survives_a_bad_request_and_ends_on_sigterm(cpu_environment, smollm2):
    options = ["-m", smollm2, "-c", "256", "-t", "1"]
    with listening(
        cpu_environment, "serve", *options, env={"LLAMA_NATIVES_CPU": "sse42"}
    ) as server:
        process, port = server
        wait_for(process, lambda: request(port, "/health"))
        with pytest.raises(urllib.error.HTTPError) as refusal:
            request(port, "/v1/chat/completions", b"{not json")
        refusal.value.close()
        body = {"messages": [{"role": "user", "content": CHAT["prompt"]}], "temperature": 0}
        answer = request(port, "/v1/chat/completions", json.dumps(body).encode())
        assert answer["choices"][0]["message"]["content"] == CHAT["text"]

        # The same process, so signals need no forwarding; and it follows the plan.
        assert Path(f"/proc/{process.pid}/exe").resolve().parent.name == "llama_natives_cpu"
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        assert set(re.findall(r"libggml-cpu-(\w+)", maps)) == {"sse42"}
        process.terminate()
        assert process.wait(60) == 0


def test_cli_gives_the_reference_text(cpu_environment, smollm2):
    options = ["-c", "256", "-t", "1", "--temp", "0", "--single-turn"]
    assert (
        CHAT["text"]
        in cpu_environment.llama("cli", "-m", smollm2, "-p", CHAT["prompt"], *options).stdout
    )


def test_the_rpc_server_gets_its_module_and_default_signals(cpu_environment):
    with listening(cpu_environment, "rpc-server", env={"LLAMA_NATIVES_BACKENDS": "cpu"}) as server:
        process, _ = server
        ignored = re.search(r"SigIgn:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())
        assert not int(ignored[1], 16) & 1 << signal.SIGXFSZ - 1
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == -signal.SIGUSR1


def test_a_library_in_the_working_directory_is_never_opened(cpu_environment, tmp_path):
    (tmp_path / "planted.c").write_text(
        '#include <stdio.h>\n__attribute__((constructor)) void mark(void) { puts("PLANTED"); }'
    )
    run("cc", "-shared", "-fPIC", "-o", "libggml-cuda.so", "planted.c", cwd=tmp_path)
    options = {"cwd": tmp_path, "env": {"GGML_BACKEND_PATH": tmp_path / "libggml-cuda.so"}}
    tool = cpu_environment.site_packages / "llama_natives_cpu/llama"
    assert "PLANTED" in run(tool, "bench", "--list-devices", **options).stdout
    for name in ("bench", "cli", "serve"):
        assert "PLANTED" not in cpu_environment.llama(name, "--list-devices", **options).stdout


def test_arguments_and_the_exit_status_pass_through(cpu_environment, tmp_path):
    absent = tmp_path / "no such 'modèle'.gguf"
    result = cpu_environment.llama("completion", "-m", absent, status=1)
    assert str(absent) in result.stderr
    assert "usage" in cpu_environment.llama("quantize", "--help", status=None).stdout
    assert "invalid choice" in cpu_environment.llama("frobnicate", status=2).stderr


def test_a_tool_does_not_start_on_a_plan_with_an_error(cpu_environment):
    result = cpu_environment.llama("version", env={"LLAMA_NATIVES_REQUIRE": "gpu"}, status=1)
    assert result.stdout == ""
    assert "A GPU is required" in result.stderr


def test_every_command_of_upstreams_tool_is_offered(cpu_environment):
    listing = run(cpu_environment.site_packages / "llama_natives_cpu/llama", "help", "all").stdout
    theirs = set(re.findall(r"^  (\S+)", listing, re.MULTILINE)) - {"help", "update"}
    assert {name for name, summary in TOOLS.items() if summary} == theirs | {"rpc-server"}


def test_the_help_leads_with_examples_and_lists_every_tool(plain_environment):
    introduction, _, commands = plain_environment.llama("--help").stdout.partition("commands:")
    assert "llama serve -m model.gguf" in introduction
    listed = re.findall(r"^    (\S+)", commands, re.MULTILINE)
    assert listed[:2] == ["cli", "serve"]
    assert {name for name, summary in TOOLS.items() if summary} < set(listed)
