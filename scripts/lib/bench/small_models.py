"""Two small models: the wheels against llama-cpp-python, xllamacpp and an earlier commit."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from lib.bench.chart import chart
from lib.bench.contestants import Contestant, ask, build, peers
from lib.bench.figures import Figure
from lib.bench.models import models, weight_bytes
from lib.bench.report import LEVELS, medians, over_baseline, summary
from lib.bench.rounds import Setup, measure
from llama_build.files import write_text

_WORK = {"generate": 64, "context": 512, "batch": 512}
_PROMPT_TOKENS = 256
_TEXT = "The keeper climbed the stairs, lit the lamp and counted the ships that passed. " * 40
_STARTS = {
    "llama": "import llama; llama.load()",
    "xllamacpp": "import xllamacpp; xllamacpp.get_device_info()",
}
_STARTS_PER_ROUND = 3


def _start_seconds(contestant: Contestant) -> float:
    timed = "from time import perf_counter as now; start = now(); {}; print(now() - start)"
    return float(ask(contestant.python, timed.format(_STARTS[contestant.package])))


def _compete(setup: Setup, contestants: Sequence[Contestant]) -> dict[str, Any]:
    python, threads = setup.ours.python, setup.threads
    files = models(python)
    tokenize = "import llama; print(llama.Model({!r}, vocab_only=True).tokenize({!r}))"
    prompts = {
        name: json.loads(ask(python, tokenize.format(str(file), _TEXT)))[:_PROMPT_TOKENS]
        for name, file in files.items()
    }
    runs, starts, bandwidth = [], defaultdict(list), []
    for turn in setup.turns(contestants):
        bandwidth.append(measure(python, {"level": "bandwidth", "threads": threads}))
        for model, file in files.items():
            work = {**_WORK, "model": str(file), "prompt": prompts[model], "threads": threads}
            for level in LEVELS:
                for each in turn:
                    who = {"level": level, "name": each.package, "libraries": each.libraries}
                    result = measure(each.python, work | who)
                    runs.append({"model": model, "level": level, "name": each.name, **result})
        for each in turn * _STARTS_PER_ROUND:
            if each.package in _STARTS:
                starts[each.name].append(_start_seconds(each))
    return {
        "settings": {**_WORK, "prompt": _PROMPT_TOKENS, "threads": threads},
        "versions": {each.name: each.version for each in contestants},
        "weight_bytes": {name: weight_bytes(file) for name, file in files.items()},
        "bandwidth": bandwidth,
        "start_seconds": starts,
        "runs": runs,
    }


def against_bindings(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    results = _compete(setup, [setup.ours, *peers()])
    results["rebuild_seconds"] = build(setup.scratch / "wheels", "cpu")
    write_text(setup.asked.out / "benchmark.svg", chart(results))
    print(*medians(results), sep="\n")
    return results, summary(results)


def against_baseline(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    results = _compete(setup, setup.wheels)
    return results, over_baseline(results, setup.asked.baseline)
