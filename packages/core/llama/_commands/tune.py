"""`llama tune`: measure the CPU variants with upstream's benchmark, and remember the fastest."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Mapping
from statistics import median

from llama._tune.measure import measure_variants
from llama._tune.rounds import Results, gains, winner
from llama_loader.internal import Tuning


def run(options: argparse.Namespace) -> int:
    tuning = Tuning()
    usual = tuning.usual
    if options.forget:
        tuning.choose(usual)
        print(f"The loader chooses {usual}, as usual.")
        return 0
    results, dropped = measure_variants(tuning, options.model, options.threads, _say)
    if not results:
        print(f"Only {usual} can run here, so there is nothing to choose.")
        return 0
    print(*_table(results, usual, dropped), sep="\n")

    best = winner(results, usual)
    tuning.choose(best)
    if best == usual:
        print(f"No variant is clearly faster than {best}, which the loader chooses as usual.")
    else:
        print(f"The loader will choose {best}. To undo that: llama tune --forget")
    if tuning.forced:
        print(f"LLAMA_NATIVES_CPU={tuning.forced} is set, and overrides this.")
    return 0


def _say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def _table(results: Results, usual: str, dropped: Mapping[str, str]) -> Iterator[str]:
    yield f"{'variant':<16}{'prompt/s':>10}{'tokens/s':>10}{'rounds':>8}  over {usual} (range)"
    for name, speeds in results.items():
        if name in dropped:
            yield f"{name:<16}  {dropped[name]}"
            continue
        prompt, generation = map(median, zip(*speeds, strict=True))
        ratios = gains(results, name, usual)
        gain = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        yield f"{name:<16}{prompt:>10.1f}{generation:>10.1f}{len(speeds):>8}  {gain}"
