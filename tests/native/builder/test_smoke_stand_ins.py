"""The smoke on a machine whose GPU driver is missing, or whose GPU is virtual."""

import ctypes.util
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from llama_build.errors import BuildError
from llama_build.project import find_project
from llama_build.release.plan import read_plan
from llama_build.smoke import trial
from llama_build.smoke.machine import OutOfReach, this_machine
from llama_build.tables import Table, read_table
from support.checkouts import Checkout
from support.environments import CHECKOUT
from support.fake_modules import rig  # noqa: F401

# A module that needs nothing of CUDA's toolkit but the driver.
_RECIPE = """
summary = "A toy"
kind = "module"
targets = ["ggml-toy"]
toolchains = ["driver"]
cmake = { TOY_DRIVER = "{driver}/targets/x86_64-linux/lib/stubs/libcuda.so" }
loader.dependencies = [{ library = "libcuda.so.1", fix = "install the driver" }]
"""
_UPSTREAM = 'add_subdirectory("${NATIVES_SOURCE}" upstream EXCLUDE_FROM_ALL)'
_TOY = """
set(TOY_DRIVER "" CACHE FILEPATH "")
file(WRITE "${CMAKE_BINARY_DIR}/toy.c" [[
  int cuInit(int), FUNCTION(int);
  void * ggml_backend_init(void) { if (cuInit(0) == 0) FUNCTION(0); return 0; }
]])
add_library(ggml-toy MODULE "${CMAKE_BINARY_DIR}/toy.c")
target_link_libraries(ggml-toy PRIVATE "${TOY_DRIVER}")
"""


@pytest.mark.parametrize(
    ("function", "status", "expected"),
    [
        ("cuDeviceGet", 0, "with the toolkit's stub driver, it opened, and found no device"),
        ("cuNotInTheDriver", 1, "undefined symbol: cuNotInTheDriver"),
    ],
)
def test_a_cuda_module_is_opened_against_the_stub_driver(
    wheels, tiny_model, tmp_path, function, status, expected
):
    if ctypes.util.find_library("cuda"):
        pytest.skip("needs a machine without NVIDIA's driver")
    checkout = Checkout(tmp_path)
    checkout.append("natives.csv", "linux-x86_64,toy,module,no\n")
    checkout.append("recipes/backends/toy.toml", _RECIPE)
    lock = (CHECKOUT / "recipes/toolchains/cuda13-linux-64.lock").read_text().splitlines()
    (driver,) = (line for line in lock if "cuda-driver-dev_linux-64" in line)
    checkout.append("recipes/toolchains/driver-linux-64.lock", driver)
    checkout.edit("recipes/software-devices.toml", "[cuda13.", "[toy.")
    checkout.edit("packages/natives/CMakeLists.txt", _UPSTREAM, _TOY.replace("FUNCTION", function))
    checkout.llama_build("wheel", "toy")
    shutil.copy(*wheels.glob("llama_natives_cpu-*manylinux*x86_64.whl"), tmp_path / "dist")
    words = ["release", "smoke", "toy", "--wheels=dist", "--model", tiny_model, "--passed=passed"]
    assert expected in checkout.llama_build(*words, status=status).stderr
    assert (tmp_path / "passed").exists() == (status == 0)


def test_a_virtual_gpu_is_left_unopened(wheels, tmp_path, monkeypatch):
    """Vulkan's module stands for Metal's, which the library set for macOS holds."""

    def report_instead_of_generating(self, machine, report):
        raise OutOfReach(report)

    monkeypatch.setattr(trial.Trial, "_generate", report_instead_of_generating)
    monkeypatch.setenv("GGML_VK_VISIBLE_DEVICES", "0")
    plan = read_plan(find_project()).only("linux-x86_64", ["cpu"])
    machine = replace(this_machine(), has_virtual_gpu=True)
    place = trial.Installation(machine, tmp_path, wheels, "llama[vulkan]")
    with pytest.raises(OutOfReach) as raised:
        trial.Trial(plan.job(*plan.rows), None, Table(tmp_path, {}), place).run([machine])
    (vulkan,) = (entry for entry in raised.value.args[0]["backends"] if entry["name"] == "vulkan")
    assert (vulkan["status"], vulkan["devices"]) == ("filtered", [])


@pytest.mark.parametrize(
    ("fault", "is_hardware"),
    [("miscompute-strides", False), ("miscompute-flash", False), ("miscompute-strides", True)],
)
def test_a_device_that_computes_wrongly_fails_the_smoke(rig, tmp_path, fault, is_hardware):  # noqa: F811
    plan = read_plan(find_project()).only("linux-x86_64", ["sycl-fp32"])
    software = read_table(CHECKOUT / "recipes/software-devices.toml").table("sycl-fp32")
    fake = rig.add("sycl-fp32")

    def doctor(*arguments, **options):
        """Without hardware, the module has no device until the smoke asks for the software one."""
        fake.does(fault if is_hardware or "OCL_ICD_FILENAMES" in place.settings else "no-device")
        return json.dumps(rig.diagnose(LLAMA_NATIVES_BACKENDS="sycl-fp32"))

    place = SimpleNamespace(settings={}, folder=tmp_path, run=doctor)
    with pytest.raises(BuildError, match="computed a transformer wrongly"):
        trial.Trial(plan.job(*plan.rows), None, software, place).run([this_machine()])
