"""Which backends are recommended for described machines.

Compute capabilities are from NVIDIA's list of CUDA GPUs, and each driver's CUDA version is from the
CUDA Toolkit's release notes.
"""

import pytest

from llama_loader.choose.recommendation import Machine, recommend, small_wheel
from llama_loader.formats.backend_info import Dependency
from llama_loader.formats.catalog import catalog
from llama_loader.system.gpus import Gpu, PciGpu, cuda_architectures, kfd_gpus
from llama_loader.system.host import Host

LINUX, WINDOWS = Host("linux", "x86_64", "2.36"), Host("windows", "x86_64")
ARM = Host("linux", "aarch64", "2.35")
CUDA_OF_DRIVER = {
    470: "11.4",
    520: "11.8",
    525: "12.0",
    535: "12.2",
    570: "12.8",
    575: "12.9",
    580: "13.0",
    590: "13.1",
}


def vulkan(name, vendor, kind="gpu", api="1.3"):
    return [Gpu(name, vendor, "vulkan", kind, api)]


def nvidia(name, capability, driver, has_vulkan=True, cuda=None):
    name, runs = f"NVIDIA {name}", cuda_architectures(*map(int, capability.split(".")))
    api = cuda or CUDA_OF_DRIVER[driver]
    gpu = Gpu(name, "10de", "cuda", "gpu", api, f"{driver}.1.2", capability, runs)
    return [gpu, *(vulkan(name, "10de") if has_vulkan else [])]


def amd(name, target):
    return [
        Gpu(f"AMD {target}", "1002", "kfd", architecture=target, runs=(target,)),
        *vulkan(f"AMD {name}", "1002"),
    ]


def machine(gpus, host=LINUX, **others):
    return Machine(host, tuple(gpus), **others)


RTX_4090, RADEON = nvidia("GeForce RTX 4090", "8.9", 580), amd("Radeon RX 7900 XTX", "gfx1100")
IRIS, LAVAPIPE = vulkan("Intel Iris Xe", "8086", "igpu"), vulkan("llvmpipe", "10005", "software")
NO_ROCM = {"rocm": Dependency("libamdhip64.so.7", fix="install ROCm")}
H100_ON_BUS = (PciGpu("0000:01:00.0", "10de", "2330"),)
HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}

