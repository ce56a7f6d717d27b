"""Runs `llama quantize`, with a progress bar in place of its log."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from llama._errors import ModelError
from llama._model.check.threads import default_threads
from llama_loader.internal import Launcher, explain

_TENSOR_LINE = re.compile(r"\[ *(\d+)/ *(\d+)\]")


def quantize(source: Path, out: Path, kind: str, *, verbose: bool) -> None:
    from tqdm import tqdm

    launcher, reasons = Launcher.from_settings(), []
    # A checkpoint may have come with some tensors quantized.
    command = [str(launcher.tool_path("llama")), "quantize", "--allow-requantize"]
    with (
        subprocess.Popen(
            [*command, str(source), str(out), kind, str(default_threads())],
            env=launcher.tool_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as tool,
        tqdm(desc=f"Quantizing to {kind}", unit="tensor", disable=verbose) as bar,
    ):
        for line in tool.stdout or ():
            if verbose:
                sys.stderr.write(line)
            if match := _TENSOR_LINE.match(line):
                bar.total = int(match[2])
                bar.update(int(match[1]) - bar.n)
            reasons += re.findall(r"(?:failed to quantize|ggml_validate_row_data): (.+)", line)
    if tool.returncode:
        why = "; ".join(reasons) or f"it ended with status {tool.returncode}"
        fix = "check the free space, or try another --type; --verbose shows the log"
        raise ModelError(explain(f"The model cannot be quantized to {kind}.", why=why, fix=fix))
