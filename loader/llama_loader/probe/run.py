"""Runs a small computation on each module in a child process, and interprets the outcome."""

from __future__ import annotations

import json
import signal
from collections.abc import Sequence

from llama_loader.choose.modules import hidden_vendors
from llama_loader.dataclass import replace
from llama_loader.find.file_checks import failure_message
from llama_loader.find.inventory import (
    DEVICE_KINDS,
    Defect,
    Device,
    Inventory,
    LibrarySet,
    Module,
    ProbeResult,
    Variant,
)
from llama_loader.find.vendor_libraries import load_defect
from llama_loader.system.processes import ChildResult, Command, python_command, run_children

_FAILURES = {
    "wrong": "computed a matrix product wrongly",
    "wrong-transformer": "computed a transformer wrongly",
    "wrong-with-flash": "computed a transformer wrongly with flash attention",
    "wrong-without-flash": "computed a transformer wrongly without flash attention",
    "unavailable": "is busy or out of memory",
}
_BUSY_FIX = "try again when the GPU is free"
_DRIVER_FIX = "update the GPU's driver, or choose backends with LLAMA_NATIVES_BACKENDS"


def probe(
    inventory: Inventory, library_set: LibrarySet, variant: Variant, modules: Sequence[Module]
) -> list[ProbeResult]:
    can_start = inventory.host.starts_programs
    jobs = [_commands(inventory, library_set, variant, m) if can_start else [] for m in modules]
    outcomes = run_children(jobs, inventory.settings.probe_timeout)
    return [interpret(inventory, *pair) for pair in zip(modules, outcomes, strict=True)]


def _commands(
    inventory: Inventory, library_set: LibrarySet, variant: Variant, module: Module
) -> list[Command | None]:
    arguments = [variant.path or "", module.path, *module.opened_first]
    helper = inventory.host.program("llama-probe")
    listed = library_set.manifest.files if library_set.manifest else {}
    is_whole = helper in listed and helper not in library_set.damaged_extras
    native = [library_set.directory / helper, *arguments] if is_whole else None
    # The transformer calls functions that only the pinned headers are known to declare.
    is_pinned = library_set.manifest and library_set.manifest.abi == inventory.catalog.abi
    is_deep = is_pinned and not module.info.whole_models
    hidden = hidden_vendors(inventory, module)
    options = "transformer" if is_deep else "products", json.dumps(hidden)
    python = python_command("probe", *options, *library_set.libraries, "--", *arguments)
    # The native one starts sooner and needs no Python, but it only multiplies, on every device.
    return [python, native] if is_deep or hidden else [native, python]


def interpret(inventory: Inventory, module: Module, outcome: ChildResult) -> ProbeResult:
    if not outcome.all("started"):
        if outcome.timed_out_after:
            return ProbeResult(_unfinished(outcome), transient=True)
        reason = f"no probe could be started{f' ({outcome.error_summary})' if outcome.log else ''}"
        fix = "on a machine that is known to work, set LLAMA_NATIVES_PROBE=off"
        return ProbeResult(Defect("unprobed", reason, fix), transient=True)
    for (message,) in outcome.all("unloadable", 1):
        opened = [*inventory.library_sets[0].libraries, *module.opened_first, module.path]
        message = failure_message(opened, message)
        return ProbeResult(load_defect(module, message, inventory.reinstall_fix(module.name)))

    # The kernel kills a process for memory, and people for reasons of their own.
    was_killed = outcome.returncode in (-signal.SIGTERM, -getattr(signal, "SIGKILL", 9))
    transient = was_killed or any(
        words in line for line in outcome.log for words in module.info.passing_errors
    )
    if not outcome.all("done"):
        return ProbeResult(_unfinished(outcome), transient=transient)

    devices, rejected, idle, results = [], {}, {}, set()
    for name, description, kind, memory, address, result in outcome.all("device", 6):
        kind = DEVICE_KINDS.get(int(kind), "accel")
        device = Device(name, description, module.name, kind, int(memory), address or None)
        results.add(result)
        # The plan leaves a hidden one out, and says why.
        if result in ("ok", "hidden"):
            devices.append(device)
        elif result == "unsupported":
            idle[name] = f"{name} ({description}) cannot multiply matrices"
        else:
            rejected[name] = f"{name} ({description}) {_FAILURES.get(result, result)}"
    transient = transient or "unavailable" in results
    if devices:
        return ProbeResult(None, tuple(devices), rejected, idle, transient and bool(rejected))
    reasons = "; ".join((rejected | idle).values())
    if any(result.startswith("wrong") for result in results):
        return ProbeResult(Defect("wrong-result", reasons, _DRIVER_FIX), transient=transient)
    defect = module.no_device(reasons or outcome.error_summary)
    return ProbeResult(replace(defect, fix=_BUSY_FIX) if transient else defect, transient=transient)


def _unfinished(outcome: ChildResult) -> Defect:
    slow = "raise LLAMA_NATIVES_PROBE_TIMEOUT if the GPU is only slow to start; otherwise "
    fix = (slow if outcome.timed_out_after else "") + _DRIVER_FIX
    return Defect(outcome.status, f"its probe {outcome.ending}", fix)
