"""Finds a module's vendor libraries in their wheels, and explains one that is missing."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from llama_loader.found import Defect, Module

_SYSTEM = "the system library path"
# How glibc, musl and macOS say it.
_NOT_FOUND = re.compile(
    r"([^\s:/]+): cannot open shared object file"
    r"|Error loading shared library ([^\s:/]+):"
    r"|Library not loaded: (\S+)"
)


def distribution_name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0]


def with_vendor_libraries(module: Module, roots: Sequence[Path]) -> Module:
    """A library in no wheel is left to the system, which knows its own path."""
    libraries, searched = [], {}
    for dependency in module.facts.dependencies:
        folders = [root / folder for root in roots for folder in dependency.folders]
        folders = [folder for folder in folders if os.path.isdir(folder)]
        # Upstream's archives keep the vendor's runtime beside the module.
        paths = [folder / dependency.library for folder in (*folders, module.path.parent)]
        if path := next(filter(os.path.isfile, paths), None):
            libraries.append(path)
        if dependency.folders:
            wheel = distribution_name(dependency.requirement) or "vendor's"
            where = f"not in {', '.join(map(str, folders))}" if folders else "not installed"
            searched[dependency.library] = f"the {wheel} wheel ({where}), {_SYSTEM}"
    return replace(module, vendor=tuple(libraries), searched=searched)


def load_defect(module: Module, message: str, reinstall: str) -> Defect:
    """The meaning of the system's `message` for a module that did not open."""
    match = _NOT_FOUND.search(message)
    if not match or module.path.name in match.groups():
        is_vendors = any(str(path) in message for path in module.vendor)
        if is_vendors or "not found (required by" in message:
            return Defect("missing-dependency", message, "reinstall or update the library named")
        return Defect("mismatch" if "symbol" in message else "damaged", message, reinstall)
    library = next(filter(None, match.groups()))
    fix = f"install the package that provides {library}"
    for dependency in module.facts.dependencies:
        if dependency.library == library:
            is_present = "(not in " in module.searched.get(library, "")
            force = "--force-reinstall " if is_present else ""
            fix = dependency.fix or f'pip install {force}"{dependency.requirement}"'
    searched = module.searched.get(library, _SYSTEM)
    return Defect("missing-dependency", f"{library} was not found", fix, searched)