# The machine, the modules that it gets, and a backend with a part of the reason for it.
MACHINES = {
    "GTX 1060, driver 535": (
        machine(nvidia("GeForce GTX 1060", "6.1", 535)),
        "cuda12",
        "cuda13: no code for NVIDIA GeForce GTX 1060",
    ),
    "GTX 1060, driver 580": (
        machine(nvidia("GeForce GTX 1060", "6.1", 580)),
        "cuda12",
        "cuda13: no code",
    ),
    "P100": (
        machine(nvidia("Tesla P100", "6.0", 525, False)),
        "cuda12",
        "cuda12: drives NVIDIA Tesla P100",
    ),
    "V100, driver 580": (
        machine(nvidia("Tesla V100", "7.0", 580, False)),
        "cuda12",
        "cuda13: no code",
    ),
    "T4, driver 580": (
        machine(nvidia("T4", "7.5", 580, False)),
        "cuda13",
        "cuda12: cuda13 is preferred",
    ),
    "RTX 3060, driver 520": (
        machine(nvidia("RTX 3060", "8.6", 520)),
        "vulkan",
        "cuda12: driver 520 is older than 525",
    ),
    "RTX 4090, driver 575": (
        machine(nvidia("RTX 4090", "8.9", 575)),
        "cuda12",
        "cuda13: driver 575 is older than 580",
    ),
    "RTX 5090 on Windows": (
        machine(nvidia("RTX 5090", "12.0", 590), WINDOWS),
        "cuda13",
        "vulkan: cuda13 is preferred",
    ),
    "B300": (machine(nvidia("B300", "10.3", 580, False)), "cuda13", "cuda13: drives"),
    "GTX 780": (machine(nvidia("GeForce GTX 780", "3.5", 470)), "vulkan", "cuda12: no code"),
    "K80 without Vulkan": (
        machine(nvidia("Tesla K80", "3.7", 470, False)),
        "",
        "cpu: no module can use NVIDIA Tesla K80",
    ),
    "a GPU newer than the release": (
        machine(nvidia("Future", "12.5", 590)),
        "vulkan",
        "cuda13: no code",
    ),
    "a later generation, which compiles the PTX": (
        machine(nvidia("Future", "13.0", 590)),
        "cuda13",
        "cuda13: drives",
    ),
    "Jetson Thor": (machine(nvidia("Thor", "11.0", 580), ARM), "cuda13", "cuda13: drives"),
    "H100 with forward compatibility": (
        machine(nvidia("H100", "9.0", 535, False, cuda="13.0")),
        "cuda13",
        "cuda13: drives",
    ),
    "GH200": (machine(nvidia("GH200", "9.0", 580, False), ARM), "cuda13", "cuda13: drives"),
    "Jetson Orin": (machine(nvidia("Orin", "8.7", 580), ARM), "vulkan", "cuda13: no code"),
    "an old and a new NVIDIA GPU": (
        machine(RTX_4090 + nvidia("GTX 1080", "6.1", 580)),
        "cuda12",
        "cuda13: cuda12 drives more of the GPUs",
    ),
    "one NVIDIA GPU that no CUDA serves": (
        machine(RTX_4090 + nvidia("Future", "12.5", 580)),
        "cuda13 vulkan",
        "vulkan: drives NVIDIA Future",
    ),
    "laptop with two GPUs": (machine(IRIS + RTX_4090), "cuda13", "vulkan: cuda13 is preferred"),
    "that laptop, NVIDIA hidden": (
        machine(IRIS + RTX_4090[1:], environ=HIDDEN),
        "vulkan",
        "vulkan: drives Intel Iris Xe",
    ),
    "NVIDIA hidden": (
        machine(RTX_4090[1:], environ=HIDDEN),
        "",
        "vulkan: CUDA_VISIBLE_DEVICES='' hides",
    ),
    "one of two selected": (
        machine(RTX_4090 + vulkan("NVIDIA T4", "10de"), environ={"CUDA_VISIBLE_DEVICES": "0"}),
        "cuda13",
        "vulkan: preferred",
    ),
    "NVIDIA and AMD": (
        machine(RTX_4090 + RADEON, lacks=NO_ROCM),
        "cuda13 vulkan",
        "vulkan: drives AMD Radeon",
    ),
    "Radeon with ROCm": (machine(RADEON), "rocm", "vulkan: rocm is preferred"),
    "Radeon without ROCm": (
        machine(RADEON, lacks=NO_ROCM),
        "vulkan",
        "rocm: libamdhip64.so.7 was not found: install ROCm",
    ),
    "Radeon, CUDA hidden": (machine(RADEON, environ=HIDDEN), "vulkan", "rocm: hides"),
    "RX 580": (machine(amd("Radeon RX 580", "gfx803")), "vulkan", "rocm: no code"),
    "Arc": (
        machine(vulkan("Intel Arc A770", "8086")),
        "vulkan",
        "sycl-fp16: only when it is named",
    ),
    "Vulkan 1.1": (
        machine(vulkan("Mali", "13b5", "igpu", "1.1"), ARM),
        "",
        "vulkan: has version 1.1, not 1.2",
    ),
    "Snapdragon": (
        machine(vulkan("Adreno X1-85", "5143", "igpu"), Host("windows", "arm64")),
        "opencl",
        "opencl: drives Adreno",
    ),
    "WSL": (
        machine(RTX_4090[:1] + LAVAPIPE, bus=(PciGpu("a:00:00.0", "1414", "008e"),)),
        "cuda13",
        "vulkan: software device",
    ),
    "container without --gpus": (
        machine(LAVAPIPE, bus=H100_ON_BUS),
        "",
        "cuda13: its driver shows no GPU: check that nvidia-smi",
    ),
    "server with a management chip": (
        machine([], bus=(PciGpu("0:02:00.0", "1a03", "2000"),)),
        "",
        "cpu: this machine has no GPU",
    ),
    "lavapipe": (machine(LAVAPIPE), "", "cpu: this machine has no GPU"),
    "Alpine": (machine(RTX_4090, Host("musllinux", "x86_64")), "", "cpu: no GPU module exists"),
    "CentOS 7": (
        machine(RTX_4090, Host("linux", "x86_64", "2.17")),
        "",
        "cuda13: glibc is too old",
    ),
    "Apple silicon": (machine([], Host("macos", "arm64")), "", "cpu: includes metal"),
}


