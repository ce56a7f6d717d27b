"""Caches probe results. A cache that cannot be read or written only costs another probe."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from llama_loader.dataclass import replace
from llama_loader.find.inventory import (
    Defect,
    Device,
    Inventory,
    LibrarySet,
    Module,
    ProbeResult,
    Variant,
    file_state,
)
from llama_loader.formats.json_fields import FieldError, field, objects
from llama_loader.probe.cache_key import cache_key, machine_identity
from llama_loader.settings import cache_folder
from llama_loader.system.cache_files import read_entry, try_lock, write_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MINUTE, _DAY = 60, 86400
# These can pass with nothing changing that the key could see.
_LIFETIMES = {
    "timeout": 10 * _MINUTE,
    "no-device": 10 * _MINUTE,
    "missing-dependency": 10 * _MINUTE,
    "crashed": _DAY,
}
_LONGEST_LIFE = 30 * _DAY
_STATUSES = (*_LIFETIMES, "wrong-result", "damaged", "mismatch", "unprobed")


def cached_probe_results(
    inventory: Inventory,
    library_set: LibrarySet,
    variant: Variant,
    modules: Sequence[Module],
    afresh: bool,
) -> dict[Path, ProbeResult]:
    """A result for each of `modules`: from the cache if it is there, or else from a new probe."""
    folder, timeout = (
        cache_folder(inventory.settings, inventory.environ),
        inventory.settings.probe_timeout,
    )
    machine, files = machine_identity(), {}
    for module in modules if folder else ():
        key = cache_key(inventory, library_set, variant, module, machine)
        files[module.path] = Path(folder or "", "probes", f"{key}.json")
    seen = {file: file_state(file) for file in files.values()}

    def remembered() -> dict[Path, ProbeResult]:
        found = {path: None if afresh else _read(file, timeout) for path, file in files.items()}
        # A transient failure counts only for processes that were waiting for that probe.
        return {
            path: probe_result
            for path, probe_result in found.items()
            if probe_result
            and not (probe_result.transient and file_state(files[path]) == seen[files[path]])
        }

    probe_results = remembered()
    if len(probe_results) == len(modules):
        return probe_results

    from llama_loader.probe.run import probe

    with contextlib.ExitStack() as locks:
        deadline = time.monotonic() + timeout + 5
        for file in sorted({file for path, file in files.items() if path not in probe_results}):
            locks.enter_context(_locked(file.with_suffix(".lock"), deadline))
        # A process that held a lock meanwhile has cached its probe result.
        probe_results |= remembered()
        missing = [module for module in modules if module.path not in probe_results]
        for module, probe_result in zip(
            missing, probe(inventory, library_set, variant, missing), strict=True
        ):
            probe_results[module.path] = replace(probe_result, file=files.get(module.path))
            if module.path in files:
                with contextlib.suppress(OSError):
                    _write(files[module.path], probe_result, timeout)
    return probe_results


def _read(file: Path, timeout: float) -> ProbeResult | None:
    try:
        data = read_entry(file)
        probe_result = replace(_probe_result(data), file=file)
        status = probe_result.defect.status if probe_result.defect else ""
        if status == "timeout" and timeout > data["timeout"]:
            return None
        is_fresh = abs(time.time() - file.stat().st_mtime) < _LIFETIMES.get(status, _LONGEST_LIFE)
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return None
    return probe_result if is_fresh else None


def _probe_result(data: dict[str, Any]) -> ProbeResult:
    defect = data["defect"] and Defect(**_texts(field(data, "defect", dict)))
    devices = tuple(
        Device(
            **{key: field(item, key, str) for key in ("name", "description", "backend", "kind")},
            memory=field(item, "memory", int),
            id=None if item["id"] is None else field(item, "id", str),
        )
        for item in objects(data, "devices")
    )
    if not (defect.status in _STATUSES if defect else devices):
        raise FieldError("no probe gives this result")
    rejected, idle = (_texts(field(data, key, dict)) for key in ("rejected", "idle"))
    return ProbeResult(defect or None, devices, rejected, idle, field(data, "transient", bool))


def _texts(record: dict[str, Any]) -> dict[str, str]:
    return {key: field(record, key, str) for key in record}


def _write(file: Path, probe_result: ProbeResult, timeout: float) -> None:
    write_entry(file, json.dumps({**vars(probe_result), "timeout": timeout}, default=vars))
    for old in file.parent.glob("[0-9a-f]" * 32 + ".*"):
        if time.time() - old.stat().st_mtime > _LONGEST_LIFE and old.stem != file.stem:
            old.unlink()


@contextlib.contextmanager
def _locked(path: Path, deadline: float) -> Iterator[None]:
    """Hold a file lock, so that processes that start together probe once, if it can be had."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            stack.callback(os.close, descriptor)
            while not try_lock(descriptor) and time.monotonic() < deadline:
                time.sleep(0.02)
        yield
