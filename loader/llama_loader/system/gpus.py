"""GPUs as the kernel lists them: on the PCI bus, and through AMD's compute driver."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence

from llama_loader.dataclass import Dataclass

PCI_DEVICES = "/sys/bus/pci/devices"
KFD_DEVICE, KFD_NODES = "/dev/kfd", "/sys/class/kfd/kfd/topology/nodes"
# PCI vendor ids.
AMD, NVIDIA = "1002", "10de"
# The compute capabilities of NVIDIA's Jetson boards.
_TEGRA = ((5, 3), (6, 2), (7, 2), (8, 7), (10, 1), (11, 0))
# Display controllers and processing accelerators.
_CLASSES = ("03", "12")


class PciGpu(Dataclass):
    """A GPU on the bus. A container sees those of its host here, even if it cannot use them."""

    address: str
    vendor: str
    device: str

    def __str__(self) -> str:
        return f"{self.vendor}:{self.device} at {self.address}"


class Gpu(Dataclass):
    """A GPU as the driver `listed_by` shows it: "cuda", "kfd" or "vulkan".

    `kind` is gpu, igpu or software. `runs` are the architectures whose code it can run, as recipes
    spell them, with the best last. What the driver does not tell is empty.
    """

    name: str
    vendor: str
    listed_by: str
    kind: str = "gpu"
    api_version: str = ""
    driver: str = ""
    architecture: str = ""
    runs: tuple[str, ...] = ()

    def code_among(self, compiled: Sequence[str]) -> str:
        """The architecture whose machine code it takes from a module that has those `compiled`.

        Empty if there is none, as when NVIDIA's driver has to compile an earlier generation's PTX.
        """
        best = next((name for name in reversed(self.runs) if name in compiled), "")
        is_earlier = best and self.listed_by == "cuda" and best[:-1] != self.runs[-1][:-1]
        return "" if is_earlier else best


def cuda_architectures(major: int, minor: int) -> tuple[str, ...]:
    """The architectures whose code runs on a GPU of this compute capability.

    NVIDIA's rule is the same major version and no higher minor one, except on a Jetson. From 12.0
    on, ggml compiles code that runs on that very version alone. A later generation than that
    compiles the PTX of 90, which the recipes keep as `portable`.
    """
    if major > 12:
        return ("90", f"{major}{minor}")
    lowest = minor if major >= 12 or (major, minor) in _TEGRA else 0
    return tuple(f"{major}{each}" for each in range(lowest, minor + 1))


def kfd_gpus(device: str = KFD_DEVICE, nodes: str = KFD_NODES) -> list[Gpu]:
    """The GPUs that ROCm can use. Empty without access to its device, as in most containers."""
    if not os.access(device, os.R_OK | os.W_OK):
        return []
    gpus = []
    for path in sorted(glob.glob(os.path.join(glob.escape(nodes), "*", "properties"))):
        try:
            with open(path, encoding="ascii") as file:
                version = int(dict(map(str.split, file))["gfx_target_version"])
        except (OSError, ValueError, KeyError):
            continue  # a container may not read the nodes of GPUs that it was not given
        # A CPU has version 0.
        if version:
            target = f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
            gpus.append(Gpu(f"AMD {target}", AMD, "kfd", architecture=target, runs=(target,)))
    return gpus


def pci_gpus(root: str = PCI_DEVICES) -> list[PciGpu]:
    """The GPUs that Linux lists in sysfs. Empty on other systems."""

    def read(address: str, name: str) -> str:
        try:
            with open(os.path.join(root, address, name), "rb", buffering=0) as file:
                return file.read(16).decode("ascii", "replace").strip().removeprefix("0x")
        except OSError:
            return ""

    try:
        addresses = sorted(os.listdir(root))
    except OSError:
        return []
    return [
        PciGpu(address, read(address, "vendor"), read(address, "device"))
        for address in addresses
        if read(address, "class").startswith(_CLASSES)
    ]
