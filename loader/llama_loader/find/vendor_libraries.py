"""Finds a module's vendor libraries in their wheels, and explains one that is missing."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from llama_loader.dataclass import replace
from llama_loader.find.file_checks import missing_library
from llama_loader.find.inventory import Defect, Module
from llama_loader.formats.backend_info import Dependency

if sys.platform == "win32":
    from llama_loader.formats.pe import PeError as _Unreadable
    from llama_loader.formats.pe import read_pe
    from llama_loader.system import dlls
else:
    from llama_loader.formats.elf import ElfError as _Unreadable
    from llama_loader.formats.elf import read_elf

# Both probes, open/child.py and probe.cpp, report such a module in these words.
OTHER_API = "has another version of ggml's backend API"
_SYSTEM = "PATH, System32" if sys.platform == "win32" else "the system library path"
# A symbol or a symbol version that the library set should have.
_OURS = r"(?:^|[\s`'])(?:_Z\d+|_)?(?:ggml|gguf|(?:de)?quantize|LLAMA)_"


def distribution_name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0]


def with_vendor_libraries(
    module: Module, roots: Sequence[Path], cache: Path | None = None
) -> Module:
    """`module` with the paths of its vendor's libraries, from the wheels under `roots`.

    A library in no wheel and no SDK is left for the system to find. Windows would not search PATH
    for it, so that is done here.
    """
    libraries, searched, defect = [], {}, module.defect
    for dependency in module.info.dependencies:
        searched[dependency.library] = _wheel_folders(dependency, roots)
        # Upstream's archives keep the vendor's runtime beside the module.
        if path := locate(dependency, roots, module.path.parent):
            libraries.append(path)
            defect = defect or _damage(path, dependency)
    if sys.platform == "win32":
        libraries = dlls.with_neighbours(libraries)
    found = replace(module, vendor=tuple(libraries), searched=searched, defect=defect)
    is_group = module.info.open_together and libraries and not defect
    return _with_group(found, cache) if is_group else found


def _with_group(module: Module, cache: Path | None) -> Module:
    from llama_loader.find.library_group import group_library

    # The system finds the rest by name, or says which is missing.
    paths = {path.name: path for path in module.vendor}
    members = [paths.get(each.library, Path(each.library)) for each in module.info.dependencies]
    try:
        return replace(module, group=group_library(module.vendor[0], members, cache))
    except OSError as error:
        reason = f"the file that opens its vendor's libraries cannot be written: {error}"
        fix = "set LLAMA_NATIVES_CACHE to a folder that you may write to"
        return replace(module, defect=Defect("missing-dependency", reason, fix))


def locate(dependency: Dependency, roots: Sequence[Path], *beside: Path) -> Path | None:
    """The library in a wheel under `roots`, a folder `beside`, its SDK, or on Windows's PATH."""
    places = [*_wheel_folders(dependency, roots), *beside, *sdk_folders(dependency)]
    # A driver may leave a copy of the runtime in System32 that the rest of it does not fit.
    if sys.platform == "win32" and (
        dependency.folders or not dlls.find(dependency.library, [dlls.system_folder()])
    ):
        places += dlls.path_folders()
    return next(filter(os.path.isfile, (place / dependency.library for place in places)), None)


def sdk_folders(dependency: Dependency) -> list[Path]:
    """Without those whose variable is not set, and none if LD_LIBRARY_PATH has the library."""
    chosen = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    if not dependency.sdk_folders or any(
        os.path.isfile(Path(folder, dependency.library)) for folder in chosen
    ):
        return []
    folders = (Path(os.path.expandvars(folder)) for folder in dependency.sdk_folders)
    return [folder for folder in folders if folder.is_absolute()]


def _wheel_folders(dependency: Dependency, roots: Sequence[Path]) -> tuple[Path, ...]:
    # A wheel's data, such as Intel's lib folder, is installed above lib/python3.N/site-packages.
    prefixes = [root.parents[2] for root in roots if root.match("lib*/python3*/*-packages")]
    places = dict.fromkeys([*roots, *prefixes])
    folders = (place / folder for place in places for folder in dependency.folders)
    return tuple(filter(os.path.isdir, folders))


def _damage(path: Path, dependency: Dependency) -> Defect | None:
    """A defect for a truncated vendor library, whose SIGBUS would be blamed on the driver."""
    try:
        if sys.platform == "linux":
            read_elf(path)
        elif sys.platform == "win32":
            read_pe(path)
    except _Unreadable as error:
        return Defect("missing-dependency", f"{path} {error}", _fix(dependency, again=True))
    return None


def _fix(dependency: Dependency, again: bool) -> str:
    if dependency.fix or not dependency.requirement:
        return dependency.fix or f"install the package that provides {dependency.library}"
    return f'pip install {"--force-reinstall " if again else ""}"{dependency.requirement}"'


def load_defect(module: Module, message: str, reinstall: str) -> Defect:
    """Turn the dynamic linker's `message` about a module into a reason and a fix."""
    library = missing_library(message)
    if library and library != module.path.name:
        return _missing(module, library)
    # The module's own path may hold any word.
    cause = message.replace(str(module.path), "")
    is_about_symbols = "symbol" in cause.lower() or "not found (required by" in cause
    if OTHER_API in cause or (is_about_symbols and re.search(_OURS, cause)):
        return Defect("mismatch", message, reinstall)
    for dependency in module.info.dependencies:
        if dependency.library in cause:
            return Defect("missing-dependency", message, _fix(dependency, again=True))
    if is_about_symbols:
        names = ", ".join(dependency.library for dependency in module.info.dependencies)
        fix = f"update the library that should provide it{f' (one of {names})' if names else ''}"
        return Defect("missing-dependency", message, fix)
    return Defect("damaged", message, reinstall)


def _missing(module: Module, library: str) -> Defect:
    known = {os.path.normcase(item.library): item for item in module.info.dependencies}
    dependency = known.get(os.path.normcase(library), Dependency(library))
    folders = module.searched.get(dependency.library, ())
    searched = ", ".join([*map(str, sdk_folders(dependency)), _SYSTEM])
    if sys.platform == "win32" and os.path.normcase(library) not in known:
        searched = "beside the library that needs it, System32"
    if dependency.folders:
        wheel = distribution_name(dependency.requirement) or "vendor's"
        where = f"not in {', '.join(map(str, folders))}" if folders else "not installed"
        searched = f"the {wheel} wheel on sys.path ({where}), {searched}"
    fix = _fix(dependency, again=bool(folders))
    return Defect("missing-dependency", f"{library} was not found", fix, searched)
