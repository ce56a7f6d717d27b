"""The benchmark's models with random weights, and its refusal to time a CPU as a GPU."""

import json
import math
import sys
from pathlib import Path

import gguf
import pytest

from lib.bench import random_weights
from lib.bench.random_weights import Shape
from lib.environment import CHECKOUT
from support.environments import run

DENSE = Shape(8, 256, 256, 4, 1, 64, 512, tied_output=True)
EXPERTS = Shape(2, 256, 256, 4, 1, 128, 512, experts=4, experts_used=2)
SCORE = "import llama, sys; print(llama.Model(sys.argv[1], context=64).score('ab', [' cd'])[0])"


def types(path):
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize(
    ("shape", "kind", "expected"),
    [
        (DENSE, "Q3_K_M", {"Q3_K", "Q4_K", "Q5_K", "Q6_K"}),
        (EXPERTS, "MXFP4_MOE", {"MXFP4", "Q8_0"}),
    ],
)
def test_random_weights_have_the_quantizers_types(cpu_environment, tmp_path, shape, kind, expected):
    drawn, floats, quantized = (tmp_path / f"{name}.gguf" for name in ("drawn", "F16", "quantized"))
    script = Path(random_weights.__file__)
    run(cpu_environment.python, "-I", script, json.dumps(shape), kind, drawn)
    cpu_environment.llama("quantize", "--allow-requantize", drawn, floats, "F16")
    cpu_environment.llama("quantize", floats, quantized, kind)
    assert types(drawn) == types(quantized)
    assert {*types(drawn).values()} == {"F32", *expected}
    assert -100 < float(cpu_environment.run(SCORE, drawn).stdout) < -math.log(10)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_the_gpu_part_refuses_without_a_gpu(cpu_environment, tmp_path):
    options = ["--only=gpu", "--installed", f"--out={tmp_path}"]
    result = run(cpu_environment.python, CHECKOUT / "scripts/bench", *options, status=1)
    assert "No GPU is in use" in result.stderr
    assert not any(tmp_path.iterdir())
