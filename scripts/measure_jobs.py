"""Holds conversion and `Model` to transformers and PEFT, and times `Model`'s batches.

Run it with a Python that has llama[cpu,build] and the dependency groups `test` and `checkpoints`.
It computes on the CPU, and exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama
from lib.bench.figures import Figure, figure, is_regression, line, ratio
from lib.bench.rounds import output_of
from lib.bench.tool import positive
from lib.environment import CHECKOUT
from llama_build.cache import cache_root
from llama_build.smoke.convert_model import smollm2

# The measures of accuracy and memory are tests, and these words select them.
_TESTS = [
    "tests/slow/core/test_convert.py",
    "tests/native/core/test_inspect.py",
    "tests/native/libraries/test_reranking.py",
    "-k",
    "test_measure_ or measured_peak or scores_are_those_of_transformers",
]
_PROMPTS, _PROMPT_TOKENS, _NEW_TOKENS, _PARALLEL = 64, 16, 32, 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-r", "--rounds", type=positive, default=5, help="default: 5")
    parser.add_argument("--only", choices=["accuracy", "speed"], help="speed needs no torch")
    options = parser.parse_args()
    missed = False
    if options.only != "speed":
        # With CI set, a test that is skipped for want of torch fails.
        command, env = [sys.executable, "-m", "pytest", "-v", *_TESTS], os.environ | {"CI": "true"}
        missed = subprocess.run(command, cwd=CHECKOUT, env=env).returncode != 0
    if options.only != "accuracy":
        figures = speed(smollm2(cache_root() / "models"), options.rounds)
        print(*map(line, figures), sep="\n")
        missed |= any(map(is_regression, figures))
    sys.exit(missed)


def speed(path: Path, rounds: int) -> list[Figure]:
    # `llama batched-bench` goes on past the end of a text, so both must.
    llama.capi.llama_vocab_is_eog = lambda vocab, token: False
    seconds = defaultdict(list)
    with llama.Model(path, gpu_layers=0) as model:
        words, chance = model.tokenize(__doc__), random.Random(0)
        prompts = [chance.choices(words, k=_PROMPT_TOKENS) for _ in range(_PROMPTS)]
        options: Any = {"temperature": 0, "max_tokens": _NEW_TOKENS}

        def score(count: int) -> None:
            """With a new prompt each time, of which nothing is reused."""
            model.score(chance.choices(words, k=500), [words[n : n + 5] for n in range(count)])

        work: dict[str, Callable[[], object]] = {
            "loop": lambda: [model.generate(prompt, **options) for prompt in prompts],
            "many": lambda: model.generate_many(prompts, _PARALLEL, **options),
            "one": lambda: score(1),
            "four": lambda: score(4),
        }
        for _ in range(rounds):
            for name, call in work.items():
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)
            seconds["tool"].append(_batched_bench(path, model.threads))

    def over(label: str, above: str, below: str, **target: Any) -> Figure:
        return figure(label, *ratio(seconds[above], seconds[below]), **target)

    return [
        over("generate_many over a loop (speed)", "loop", "many", least=3),
        over("generate_many over llama batched-bench (speed)", "tool", "many", least=0.9),
        over("four continuations over one (time)", "four", "one", most=1.2),
    ]


def _batched_bench(path: Path, threads: int) -> float:
    """Its seconds for the same work. The last token of an answer is sampled, and not computed."""
    settings = {"-t": threads, "-ngl": 0, "-c": 8192, "-npl": _PARALLEL, "--output-format": "jsonl"}
    settings |= {"-npp": _PROMPT_TOKENS, "-ntg": _NEW_TOKENS - 1}
    arguments = [str(word) for pair in settings.items() for word in pair]
    output = output_of(sys.executable, "-m", "llama", "batched-bench", "-m", path, *arguments)
    (result,) = (json.loads(each) for each in output.splitlines() if each.startswith("{"))
    return float(result["t"]) * _PROMPTS / _PARALLEL


if __name__ == "__main__":
    main()
