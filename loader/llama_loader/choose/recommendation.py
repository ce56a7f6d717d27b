"""Recommends the backends to install on a machine. Pure.

What each backend needs is data from its recipe: docs/building/recipes.md describes the keys.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from llama_loader.choose.modules import hides_all, is_made_by, own_visibility_variables
from llama_loader.dataclass import EMPTY, Dataclass
from llama_loader.find.file_checks import platform_defect, version_numbers
from llama_loader.formats.backend_info import BackendInfo, Dependency
from llama_loader.formats.catalog import Catalog
from llama_loader.system.gpus import Gpu, PciGpu
from llama_loader.system.host import Host


class Machine(Dataclass):
    """All that a recommendation depends on.

    `gpus` are those that the drivers list, so one GPU may be there once for each driver. `bus` also
    has those that no driver serves. `lacks` gives, by backend, a vendor's library that is absent
    and that no wheel on an index provides.
    """

    host: Host
    gpus: tuple[Gpu, ...] = ()
    bus: tuple[PciGpu, ...] = ()
    environ: Mapping[str, str] = EMPTY
    lacks: Mapping[str, Dependency] = EMPTY


class Recommendation(Dataclass):
    """The reason for each backend of the platform. `chosen` has the best first and "cpu" last."""

    chosen: dict[str, str]
    skipped: dict[str, str]


def recommend(machine: Machine, catalog: Catalog, failed: Mapping[str, str]) -> Recommendation:
    """The fewest backends that drive every GPU. `failed` rules some out, each with its reason."""
    modules = catalog.modules(machine.host.platform)
    served: dict[str, list[Gpu]] = {}
    skipped = {}
    for name, info in modules.items():
        gpus, reason = _served_gpus(machine, catalog, name, info)
        if gpus and name not in failed:
            served[name] = gpus
        else:
            skipped[name] = failed.get(name, reason)

    # Only one module of a family loads, so the one that drives the most GPUs comes first.
    ranked = sorted(served, key=lambda name: (modules[name].portable, -len(served[name])))
    chosen: dict[str, list[Gpu]] = {}
    for name in ranked:
        rivals = [other for other in chosen if modules[other].family == modules[name].family]
        gpus = served[name]
        if modules[name].portable and chosen:
            rivals, gpus = list(chosen), _left_over(machine, gpus, chosen, modules)
        elif rivals:
            gpus = []
        if gpus:
            chosen[name] = gpus
        elif len(served[rivals[0]]) > len(served[name]) and not modules[name].portable:
            skipped[name] = f"{rivals[0]} drives more of the GPUs"
        else:
            skipped[name] = f"{rivals[0]} is preferred"
    reasons = {name: f"drives {_names(gpus)}" for name, gpus in chosen.items()}
    cpu = "every module needs it" if chosen else _why_cpu_alone(machine, catalog)
    return Recommendation({**reasons, "cpu": cpu}, {n: skipped[n] for n in modules if n in skipped})


def small_wheel(machine: Machine, catalog: Catalog, backend: str) -> str:
    """The name of the backend's small wheel that serves every GPU of the machine, or ""."""
    platform = machine.host.platform
    info, whole = catalog.backend_info(backend, platform), catalog.architectures(backend, platform)
    needed = {gpu.code_among(whole) for gpu in listed_gpus(machine.gpus, info)}
    # The driver tells nothing of a hidden GPU, so the bus has to show that all are alike.
    models = {gpu.device for gpu in machine.bus if gpu.vendor in info.pci_vendors}
    may_hide = any(name in machine.environ for name in info.visibility_variables)
    if len(needed) != 1 or (may_hide and len(models) != 1):
        return ""
    return catalog.small_wheels(backend, platform).get(needed.pop(), "")


def listed_gpus(gpus: Sequence[Gpu], info: BackendInfo) -> list[Gpu]:
    """Those of `gpus` that the backend's own driver lists, and that are of its vendor."""
    return [
        gpu
        for gpu in gpus
        if gpu.listed_by == info.listed_by and (info.portable or _is_vendors(info, gpu))
    ]


def driverless_gpus(machine: Machine, catalog: Catalog) -> list[PciGpu]:
    """The GPUs on the bus that some backend could drive, if a driver showed them."""
    modules = catalog.modules(machine.host.platform).values()
    vendors = {vendor for info in modules for vendor in info.pci_vendors}
    return [gpu for gpu in machine.bus if gpu.vendor in vendors - {g.vendor for g in machine.gpus}]


