"""The patched kernels predict a text as well as upstream's do."""

import re

import pytest

from lib.bench.models import granite
from llama_loader.system.host import detect_host
from support.tool_runs import run_tool

# Every patched kernel needs AVX2, so this variant has upstream's.
UNPATCHED = "ivybridge"
# The arguments of `llama quantize`. At this model's width, only ffn_down takes blocks of 256.
KINDS = {kind: ([], kind) for kind in ("Q3_K_M", "Q4_K_M", "Q5_K_M", "IQ4_XS", "Q4_0", "Q8_0")}
KINDS["MXFP4"] = (["--tensor-type", "ffn=mxfp4"], "Q8_0")


@pytest.fixture
def holds(upstream_source, monkeypatch):
    if "avx2" not in detect_host().cpu_features:
        pytest.skip("needs a CPU with avx2")
    work = ["-f", upstream_source / "CONTRIBUTING.md", "-c", 512, "--chunks", 4, "-fa", "on"]

    def perplexity(model):
        result = run_tool("perplexity", "-m", model, "-ngl", 0, *work)
        return float(re.search(r"PPL = ([\d.]+)", result.stderr + result.stdout)[1])

    def check(model):
        found = {"best": perplexity(model)}
        for variant in ("haswell", UNPATCHED):
            monkeypatch.setenv("LLAMA_NATIVES_CPU", variant)
            found[variant] = perplexity(model)
        print(found)
        assert found == pytest.approx(dict.fromkeys(found, found[UNPATCHED]), rel=0.005)

    return check


@pytest.mark.parametrize("kind", KINDS)
def test_it_stays_within_half_a_percent(kind, holds, smollm2, tmp_path):
    options, name = KINDS[kind]
    run_tool("quantize", *options, smollm2, model := tmp_path / "model.gguf", name)
    holds(model)


def test_a_mixture_of_experts_does_too(holds, cpu_environment):
    holds(granite(cpu_environment.python, "Q4_K_M"))
