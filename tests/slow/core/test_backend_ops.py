"""Upstream's own test of the operations, in which each variant's kernels meet its plain code."""

import re

import pytest

from support.environments import CHECKOUT, run
from support.variants import VARIANTS, compile_against, library_of

OPERATIONS = "MUL_MAT,MUL_MAT_ID,MUL,NORM,GELU,GEGLU"
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def folder(cpu_environment):
    return cpu_environment.site_packages / "llama_natives_cpu"


@pytest.fixture(scope="module")
def program(folder, upstream_source, tmp_path_factory):
    program = tmp_path_factory.mktemp("backend-ops") / "test-backend-ops"
    headers = [f"-I{upstream_source}/ggml/{name}" for name in ("include", "src")]
    source = upstream_source / "tests/test-backend-ops.cpp"
    quicker = [CHECKOUT / "tests/support/quick_quantize.cpp", "-Wl,--wrap=ggml_quantize_chunk"]
    compile_against(folder, program, "c++", "-std=c++17", "-O2", *headers, source, *quicker)
    return program


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_case_passes(program, folder, variant):
    environment = {"GGML_BACKEND_PATH": library_of(folder, variant)}
    result = run(program, "test", "-b", "CPU", "-o", OPERATIONS, env=environment, timeout=1500)
    assert f"libggml-cpu-{variant}" in result.stderr
    passed, cases = re.search(r"(\d+)/(\d+) tests passed", result.stdout).groups()
    assert int(passed) == int(cases) > 1000
