"""Runs a `llama-bench`, whether ours, upstream's or ik_llama.cpp's, and reads what it prints."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from lib.bench import tool
from lib.bench.contestants import Contestant


def tool_of(contestant: Contestant, name: str) -> list[str]:
    return [str(contestant.python), "-I", "-m", "llama", name]


def run(
    command: Sequence[object], env: Mapping[str, str] | None = None
) -> tuple[dict[str, dict[str, Any]], float]:
    """The last test of "prompt" and of "generation", and the process's peak memory in MiB."""
    output, memory = tool.run([*command, "-fa", 1, "-r", 1, "-o", "json"], env)
    # ik_llama.cpp prints a line of its own into the list.
    tests = json.loads(b"".join(text for text in output.splitlines() if not text.startswith(b"=")))
    return {"prompt" if test["n_prompt"] else "generation": test for test in tests}, memory
