"""Decides whether a CPU variant is clearly faster than the usual one, on a noisy machine."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

ROUNDS = 7
# A variant that is this far behind the usual one in each of its rounds gets no more.
_HOPELESS = 0.85
_CLEAR_GAIN = 1.05
# A gain in one kind of work may cost the other no more than this.
_TOLERATED_LOSS = 0.97


class Speed(NamedTuple):
    """Tokens per second."""

    prompt: float
    generation: float

    @property
    def overall(self) -> float:
        return math.sqrt(self.prompt * self.generation)


Results = Mapping[str, Sequence[Speed]]


def compete(
    usual: str, others: Sequence[str], measure: Callable[[str, int], Speed | None]
) -> Results:
    """Each variant's speed in each round that it ran. `measure` gives None for one that drops out.

    The variants take turns, so that a busy moment falls on all of them.
    """
    running = [usual, *others]
    results: dict[str, list[Speed]] = {name: [] for name in running}
    for number in range(1, ROUNDS + 1):
        for name in running[:: 1 if number % 2 else -1]:
            if speed := measure(name, number):
                results[name].append(speed)
        running = [
            name
            for name in running
            if len(results[name]) == number and max(gains(results, name, usual)) > _HOPELESS
        ]
        if running == [usual]:
            break
    return results


def gains(results: Results, name: str, usual: str) -> list[float]:
    """Its overall speed over that of the usual variant, round by round."""
    return [a.overall / b.overall for a, b in zip(results[name], results[usual], strict=False)]


def winner(results: Results, usual: str) -> str:
    """The usual variant, unless another was ahead in every round, and clearly so in most."""

    def is_clearly_faster(name: str) -> bool:
        if len(results[name]) < ROUNDS:
            return False
        pairs = list(zip(results[name], results[usual], strict=True))
        worst = min(median(a[kind] / b[kind] for a, b in pairs) for kind in range(2))
        rounds = gains(results, name, usual)
        return min(rounds) > 1 and median(rounds) >= _CLEAR_GAIN and worst >= _TOLERATED_LOSS

    faster = filter(is_clearly_faster, results)
    return max(faster, key=lambda name: median(gains(results, name, usual)), default=usual)
