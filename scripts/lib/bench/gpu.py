"""On a GPU: `llama bench` against unpatched llama.cpp, and `Model` against `llama bench`."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lib.bench import llama_bench, models, tool
from lib.bench.contestants import ask
from lib.bench.figures import Figure, figure, ratio
from lib.bench.random_weights import Shape
from lib.bench.rounds import Setup, output_of

_SHAPES = {
    "Llama 3 8B": Shape(32, 4096, 14336, 32, 8, 128, 128256),
    # Half of the layers, so that it fits a GPU of 12 GB.
    "half of Qwen3-30B-A3B": Shape(24, 2048, 768, 32, 4, 128, 151936, experts=128, experts_used=8),
}
_TINY_SHAPES = {
    "a tiny Llama": Shape(2, 256, 512, 4, 2, 64, 512),
    "a tiny mixture of experts": Shape(2, 256, 256, 4, 2, 64, 512, experts=4, experts_used=2),
}
_WORKS = ("prompt", "generation")
# Each device with its backend, its name, and whether the backend's recipe calls it software.
_DEVICES = """
import json, llama
from llama_loader.internal import catalog, detect_host
devices = llama.load().devices
cpu = next(each.description for each in devices if each.kind == "cpu")
def is_software(device):
    info = catalog().backend_info(device.backend, detect_host().platform, {})
    return info.is_software(device.description, cpu)
gpus = [each for each in devices if each.kind in ("gpu", "igpu")]
print(json.dumps([[each.backend, each.description, is_software(each)] for each in gpus]))
"""


def against_upstream(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    asked, python = setup.asked, setup.ours.python
    devices = json.loads(ask(python, _DEVICES))
    require_gpu(devices, is_rehearsal=asked.rehearse)
    theirs = asked.upstream or _compiled(setup, devices[0][0])
    names = [name for _, name, _ in devices]
    print(f"on {', '.join(names)}, against {theirs}", file=sys.stderr, flush=True)
    prompt, generate = (16, 4) if asked.rehearse else (512, 128)
    work = ["-t", setup.threads, "-p", prompt, "-n", generate, "-ngl", -1]
    ours = llama_bench.tool_of(setup.ours, "bench")
    measured: dict[str, Any] = {"devices": names, "rehearsal": asked.rehearse}
    figures = []
    for name, shape in (_TINY_SHAPES if asked.rehearse else _SHAPES).items():
        model, seen = models.with_random_weights(shape, python, "Q4_K_M"), dict[str, str]()
        engines = {
            "llama bench": partial(_bench, [*ours, "-m", model, *work], seen),
            "upstream": partial(_bench, [theirs, "-m", model, *work], seen),
            "Model": partial(_model, [python, "-I", tool.__file__, model, "--child", *work]),
        }
        measured[name] = series = setup.compete(name, engines)
        for over, under, aim in (("llama bench", "upstream", 1.0), ("Model", "llama bench", 0.95)):
            for kind in _WORKS:
                label = f"{'rehearsal: ' * asked.rehearse}{over} over {under}: {name}, {kind}"
                speed = ratio(series[over][kind], series[under][kind])
                figures.append(
                    figure(label, *speed, least=None if asked.rehearse else aim, held=False)
                )
    return measured, figures


def require_gpu(devices: Sequence[tuple[str, str, bool]], *, is_rehearsal: bool) -> None:
    if not devices:
        sys.exit(
            "No GPU is in use, so the part gpu would time the CPU.\n"
            "  fix: name its module with --backend. `llama doctor` says why one is skipped.\n"
            "       To rehearse on lavapipe, set GGML_VK_VISIBLE_DEVICES=0 and add --rehearse"
        )
    for _, name, is_software in devices:
        if is_software and not is_rehearsal:
            sys.exit(
                f"{name} is a software device, so the part gpu would time the CPU.\n"
                "  fix: hide it, or add --rehearse to try the procedure"
            )


def require_same_gpu(program: object, test: Mapping[str, Any], seen: dict[str, str]) -> None:
    """`seen` has what the earlier programs computed on, and gains what this one did."""
    if not test["gpu_info"]:
        sys.exit(
            f"{program} found no GPU, and timed the CPU.\n"
            "  fix: build it for this GPU's backend, and check that it finds the driver"
        )
    backends = [name for name in test["backends"].split(",") if name != "RPC"]
    seen[str(program)] = f"{test['gpu_info']} through {', '.join(backends)}"
    if len({*seen.values()}) > 1:
        uses = "".join(f"\n  {name}: {device}" for name, device in seen.items())
        sys.exit(f"The two sides compute on different devices, so they cannot be compared.{uses}")


def _compiled(setup: Setup, in_use: str) -> Path:
    from lib.bench import upstream  # it needs the builder's packages

    # A small wheel's name also says which architecture to compile.
    backend = setup.asked.backend if setup.asked.backend.startswith(in_use) else in_use
    return upstream.llama_bench(backend, optimised=not setup.asked.rehearse)


def _bench(command: Sequence[object], seen: dict[str, str]) -> dict[str, float]:
    tests, _ = llama_bench.run(command)
    require_same_gpu(command[0], tests["prompt"], seen)
    return {kind: tests[kind]["avg_ts"] for kind in _WORKS}


def _model(command: Sequence[object]) -> dict[str, float]:
    return dict(zip(_WORKS, json.loads(output_of(*map(str, command))), strict=True))
