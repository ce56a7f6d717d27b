"""What sharing the cores costs: with a second process, or with more threads than cores."""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from typing import Any

from lib.bench.contestants import Contestant
from lib.bench.figures import Figure, against_earlier, figure, ratio
from lib.bench.models import small_q8_0
from lib.bench.rounds import Setup

# The number of processes, and of threads in each.
_CASES = {"alone": (1, 1), "two processes": (2, 1), "twice the threads": (1, 2)}
_MOST = {"two processes": 2.4, "twice the threads": 1.5}
_REQUEST = """
import sys, time, llama
with llama.Model(sys.argv[1], context=512, threads=int(sys.argv[2]), gpu_layers=0) as model:
    model.generate("Hi", max_tokens=1)
    print(flush=True)
    sys.stdin.readline()
    prompt, start = "The keeper lit the lamp and counted the ships. " * 8, time.perf_counter()
    model.generate(prompt, max_tokens=96, temperature=0)
    print(time.perf_counter() - start)
"""


def measure_sharing(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    model = small_q8_0(setup.ours.python)

    def each_case(wheel: Contestant) -> dict[str, float]:
        request = [str(wheel.python), "-I", "-Wignore", "-c", _REQUEST, str(model)]
        return {
            name: _slowest([*request, str(setup.threads * factor)], processes)
            for name, (processes, factor) in _CASES.items()
        }

    engines = {wheel.name: partial(each_case, wheel) for wheel in setup.wheels}
    series = setup.compete("a busy machine, in seconds", engines)
    ours = series["llama"]
    figures = [
        figure(f"time of {name}, over alone", *ratio(ours[name], ours["alone"]), most=most)
        for name, most in _MOST.items()
    ]
    if before := setup.baseline:
        for name in _MOST:
            label, times = f"over {before.name}: time of {name}", series[before.name][name]
            figures.append(against_earlier(label, *ratio(ours[name], times), is_speed=False))
    return series, figures


def _slowest(command: list[str], processes: int) -> float:
    """The seconds of the slowest request. All start together, once every model is loaded."""
    pipe = subprocess.PIPE
    children = [subprocess.Popen(command, stdin=pipe, stdout=pipe) for _ in range(processes)]
    for child in children:
        assert child.stdout
        child.stdout.readline()
    for child in children:
        assert child.stdin
        child.stdin.write(b"\n")
        child.stdin.flush()
    outputs = [child.communicate()[0] for child in children]
    if any(child.returncode for child in children):
        sys.exit("A request failed, as it says above.")
    return max(map(float, outputs))
