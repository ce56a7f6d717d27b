"""Describes this machine's GPUs and drivers, and recommends backends for them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from llama_loader.choose.recommendation import (
    Machine,
    Recommendation,
    listed_gpus,
    recommend,
    small_wheel,
)
from llama_loader.find.search import search_path
from llama_loader.find.vendor_libraries import locate
from llama_loader.formats.catalog import catalog
from llama_loader.formats.json_fields import field
from llama_loader.open import drivers
from llama_loader.open.gpu_lists import ask, current_gpus
from llama_loader.settings import Settings, cache_folder, read_settings
from llama_loader.system.cache_files import entry_name, read_entry, write_entry
from llama_loader.system.gpus import pci_gpus
from llama_loader.system.host import detect_host


def describe_machine(settings: Settings) -> Machine:
    """Asks only the drivers that a module of this platform would use."""
    host = detect_host()
    modules = catalog().modules(host.platform)
    gpus = current_gpus(settings, {info.listed_by for info in modules.values()})
    lacks = {}
    for name, info in modules.items():
        for each in info.dependencies if listed_gpus(gpus, info) else ():
            is_from_vendor = each.folders and not each.requirement and name not in lacks
            if is_from_vendor and not (
                locate(each, search_path()) or ask(settings, drivers.can_open, each.library)
            ):
                lacks[name] = each
    return Machine(host, tuple(gpus), tuple(pci_gpus()), dict(os.environ), lacks)


class Adviser:
    """Recommends backends for this machine, leaving out those that have failed on it."""

    def __init__(self) -> None:
        settings = read_settings()
        self._machine = machine = describe_machine(settings)
        # A new release, driver or GPU gives every backend another chance.
        key = entry_name([catalog().version, machine.host.platform, machine.gpus, machine.bus])
        cache = cache_folder(settings, os.environ)
        self._file: Path | None = cache and cache / "installs" / f"{key}.json"

    def recommend(self, failed: Mapping[str, str]) -> Recommendation:
        return recommend(self._machine, catalog(), failed)

    def small_wheel(self, backend: str) -> str:
        return small_wheel(self._machine, catalog(), backend)

    def remembered_failures(self) -> dict[str, str]:
        """Why each backend failed in an earlier install, which need not download it again."""
        try:
            entry = read_entry(self._file) if self._file else {}
            return {name: field(entry, name, str) for name in entry}
        except (OSError, ValueError):
            return {}

    def remember_failure(self, backend: str, reason: str | None) -> None:
        """Store why `backend` does not compute here, or with None, that it does."""
        before = self.remembered_failures()
        failures = {name: why for name, why in (before | {backend: reason}).items() if why}
        if self._file and failures != before:
            with suppress(OSError):
                write_entry(self._file, json.dumps(failures))
