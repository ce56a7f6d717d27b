"""The check of one device. It has a process of its own, since a driver may abort or hang."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any

import llama_loader
from llama._check.logits import CONTEXT, Rows, Run, error, prompt, tolerance
from llama._check.models import write_models
from llama._check.tools import run_tools
from llama._errors import ModelError
from llama._model.model import Model
from llama_loader.internal import GPU_KINDS

# What is timed, in tokens.
_PROMPT, _STEPS = 64, 16


def main(device: str, folder: str, named: str) -> None:
    """Prints each finding as soon as it is known, in the form that the loader's children use.

    The CPU comes first, lists the GPUs, and leaves the models and its logits in `folder`.
    """
    try:
        devices = llama_loader.load().devices
        if device == "CPU":
            gpus = [
                {"name": each.name, "description": each.description, "backend": each.backend}
                for each in devices
                if each.kind in GPU_KINDS
            ]
            cpu = next(each.description.strip() for each in devices if each.name == "CPU")
            _report(description=cpu, gpus=gpus)
        _check(device, Path(folder, "expected.json"), named)
    except (ModelError, llama_loader.NativesError, OSError) as failure:
        _report(detail=str(failure))


def _report(**findings: Any) -> None:
    os.write(1, f"\nllama-probe\tfound\t{json.dumps(findings)}\n".encode())


def _check(device: str, shared: Path, named: str) -> None:
    expected: dict[str, Rows] = {}
    if device == "CPU":
        paths = {"MODEL": named} if named else write_models(shared.parent)
    else:
        paths, expected = json.loads(shared.read_bytes())

    _report(failure="the model did not run")
    wanted = None if named else -1
    errors: dict[str, dict[str, float | None]] = {}
    for name, path in paths.items():
        with Model(path, context=CONTEXT, devices=[device], gpu_layers=wanted) as model:
            if device not in model.devices:
                raise ModelError(f"No layer of {path} fits on {device}.")
            run, layers = Run(path, model, device), model.gpu_layers
        plain = run.logits(flash=False)
        reference = expected.setdefault(name, plain)
        errors[name] = {
            "with": error(run.logits(flash=True), reference),
            "without": error(plain, reference),
        }
        _report(errors=errors)
    if device == "CPU":
        shared.write_text(json.dumps([paths, expected]), encoding="ascii")
    limit = tolerance(bool(named))
    for way in ("with", "without"):
        values = {name: each[way] for name, each in errors.items()}
        if wrong := [name for name, value in values.items() if value is None or value > limit]:
            _report(failure=f"its logits are wrong {way} flash attention, for {', '.join(wrong)}")
            return

    with Model(path, context=CONTEXT, devices=[device], gpu_layers=wanted) as model:
        speeds = {
            "Model": {"prompt": _rate(model, _PROMPT, 1), "generation": _rate(model, 1, _STEPS)}
        }
    _report(speeds=speeds, failure="a tool failed")
    speeds["bench"] = run_tools(path, device, layers, _PROMPT, _STEPS)
    _report(speeds=speeds, failure="")


def _rate(model: Model, count: int, steps: int) -> float:
    """Tokens a second, in the better of two runs: the first compiles kernels."""
    rates, tokens = [], prompt(model, count + 2)
    # Prompts that start differently share no cache.
    for first in (1, 2):
        start = time.perf_counter()
        answer = model.generate(tokens[first : first + count], max_tokens=steps, temperature=0)
        rates.append(max(count, answer.usage.completion_tokens) / (time.perf_counter() - start))
    return max(rates)
