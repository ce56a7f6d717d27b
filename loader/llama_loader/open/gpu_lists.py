"""Learns the machine's GPUs from a child process, and remembers them for later loads."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from llama_loader.find.inventory import Inventory, LibrarySet, Module, Variant
from llama_loader.formats.json_fields import field, objects, texts
from llama_loader.probe.cache_key import cache_key, machine_identity
from llama_loader.settings import Settings, cache_folder
from llama_loader.system.cache_files import entry_name, read_entry, write_entry
from llama_loader.system.gpus import Gpu, kfd_gpus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A driver that is cut off would read as no GPU, whatever limit the user has set for probes.
_LEAST_SECONDS = 20
# The key does not see a driver recover, nor a swapped card where there is no PCI bus to read.
_SECONDS_IF_NONE, _SECONDS = 600, 86400


def ask(settings: Settings, function: Callable[..., object], *arguments: object) -> Any:
    """Call a function of `drivers` in a child, or here if none starts. None if it died or hung."""
    from llama_loader.system.processes import call_in_child

    timeout = max(settings.probe_timeout, _LEAST_SECONDS)
    result, answers = call_in_child(function, arguments, timeout)
    return next(iter(answers), None) if result.has_started else function(*arguments)


def current_gpus(settings: Settings, listers: Collection[str]) -> list[Gpu]:
    """The GPUs of the drivers that `listers` names, as a recipe's `listed_by` does."""
    from llama_loader.open import drivers

    asked = [name for name in drivers.LISTERS if name in listers]
    gpus: list[Gpu] | None = ask(settings, drivers.list_gpus, *asked) if asked else []
    if gpus is None:
        # One driver has crashed or hung, and the other may still answer.
        gpus = [gpu for name in asked for gpu in ask(settings, drivers.list_gpus, name) or ()]
    return gpus + (kfd_gpus() if "kfd" in listers else [])


def remembered_gpus(
    inventory: Inventory,
    library_set: LibrarySet,
    variant: Variant,
    modules: Sequence[Module],
    afresh: bool,
) -> list[Gpu]:
    """The GPUs that the drivers of `modules` list. What renews their probes renews this too."""
    machine = machine_identity()
    key = entry_name([cache_key(inventory, library_set, variant, m, machine) for m in modules])
    folder = cache_folder(inventory.settings, inventory.environ)
    file = folder and folder / "probes" / f"{key}.gpus"
    if file and not afresh and (known := _read(file)) is not None:
        return known
    gpus = current_gpus(inventory.settings, {module.info.listed_by for module in modules})
    if file:
        with suppress(OSError):
            write_entry(file, json.dumps({"gpus": list(map(vars, gpus))}))
    return gpus


def _read(file: Path) -> list[Gpu] | None:
    try:
        entry = read_entry(file)
        field(entry, "gpus", list)
        gpus = [
            Gpu(**{k: field(item, k, str) for k in item if k != "runs"}, runs=texts(item, "runs"))
            for item in objects(entry, "gpus")
        ]
        age = abs(time.time() - file.stat().st_mtime)
    except (OSError, ValueError, TypeError, RecursionError):
        return None
    return gpus if age < (_SECONDS if gpus else _SECONDS_IF_NONE) else None
