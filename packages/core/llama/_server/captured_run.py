"""Runs a tool whose output the package itself reads."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence

from llama._server.options import without_config_files


def run_captured(
    command: Sequence[str], environment: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    """It gets no input and reads no llama.cpp/config.ini. The caller judges its status."""
    return subprocess.run(
        command,
        env=without_config_files(environment),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
