"""Decides about every module, and about each of its devices. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from llama_loader.dataclass import Dataclass, replace
from llama_loader.find.fixes import install_command
from llama_loader.find.inventory import Defect, Device, Inventory, LibrarySet, Module, ProbeResult
from llama_loader.formats.backend_info import BackendInfo

# The statuses of a module that is left shut by choice, with nothing wrong.
BY_CHOICE = ("opt-in", "filtered", "superseded")
# The values with which vendors' variables hide every device.
_HIDE_ALL = ("", "-1", "none", "void", "nodevfiles")


class Decision(Dataclass):
    """Whether a module loads, and with which devices.

    `probe_result` is None for one that was not probed. `skipped` gives the reason for each device
    that is left out, and `losses` are those of the reasons that deserve a warning.
    """

    module: Module
    defect: Defect | None = None
    probe_result: ProbeResult | None = None
    devices: tuple[Device, ...] = ()
    skipped: tuple[tuple[str, str], ...] = ()
    losses: tuple[Defect, ...] = ()

    @property
    def status(self) -> str:
        return self.defect.status if self.defect else "loaded"


def is_named(inventory: Inventory, module: Module) -> bool:
    return module.name in (inventory.settings.backends or ())


def obstacle(inventory: Inventory, library_set: LibrarySet, module: Module) -> Defect | None:
    """Why a module cannot be used, as far as that is known without running it."""
    defect = _own_obstacle(inventory, library_set, module)
    if defect and defect.status not in BY_CHOICE and module.is_small:
        # Beside a wheel of the backend that serves, there is nothing to warn of.
        for other in inventory.modules:
            if other.name == module.name and not _own_obstacle(inventory, library_set, other):
                return Defect("filtered", f"{other.wheel} serves instead: {defect.reason}")
    return defect


def _own_obstacle(inventory: Inventory, library_set: LibrarySet, module: Module) -> Defect | None:
    wanted = inventory.settings.backends
    if wanted is not None and module.name not in wanted:
        return Defect("filtered", "it is not among the requested backends")
    if module.optin and wanted is None:
        fix = f"set LLAMA_NATIVES_BACKENDS={module.name}"
        return Defect("opt-in", "it loads only when it is named", fix)
    if module.defect:
        return module.defect
    if mismatch := module_mismatch(inventory, library_set, module):
        return mismatch
    for name in module.info.visibility_variables:
        value = inventory.environ.get(name)
        if value is not None and hides_all(value):
            status = "no-device" if is_named(inventory, module) else "filtered"
            return Defect(status, f"{name}={value!r} hides every device", f"unset {name}")
    return _unserved_gpu(inventory, module)


def _unserved_gpu(inventory: Inventory, module: Module) -> Defect | None:
    """A small wheel serves a GPU only with the code that the whole wheel would choose for it."""
    if not (module.manifest and module.is_small):
        return None
    held, settings = module.manifest.architectures, inventory.settings
    whole = inventory.catalog.architectures(module.name, inventory.host.platform) or held
    for gpu in inventory.gpus:
        if (
            gpu.listed_by == module.info.listed_by
            and gpu.runs
            and gpu.code_among(whole) not in held
        ):
            reason = f"the small wheel {module.wheel} is not for {gpu.name} ({gpu.architecture})"
            fix = install_command(inventory.catalog, settings)
            fix += f" --dir {settings.directory}" if settings.directory else ""
            return Defect("no-device", reason, fix)
    return None


def hides_all(value: str) -> bool:
    """Whether this value of a variable such as CUDA_VISIBLE_DEVICES hides every device."""
    return value.split(",")[0].strip().lower() in _HIDE_ALL


def module_mismatch(inventory: Inventory, library_set: LibrarySet, module: Module) -> Defect | None:
    ours, theirs = module.manifest, library_set.manifest
    if ours is None or (theirs and ours.build_id == theirs.build_id):
        return None
    other = f"{theirs.build_id[:12]} (version {theirs.version})" if theirs else "no manifest"
    reason = (
        f"it is from another build: its build_id is {ours.build_id[:12]} "
        f"(version {ours.version}), and the library set has {other}"
    )
    return Defect("mismatch", reason, inventory.reinstall_fix(module.wheel))


def decide_modules(
    inventory: Inventory, library_set: LibrarySet, probe_results: Mapping[Path, ProbeResult]
) -> list[Decision]:
    """A decision for each module, best first. One that was not probed is assumed to work."""
    decisions: list[Decision] = []
    for module in sorted(inventory.modules, key=lambda m: (m.info.portable, -m.info.priority)):
        loaded = [decision for decision in decisions if not decision.defect]
        defect = obstacle(inventory, library_set, module) or _superseded(module, loaded)
        probe_result = probe_results.get(module.path)
        if defect or probe_result is None:
            decisions.append(Decision(module, defect, probe_result))
        elif probe_result.defect:
            decisions.append(Decision(module, probe_result.defect, probe_result))
        else:
            decisions.append(_share_devices(inventory, module, probe_result, loaded))
    return decisions


def _superseded(module: Module, loaded: Sequence[Decision]) -> Defect | None:
    for other in (decision.module for decision in loaded):
        if other.name == module.name:
            return Defect("superseded", f"another copy is used: {other.path}")
        if other.info.family == module.info.family:
            return Defect("superseded", f"{other.name} is used instead")
    return None


def _share_devices(
    inventory: Inventory, module: Module, probe_result: ProbeResult, loaded: Sequence[Decision]
) -> Decision:
    taken = [device for decision in loaded for device in decision.devices]
    devices, skipped = [], {}
    for device in probe_result.devices:
        if twin := next((other for other in taken if _same_gpu(device, other)), None):
            # Identical GPUs share a description, so a match by description uses up one of them.
            # A PCI address is unique.
            if not (device.id and twin.id):
                taken.remove(twin)
            reason = f"{twin.backend} drives {device.description} as {twin.name}"
            skipped[device.name] = Defect("superseded", reason)
        elif hidden := _hidden(inventory, module, device, probe_result.devices, loaded):
            skipped[device.name] = hidden
        else:
            devices.append(device)
    reasons = {name: defect.reason for name, defect in skipped.items()}
    doubts = [defect for defect in skipped.values() if defect.status not in BY_CHOICE]
    if skipped and not devices:
        first = next(iter(doubts or sorted(skipped.values(), key=lambda defect: not defect.fix)))
        defect = replace(first, reason="; ".join(dict.fromkeys(reasons.values())))
        return Decision(module, defect, probe_result)
    fix = module.info.device_fix
    losses = (*doubts, *(Defect("no-device", why, fix) for why in probe_result.rejected.values()))
    unused = reasons | probe_result.rejected | probe_result.idle
    return Decision(module, None, probe_result, tuple(devices), tuple(unused.items()), losses)


def _same_gpu(first: Device, second: Device) -> bool:
    if first.id and second.id:
        # ggml appends "-v0", "-v1", ... when it splits a GPU into virtual ones.
        return first.id.lower().partition("-v")[0] == second.id.lower().partition("-v")[0]
    return first.description == second.description


def _hidden(
    inventory: Inventory,
    module: Module,
    device: Device,
    siblings: Sequence[Device],
    loaded: Sequence[Decision],
) -> Defect | None:
    """Why a portable backend must leave `device` out: the vendor's own variable hides it."""
    fix = f"name {module.name} in LLAMA_NATIVES_BACKENDS"
    for info, name, value in _vendors_variables(inventory, module):
        if not is_made_by(info, device.description):
            continue
        # Where the vendor's backend runs, it has taken all that the variable shows. Otherwise its
        # numbering is unknown, so only a list of all of the vendor's devices is safe.
        is_served = any(decision.module.info.family == info.family for decision in loaded)
        count = sum(is_made_by(info, sibling.description) for sibling in siblings)
        if is_served or hides_all(value):
            return Defect("filtered", f"{name} hides {device.description}", fix)
        if count > _shown(value):
            reason = (
                f"{name}={value!r} may hide {device.description}, "
                f"since {module.name} numbers GPUs in its own way"
            )
            ways = [*(f"choose with {v}" for v in module.info.visibility_variables), fix]
            return Defect("no-device", reason, ", or ".join(ways))
    return None


