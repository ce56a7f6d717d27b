"""A figure of the benchmark: a ratio of two medians from one run, with its target."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median
from typing import TypedDict


class Figure(TypedDict):
    label: str
    value: float
    # The lowest and the highest of the rounds.
    spread: list[float]
    target: str
    met: bool | None
    # The target was reached before, so missing it is a regression. Any other is an aim.
    held: bool


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, list[float]]:
    """Of the medians, and in each round."""
    return median(ours) / median(theirs), [a / b for a, b in zip(ours, theirs, strict=True)]


def figure(
    label: str,
    value: float,
    rounds: Sequence[float],
    *,
    least: float | None = None,
    most: float | None = None,
    held: bool = True,
) -> Figure:
    target = f">= {least}" if least else f"<= {most}" if most else ""
    met = value >= least if least else value <= most if most else None
    spread = [min(rounds), max(rounds)]
    return Figure(label=label, value=value, spread=spread, target=target, met=met, held=held)


def against_earlier(label: str, value: float, rounds: Sequence[float], *, is_speed: bool) -> Figure:
    """Nothing may be worse than in an earlier commit by more than 3%."""
    if is_speed:
        return figure(label, value, rounds, least=0.97)
    return figure(label, value, rounds, most=1.03)


def is_regression(each: Figure) -> bool:
    return each["held"] and each["met"] is False


def line(each: Figure) -> str:
    low, high = each["spread"]
    missed = "MISSED" if each["held"] else "not reached"
    outcome = {None: "", True: "met", False: missed}[each["met"]]
    numbers = f"{each['value']:6.3f} ({low:.2f} to {high:.2f})"
    return f"{each['label']:<76}{numbers}  {each['target']} {outcome}".rstrip()
