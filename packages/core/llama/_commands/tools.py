"""`llama serve`, `llama cli`, ...: upstream's tools, with the loader's plan."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from llama_loader.loading import probed_plan
from llama_loader.opening import open_natives
from llama_loader.settings import Settings, given_settings
from llama_loader.tools import tool_environment, tool_path

# Upstream's aliases have no summary.
TOOLS = {
    "serve": "serve a model over HTTP",
    "cli": "chat in the terminal",
    "completion": "continue a text",
    "bench": "measure prompt and generation speed",
    "batched-bench": "measure batched decoding",
    "fit-params": "find the settings with which a model fits in memory",
    "quantize": "quantize a model",
    "perplexity": "measure a model's perplexity",
    "download": "download a model over plain HTTP",
    "rpc-server": "offer this machine's devices to other hosts",
    "version": "show llama.cpp's version",
    "licenses": "show the licences of upstream's tool",
    **dict.fromkeys(["server", "client", "complete", "get", "credits"], ""),
}


def run_tool(name: str, arguments: Sequence[str]) -> NoReturn:
    settings = Settings(**given_settings({}, os.environ))
    if name == "rpc-server" and settings.backends is not None:
        settings = replace(settings, backends=settings.backends | {"rpc"})
    plan = probed_plan(settings)
    if not settings.probe:
        # Without verdicts, only opening the modules tells which devices there are.
        plan, _ = open_natives(plan)
    if name == "rpc-server":
        command = [str(tool_path(plan, "ggml-rpc-server")), *arguments]
    else:
        command = [str(tool_path(plan, "llama")), name, *arguments]
    environment = {**os.environ, **tool_environment(plan)}
    for warning in plan.warnings:
        print(f"llama: warning: {warning}", file=sys.stderr, flush=True)

    if sys.platform == "win32":
        # There is no real exec. The console sends Ctrl-C to the tool as well.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command, env=environment))
    # Python ignores these two, and an ignored signal stays so in the new program.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(command[0], command, environment)
