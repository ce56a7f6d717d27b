"""Builds the report of `llama doctor`, by carrying out the loader's plan in a child process."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from llama_loader.choose.modules import Decision
from llama_loader.choose.plan import Plan, make_plan
from llama_loader.choose.recommendation import Machine, Recommendation, driverless_gpus, recommend
from llama_loader.errors import NativesError
from llama_loader.find.file_checks import corrupt_files
from llama_loader.find.fixes import install_command
from llama_loader.find.inventory import GPU_KINDS, Inventory
from llama_loader.find.search import natives_folders
from llama_loader.formats.catalog import catalog
from llama_loader.formats.manifest import Manifest
from llama_loader.internal.adviser import describe_machine
from llama_loader.internal.launcher import Launcher
from llama_loader.loading import probed_plan
from llama_loader.messages import choices, explain, printable, without_passwords
from llama_loader.open.in_child import open_in_child
from llama_loader.open.libraries import open_natives
from llama_loader.settings import VARIABLES, Settings, read_settings
from llama_loader.system.host import detect_host


def doctor_report(verify: bool = False) -> dict[str, Any]:
    """`ok` is true exactly when `load()` would succeed and, with `verify`, every hash matches."""
    try:
        plan = probed_plan(read_settings(), afresh=True)
        plan = open_in_child(plan) or open_natives(plan)[0]
    except NativesError as error:
        plan = make_plan(
            Inventory(Settings(), detect_host(), catalog(), {}, failure=str(error)), {}
        )
    inventory, corrupt = plan.inventory, list(_corrupt_files(plan.inventory)) if verify else []
    machine = describe_machine(inventory.settings)
    advice = recommend(machine, inventory.catalog, {})
    return {
        "ok": not plan.error and not corrupt,
        "core": {
            "version": inventory.catalog.version,
            "commit": inventory.catalog.commit,
            "abi": inventory.catalog.abi,
        },
        "host": {
            "python": f"{platform.python_implementation()} {platform.python_version()}",
            "executable": sys.executable,
            "os": f"{platform.system()} {platform.release()}",
            "platform": inventory.host.platform,
            "libc": _libc(inventory),
            "cpu_features": sorted(inventory.host.cpu_features),
        },
        "settings": {
            # An index's address may hold a password, and this report goes into bug reports.
            name: without_passwords(value, whole=True) if "INDEX" in name else value
            for name, value in sorted(os.environ.items())
            if name.startswith(("LLAMA_NATIVES_", "GGML_"))
            or name.endswith("_VISIBLE_DEVICES")
            or name in ("LD_LIBRARY_PATH", "LD_PRELOAD")
        },
        "gpu": _gpu_summary(plan, machine, advice),
        "recommended": list(advice.chosen),
        "library": _library(plan),
        "backends": [_backend(decision) for decision in plan.decisions],
        "problems": [*filter(None, [plan.error]), *corrupt, *plan.warnings, *_tool_problems(plan)],
        "notes": [*_misspelt_variables(), *_notes(plan), *_gpu_notes(plan, machine, advice)],
    }


def _libc(inventory: Inventory) -> str:
    if inventory.host.glibc:
        return f"glibc {inventory.host.glibc}"
    return "musl" if inventory.host.system == "musllinux" else ""


def _library(plan: Plan) -> dict[str, Any] | None:
    if plan.library_set is None:
        return None
    manifest = plan.library_set.manifest
    return {
        "directory": str(plan.library_set.directory),
        "origin": "directory" if plan.inventory.settings.directory else "sys.path",
        "version": manifest.version if manifest else None,
        "commit": plan.library_set.commit or None,
        "abi": manifest.abi if manifest else None,
        "build_id": manifest.build_id if manifest else None,
        "patches": [name for name, _ in manifest.patches] if manifest else [],
        "cpu_variant": plan.variant.name if plan.variant else None,
        "cpu_variant_reason": plan.variant_reason,
    }


def _backend(decision: Decision) -> dict[str, Any]:
    defect = decision.defect
    return {
        "name": decision.module.name,
        "status": decision.status,
        "reason": defect.reason if defect else "; ".join(why for _, why in decision.skipped),
        "fix": defect.fix if defect else "",
        "devices": [str(device) for device in decision.devices],
        "file": str(decision.module.path),
    }


def _manifests(inventory: Inventory) -> dict[Path, Manifest]:
    found = {item.path.parent: item.manifest for item in inventory.modules}
    found |= {item.directory: item.manifest for item in inventory.library_sets}
    return {folder: manifest for folder, manifest in found.items() if manifest}


def _corrupt_files(inventory: Inventory) -> Iterator[str]:
    for folder, manifest in _manifests(inventory).items():
        for name, problem in corrupt_files(folder, manifest):
            yield explain(
                f"{folder / name} {problem}.", fix=inventory.reinstall_fix(manifest.wheel)
            )


def _tool_problems(plan: Plan) -> Iterator[str]:
    """Starts `llama version`. Damaged and absent tools are left to the notes."""
    library_set, host = plan.library_set, plan.inventory.host
    if plan.error or not (library_set and library_set.manifest and host.starts_programs):
        return
    if host.program("llama") in library_set.manifest.files.keys() - library_set.damaged_extras:
        try:
            Launcher(plan).check_tools()
        except NativesError as error:
            yield str(error)


def _misspelt_variables() -> Iterator[str]:
    for name in sorted(os.environ):
        if name.startswith(("LLAMA_NATIVES", "LLAMA_NATIVE_")) and name not in VARIABLES:
            yield printable(f"{name} is not a setting. {choices(name, VARIABLES)}")


def _notes(plan: Plan) -> Iterator[str]:
    core, library_set = plan.inventory.catalog, plan.library_set
    if library_set and library_set.commit and not library_set.manifest:
        yield "The library set has no manifest: its ABI is unverified, and no file has a hash."
    for manifest in _manifests(plan.inventory).values():
        public, _, local = manifest.version.partition("+")
        if public != core.version:
            yield f"{manifest.name} has version {manifest.version}, and the core {core.version}."
        if local:
            yield (
                f"{manifest.name} is a local build ({manifest.version}): it may suit only the "
                f"machine that it was made for, and pip prefers it to {public}."
            )
    if library_set and library_set.has_built_in_gpu:
        yield "A GPU backend is linked into the library set, so no setting can leave it shut."
    named = plan.inventory.settings.directory
    if named and library_set and library_set.manifest and named == library_set.directory:
        for folder in natives_folders(named.parent):
            if folder != named:
                headline = f"{folder.name} is beside the named folder, and is not considered."
                yield explain(headline, fix=f"set LLAMA_NATIVES_DIR={named.parent}")
    for shadowed in plan.inventory.library_sets[1:]:
        yield printable(f"Another library set is ignored: {shadowed.directory}")
    if library_set and (damage := list(library_set.damaged_extras.values())):
        more = f", and {len(damage) - 3} more files are damaged" if damage[3:] else ""
        headline = f"Loading is unaffected, but {', '.join(damage[:3])}{more}."
        yield explain(headline, fix=plan.inventory.reinstall_fix("cpu"))


def _gpu_summary(plan: Plan, machine: Machine, advice: Recommendation) -> str:
    """One sentence: which GPUs run the models, or why none does."""
    devices = [device for each in plan.loaded for device in each.devices]
    if used := [device.description for device in devices if device.kind in GPU_KINDS]:
        return f"in use: {', '.join(used)}"
    if plan.library_set and plan.library_set.has_built_in_gpu:
        return "left to the GPU backend that is linked into the library set"
    names = [gpu.name for gpu in machine.gpus if gpu.kind != "software"]
    names += map(str, driverless_gpus(machine, plan.inventory.catalog))
    if not names:
        return advice.chosen["cpu"]
    if plan.inventory.settings.backends == frozenset():
        return f"found: {', '.join(dict.fromkeys(names))}"
    return f"nothing installed can use {', '.join(dict.fromkeys(names))}"


def _gpu_notes(plan: Plan, machine: Machine, advice: Recommendation) -> Iterator[str]:
    """What to install for each GPU that has no module."""
    inventory = plan.inventory
    install = install_command(inventory.catalog, inventory.settings)
    install += f" --dir {inventory.settings.directory}" if inventory.settings.directory else ""
    working = {each.module.info.family for each in plan.loaded}
    installed = {module.name for module in inventory.modules}
    for name, info in inventory.catalog.modules(machine.host.platform).items():
        if name in advice.chosen and name not in installed and info.family not in working:
            yield explain(f"{name} is not installed. It {advice.chosen[name]}.", fix=install)
    served = {vendor for module in inventory.modules for vendor in module.info.pci_vendors}
    for gpu in driverless_gpus(machine, inventory.catalog):
        if gpu.vendor not in served:
            headline = f"The GPU {gpu} has no module installed, and no driver shows it."
            fix = f"install its driver, or in a container, pass the GPU in. Then run: {install}"
            yield explain(headline, fix=fix)
