"""Several modules together: who drives which GPU, in Python and in upstream's tools."""
# ruff: noqa: F811

import json
import re

import pytest

from support.environments import backend
from support.fake_modules import AMD, NVIDIA, SECOND_NVIDIA, rig, vendor_library  # noqa: F401

BOTH_WAYS = pytest.mark.parametrize("probe", ["on", "off"])


def statuses(report):
    return {item["name"]: item["status"] for item in report["backends"] if item["name"] != "rpc"}


def listed_by_tool(rig, **env):
    result = rig.environment.llama("bench", "--list-devices", env=rig.env | env)
    return re.findall(r"^  (\w+): ", result.stdout, re.MULTILINE)


@BOTH_WAYS
def test_cuda13_supersedes_cuda12(rig, probe):
    rig.add("cuda13", devices=[f"CUDA0|{NVIDIA}"])
    older = rig.add("cuda12", devices=[f"CUDA0|{NVIDIA}"])
    report = rig.diagnose(LLAMA_NATIVES_PROBE=probe)
    assert statuses(report) == {"cuda13": "loaded", "cuda12": "superseded"}
    assert (report["load"]["devices"], report["stderr"]) == (["CUDA0", "CPU"], "")
    assert len(older.opened) == len(older.probes)


@pytest.mark.parametrize(
    ("behaviour", "probe"), [("no-device", "on"), ("no-device", "off"), ("abort", "on")]
)
def test_cuda12_takes_over_when_the_driver_is_too_old_for_13(rig, tiny_model, behaviour, probe):
    rig.add("cuda13", behaviour, [f"CUDA0|{NVIDIA}"])
    rig.add("cuda12", devices=[f"CUDA0|{NVIDIA}"])
    result = rig.load(tiny_model, LLAMA_NATIVES_PROBE=probe)
    assert (result["backends"], result["on"]) == (["cuda12", "cpu"], ["CUDA0"])
    (warning,) = result["warnings"]
    assert warning.startswith("cuda13 is installed but goes unused")


@BOTH_WAYS
def test_a_vendor_backend_supersedes_vulkan_for_its_own_gpu_alone(rig, tiny_model, probe):
    rig.add("cuda13", devices=[f"CUDA0|{NVIDIA}"])
    vulkan = rig.add("vulkan", devices=[f"Vulkan0|{NVIDIA}"])
    report = rig.diagnose(LLAMA_NATIVES_PROBE=probe)
    assert statuses(report) == {"cuda13": "loaded", "vulkan": "superseded"}
    assert (report["load"]["devices"], report["stderr"]) == (["CUDA0", "CPU"], "")

    vulkan.has(f"Vulkan0|{NVIDIA}", f"Vulkan1|{AMD}")
    report = rig.diagnose(LLAMA_NATIVES_PROBE=probe)
    assert backend(report, "vulkan")["devices"] == ["Vulkan1: AMD Radeon RX 7900"]
    assert rig.load(tiny_model, LLAMA_NATIVES_PROBE=probe)["on"] == ["CUDA0", "Vulkan1"]


def test_vulkan_takes_a_gpu_on_which_the_vendor_backend_fails(rig):
    rig.add("cuda13", "miscompute", [f"CUDA0|{NVIDIA}"])
    rig.add("vulkan", devices=[f"Vulkan0|{NVIDIA}"])
    assert rig.load()["devices"] == ["Vulkan0", "CPU"]


def test_two_copies_of_a_module_show_each_gpu_once(rig, tmp_path):
    first = rig.add("vulkan", devices=[f"Vulkan0|{AMD}"])
    second = rig.add("vulkan", devices=[f"Vulkan0|{AMD}"], root=tmp_path / "other")
    result = rig.load(PYTHONPATH=f"{rig.root}:{tmp_path / 'other'}")
    assert (result["devices"], result["warnings"]) == (["Vulkan0", "CPU"], [])
    assert str(first.path) in result["mapped"]
    assert str(second.path) not in result["mapped"]


@BOTH_WAYS
def test_a_hidden_gpu_does_not_come_back_through_vulkan(rig, probe):
    cuda = rig.add("cuda13", devices=[f"CUDA0|{NVIDIA}"])
    rig.add("vulkan", devices=[f"Vulkan0|{NVIDIA}", f"Vulkan1|{AMD}"])
    rig.env |= {"CUDA_VISIBLE_DEVICES": "", "LLAMA_NATIVES_PROBE": probe}
    result = rig.load()
    assert (result["devices"], result["warnings"], cuda.opened) == (["Vulkan1", "CPU"], [], [])
    for asking in ({"LLAMA_NATIVES_BACKENDS": "vulkan"}, {"GGML_VK_VISIBLE_DEVICES": "0,1"}):
        assert rig.load(**asking)["devices"] == ["Vulkan0", "Vulkan1", "CPU"]


