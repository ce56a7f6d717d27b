"""The SYCL recipe with Intel's real compiler and wheels. A toy stands for the module's sources,
which `llama-build smoke sycl-fp16` compiles and runs."""

import shutil

import pytest

from support.checkouts import Checkout
from support.environments import CHECKOUT, Environment

_UPSTREAM = 'add_subdirectory("${NATIVES_SOURCE}" upstream EXCLUDE_FROM_ALL)'
_TOY = 'set_property(TARGET ggml-sycl PROPERTY SOURCES "${CMAKE_CURRENT_SOURCE_DIR}/toy_sycl.cpp")'
_LOAD = "import llama; llama.load()"
COMPUTED = "toy: the sum of squares is 30"
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def sycl(wheels, tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    shutil.copy(CHECKOUT / "tests/support/toy_sycl.cpp", checkout.root / "packages/natives")
    checkout.edit("packages/natives/CMakeLists.txt", _UPSTREAM, f"{_UPSTREAM}\n{_TOY}")
    checkout.llama_build("wheel", "sycl-fp16", timeout=1500)
    shutil.copy(*wheels.glob("llama_natives_cpu-*manylinux*x86_64.whl"), checkout.root / "dist")
    environment = Environment(tmp_path_factory.mktemp("sycl"), checkout.root / "dist")
    environment.install("llama[sycl-fp16]")
    return environment


def on_the_cpu(folder):
    """Intel's OpenCL device for CPUs, which its wheels bring, takes the place of a GPU's driver."""
    settings = {"OCL_ICD_FILENAMES": folder / "lib/libintelocl.so", "LD_LIBRARY_PATH": ""}
    return settings | {"SYCL_PROGRAM_COMPILE_OPTIONS": "", "LLAMA_NATIVES_PROBE": "off"}


def test_it_computes_after_pip_install_alone(sycl):
    assert COMPUTED in sycl.run(_LOAD, env=on_the_cpu(sycl.folder)).stderr


def test_without_a_device_an_exception_reaches_the_module(sycl):
    env = {"LLAMA_NATIVES_PROBE": "off", "ONEAPI_DEVICE_SELECTOR": "level_zero:9"}
    assert "toy: caught No device" in sycl.run(_LOAD, env=env).stderr


def test_it_computes_from_an_export_alone(sycl, plain_environment, tmp_path):
    sycl.llama("export", tmp_path / "out", "--vendor")
    env = on_the_cpu(tmp_path / "out") | {"LLAMA_NATIVES_DIR": tmp_path / "out"}
    assert COMPUTED in plain_environment.run(_LOAD, env=env).stderr
