"""`load()`: find, check, choose, probe and open, once in a process."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Iterable, Mapping

from llama_loader.choose.plan import Plan, make_plan
from llama_loader.dataclass import Dataclass, replace
from llama_loader.errors import NativesError, NativesWarning
from llama_loader.find.inventory import GPU_KINDS, Inventory
from llama_loader.find.search import find_natives
from llama_loader.messages import explain
from llama_loader.open.libraries import open_natives
from llama_loader.open.natives import Natives
from llama_loader.settings import Settings, given_settings, read_settings
from llama_loader.system.interrupts import deferring_interrupts

# The others only steer how a load is made, and cannot contradict one.
_BINDING_SETTINGS = ("directory", "backends", "cpu", "unchecked", "require", "probe")


class _Loaded(Dataclass):
    natives: Natives
    plan: Plan


_loaded: _Loaded | None = None
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child must not inherit a half-made load, nor a lock whose holder is gone.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def probed_plan(settings: Settings, afresh: bool = False) -> Plan:
    """Find the natives, probe the modules and return the plan. Nothing is opened in this process.

    With `afresh`, cached probe results are ignored and replaced.
    """
    return plan_with_probes(find_natives(settings, every_variant=False), afresh)


def plan_with_probes(inventory: Inventory, afresh: bool) -> Plan:
    plan = make_plan(inventory, {})
    if plan.library_set and plan.variant and (small := plan.small_modules()):
        from llama_loader.open.gpu_lists import remembered_gpus

        gpus = remembered_gpus(inventory, plan.library_set, plan.variant, small, afresh)
        plan = make_plan(replace(inventory, gpus=tuple(gpus)), {})
    modules = plan.to_probe()
    if not (modules and plan.library_set and plan.variant):
        return plan

    from llama_loader.probe.cache import cached_probe_results

    probe_results = cached_probe_results(
        plan.inventory, plan.library_set, plan.variant, modules, afresh
    )
    return make_plan(plan.inventory, probe_results)


def load(
    directory: str | os.PathLike[str] | None = None,
    *,
    backends: str | Iterable[str] | None = None,
    cpu: str | None = None,
    unchecked: bool | None = None,
    require: str | None = None,
    probe: str | bool | None = None,
) -> Natives:
    """Load the natives, or return those that are loaded. Thread-safe.

    They come from `directory`, else from LLAMA_NATIVES_DIR, else from the `llama_natives_*`
    folders on `sys.path`. Each argument overrides its LLAMA_NATIVES_* variable:

    - `backends`: exactly these modules. One that cannot load raises; `["cpu"]` opens none.
    - `cpu`: this CPU variant.
    - `unchecked`: accept a library set that does not fit this package, and binaries that were
      changed after the build, with a warning.
    - `require`: with `"gpu"`, raise rather than run on the CPU alone.
    - `probe`: with `"off"`, open modules without trying them in a child process first.

    Raises NativesError, also when a setting contradicts what this process has already loaded.
    """
    global _loaded
    arguments = {
        "directory": directory,
        "backends": backends,
        "cpu": cpu,
        "unchecked": unchecked,
        "require": require,
        "probe": probe,
    }
    with _lock:
        if _loaded:
            _check_agreement(_loaded, arguments)
            return _loaded.natives
        settings = read_settings(**arguments)
        plan = probed_plan(settings)
        with deferring_interrupts():
            plan, natives = open_natives(plan)
            if natives is None:
                raise NativesError(plan.error)
            _loaded = _Loaded(natives, plan)
    for message in plan.warnings:
        warnings.warn(message, NativesWarning, stacklevel=2)
    return natives


def current() -> Natives:
    """The loaded natives, whatever their settings were; else `load()`."""
    return _loaded.natives if _loaded else load()


def loaded_plan() -> Plan | None:
    """The plan that this process has carried out, if it has loaded the natives."""
    return _loaded.plan if _loaded else None


def _check_agreement(loaded: _Loaded, arguments: Mapping[str, object]) -> None:
    """Raise if a later call of `load()` contradicts the first. Silence on a setting agrees."""
    first = loaded.plan.inventory
    changed = {key: value for key, value in os.environ.items() if first.environ.get(key) != value}
    for name, value in given_settings(arguments, changed).items():
        before = getattr(first.settings, name)
        is_met = name == "require" and any(d.kind in GPU_KINDS for d in loaded.natives.devices)
        if name in _BINDING_SETTINGS and value != before and not is_met:
            raise NativesError(
                explain(
                    "The natives are already loaded with other settings, and libraries cannot be "
                    "swapped in a live process.",
                    loaded=f"{name}={_spell(before)}",
                    requested=f"{name}={_spell(value)}",
                    fix="call llama.load() with these settings first, or start another process",
                )
            )


def _spell(value: object) -> object:
    if isinstance(value, frozenset):
        return ",".join(sorted(value)) or "cpu"
    return "(not set)" if value is None else value
