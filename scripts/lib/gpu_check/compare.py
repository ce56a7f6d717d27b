"""Given MODEL, THREADS, WIDTH and REPORT, writes a model, and compares and times GPUs and the CPU.

REPORT becomes a JSON file that maps the GPUs' names to their descriptions.
"""

import ctypes
import json
import os
import random
import sys
import time
from pathlib import Path

import llama
from llama import capi
from llama._synthetic import random_model
from llama._synthetic.gguf_writer import Q8_0

# The squared error over the squared logits. Backends round differently, and the CPU quantizes
# its activations; a broken kernel is wrong by far more.
TOLERANCE = 5e-3
_PROMPT, _STEPS = 256, 32


def write_model(path: Path, width: int) -> None:
    random_model.decoder(
        width=width,
        hidden=3 * width,
        layers=width // 128,
        kv_heads=width // 128,
        weights=Q8_0,
        embedding_gain=width**0.5,
    ).write(path)
    print(f"a random Q8_0 model of {path.stat().st_size / 1e6:.0f} MB", flush=True)


def _tokens(count: int, seed: int) -> list[int]:
    return random.Random(seed).choices(range(len(random_model.TOKENS)), k=count)


def logits(path: str, device: str, threads: int) -> list[list[float]]:
    """After a batch and after each of a few single tokens, which reach different kernels."""
    gpus = [] if device == "CPU" else [capi.ggml_backend_dev_by_name(device.encode())]
    model_params = capi.llama_model_default_params()
    model_params.devices = (capi.ggml_backend_dev_t * 2)(*gpus)
    model_params.n_gpu_layers = -1 if gpus else 0
    model = capi.llama_model_load_from_file(os.fsencode(path), model_params)
    params = capi.llama_context_default_params()
    params.n_ctx, params.n_threads, params.n_threads_batch = 512, threads, threads
    context = capi.llama_init_from_model(model, params) if model else None
    if not context:
        sys.exit(f"the model cannot be loaded on {device}")
    rows = []
    for seed, count in enumerate([64, 1, 1, 1, 1]):
        tokens = (ctypes.c_int32 * count)(*_tokens(count, seed))
        if status := capi.llama_decode(context, capi.llama_batch_get_one(tokens, count)):
            sys.exit(f"computing on {device} failed with status {status}")
        row = capi.llama_get_logits_ith(context, -1)
        rows.append([float(row[index]) for index in range(len(random_model.TOKENS))])
    capi.llama_free(context)
    capi.llama_model_free(model)
    return rows


def error(actual: list[list[float]], expected: list[list[float]]) -> float:
    """That of the worst row. A NaN counts as infinite."""
    errors = [
        sum((a - e) ** 2 for a, e in zip(got, row, strict=True)) / sum(e**2 for e in row)
        for got, row in zip(actual, expected, strict=True)
    ]
    return max(value if value >= 0 else float("inf") for value in errors)


def rate(model: llama.Model, prompt: int, steps: int) -> float:
    """Tokens a second, at best. The first run compiles kernels; new prompts share no cache."""
    seconds = []
    for seed in range(3):
        tokens, start = _tokens(prompt, seed + prompt), time.perf_counter()
        model.generate(tokens, max_tokens=steps, temperature=0)
        seconds.append(time.perf_counter() - start)
    return max(prompt, steps) / min(seconds)


def main(path: str, threads: int, report: Path) -> int:
    devices = [device for device in llama.load().devices if device.kind in ("gpu", "igpu")]
    cpu = next(device.description for device in llama.load().devices if device.kind == "cpu")
    gpus = {device.name: device.description for device in devices}
    report.write_text(json.dumps({"cpu": cpu, "gpus": gpus}))
    print(f"{'device':<12}{'error':>10}{'prompt tok/s':>15}{'generation tok/s':>19}", flush=True)
    expected, failures = None, 0
    for name in ("CPU", *(device.name for device in devices)):
        with llama.Model(path, context=512, threads=threads or None, devices=[name]) as model:
            actual = logits(path, name, model.threads)
            expected = expected or actual
            deviation = error(actual, expected)
            speeds = f"{rate(model, _PROMPT, 1):>15.1f}{rate(model, 1, _STEPS):>19.1f}"
            remark = f"  threads: {model.threads}" if name == "CPU" else ""
        if deviation > TOLERANCE:
            failures, remark = failures + 1, f"  WRONG: the limit is {TOLERANCE:.0e}"
        print(f"{name:<12}{deviation:>10.1e}{speeds}{remark}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), int(sys.argv[3]))
    sys.exit(main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[4])))
