"""The data that a plan is made from: what the search found, and what the probes reported."""

from __future__ import annotations

import os
from pathlib import Path

from llama_loader.dataclass import EMPTY, Dataclass
from llama_loader.errors import NativesError
from llama_loader.find.fixes import reinstall_fix
from llama_loader.formats.backend_info import BackendInfo
from llama_loader.formats.catalog import Catalog
from llama_loader.formats.manifest import Manifest
from llama_loader.messages import explain
from llama_loader.settings import Settings
from llama_loader.system.gpus import Gpu
from llama_loader.system.host import Host

# enum ggml_backend_dev_type
DEVICE_KINDS = {0: "cpu", 1: "gpu", 2: "igpu", 3: "accel"}
GPU_KINDS = ("gpu", "igpu")
# In the order in which they need each other.
CORE_LIBRARIES = ("ggml-base", "ggml", "llama", "mtmd")

FileState = tuple[int, int, int] | None


class Device(Dataclass):
    """Something that computes.

    `name` is ggml's ("CPU", "CUDA0"); `kind` is cpu, gpu, igpu or accel; `memory` is in bytes;
    `id` is the PCI address where the backend knows it.
    """

    name: str
    description: str
    backend: str
    kind: str
    memory: int
    id: str | None

    def __str__(self) -> str:
        return f"{self.name}: {self.description}"


class Defect(Dataclass):
    """Why something cannot be used."""

    status: str
    reason: str
    fix: str = ""
    searched: str = ""


class Variant(Dataclass):
    """A build of the CPU backend for certain CPU features.

    `path` is None if it is linked in. `needs` is None if its needs are unknown and ggml rejects it.
    """

    name: str
    path: Path | None
    needs: tuple[str, ...] | None
    defect: Defect | None = None


class LibrarySet(Dataclass):
    """llama.cpp's core libraries, with their CPU variants and tools, as found in one folder."""

    directory: Path
    manifest: Manifest | None = None
    commit: str = ""
    libraries: tuple[Path, ...] = ()
    variants: tuple[Variant, ...] = ()
    defect: Defect | None = None
    # Without GGML_BACKEND_DL the backends are linked in, and load unasked.
    has_built_in_gpu: bool = False
    # The files that loading does not need, such as tools and headers, by relative path.
    damaged_extras: dict[str, str] = EMPTY
    # Whole binaries of another size than the manifest's, which `unchecked` has accepted.
    edited: tuple[str, ...] = ()


class Module(Dataclass):
    """A backend that is opened on top of the library set.

    `vendor` are the vendor's libraries, and `searched` gives the folders in which each was looked
    for. `group` is a library that opens them all, where they cannot be opened one by one.
    """

    name: str
    path: Path
    info: BackendInfo
    manifest: Manifest | None = None
    optin: bool = False
    defect: Defect | None = None
    vendor: tuple[Path, ...] = ()
    searched: dict[str, tuple[Path, ...]] = EMPTY
    edited: tuple[str, ...] = ()
    group: Path | None = None

    @property
    def is_small(self) -> bool:
        """Whether it is from a small wheel, which has code for one GPU architecture."""
        return bool(self.manifest and self.manifest.small)

    @property
    def wheel(self) -> str:
        return self.manifest.wheel if self.manifest and self.is_small else self.name

    @property
    def opened_first(self) -> tuple[Path, ...]:
        return (self.group,) if self.group else self.vendor

    def no_device(self, detail: str = "") -> Defect:
        reason = f"it found no usable device ({detail})" if detail else "it found no device"
        return Defect("no-device", reason, self.info.device_fix or "check the device's driver")


class ProbeResult(Dataclass):
    """What happened when a module was tried.

    `devices` computed correctly. `rejected` gives the reason for each device that failed, and
    `idle` for each that cannot compute. `transient` marks a failure that may be over by the next
    try. `file` is where the result is cached.
    """

    defect: Defect | None = None
    devices: tuple[Device, ...] = ()
    rejected: dict[str, str] = EMPTY
    idle: dict[str, str] = EMPTY
    transient: bool = False
    file: Path | None = None


class Inventory(Dataclass):
    """The natives that were found, with the machine and the settings.

    A plan depends only on this and the probe results. `failure` is the error if no library set was
    found. `tuned` is the CPU variant that `llama tune` chose. `gpus` are what the drivers list,
    which is asked only for a small wheel.
    """

    settings: Settings
    host: Host
    catalog: Catalog
    environ: dict[str, str]
    library_sets: tuple[LibrarySet, ...] = ()
    modules: tuple[Module, ...] = ()
    failure: str = ""
    file_states: dict[Path, FileState] = EMPTY
    tuned: str = ""
    gpus: tuple[Gpu, ...] = ()

    def reinstall_fix(self, backend: str) -> str:
        return reinstall_fix(self.catalog, self.settings, backend)


def file_state(path: str | Path) -> FileState:
    """The file's inode, size and time, which change when it is replaced or written to."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def check_unchanged(path: Path, before: FileState) -> None:
    """Raise if the file has changed since `before`: an upgrade during a load would mix builds."""
    if file_state(path) != before:
        headline = f"{path} changed while the natives were loading."
        raise NativesError(explain(headline, fix="let the installation end, then start again"))