@pytest.mark.parametrize(("machine", "modules", "reason"), MACHINES.values(), ids=MACHINES)
def test_a_described_machine(machine, modules, reason):
    advice = recommend(machine, catalog(), {})
    assert list(advice.chosen) == [*modules.split(), "cpu"]
    name, words = reason.split(": ", 1)
    reasons = advice.chosen | advice.skipped
    assert words in reasons[name]
    assert reasons.keys() == {"cpu", *catalog().modules(machine.host.platform)}
    assert all(reasons.values())


H100, FIRST = nvidia("H100", "9.0", 580), {"CUDA_VISIBLE_DEVICES": "0"}
T4_ON_BUS = (PciGpu("0000:02:00.0", "10de", "1eb8"),)


@pytest.mark.parametrize(
    ("machine", "backend", "wheel"),
    [
        (machine(H100 + RADEON), "cuda13", "cuda13-sm90"),
        (machine(RTX_4090), "cuda13", "cuda13-sm89"),
        (machine(RTX_4090 + nvidia("A100", "8.0", 580)), "cuda13", ""),
        (machine(RTX_4090 + nvidia("Future", "12.5", 580)), "cuda13", ""),
        (
            machine(nvidia("B200", "10.0", 580) + nvidia("B300", "10.3", 580)),
            "cuda13",
            "cuda13-sm100",
        ),
        (machine(nvidia("GTX 980", "5.2", 535), WINDOWS), "cuda12", "cuda12-sm50"),
        (machine(nvidia("GB10", "12.1", 580), ARM), "cuda13", "cuda13-sm121"),
        (machine(H100, environ=FIRST, bus=H100_ON_BUS * 8), "cuda13", "cuda13-sm90"),
        (machine(H100, environ=FIRST, bus=H100_ON_BUS + T4_ON_BUS), "cuda13", ""),
        (machine(H100, WINDOWS, environ=FIRST), "cuda13", ""),
        (machine(RADEON), "rocm", ""),
    ],
)
def test_a_small_wheel_must_serve_every_gpu(machine, backend, wheel):
    assert small_wheel(machine, catalog(), backend) == wheel


def test_a_backend_that_failed_gives_way_to_the_next():
    failed, order = {}, []
    while (best := next(iter(recommend(machine(RTX_4090), catalog(), failed).chosen))) != "cpu":
        order.append(best)
        failed[best] = "it crashed"
    assert order == ["cuda13", "cuda12", "vulkan"]
    assert recommend(machine(RTX_4090), catalog(), failed).skipped["cuda13"] == "it crashed"


def test_every_recipe_names_a_driver_that_is_asked():
    modules = (catalog().modules(platform).values() for platform in catalog().platforms)
    assert {info.listed_by for each in modules for info in each} <= {"", "cuda", "kfd", "vulkan"}


def test_amds_kernel_driver_is_read(tmp_path):
    for node, version in enumerate([0, 110000, 90010, "unreadable"]):
        (tmp_path / str(node)).mkdir()
        (tmp_path / f"{node}/properties").write_text(
            f"simd_count 4\ngfx_target_version {version}\n"
        )
    assert kfd_gpus(tmp_path / "kfd", str(tmp_path)) == []
    (tmp_path / "kfd").touch()
    assert [gpu.runs for gpu in kfd_gpus(tmp_path / "kfd", str(tmp_path))] == [
        ("gfx1100",),
        ("gfx90a",),
    ]
