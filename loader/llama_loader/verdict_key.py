"""Everything that could change a module's verdict, as one name."""

from __future__ import annotations

import glob
import hashlib
import os
import sys
from fnmatch import fnmatchcase

from llama_loader.found import LibrarySet, Module, Survey, Variant, stamp
from llama_loader.gpus import pci_gpus

_LINKER_VARIABLES = ("LD_*", "DYLD_*")
# ldconfig rewrites its cache whenever a package installs or updates a library.
_MACHINE_FILES = ("/etc/ld.so.cache", "/etc/machine-id", "/var/lib/dbus/machine-id")
_LIBRARY_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")
_SMALL = 4096


def machine_identity() -> object:
    """A cache in a shared home or in an image meets many machines."""
    if sys.platform == "win32":
        name: object = os.environ.get("COMPUTERNAME")
    else:
        name = tuple(os.uname())
    return name, pci_gpus(), [_fingerprint(path) for path in _MACHINE_FILES]


def verdict_key(
    survey: Survey, library_set: LibrarySet, variant: Variant, module: Module, machine: object
) -> str:
    facts = module.facts
    patterns = (*facts.variables, *facts.visibility_variables, *_LINKER_VARIABLES)
    variables = {
        name: value
        for name, value in sorted(survey.environ.items())
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    }
    # A variable may name a driver's file, or a folder in which libraries come and go.
    named = [p for value in variables.values() for p in value.split(os.pathsep) if os.path.isabs(p)]
    folders = [
        *survey.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep),
        *_LIBRARY_FOLDERS,
        f"/usr/lib/{survey.host.architecture}-linux-gnu",
    ]
    files = [
        *map(str, (*library_set.libraries, module.path, *module.vendor)),
        *named,
        *(os.path.join(f, item.library) for f in folders if f for item in facts.dependencies),
        *(
            p
            for pattern in facts.driver_files
            for p in sorted(glob.glob(os.path.expanduser(pattern)))
        ),
    ]
    content = [
        [survey.catalog.version, machine, variant.name, variables],
        [module.name, facts, module.searched],
        [(path, _fingerprint(path)) for path in files],
    ]
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:32]


def _fingerprint(path: str) -> object:
    """Files under /proc and /dev get new times without changing, so theirs do not count."""
    identity = stamp(path)
    if identity is None:
        return None
    if os.path.isfile(path) and identity[1] <= _SMALL:
        try:
            with open(path, "rb") as file:
                return file.read(_SMALL)
        except OSError:
            return "unreadable"
    if path.startswith("/dev/"):
        return os.access(path, os.R_OK | os.W_OK)
    return identity
