"""Runs the parts of the benchmark that were asked for, and reports their figures."""

from __future__ import annotations

import argparse
import json
import os
import pkgutil
import sys
from pathlib import Path

from lib.bench import options
from lib.bench.contestants import Contestant, build, earlier, installed, ours
from lib.bench.figures import is_regression, line
from lib.bench.rounds import Setup
from llama._model.check.threads import default_threads
from llama_build import cache
from llama_build.errors import BuildError
from llama_loader.system.cpu_info import cpu_model

# By name, so that a part runs without the packages that only another needs.
_PARTS = {
    "small": "small_models:against_bindings",
    "baseline": "small_models:against_baseline",
    "busy": "busy:measure_sharing",
    "large": "large_models:against_ik",
    "long": "large_models:long_prompt_against_ik",
    "batched": "large_models:batches_against_ik",
    "embedding": "embedding:against_onnx_runtime",
    "gpu": "gpu:against_upstream",
}


def main() -> None:
    asked = options.parse(__doc__)
    asked.out.mkdir(parents=True, exist_ok=True)
    cpu = "; ".join(" ".join(text.split()) for text in cpu_model().splitlines())
    # The GPU is first, since it may refuse.
    names = sorted(asked.only, key=lambda name: name != "gpu")
    names += ["baseline"] if asked.baseline and "small" in names else []
    with cache.scratch() as scratch:
        # No setting of this user's, and no result of `llama tune`, takes part.
        for name in [name for name in os.environ if name.startswith("LLAMA_NATIVES_")]:
            del os.environ[name]
        os.environ["LLAMA_NATIVES_CACHE"] = str(scratch / "natives")
        contestant = _contestant(asked, scratch)
        before = earlier(scratch / "baseline", asked.baseline) if asked.baseline else None
        threads = asked.threads or default_threads()
        setup = Setup(contestant, before, threads, asked.rounds, scratch, asked)
        parts = {name: pkgutil.resolve_name(f"lib.bench.{_PARTS[name]}")(setup) for name in names}
    figures = [each for _, part in parts.values() for each in part]
    results = {"cpu": cpu, "llama": contestant.version, "threads": threads, "summary": figures}
    results |= {name: measured for name, (measured, _) in parts.items()}
    (asked.out / "benchmark.json").write_text(json.dumps(results, indent=1) + "\n", "utf-8")
    print(f"{cpu}; llama {contestant.version}; {threads} threads")
    print(*map(line, figures), f"The results are in {asked.out}", sep="\n")
    sys.exit(any(map(is_regression, figures)))


def _contestant(asked: argparse.Namespace, scratch: Path) -> Contestant:
    if asked.installed:
        return installed(Path(sys.executable))
    build(scratch / "wheels", "cpu", asked.backend)
    return ours(scratch / "llama", scratch / "wheels", asked.backend)


if __name__ == "__main__":
    try:
        main()
    except BuildError as error:
        sys.exit(str(error))
