"""Runs the `llama` executable of this environment with no Python in between, which is quick."""

import json
import subprocess
import tempfile
import urllib.error
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request

from llama_loader.internal import Launcher
from support.environments import run
from support.how_to import DIRECT, free_ports, wait_for_port


def run_tool(*arguments, env=None, **options):
    launcher = Launcher.from_settings()
    env = launcher.tool_environment() | {"LLAMA_ARG_THREADS": 1} | (env or {})
    return run(launcher.tool_path("llama"), *arguments, env=env, **options)


@contextmanager
def served(model, *options, env=None):
    """Gives a `Served`. With no `model`, it is a router."""
    launcher, (port,) = Launcher.from_settings(), free_ports(1)
    command = [launcher.tool_path("llama"), "serve", "--port", port, "-t", 1, "-ngl", 0]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            list(map(str, [*command, *(["-m", model] if model else []), *options])),
            env=launcher.tool_environment() | (env or {}),
            stdout=log,
            stderr=log,
        ) as process,
    ):
        process.log = Path(log.name)
        try:
            wait_for_port(process, port, healthy=True)
            yield Served(port, process)
        finally:
            process.kill()


@dataclass
class Served:
    """A running server. `post(route, **body)` returns the status and the JSON of the answer."""

    port: int
    process: subprocess.Popen

    def __call__(self, route, **body):
        return self.send(route, body)

    def open(self, route, body=None, headers=None, method=None):
        """`body` is JSON, or bytes to send as they are."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | (headers or {})
        request = Request(f"http://127.0.0.1:{self.port}{route}", data, headers, method=method)
        try:
            return DIRECT.open(request, timeout=300)
        except urllib.error.HTTPError as error:
            return error

    def send(self, *request, **options):
        with self.open(*request, **options) as answer:
            return answer.status, json.load(answer)

    def stream(self, route, **body):
        """The JSON of each event."""
        with self.open(route, body | {"stream": True}) as answer:
            return events_of(answer)


def events_of(answer):
    return [json.loads(line[5:]) for line in answer if line.startswith(b"data: {")]