def _served_gpus(
    machine: Machine, catalog: Catalog, name: str, info: BackendInfo
) -> tuple[list[Gpu], str]:
    """The GPUs that the backend can drive, and if there is none, why."""
    host = machine.host
    if not info.listed_by or catalog.is_optin(name, host.platform):
        return [], "it is installed only when it is named"
    if defect := platform_defect(host.platform, catalog.glibc(host.platform), host):
        return [], defect.reason
    if hidden := _hiding(machine, info.visibility_variables):
        return [], hidden
    gpus = listed_gpus(machine.gpus, info)
    if not gpus:
        vendors = {gpu.vendor for gpu in machine.bus} | {gpu.vendor for gpu in machine.gpus}
        if vendors & set(info.pci_vendors):
            return [], f"its driver shows no GPU: {info.device_fix}"
        return [], "there is no GPU for it"
    obstacles = {gpu: _obstacle(machine, catalog, name, info, gpu) for gpu in gpus}
    usable = [gpu for gpu in gpus if not obstacles[gpu]]
    if usable and (lack := machine.lacks.get(name)):
        return [], f"{lack.library} was not found: {lack.fix}"
    return usable, "; ".join(dict.fromkeys(filter(None, obstacles.values())))


def _obstacle(machine: Machine, catalog: Catalog, name: str, info: BackendInfo, gpu: Gpu) -> str:
    """Why the backend cannot drive a GPU that its driver lists, or ""."""
    if gpu.kind == "software":
        return f"{gpu.name} is a software device, and slower than the CPU itself"
    compiled = catalog.architectures(name, machine.host.platform)
    if compiled and gpu.runs and not set(compiled) & set(gpu.runs):
        return f"it has no code for {gpu.name} ({gpu.architecture})"
    # The API's version decides, since a container may bring a newer API to an older driver.
    if version_numbers(gpu.api_version) < version_numbers(info.min_api_version):
        if gpu.driver and info.min_driver:
            return f"driver {gpu.driver.partition('.')[0]} is older than {info.min_driver}"
        return f"the driver of {gpu.name} has version {gpu.api_version}, not {info.min_api_version}"
    if info.portable and not any(each in machine.environ for each in info.visibility_variables):
        # As in a load, a GPU that the user hid from its vendor's backend does not come back.
        known = list(catalog.modules(machine.host.platform).values())
        vendors = (other for other in known if not other.portable and _is_vendors(other, gpu))
        return _hiding(machine, [n for v in vendors for n in own_visibility_variables(v, known)])
    return ""


def _hiding(machine: Machine, variables: Sequence[str]) -> str:
    for name in variables:
        if name in machine.environ and hides_all(machine.environ[name]):
            return f"{name}={machine.environ[name]!r} hides its GPUs"
    return ""


def _left_over(
    machine: Machine,
    gpus: Sequence[Gpu],
    chosen: Mapping[str, Sequence[Gpu]],
    modules: Mapping[str, BackendInfo],
) -> list[Gpu]:
    """Those of a portable backend's `gpus` that are worth having beside the `chosen` backends."""

    def is_driven(gpu: Gpu, name: str) -> bool:
        rejected = set(listed_gpus(machine.gpus, modules[name])) - set(chosen[name])
        is_named = any(other.name == gpu.name for other in chosen[name])
        return _is_vendors(modules[name], gpu) and (is_named or not rejected)

    # llama.cpp ignores an integrated GPU when there is another.
    return [g for g in gpus if g.kind != "igpu" and not any(is_driven(g, n) for n in chosen)]


def _why_cpu_alone(machine: Machine, catalog: Catalog) -> str:
    platform = machine.host.platform
    bundled = (catalog.row(platform, "cpu") or {}).get("bundled", ())
    if names := [n for n in bundled if not catalog.backend_info(n, platform).deviceless]:
        return f"it includes {', '.join(names)}, for the GPU"
    if not catalog.modules(platform):
        return f"no GPU module exists for {platform}"
    if gpus := [gpu for gpu in machine.gpus if gpu.kind != "software"]:
        return f"no module can use {_names(gpus)}"
    if on_bus := driverless_gpus(machine, catalog):
        return f"no driver shows the GPU {on_bus[0]}"
    return "this machine has no GPU"


def _is_vendors(info: BackendInfo, gpu: Gpu) -> bool:
    return gpu.vendor in info.pci_vendors or is_made_by(info, gpu.name)


def _names(gpus: Sequence[Gpu]) -> str:
    return ", ".join(dict.fromkeys(gpu.name for gpu in gpus))
