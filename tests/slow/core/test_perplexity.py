"""Our kernels predict a text as well as upstream's do."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from lib.bench.models import granite
from llama_build import cache
from llama_loader.system.host import detect_host
from support.environments import run
from support.tool_runs import run_tool

# The arguments of `llama quantize`. At this model's width, only ffn_down takes blocks of 256.
KINDS = {kind: ([], kind) for kind in ("Q3_K_M", "Q4_K_M", "Q5_K_M", "IQ4_XS", "Q4_0", "Q8_0")}
KINDS["F16"] = ([], "F16")
KINDS["MXFP4"] = (["--tensor-type", "ffn=mxfp4"], "Q8_0")
# Any other rounding moves the perplexity by chance: by 0.4% with 4 chunks, and half that with 16.
CHUNKS = 16
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def upstream_kernels(upstream_source):
    """The CPU backend for AVX2, in which each of our kernels declines."""
    if "avx2" not in detect_host().cpu_features:
        pytest.skip("needs a CPU with avx2")
    if not (shutil.which("cmake") and shutil.which("c++")):
        pytest.skip("needs cmake and c++")

    def fill(out):
        tree = shutil.copytree(upstream_source, out / "tree", copy_function=os.symlink)
        header = tree / "ggml/src/ggml-cpu/lanes/lanes.h"
        before, switch, after = header.read_text("utf-8").partition("#define GGML_LANE_KERNELS\n")
        assert switch
        header.unlink()
        header.write_text(before + after, "utf-8")
        options = ["BACKEND_DL=ON", "NATIVE=OFF", "OPENMP=OFF", "CCACHE=OFF"]
        options = [f"-DGGML_{option}" for option in options]
        options += [f"-DLLAMA_BUILD_{part}=OFF" for part in ("COMMON", "TOOLS", "APP")]
        run("cmake", "-S", tree, "-B", out / "build", "-DCMAKE_BUILD_TYPE=Release", *options)
        run("cmake", "--build", out / "build", "-j2", "--target", "ggml-cpu", timeout=1500)

    name = f"upstream-kernels-{cache.key(str(upstream_source))}"
    return cache.entry(cache.cache_root() / "peers" / name, fill) / "build/bin/libggml-cpu.so"


@pytest.fixture
def holds(upstream_kernels, upstream_source, monkeypatch):
    work = ["-f", upstream_source / "docs/build.md", "-c", 512, "--chunks", CHUNKS, "-fa", "on"]

    def perplexity(model, **env):
        result = run_tool("perplexity", "-m", model, "-ngl", 0, *work, env=env, timeout=1500)
        return float(re.search(r"PPL = ([\d.]+)", result.stderr + result.stdout)[1])

    def check(model):
        theirs = perplexity(model, GGML_BACKEND_LIST=upstream_kernels)
        ratios = {"best": perplexity(model) / theirs}
        monkeypatch.setenv("LLAMA_NATIVES_CPU", "haswell")
        ratios["haswell"] = perplexity(model) / theirs
        print(theirs, ratios)
        assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.005)

    return check


@pytest.mark.parametrize("kind", KINDS)
def test_it_stays_within_half_a_percent(kind, holds, smollm2, tmp_path):
    options, name = KINDS[kind]
    run_tool("quantize", *options, smollm2, model := tmp_path / "model.gguf", name)
    holds(model)


def test_a_mixture_of_experts_does_too(holds):
    holds(granite(Path(sys.executable), "Q4_K_M"))