def hidden_vendors(inventory: Inventory, module: Module) -> list[tuple[tuple[str, ...], int]]:
    """The GPUs that the module's probe must leave alone, all of which the plan leaves out too.

    Each entry has a vendor's names and a count. If it has more GPUs than that, any may be hidden.
    """
    variables = _vendors_variables(inventory, module)
    return sorted({(info.vendor_names, _shown(value)) for info, _, value in variables})


def _shown(value: str) -> int:
    """How many of the first GPUs a variable's value shows, with no gap."""
    # As for the vendor, the list ends at its first entry that is no index.
    listed = set(takewhile(str.isdigit, map(str.strip, value.split(","))))
    return next(index for index in range(len(listed) + 1) if str(index) not in listed)


def _vendors_variables(
    inventory: Inventory, module: Module
) -> Iterator[tuple[BackendInfo, str, str]]:
    """Each variable of another backend that is set and binds `module`, with its value."""
    environ, catalog = inventory.environ, inventory.catalog
    was_asked_for = is_named(inventory, module) or any(
        name in environ for name in module.info.visibility_variables
    )
    if not module.info.portable or was_asked_for:
        return
    installed = [other.info for other in inventory.modules]
    # As a rule none is set, and a warm load need not read every backend's table.
    names = catalog.visibility_variables(inventory.host.platform)
    if environ.keys().isdisjoint(names.union(*(info.visibility_variables for info in installed))):
        return
    known = [catalog.backend_info(name, inventory.host.platform) for name in catalog.backends]
    for info in (*known, *installed):
        own = own_visibility_variables(info, known)
        for name in info.visibility_variables if info in installed else own:
            if name in environ:
                yield info, name, environ[name]


def own_visibility_variables(info: BackendInfo, known: Sequence[BackendInfo]) -> list[str]:
    """The backend's variables, without those that it shares with another of the `known`.

    ROCm also obeys CUDA's variable. Without ROCm, whoever set it meant NVIDIA's GPUs.
    """
    others = (other for other in known if other.family != info.family)
    borrowed = {name for other in others for name in other.visibility_variables[:1]}
    return [name for name in info.visibility_variables if name not in borrowed]


def is_made_by(info: BackendInfo, description: str) -> bool:
    return any(name.lower() in description.lower() for name in info.vendor_names)
