"""Runs one of upstream's tools (`llama serve`, ...), or the user's program (`llama exec`)."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from llama._llama_cpp.exec_environment import python_variables
from llama._server.staged_run import output_to_stage, run_staged
from llama._server.tool_command import tool_command
from llama._server.tool_outputs import checked_outputs
from llama_loader import NativesError
from llama_loader.internal import Launcher, explain, start_in_windows_job

# Each tool with its line in `llama --help`. Upstream's aliases have none.
TOOLS = {
    "serve": "serve a model to OpenAI clients",
    "cli": "chat in the terminal",
    "completion": "continue a text",
    "bench": "measure prompt and generation speed",
    "batched-bench": "measure batched decoding",
    "fit-params": "find the settings with which a model fits in memory",
    "quantize": "quantize a model",
    "imatrix": "compute an importance matrix, for quantize",
    "gguf-split": "split a GGUF file, or merge its parts",
    "tokenize": "show the tokens of a text",
    "tts": "speak a text into a WAV file",
    "perplexity": "measure a model's perplexity",
    "download": "download a model",
    "rpc-server": "offer this machine's devices to other hosts",
    "version": "show llama.cpp's version",
    "licenses": "show the licences of upstream's tool",
    **dict.fromkeys(["server", "client", "complete", "get", "credits"], ""),
}


def run_tool(name: str, arguments: Sequence[str]) -> NoReturn:
    """Replace this process with one of `TOOLS`. One that writes a result runs as a child."""
    command, environment = tool_command(name, arguments, _print_warning)
    if output := output_to_stage(checked_outputs(command, environment)):
        status = run_staged(command, environment, output)
        sys.exit(status if status >= 0 else 128 - status)
    # With SIGPIPE ignored, an RPC worker survives a client that leaves while it is being answered.
    _replace_process(command, environment, ignore_sigpipe=name == "rpc-server")


def run_program(command: Sequence[str]) -> NoReturn:
    """Replace this process with a program that links to the natives or imports llama-cpp-python."""
    program = shutil.which(command[0])
    if program is None:
        fix = "name an executable file, as in ./app, or a program on PATH"
        raise NativesError(explain(f"{command[0]} is not a program.", fix=fix))
    launcher = Launcher.from_settings()
    for warning in launcher.warnings:
        _print_warning(warning)
    environment = launcher.program_environment() | python_variables(os.environ, launcher.directory)
    _replace_process([program, *command[1:]], environment, ignore_sigpipe=False)


def _print_warning(message: str) -> None:
    print(f"llama: warning: {message}", file=sys.stderr, flush=True)


def _replace_process(
    command: Sequence[str], environment: Mapping[str, str], *, ignore_sigpipe: bool
) -> NoReturn:
    if sys.platform == "win32":
        # There is no real exec. The console sends Ctrl-C to the tool as well.
        signal.signal(signal.SIGINT, lambda *_: None)
        with start_in_windows_job(command, env=environment) as process:
            sys.exit(process.wait())
    # Python ignores these two, and an ignored signal stays so in the new program.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if not ignore_sigpipe:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(command[0], list(command), environment)
