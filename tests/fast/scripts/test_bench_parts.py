"""The benchmark's options, and what its large models and its GPU part make of made-up results."""

import pytest

from lib.bench import gpu, options
from lib.bench.figures import is_regression
from lib.bench.large_models import figures_of

AIMS = {"prompt": 1.25, "generation": 1.0}


def measures(prompt, generation, memory=100, opening=1):
    values = {"prompt": prompt, "generation": generation, "peak memory": memory}
    return {name: [value] for name, value in (values | {"time to open": opening}).items()}


def figures(**others):
    series = {"llama": measures(120, 10) | {"weights, GB": [2]}, **others}
    series |= {"ik": measures(100, 4), "ik, repacked": measures(50, 8)}
    return {each["label"]: each for each in figures_of("m", series, AIMS)}


def test_the_peer_has_its_faster_setting_for_each_measure():
    found = figures(machine={"bandwidth, GB/s": [25]})
    assert {label: (each["value"], each["met"]) for label, each in found.items()} == {
        "over ik_llama.cpp: m, prompt": (1.2, False),
        "over ik_llama.cpp: m, generation": (1.25, True),
        "generation over the bandwidth limit: m": (0.8, False),
    }


@pytest.mark.parametrize(
    ("before", "lost"),
    [
        (measures(122, 10.2, 98, 0.98), []),
        (measures(125, 5, 96, 2), ["prompt", "peak memory"]),
        (measures(60, 10.4, 200, 0.96), ["generation", "time to open"]),
    ],
)
def test_a_row_may_lose_three_percent_to_the_baseline(before, lost):
    regressions = [label for label, each in figures(abc=before).items() if is_regression(each)]
    assert regressions == [f"over abc: m, {name}" for name in lost]


def test_rows_are_chosen_by_name_by_model_or_by_type():
    asked = options.parse(None, ["--row=q8_0", "--row=qwen3", "--row=granite:Q4_K_M"])
    assert asked.row == ["granite:Q4_K_M", "qwen3:Q4_K_M", "qwen3:MXFP4_MOE", "llama:Q8_0"]
    assert "gpu" not in asked.only
    assert options.parse(None, []).row == list(options.ROWS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--row=Q4", "there is no row 'Q4'"),
        ("--only=busy --row=llama", "--row needs the part large or long"),
        ("--only=long --row=granite", "the part long has only the rows"),
        ("--rehearse", "need --only gpu"),
        ("--only=gpu --baseline=abc", "no bearing"),
        ("--only=gpu --upstream=absent", "absent is not a file"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        options.parse(None, arguments.split())
    assert message in capsys.readouterr().err


def test_only_a_rehearsal_may_use_a_software_device():
    devices = [("vulkan", "a GPU", False), ("vulkan", "llvmpipe", True)]
    gpu.require_gpu(devices[:1], is_rehearsal=False)
    gpu.require_gpu(devices, is_rehearsal=True)
    with pytest.raises(SystemExit, match="llvmpipe is a software device"):
        gpu.require_gpu(devices, is_rehearsal=False)
    with pytest.raises(SystemExit, match="No GPU is in use"):
        gpu.require_gpu([], is_rehearsal=True)


@pytest.mark.parametrize(
    ("device", "backends", "message"),
    [
        ("", "CUDA", "theirs found no GPU"),
        ("H100", "Vulkan", "theirs: H100 through Vulkan"),
        ("H100, H100", "CUDA", "different devices"),
    ],
)
def test_both_sides_must_compute_on_the_same_gpu(device, backends, message):
    seen = {}
    gpu.require_same_gpu("ours", {"gpu_info": "H100", "backends": "CUDA,RPC"}, seen)
    gpu.require_same_gpu("theirs", {"gpu_info": "H100", "backends": "CUDA"}, seen)
    with pytest.raises(SystemExit, match=message):
        gpu.require_same_gpu("theirs", {"gpu_info": device, "backends": backends}, seen)
