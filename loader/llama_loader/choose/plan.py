"""Makes the plan: what to open, and why not the rest. It reads no file and starts no process.

`load()`, the tools and `doctor` all act on the plan, and take their messages from it.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from llama_loader.choose.library_set import check_library_set, choose_variant
from llama_loader.choose.modules import BY_CHOICE, Decision, decide_modules, is_named, obstacle
from llama_loader.dataclass import Dataclass, replace
from llama_loader.errors import NativesError
from llama_loader.find.fixes import install_command, pip_command
from llama_loader.find.inventory import (
    GPU_KINDS,
    Inventory,
    LibrarySet,
    Module,
    ProbeResult,
    Variant,
)
from llama_loader.messages import choices, explain


class Plan(Dataclass):
    """What to open. A plan with an `error` holds what was decided before the error was found."""

    inventory: Inventory
    probe_results: Mapping[Path, ProbeResult]
    library_set: LibrarySet | None = None
    variant: Variant | None = None
    variant_reason: str = ""
    decisions: tuple[Decision, ...] = ()
    warnings: tuple[str, ...] = ()
    error: str = ""

    @property
    def loaded(self) -> list[Decision]:
        return [decision for decision in self.decisions if not decision.defect]

    def chosen(self) -> tuple[LibrarySet, Variant]:
        """The library set and the CPU variant. Raises the plan's error, if it has one."""
        if self.error or not self.library_set or not self.variant:
            raise NativesError(self.error)
        return self.library_set, self.variant

    def small_modules(self) -> list[Module]:
        """Those that are still in the running, and whose use depends on which GPUs there are."""
        return [
            module
            for module in self.inventory.modules
            if module.is_small and self.library_set
            if not obstacle(self.inventory, self.library_set, module)
        ]

    def to_probe(self) -> list[Module]:
        """The modules to probe, side by side. Fallbacks are included, so that none has to wait."""
        if not (self.library_set and self.variant and self.inventory.settings.probe):
            return []
        return [
            module
            for module in self.inventory.modules
            if not (module.info.deviceless or obstacle(self.inventory, self.library_set, module))
        ]


def make_plan(inventory: Inventory, probe_results: Mapping[Path, ProbeResult]) -> Plan:
    plan = Plan(inventory, probe_results, error=inventory.failure)
    if inventory.failure:
        return plan
    # As with an import, the first on the path counts.
    library_set = inventory.library_sets[0]
    plan = replace(plan, library_set=library_set)
    try:
        warnings = check_library_set(inventory, library_set)
        choice = choose_variant(inventory, library_set)
        _check_names(inventory)
    except NativesError as error:
        return replace(plan, error=str(error))

    decisions = tuple(decide_modules(inventory, library_set, probe_results))
    failures, complaints = _errors_and_warnings(inventory, decisions)
    return replace(
        plan,
        variant=choice.variant,
        variant_reason=choice.reason,
        decisions=decisions,
        warnings=(
            *warnings,
            *choice.warnings,
            *_edit_warnings(library_set, decisions),
            *complaints,
        ),
        error="\n".join(failures) or _unmet_requirement(inventory, library_set, decisions),
    )


def _check_names(inventory: Inventory) -> None:
    catalog, platform = inventory.catalog, inventory.host.platform
    found = {module.name for module in inventory.modules}
    for name in sorted((inventory.settings.backends or frozenset()) - found):
        if name not in catalog.backends:
            valid = sorted({*catalog.backends, *found})
            raise NativesError(f"There is no backend {name!r}. {choices(name, valid)}")
        if catalog.platforms_of(name) and platform not in catalog.platforms_of(name):
            headline = f"{name} was requested, but no {name} build exists for {platform}."
            raise NativesError(
                explain(headline, fix=f"choose from: {', '.join(['cpu', *sorted(found)])}")
            )
        if directory := inventory.settings.directory:
            headline = f"{name} was requested, but the natives directory does not hold it."
            raise NativesError(
                explain(headline, directory=directory, fix=inventory.reinstall_fix(name))
            )
        headline = f"{name} was requested, but it is not installed."
        if not catalog.row(platform, name):
            raise NativesError(explain(headline, fix=inventory.reinstall_fix(name)))
        fix, pip = install_command(catalog, inventory.settings, name), pip_command(catalog, name)
        raise NativesError(explain(headline, fix=fix, **{"with pip": pip}))


def _edit_warnings(library_set: LibrarySet, decisions: tuple[Decision, ...]) -> list[str]:
    loaded = (decision.module for decision in decisions if not decision.defect)
    names = [*library_set.edited, *(name for module in loaded for name in module.edited)]
    if not names:
        return []
    more = f" and {len(names) - 3} more" if names[3:] else ""
    headline = f"Loading files that were changed after the build: {', '.join(names[:3])}{more}."
    fix = "record the changes with `llama rehash`, and unset LLAMA_NATIVES_UNCHECKED"
    return [explain(headline, directory=library_set.directory, fix=fix)]


def _errors_and_warnings(
    inventory: Inventory, decisions: tuple[Decision, ...]
) -> tuple[list[str], list[str]]:
    """The errors about modules that were named, and the warnings about the others."""
    failures, warnings = [], []
    served = {d.module.name for d in decisions if d.status in ("loaded", "superseded")}
    for decision in decisions:
        module, defect = decision.module, decision.defect
        if defect and defect.status not in BY_CHOICE:
            details = {"module": module.path, "searched": defect.searched, "fix": defect.fix}
            if is_named(inventory, module) and module.name not in served:
                headline = f"{module.name} was requested but cannot load: {defect.reason}."
                failures.append(explain(headline, **details))
            else:
                headline = f"{module.name} is installed but goes unused: {defect.reason}."
                warnings.append(explain(headline, **details))
        elif decision.losses:
            reasons = "; ".join(dict.fromkeys(loss.reason for loss in decision.losses))
            headline = f"{module.name} leaves a device unused: {reasons}."
            warnings.append(explain(headline, module=module.path, fix=decision.losses[0].fix))
    return failures, warnings


def _unmet_requirement(
    inventory: Inventory, library_set: LibrarySet, decisions: tuple[Decision, ...]
) -> str:
    if inventory.settings.require != "gpu" or library_set.has_built_in_gpu:
        return ""
    candidates = [decision for decision in decisions if not decision.module.info.deviceless]
    for decision in candidates:
        has_gpu = any(device.kind in GPU_KINDS for device in decision.devices)
        if not decision.defect and (has_gpu or decision.probe_result is None):
            return ""
    details = {
        decision.module.name: f"{defect.reason}{f'; fix: {defect.fix}' if defect.fix else ''}"
        for decision in candidates
        if (defect := decision.defect)
    }
    install = install_command(inventory.catalog, inventory.settings)
    details["fix"] = f"run `{install}` if this machine has a GPU, or unset LLAMA_NATIVES_REQUIRE"
    return explain("A GPU is required, but none can be used.", **details)
