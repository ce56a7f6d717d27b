"""Compares `llama.Model` with upstream's `llama bench`, on the installed natives and one model.

Run it with the Python that has llama installed. Every measurement has a process of its own, and the
two sides take turns, so that a busy moment falls on both. It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence

SLOWEST, LARGEST = 0.95, 1.1


def measure_model(options: argparse.Namespace) -> list[float]:
    """Tokens per second for a prompt and for a stream, each after a warm-up."""
    from llama import Model, capi

    context = max(options.prompt, options.generate) + 1
    with Model(
        options.model, context=context, threads=options.threads, gpu_layers=options.gpu_layers
    ) as model:
        prompt = random.Random(0).choices(model.tokenize(__doc__), k=options.prompt)
        model.generate(prompt, max_tokens=1)
        start = time.perf_counter()
        model.generate(prompt, max_tokens=1, seed=0)  # with a seed, nothing is reused
        prompt_seconds = time.perf_counter() - start

        # A model may end its text at any token, and `llama bench` goes on regardless.
        ends = capi.llama_vocab_is_eog
        capi.llama_vocab_is_eog = lambda vocab, token: ends(vocab, token) and False
        model.generate(prompt[:1], max_tokens=1)
        start = time.perf_counter()
        for _ in model.stream(prompt[:1], max_tokens=options.generate, seed=0):
            pass
        return [options.prompt / prompt_seconds, options.generate / (time.perf_counter() - start)]


def run(words: Sequence[object], env: Mapping[str, str] | None = None) -> tuple[bytes, float]:
    """The output of a command, and its peak memory in MiB."""
    command = list(map(str, words))
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=env) as child,
    ):
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            sys.stderr.buffer.write(log.read())
            sys.exit(f"failed with status {os.waitstatus_to_exitcode(status)}: {' '.join(command)}")
    return output, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def compare(options: argparse.Namespace) -> bool:
    interpreter = run([sys.executable, "-c", "pass"])[1]
    from llama._model.check.threads import default_threads

    threads = options.threads or default_threads()
    shared = ["-t", threads, "-p", options.prompt, "-n", options.generate]
    shared += ["-ngl", options.gpu_layers]

    def model_round() -> list[float]:
        output, memory = run([sys.executable, __file__, options.model, "--child", *shared])
        return [*json.loads(output), memory]

    def tool_round() -> list[float]:
        tool = ["-m", "llama", "bench", "-m", options.model, "-r", 1, "-o", "json"]
        output, memory = run([sys.executable, *tool, *shared])
        return [*(test["avg_ts"] for test in json.loads(output)), memory + interpreter]

    ours, theirs = list[list[float]](), list[list[float]]()
    sides = [(ours, model_round), (theirs, tool_round)]
    for _ in range(options.rounds):
        for results, measure in sides:
            results.append(measure())
        sides.reverse()

    print(f"{options.model}: {threads} threads, medians of {options.rounds} rounds")
    print(f"{'':<28}{'Model':>10}{'llama bench':>13}{'ratio':>8}  {'range':<11}target")
    labels = [
        f"prompt of {options.prompt}, tokens/s",
        f"generation of {options.generate}, tokens/s",
        "peak memory, MiB",
    ]
    all_met = True
    for column, label in enumerate(labels):
        model, tool = (statistics.median(row[column] for row in side) for side in (ours, theirs))
        ratios = [a[column] / b[column] for a, b in zip(ours, theirs, strict=True)]
        memory = label == labels[-1]
        met = model / tool <= LARGEST if memory else model / tool >= SLOWEST
        target = f"<= {LARGEST}" if memory else f">= {SLOWEST}"
        print(
            f"{label:<28}{model:>10.1f}{tool:>13.1f}{model / tool:>8.3f}  "
            f"{min(ratios):.2f}-{max(ratios):.2f}  {target} {'met' if met else 'MISSED'}"
        )
        all_met &= met
    print(f"The memory of llama bench includes {interpreter:.1f} MiB for an idle interpreter.")
    return all_met


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("model", help="a GGUF file; scripts/convert_model.py makes one")
    parser.add_argument("-t", "--threads", type=positive, help="default: that of Model")
    parser.add_argument("-p", "--prompt", type=positive, default=512, metavar="TOKENS")
    parser.add_argument("-n", "--generate", type=positive, default=128, metavar="TOKENS")
    parser.add_argument("-ngl", "--gpu-layers", type=int, default=-1, help="default: all")
    parser.add_argument("-r", "--rounds", type=positive, default=5)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not hasattr(os, "wait4"):
        parser.error("peak memory is read with wait4, which this system lacks")
    if not os.path.isfile(options.model):
        parser.error(f"{options.model} is not a file")
    if options.child:
        print(json.dumps(measure_model(options)))
    elif not compare(options):
        sys.exit(1)


if __name__ == "__main__":
    main()
