"""The cache key of a probe result: a hash of the module, driver, devices and settings."""

from __future__ import annotations

import glob
import os
import re
import stat
import sys
from fnmatch import fnmatchcase

from llama_loader.choose.modules import hidden_vendors
from llama_loader.find.file_checks import needed_by
from llama_loader.find.inventory import Inventory, LibrarySet, Module, Variant
from llama_loader.system.cache_files import entry_name
from llama_loader.system.gpus import pci_gpus

if sys.platform == "win32":
    from llama_loader.system.dlls import system_folder

    _LIBRARY_FOLDERS = (str(system_folder()),)
else:
    _LIBRARY_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")

# For a backend that no recipe describes.
_USUAL_VARIABLES = ("GGML_*", "*_VISIBLE_DEVICES")
_LINKER_VARIABLES = ("LD_*", "DYLD_*")
# ldconfig rewrites its cache whenever a package installs or updates a library.
_MACHINE_FILES = ("/etc/ld.so.cache", "/etc/machine-id", "/var/lib/dbus/machine-id")
_LIBRARY_NAME = re.compile(rb'(?<![^\s"])[^\s"]+\.(?:so(?:\.\d+)*|dll|dylib)(?![^\s"])')
_SMALL = 4096


def machine_identity() -> object:
    """What tells this machine from others that share its cache, through a home or an image."""
    if sys.platform == "win32":
        # Every driver that is installed gets a folder of its own in this one.
        drivers = _fingerprint(str(system_folder() / "DriverStore/FileRepository"))
        return os.environ.get("COMPUTERNAME"), tuple(sys.getwindowsversion()), drivers
    return tuple(os.uname()), pci_gpus(), [_fingerprint(path) for path in _MACHINE_FILES]


def cache_key(
    inventory: Inventory, library_set: LibrarySet, variant: Variant, module: Module, machine: object
) -> str:
    info = module.info
    patterns = (
        *(info.variables or _USUAL_VARIABLES),
        *info.visibility_variables,
        *_LINKER_VARIABLES,
    )
    # Most variables are ruled out before a pattern has to be compiled.
    starts = tuple(re.split(r"[*?[]", pattern)[0] for pattern in patterns)
    variables = {
        name: value
        for name, value in sorted(inventory.environ.items())
        if name.startswith(starts) and any(fnmatchcase(name, pattern) for pattern in patterns)
    }
    # A variable may name a driver's file, or a folder in which libraries come and go.
    drivers = [p for text in variables.values() for p in text.split(os.pathsep) if os.path.isabs(p)]
    for pattern in info.driver_files:
        drivers += sorted(glob.glob(os.path.expandvars(os.path.expanduser(pattern))))
    folders = [
        str(module.path.parent),
        *filter(None, inventory.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)),
        *_LIBRARY_FOLDERS,
        f"/usr/lib/{inventory.host.architecture}-linux-gnu",
    ]
    prints = {path: _fingerprint(path) for path in drivers}
    libraries = {*(item.library for item in info.dependencies), *needed_by(module.path)}
    for path, content in prints.items():
        libraries |= _libraries_named(path, content) if isinstance(content, bytes) else set()
    files = {
        *map(str, (*library_set.libraries, module.path, *module.vendor)),
        *(os.path.join(folder, library) for folder in folders for library in libraries),
    }
    identity = [
        # A frozen application's probe tries less.
        [inventory.catalog.version, machine, variant.name, variables, hasattr(sys, "frozen")],
        [module.name, info, module.searched, prints, hidden_vendors(inventory, module)],
        [(path, _fingerprint(path)) for path in sorted(files)],
    ]
    return entry_name(identity)


def _libraries_named(path: str, content: bytes) -> set[str]:
    """The libraries that a driver's registration file, such as a Vulkan ICD file, names."""
    names = map(os.fsdecode, _LIBRARY_NAME.findall(content))
    return {os.path.join(os.path.dirname(path), name) if "/" in name else name for name in names}


def _fingerprint(path: str) -> object:
    """A value that changes with the file.

    Small files count by content and devices by number, since the times under /proc and /dev change
    by themselves.
    """
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _SMALL:
            with open(path, "rb") as file:
                return file.read(_SMALL)
    except (OSError, ValueError):
        return None
    if sys.platform != "win32" and stat.S_ISCHR(status.st_mode):
        return status.st_rdev, os.access(path, os.R_OK | os.W_OK)
    # Installers may keep a file's size and modification time, and the system reuses inodes.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
