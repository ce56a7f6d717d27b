"""Models of 1B weights and more, on the CPU: against ik_llama.cpp and an earlier commit."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from lib.bench import ik, llama_bench, models
from lib.bench.contestants import Contestant
from lib.bench.figures import Figure, against_earlier, figure, ratio
from lib.bench.options import LONG_ROWS
from lib.bench.rounds import Engine, Series, Setup, measure, output_of
from llama_loader.system.host import detect_host

_MODELS: dict[str, Callable[[Path, str], Path]] = {
    "smollm2": models.large,
    "granite": models.granite,
    "qwen3": partial(models.with_random_weights, models.QWEN3_30B_A3B_PART),
    "llama": partial(models.with_random_weights, models.LLAMA_1B),
}
# They are dense, and their embedding table is their output layer: a token reads every weight.
_BANDWIDTH_ROWS = ("smollm2:Q4_K_M", "llama:Q8_0")
_BATCHED_ROW, _SEQUENCES = "smollm2:Q4_K_M", (8, 32)
_AVX2 = "haswell"
_IK = ("ik", "ik, repacked")
# Upstream warms up with the whole prompt, and ik_llama.cpp with one token. Here both run this many
# tokens first, as a test of its own whose result is dropped.
_WARM_UP = 16
_OPEN = """
import sys, time, llama
llama.load()
start = time.perf_counter()
with llama.Model(sys.argv[1], context=512, threads=int(sys.argv[2]), gpu_layers=0):
    print(time.perf_counter() - start)
