"""The OpenVINO wheel with Intel's runtime wheel, on OpenVINO's CPU device."""

import ctypes.util
import re

import pytest

from support.environments import backend
from support.fake_modules import load

NAMED = {"LLAMA_NATIVES_BACKENDS": "openvino"}


@pytest.fixture(scope="module")
def openvino(new_environment):
    if not ctypes.util.find_library("OpenCL"):
        pytest.skip("needs the OpenCL loader (Debian: ocl-icd-libopencl1)")
    return new_environment("llama[openvino]")


def test_it_stays_shut_until_it_is_named(openvino, tiny_model):
    assert backend(openvino.diagnose(), "openvino")["status"] == "opt-in"
    result = load(openvino, tiny_model)
    assert (result["on"], result["warnings"], result["started"]) == (["CPU"], [], [])
    assert not [path for path in result["mapped"] if "openvino" in path.rpartition("/")[2]]


def test_named_it_generates_with_the_runtime_from_intels_wheel(openvino, tiny_model):
    result = load(openvino, tiny_model, env=NAMED)
    assert (result["on"], result["warnings"]) == (["OPENVINO0"], [])
    assert result["text"]
    runtime = [path for path in result["mapped"] if re.search(r"/lib(openvino|tbb)[^/]*$", path)]
    assert any("cpu_plugin" in path for path in runtime)
    assert all(path.startswith(f"{openvino.site_packages}/openvino/libs/") for path in runtime)


def test_named_it_gives_the_reference_generations(openvino, smollm2):
    openvino.assert_reference(smollm2, env=NAMED | {"LLAMA_NATIVES_REQUIRE": "gpu"})


def test_the_tools_find_its_runtime(openvino):
    assert "OPENVINO0" in openvino.llama("bench", "--list-devices", env=NAMED).stdout


@pytest.mark.parametrize("kind", ["Q4_K_M", "Q4_1"])
def test_a_quantized_model_computes_as_on_the_cpu(openvino, smollm2, tmp_path, kind):
    """At this model's width, Q4_K_M holds mostly Q5_0."""
    openvino.llama("quantize", smollm2, model := tmp_path / "model.gguf", kind)
    assert "PASS" in openvino.llama("check", model, env=NAMED).stdout.splitlines()[-1]


def test_the_check_sees_rounded_zero_points(openvino):
    failed = openvino.llama("check", env=NAMED | {"GGML_OPENVINO_EXACT_ZERO_POINT": 0}, status=1)
    assert "its logits are wrong" in failed.stdout
