"""How every part of the benchmark measures: in rounds, taking turns, each time in a new process."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from lib.bench.contestants import Contestant
from llama_build import cache

_T = TypeVar("_T")
# It measures once, and gives each value by its name.
Engine = Callable[[], Mapping[str, float]]
# For each engine and each of its measures, one value a round.
Series = dict[str, dict[str, list[float]]]


@dataclass(frozen=True)
class Setup:
    ours: Contestant
    baseline: Contestant | None
    threads: int
    rounds: int
    scratch: Path
    asked: argparse.Namespace

    @property
    def wheels(self) -> list[Contestant]:
        return [self.ours, *([self.baseline] if self.baseline else [])]

    def turns(self, players: Sequence[_T]) -> Iterator[list[_T]]:
        """The order of each round. Each player goes first equally often."""
        for number in range(self.rounds):
            print(f"round {number + 1} of {self.rounds}", file=sys.stderr, flush=True)
            first = number % len(players)
            yield [*players[first:], *players[:first]]

    def compete(self, title: str, engines: Mapping[str, Engine]) -> Series:
        """Run all the rounds, and print each engine's medians."""
        print(title, file=sys.stderr, flush=True)
        series: Series = {name: defaultdict(list) for name in engines}
        for turn in self.turns(list(engines)):
            for name in turn:
                for kind, value in engines[name]().items():
                    series[name][kind].append(value)
        for name, measures in series.items():
            cells = "; ".join(f"{kind} {median(values):.5g}" for kind, values in measures.items())
            print(f"  {name:<14}{cells}", flush=True)
        return series


def output_of(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    child = subprocess.run(command, capture_output=True, text=True, errors="replace", env=env)
    if child.returncode:
        sys.exit(f"{child.stderr[-2000:]}A measurement with {command[0]} failed.")
    return child.stdout


def measure(python: Path, request: Mapping[str, object]) -> Any:
    """The result of child.py for `request`."""
    with cache.scratch() as folder:
        script = Path(__file__).with_name("child.py")
        output_of(python, "-I", script, json.dumps(request), folder / "result")
        return json.loads((folder / "result").read_text())
