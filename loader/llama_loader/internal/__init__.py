"""All that `llama` and `llama_build` use of the loader, besides its public names.

This is not public: the three packages are released together. The modules in this folder are the
loader's side of the commands, so that no caller handles inventories or plans.
"""

from __future__ import annotations

import importlib
import sys

from llama_loader.choose.modules import BY_CHOICE
from llama_loader.errors import NotInstalledError
from llama_loader.find.inventory import CORE_LIBRARIES, GPU_KINDS
from llama_loader.formats import json_fields
from llama_loader.formats.backend_info import BackendInfo, Dependency, read_backend_info
from llama_loader.formats.catalog import catalog
from llama_loader.formats.manifest import (
    FILE_NAME,
    FOLDER_PREFIX,
    OWN_RECORDS,
    FileRecord,
    Manifest,
    ManifestError,
    folder_name,
    parse_manifest,
    read_manifest,
    record_of,
)
from llama_loader.messages import choices, explain, printable, without_passwords
from llama_loader.open.logs import capture_errors
from llama_loader.settings import read_settings
from llama_loader.system.cpu_info import sysctl
from llama_loader.system.host import Host, detect_host
from llama_loader.system.interrupts import deferring_interrupts

# fmt: off
__all__ = [  # noqa: RUF022
    # The loader's side of each command.
    "Adviser", "Export", "Installed", "Launcher", "Tuning", "doctor_report", "library_set_folders",
    "rehash_manifests", "why_unused", "BY_CHOICE", "NotInstalledError",
    # Messages, and the natives' log.
    "capture_errors", "choices", "explain", "printable", "without_passwords",
    # The machine.
    "GPU_KINDS", "Host", "deferring_interrupts", "detect_host", "start_in_windows_job", "sysctl",
    "emulator_above", "read_settings", "run_children",
    # The formats, which the builder writes and the loader reads.
    "catalog", "json_fields", "BackendInfo", "Dependency", "read_backend_info",
    "CORE_LIBRARIES", "FILE_NAME", "FOLDER_PREFIX", "FileRecord", "Manifest", "ManifestError",
    "OWN_RECORDS", "folder_name", "parse_manifest", "read_manifest", "record_of",
]
# fmt: on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from llama_loader.internal.adviser import Adviser
    from llama_loader.internal.doctor import doctor_report
    from llama_loader.internal.export import Export
    from llama_loader.internal.installed import Installed
    from llama_loader.internal.launcher import Launcher
    from llama_loader.internal.queries import library_set_folders, why_unused
    from llama_loader.internal.rehash import rehash_manifests
    from llama_loader.internal.tuning import Tuning
    from llama_loader.system.emulation import emulator_above
    from llama_loader.system.processes import run_children
else:
    # Imported on first use, so that `Model` does not wait for what only a command needs.
    _HOMES = {
        "Adviser": "adviser",
        "Export": "export",
        "Installed": "installed",
        "Launcher": "launcher",
        "Tuning": "tuning",
        "doctor_report": "doctor",
        "library_set_folders": "queries",
        "rehash_manifests": "rehash",
        "why_unused": "queries",
        "emulator_above": ".system.emulation",
        "run_children": ".system.processes",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def start_in_windows_job(command: Any, **options: Any) -> Any:
    """A context manager for a `Popen` that ends, with its descendants, when this process does."""
    if sys.platform == "win32":
        from llama_loader.system.windows import started

        return started(command, **options)
    raise OSError("only Windows has job objects")
