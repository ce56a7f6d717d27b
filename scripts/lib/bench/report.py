"""Turns the measurements of the small models into ratios, and holds those to their targets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from statistics import geometric_mean, median
from typing import Any

from lib.bench.figures import Figure, against_earlier, figure, ratio

Results = Mapping[str, Any]

LEVELS = {"engine": "C API", "call": "Python call"}
KINDS = ("prompt", "generation")
SOURCE_BUILD = "llama-cpp-python"
_MEAN_TARGETS = {SOURCE_BUILD: 1.10, "xllamacpp": 1.35}
_SLOWEST_SINGLE, _MEMORY, _START, _REBUILD_SECONDS = 0.97, 1.03, 1.1, 10


def series(results: Results, level: str, model: str, name: str, kind: str) -> list[float]:
    """One value for each round."""
    runs = results["runs"]
    return [r[kind] for r in runs if (r["level"], r["model"], r["name"]) == (level, model, name)]


def summary(results: Results) -> list[Figure]:
    figures = []
    models = list(results["weight_bytes"])
    for level, title in LEVELS.items():
        for peer, target in _MEAN_TARGETS.items():
            least = _SLOWEST_SINGLE if peer == SOURCE_BUILD else None
            parts = {
                f"{title} over {peer}: {model}, {kind}": _over(results, level, model, peer, kind)
                for model in models
                for kind in KINDS
            }
            figures += [figure(label, *part, least=least) for label, part in parts.items()]
            values, rounds = zip(*parts.values(), strict=True)
            means = list(map(geometric_mean, zip(*rounds, strict=True)))
            label = f"{title} over {peer}: geometric mean"
            figures.append(figure(label, geometric_mean(values), means, least=target))
        for model in models:
            label = f"{title} over {SOURCE_BUILD}: {model}, peak memory"
            memory = _over(results, level, model, SOURCE_BUILD, "memory")
            figures.append(figure(label, *memory, most=_MEMORY))
    for model, size in results["weight_bytes"].items():
        read = [size * rate for rate in series(results, "engine", model, "llama", "generation")]
        label = f"generation over the bandwidth limit: {model}"
        figures.append(figure(label, *ratio(read, results["bandwidth"])))
    starts, seconds = results["start_seconds"], results["rebuild_seconds"]
    start = ratio(starts["llama"], starts["xllamacpp"])
    return [
        *figures,
        figure("time to import and load over xllamacpp", *start, most=_START),
        figure("seconds to build with nothing changed", seconds, [seconds], most=_REBUILD_SECONDS),
    ]


def over_baseline(results: Results, baseline: str) -> list[Figure]:
    return [
        against_earlier(
            f"{title} over {baseline}: {model}, {kind}",
            *_over(results, level, model, baseline, kind),
            is_speed=kind in KINDS,
        )
        for level, title in LEVELS.items()
        for model in results["weight_bytes"]
        for kind in (*KINDS, "memory")
    ]


def medians(results: Results) -> Iterator[str]:
    """The absolute speeds and sizes behind the figures."""
    yield "medians: prompt and generation in tokens/s, peak memory in MiB"
    for level, title in LEVELS.items():
        for model in results["weight_bytes"]:
            for name in results["versions"]:
                rows = (series(results, level, model, name, kind) for kind in (*KINDS, "memory"))
                cells = "".join(f"{median(row):>9.1f}" for row in rows)
                yield f"{title:<13}{model:<24}{name:<18}{cells}"
    yield f"read bandwidth: {median(results['bandwidth']) / 1e9:.1f} GB/s"
    for name, seconds in results["start_seconds"].items():
        yield f"import and load of {name}: {median(seconds) * 1000:.1f} ms"


def _over(
    results: Results, level: str, model: str, peer: str, kind: str
) -> tuple[float, list[float]]:
    ours, theirs = (series(results, level, model, name, kind) for name in ("llama", peer))
    return ratio(ours, theirs)