"""
# Of the table that both `batched-bench` print: the sequences, and the tokens generated per second.
_BATCHED_LINE = re.compile(
    r"^\|(?: +\d+ \|){2} +(\d+) \|(?: +\S+ \|){4} +([\d.]+) \|", re.MULTILINE
)


def against_ik(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    measured: dict[str, Any] = {}
    figures: list[Figure] = []
    for only_avx2 in _limits(setup):
        for row in setup.asked.row:
            name, model = _name(row, only_avx2), _model(setup, row)
            prompt = 384 if row.startswith("smollm2") else 256
            engines = _bench_engines(setup, model, prompt, 32, only_avx2)
            if row in _BANDWIDTH_ROWS:
                engines["machine"] = partial(_bandwidth, setup)
            measured[name] = series = setup.compete(name, engines)
            if setup.baseline and not only_avx2:
                # Only now is the file sure to be in memory for whoever opens it first.
                openers = {c.name: partial(_open, setup, c, model) for c in setup.wheels}
                for engine, seconds in setup.compete(name, openers).items():
                    series[engine] |= seconds
            figures += figures_of(name, series, {"prompt": 1.25, "generation": 1.0})
    return measured, figures


def long_prompt_against_ik(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    # A measurement takes about a minute, so fewer rounds will do.
    setup, measured = replace(setup, rounds=-(-setup.rounds // 3)), {}
    only_avx2 = _limits(setup)[0]
    for row in (row for row in setup.asked.row if row in LONG_ROWS):
        name = f"{_name(row, only_avx2)}, 4,096 tokens"
        engines = _bench_engines(setup, _model(setup, row), 4096, 0, only_avx2)
        measured[name] = setup.compete(name, engines)
    aims = {"prompt": 1.0}
    return measured, [
        f for name, series in measured.items() for f in figures_of(name, series, aims)
    ]


def batches_against_ik(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    work = ["-m", _model(setup, _BATCHED_ROW), "-t", setup.threads, "-c", 512]
    work += ["-npp", 4, "-ntg", 8, "-npl", ",".join(map(str, _SEQUENCES))]
    # One cache for all sequences, which is all that ik_llama.cpp has.
    ours = ["-ngl", 0, "-fa", 1, "--kv-unified"]
    measured = {}
    for only_avx2 in _limits(setup):
        # Its flash attention takes the mask for that of one sequence, and aborts on several.
        theirs = [ik.llama_batched_bench(only_avx2=only_avx2), "-fa", 0]
        commands: dict[str, Sequence[object]] = {
            each.name: [*llama_bench.tool_of(each, "batched-bench"), *ours] for each in setup.wheels
        }
        commands |= dict(zip(_IK, (theirs, [*theirs, "-rtr"]), strict=True))
        engines = {
            name: partial(_batched, [*command, *work], _environment(only_avx2), setup.scratch)
            for name, command in commands.items()
        }
        name = _name(_BATCHED_ROW, only_avx2)
        measured[name] = setup.compete(name, engines)
    aims = {f"{count} sequences": 1.1 for count in _SEQUENCES}
    return measured, [
        f for name, series in measured.items() for f in figures_of(name, series, aims)
    ]


def figures_of(name: str, series: Series, aims: Mapping[str, float]) -> Iterator[Figure]:
    """For each of the speeds in `aims`, ik_llama.cpp has whichever setting is faster for it."""
    ours = series["llama"]
    for work, aim in aims.items():
        speed = ratio(ours[work], max((series[engine][work] for engine in _IK), key=median))
        yield figure(f"over ik_llama.cpp: {name}, {work}", *speed, least=aim, held=False)
    if "machine" in series:
        read = [a * b for a, b in zip(ours["generation"], ours["weights, GB"], strict=True)]
        share = ratio(read, series["machine"]["bandwidth, GB/s"])
        yield figure(f"generation over the bandwidth limit: {name}", *share, least=0.9, held=False)
    for commit in series.keys() - {"llama", "machine", *_IK}:
        for work in (work for work in (*aims, "peak memory", "time to open") if work in ours):
            label, values = (
                f"over {commit}: {name}, {work}",
                ratio(ours[work], series[commit][work]),
            )
            yield against_earlier(label, *values, is_speed=work in aims)


def _limits(setup: Setup) -> list[bool]:
    """Whether both sides are limited to AVX2, for each pass."""
    # Where AVX2 is the best that the CPU has, limiting both to it changes nothing.
    if setup.asked.cpu == "best" or setup.ours.version.endswith(_AVX2):
        return [False]
    if "avx2" in detect_host().cpu_features:
        return [True] if setup.asked.cpu else [False, True]
    return sys.exit("--cpu avx2: this CPU has no AVX2.") if setup.asked.cpu else [False]


def _name(row: str, only_avx2: bool) -> str:
    return f"{row}, both AVX2" if only_avx2 else row


def _model(setup: Setup, row: str) -> Path:
    name, kind = row.split(":")
    return _MODELS[name](setup.ours.python, kind)


def _environment(only_avx2: bool) -> dict[str, str]:
    variant = {"LLAMA_NATIVES_CPU": _AVX2} if only_avx2 else {}
    return {**os.environ, "LLAMA_NATIVES_BACKENDS": "cpu", **variant}


def _bench_engines(
    setup: Setup, model: Path, prompt: int, generate: int, only_avx2: bool
) -> dict[str, Engine]:
    work = ["-m", model, "-t", setup.threads, "-p", f"{_WARM_UP},{prompt}", "-n", generate]

    def engine(*command: object) -> dict[str, float]:
        tests, memory = llama_bench.run([*command, *work], _environment(only_avx2))
        speeds = {kind: test["avg_ts"] for kind, test in tests.items()}
        return {**speeds, "peak memory": memory, "weights, GB": tests["prompt"]["model_size"] / 1e9}

    engines: dict[str, Engine] = {
        each.name: partial(engine, *llama_bench.tool_of(each, "bench"), "-ngl", 0, "--no-warmup")
        for each in setup.wheels
    }
    theirs = ik.llama_bench(only_avx2=only_avx2)
    # Its own warm-up of one token stays. That token goes through all experts, and without a
    # warm-up the timed tokens would reuse its graph, at a tenth of the speed.
    return engines | {n: partial(engine, theirs, "-w", 1, "-rtr", i) for i, n in enumerate(_IK)}


def _bandwidth(setup: Setup) -> dict[str, float]:
    request = {"level": "bandwidth", "threads": setup.threads}
    return {"bandwidth, GB/s": measure(setup.ours.python, request) / 1e9}


def _open(setup: Setup, wheel: Contestant, model: Path) -> dict[str, float]:
    command = [str(wheel.python), "-I", "-c", _OPEN, str(model), str(setup.threads)]
    return {"time to open": float(output_of(*command, env=_environment(False)))}


def _batched(command: Sequence[object], env: Mapping[str, str], folder: Path) -> dict[str, float]:
    # ik_llama.cpp prints its table to stderr, and leaves a log in the working directory.
    words, pipe = list(map(str, command)), subprocess.PIPE
    child = subprocess.run(words, stdout=pipe, stderr=subprocess.STDOUT, env=env, cwd=folder)
    output = child.stdout.decode(errors="replace")
    rates = {int(count): float(rate) for count, rate in _BATCHED_LINE.findall(output)}
    if child.returncode or tuple(rates) != _SEQUENCES:
        sys.exit(f"{output[-2000:]}A measurement with {command[0]} failed.")
    return {f"{count} sequences": rate for count, rate in rates.items()}
