"""Runs upstream's completion, bench and server on one device."""

from __future__ import annotations

import json
import re

from llama._errors import native_failure
from llama._server.captured_run import run_captured
from llama._server.server import Server
from llama._server.tool_command import tool_command

_TOKENS = 8
_FIX = "run that tool by itself to see its whole log"


def run_tools(path: str, device: str, layers: int, prompt: int, steps: int) -> dict[str, float]:
    """Returns bench's tokens a second. Raises ModelError if a tool fails."""
    shared = ["-m", path, "-dev", device if layers else "none", "-ngl", str(layers)]
    options = ["-no-cnv", "--no-display-prompt", "--ignore-eos", "-c", "256", "--temp", "0", "-v"]
    text, log = _tool("completion", *shared, *options, "-p", "Once", "-n", str(_TOKENS))
    if not text.strip():
        raise native_failure("llama completion wrote no text.", [], _FIX)
    if layers and not re.search(rf"offloaded {layers}/\d+ layers to GPU", log):
        raise native_failure(f"llama completion did not put {layers} layers on {device}.", [], _FIX)

    with Server(path, context=256, devices=[device], gpu_layers=layers) as server:
        request = {"prompt": "Once", "n_predict": _TOKENS, "temperature": 0, "ignore_eos": True}
        count = server.request("/completion", request)["tokens_predicted"]
    if count != _TOKENS:
        raise native_failure(f"llama serve wrote {count} of {_TOKENS} tokens.", [], _FIX)

    rows, _ = _tool("bench", *shared, "-p", str(prompt), "-n", str(steps), "-r", "2", "-o", "json")
    return {"generation" if row["n_gen"] else "prompt": row["avg_ts"] for row in json.loads(rows)}


def _tool(name: str, *arguments: str) -> tuple[str, str]:
    """Its output and its log."""
    command, environment = tool_command(name, arguments, lambda _: None, ("LLAMA_ARG_",))
    result = run_captured(command, environment)
    if result.returncode:
        what = f"llama {name} ended with status {result.returncode}."
        raise native_failure(what, result.stderr.splitlines()[-3:], _FIX)
    return result.stdout, result.stderr