def test_the_probe_touches_no_hidden_gpu_until_it_is_shown(rig):
    cards = [f"Vulkan0|{NVIDIA}", f"Vulkan1|{AMD}", f"Vulkan2|{SECOND_NVIDIA}"]
    vulkan = rig.add("vulkan", "miscompute-on-last", cards)
    for value in ("", "1", "0", "GPU-8932f937"):
        assert rig.load(CUDA_VISIBLE_DEVICES=value)["devices"] == ["Vulkan1", "CPU"]
        assert vulkan.touched == {"Vulkan1"}
    # What was cached of the untouched ones does not pass for their probe.
    for settings in ({"CUDA_VISIBLE_DEVICES": "1,0"}, {}):
        assert rig.load(**settings)["devices"] == ["Vulkan0", "Vulkan1", "CPU"]
    assert vulkan.touched == {"Vulkan0", "Vulkan1", "Vulkan2"}


@BOTH_WAYS
def test_tools_see_the_plans_devices(rig, probe, tmp_path):
    runtime = vendor_library(tmp_path / "wheels/nvidia/cu13/lib/libcudart.so.13")
    rig.add("cuda13", devices=[f"CUDA0|{NVIDIA}"], options=[runtime])
    older = rig.add("cuda12", devices=[f"OLD0|{NVIDIA}"])
    rig.add("vulkan", devices=[f"Vulkan0|{NVIDIA}", f"Vulkan1|{AMD}", f"Vulkan2|{SECOND_NVIDIA}"])
    rig.env |= {
        "PYTHONPATH": f"{rig.root}:{tmp_path / 'wheels'}",
        "CUDA_VISIBLE_DEVICES": "0",
        "LLAMA_NATIVES_PROBE": probe,
    }
    assert rig.load()["devices"] == ["CUDA0", "Vulkan1", "CPU"]
    assert listed_by_tool(rig) == ["CUDA0", "Vulkan1"]
    assert len(older.opened) == len(older.probes)


def test_tools_see_no_device_that_failed_its_probe(rig):
    rig.add("broken", "abort-on-opening")
    rig.add("mixed", "miscompute-on-last", ["A0|Good", "A1|Bad"])
    assert listed_by_tool(rig) == ["A0"]
    assert listed_by_tool(rig, LLAMA_NATIVES_BACKENDS="cpu") == []


def test_an_opt_in_module_stays_shut_until_it_is_named(rig):
    fake = rig.add("fake", optin=True)
    report = rig.diagnose()
    assert (statuses(report), report["stderr"], fake.opened) == ({"fake": "opt-in"}, "", [])
    assert rig.load(LLAMA_NATIVES_BACKENDS="fake")["devices"] == ["FAKE0", "CPU"]


PLACEMENTS = """
import json, logging, re, sys, llama
lines = []
handler = logging.Handler()
handler.emit = lambda record: lines.append(record.getMessage())
logging.getLogger("llama.native").addHandler(handler)
logging.getLogger("llama.native").setLevel(logging.DEBUG)
with llama.Model(sys.argv[1], context=64, threads=1, **json.loads(sys.argv[2])) as model:
    assert model.generate("Once", max_tokens=4, temperature=0)
    layers = re.findall(r"layer +\\d+ assigned to device (\\w+)", "\\n".join(lines))
    print(json.dumps([layers, model.devices, model.gpu_layers]))
"""


def test_model_goes_where_it_is_told_and_says_where(rig, tiny_model):
    rig.add("fake", devices=[f"A0|{NVIDIA}", f"A1|{AMD}"])
    for arguments, layers, devices in [
        ({}, ["A0", "A0", "A1"], ["A0", "A1"]),
        ({"devices": ["A1"]}, ["A1"] * 3, ["A1"]),
        ({"devices": ["A1"], "gpu_layers": 2}, ["CPU", "A1", "A1"], ["A1", "CPU"]),
        ({"devices": ["A0"], "gpu_layers": 99}, ["A0"] * 3, ["A0"]),
        ({"gpu_layers": 0}, ["CPU"] * 3, ["CPU"]),
        ({"devices": ["CPU"]}, ["CPU"] * 3, ["CPU"]),
    ]:
        result = rig.environment.run(PLACEMENTS, tiny_model, json.dumps(arguments), env=rig.env)
        assert json.loads(result.stdout) == [layers, devices, 3 - layers.count("CPU")], arguments

    unknown = json.dumps({"devices": ["A2"]})
    error = rig.environment.run(PLACEMENTS, tiny_model, unknown, env=rig.env, status=1).stderr
    assert "'A2'" in error
    assert "A1 (AMD Radeon RX 7900)" in error


def test_a_gpu_inherited_through_fork_raises(rig, tiny_model):
    rig.add("fake")
    code = """
        import os, sys, llama

        def attempt(action):
            try:
                print("ran" if action() else "nothing", flush=True)
            except Exception as error:
                print("spawn" if "spawn" in str(error) else repr(error), flush=True)

        def opened(**options):
            return llama.Model(sys.argv[1], context=64, threads=1, **options)

        def generate(model):
            return model.generate("Once", max_tokens=4, temperature=0)

        model = opened()
        if os.fork() == 0:
            attempt(lambda: generate(model))
            attempt(opened)
            attempt(lambda: generate(opened(gpu_layers=0)))
            os._exit(0)
        os.wait()
        attempt(lambda: generate(model))
    """
    result = rig.environment.run(code, tiny_model, env=rig.env)
    assert result.stdout.split() == ["spawn", "spawn", "ran", "ran"]
