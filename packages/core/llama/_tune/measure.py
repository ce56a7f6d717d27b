"""Measures the CPU variants with upstream's benchmark, on the user's model or a generated one."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from llama._errors import ModelError
from llama._model.check.threads import default_threads
from llama._model.load.weights import check_file
from llama._synthetic import random_model
from llama._tune.rounds import ROUNDS, Results, Speed, compete
from llama_loader import NativesError
from llama_loader.internal import Launcher, Tuning, explain, printable

_PROMPT_TOKENS, _GENERATED_TOKENS = 64, 16
# A variant may take this many times as long as the usual one, and a second more.
_PATIENCE = 3


def measure_variants(
    tuning: Tuning, model: str | None, threads: int | None, say: Callable[[str], object]
) -> tuple[Results, Mapping[str, str]]:
    """Each variant's speeds, and why some dropped out. Both are empty if only one can run."""
    usual, launchers = tuning.usual, tuning.launchers
    launchers[usual].tool_path("llama")
    others = [name for name in launchers if name != usual]
    if not others:
        return {}, {}
    # A cache that cannot be written should fail before the measurements.
    tuning.file.parent.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="llama-tune-") as scratch:
        if model is None:
            say("generating a model")
        path = _generated(launchers[usual], Path(scratch)) if model is None else _given(model)
        bench = _Bench(launchers, usual, path, threads or default_threads())

        def measure(name: str, number: int) -> Speed | None:
            say(f"round {number} of at most {ROUNDS}: {name}")
            return bench.measure(name)

        return compete(usual, others, measure), bench.dropped


def _given(model: str) -> Path:
    try:
        check_file(model)
    except ModelError as error:
        raise NativesError(str(error)) from None
    if "," in Path(model).name:
        headline = f"{model} has a comma in its name, which `llama bench` takes for two models."
        raise NativesError(explain(headline, fix="rename the file, or link to it"))
    return Path(model)


def _generated(launcher: Launcher, folder: Path) -> Path:
    """In Q4_K_M, the usual quantization, and larger than most CPUs' caches."""
    random_model.decoder(width=1024, hidden=2816, layers=6).write(folder / "f16.gguf")
    _run_tool(launcher, folder, "quantize", "f16.gguf", "q4_k_m.gguf", "Q4_K_M")
    return folder / "q4_k_m.gguf"


def _run_tool(
    launcher: Launcher, folder: Path, *arguments: str, timeout: float | None = None
) -> bytes:
    environment = {**launcher.tool_environment(), "GGML_NO_BACKTRACE": "1"}
    result = subprocess.run(
        [launcher.tool_path("llama"), *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=timeout,
    )
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        headline = f"`llama {arguments[0]}` ended with status {result.returncode}."
        fix = "check the model with `llama bench -v -m MODEL`, and the natives with `llama doctor`"
        raise NativesError(explain(headline, why=said, fix=fix))
    return result.stdout


class _Bench:
    """Runs `llama bench`. `dropped` says why each variant that gave no result is out."""

    def __init__(
        self, launchers: Mapping[str, Launcher], usual: str, model: Path, threads: int
    ) -> None:
        # The tool runs in the model's folder, whose path may have a comma.
        self._launchers, self._usual, self._folder = launchers, usual, model.parent
        self._arguments = ["bench", "-m", f"./{model.name}", "-t", str(threads), "-r", "1"]
        self._arguments += ["-o", "json"]
        self._arguments += ["-p", str(_PROMPT_TOKENS), "-n", str(_GENERATED_TOKENS)]
        self._timeout: float | None = None
        self.dropped: dict[str, str] = {}

    def measure(self, name: str) -> Speed | None:
        """Only a failure of the usual variant, which is measured first, ends the command."""
        start, is_usual = time.monotonic(), name == self._usual
        try:
            timeout = None if is_usual else self._timeout
            output = _run_tool(
                self._launchers[name], self._folder, *self._arguments, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            self.dropped[name] = "stopped: far slower"
            return None
        except NativesError as error:
            if is_usual:
                raise
            self.dropped[name] = printable(str(error).partition("\n")[0])
            return None
        if is_usual:
            self._timeout = _PATIENCE * (time.monotonic() - start) + 1
        prompt, generation = json.loads(output.decode(errors="replace"), strict=False)
        return Speed(prompt["avg_ts"], generation["avg_ts"])
