"""Runs the parts of the benchmark that were asked for, and reports their figures."""

from __future__ import annotations

import json
import os
import sys

from lib.bench import busy, embedding, large_model, options, small_models
from lib.bench.contestants import build, earlier, ours
from lib.bench.figures import is_regression, line
from lib.bench.rounds import Setup
from llama._model.check.threads import default_threads
from llama_build import cache
from llama_build.files import write_text
from llama_loader.system.cpu_info import cpu_model

_PARTS = {
    "small": small_models.against_bindings,
    "busy": busy.measure_sharing,
    "large": large_model.against_ik,
    "long": large_model.long_prompt_against_ik,
    "embedding": embedding.against_onnx_runtime,
}


def main() -> None:
    asked = options.parser(__doc__).parse_args()
    asked.out.mkdir(parents=True, exist_ok=True)
    cpu = "; ".join(" ".join(text.split()) for text in cpu_model().splitlines())
    with cache.scratch() as scratch:
        # No setting of this user's, and no result of `llama tune`, takes part.
        for name in [name for name in os.environ if name.startswith("LLAMA_NATIVES_")]:
            del os.environ[name]
        os.environ["LLAMA_NATIVES_CACHE"] = str(scratch / "natives")
        build(scratch / "wheels", "cpu", "vulkan")
        contestant = ours(scratch / "llama", scratch / "wheels", "vulkan")
        threads = asked.threads or default_threads()
        setup = Setup(contestant, threads, asked.rounds, scratch, asked.out)
        parts = {name: _PARTS[name](setup) for name in asked.only or options.PARTS}
        if asked.baseline:
            before = earlier(scratch / "baseline", asked.baseline)
            parts["baseline"] = small_models.against_baseline(setup, before)
    figures = [each for _, part in parts.values() for each in part]
    results = {"cpu": cpu, "llama": contestant.version, "threads": threads, "summary": figures}
    results |= {name: measured for name, (measured, _) in parts.items()}
    write_text(asked.out / "benchmark.json", json.dumps(results, indent=1) + "\n")
    print(f"{cpu}; llama {contestant.version}; {threads} threads")
    print(*map(line, figures), f"The results are in {asked.out}", sep="\n")
    sys.exit(any(map(is_regression, figures)))


if __name__ == "__main__":
    main()
