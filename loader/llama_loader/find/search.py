"""Finds the natives: in the named directory, or else on `sys.path`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from llama_loader.dataclass import replace
from llama_loader.errors import NativesError
from llama_loader.find.file_checks import shadow_defect
from llama_loader.find.fixes import install_command, install_fix, pip_command
from llama_loader.find.inventory import (
    FileState,
    Inventory,
    LibrarySet,
    Module,
    check_unchanged,
    file_state,
)
from llama_loader.find.vendor_libraries import with_vendor_libraries
from llama_loader.find.with_manifest import Finding, backend_of, examine_folder
from llama_loader.formats.catalog import Catalog, catalog
from llama_loader.formats.manifest import FILE_NAME, FOLDER_PREFIX
from llama_loader.messages import explain
from llama_loader.settings import Settings, cache_folder, tuning_folder
from llama_loader.system.host import Host, detect_host

_LISTED_ENTRIES = 8


def find_natives(
    settings: Settings, every_variant: bool = True, roots: Sequence[Path] | None = None
) -> Inventory:
    """Find the natives and check their manifests and headers, opening no library in this process.

    Without `every_variant`, the CPU variants that cannot be chosen here are not read. `roots` are
    folders to search in place of `sys.path`.
    """
    host, known, roots = detect_host(), catalog(), list(roots or search_path())
    may_be_tuned = os.path.isdir(tuning_folder(settings, os.environ) or "")
    search = _Search(settings, host, known, every_variant or may_be_tuned or bool(settings.cpu))
    try:
        if settings.directory:
            findings = search.in_directory(settings.directory)
            roots.insert(0, settings.directory)
        else:
            findings = search.installed(roots)
        file_states = search.file_states(findings)
    except NativesError as error:
        return Inventory(settings, host, known, dict(os.environ), failure=str(error))
    library_sets = tuple(
        _with_shadow_check(item, host) for item in findings if isinstance(item, LibrarySet)
    )
    # What an ignored library set bundles is ignored with it.
    ignored = {library_set.directory for library_set in library_sets[1:]}
    modules = tuple(
        with_vendor_libraries(item, roots, cache_folder(settings, os.environ))
        for item in findings
        if isinstance(item, Module) and item.path.parent not in ignored
    )
    found = Inventory(
        settings, host, known, dict(os.environ), library_sets, modules, file_states=file_states
    )
    if not may_be_tuned:
        return found

    from llama_loader.find.tuning import tuned_variant

    return replace(found, tuned=tuned_variant(found))


def _with_shadow_check(library_set: LibrarySet, host: Host) -> LibrarySet:
    shadow = shadow_defect(library_set.libraries, host, os.environ.get("LD_LIBRARY_PATH", ""))
    return replace(library_set, defect=library_set.defect or shadow)


def search_path() -> list[Path]:
    """`sys.path` without the working directory, which `python -c` and `python -m` put there. It
    stays if this package is itself installed in it, as after `pip install --target .`."""
    home = Path(os.path.abspath(__file__)).parents[2]
    roots: dict[str, Path] = {}
    for entry in sys.path:
        is_folder = isinstance(entry, str) and os.path.isdir(entry or ".")
        if is_folder and (not _same(entry or ".", ".") or _same(".", home)):
            roots.setdefault(os.path.realpath(entry), Path(os.path.abspath(entry)))
    return list(roots.values())


def _same(first: str | Path, second: str | Path) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def _entries(directory: Path) -> list[str]:
    try:
        return sorted(os.listdir(directory))
    except OSError:
        return []


def natives_folders(root: Path) -> list[Path]:
    """The `llama_natives_*` folders in `root`, except empty ones that an uninstaller left."""
    return [
        folder
        for folder in (root / name for name in _entries(root) if backend_of(name))
        if os.path.isdir(folder)
        and (not os.access(folder, os.R_OK) or any("." in name for name in _entries(folder)))
    ]


def _has_library_set(findings: Iterable[Finding]) -> bool:
    return any(isinstance(finding, LibrarySet) for finding in findings)


class _Search:
    def __init__(self, settings: Settings, host: Host, known: Catalog, every_variant: bool) -> None:
        self._settings, self._host, self._known = settings, host, known
        self._every_variant = every_variant
        # The manifests, or a plain build's libraries, as they were before they were read.
        self._manifest_states: dict[Path, FileState] = {}

    def installed(self, roots: list[Path]) -> list[Finding]:
        findings = self._examine(folder for root in roots for folder in natives_folders(root))
        if _has_library_set(findings):
            return findings
        known, platform = self._known, self._host.platform
        headline, pip = "No natives are installed.", pip_command(known, "cpu")
        if not known.row(platform, "cpu"):
            headline, pip = f"No natives are installed, and no cpu build exists for {platform}.", ""
        details = {
            "searched": f"{FOLDER_PREFIX}cpu in {', '.join(map(str, roots))}",
            "fix": install_fix(known, self._settings, platform),
            "with pip": pip,
            "or": "set LLAMA_NATIVES_DIR to a natives directory",
        }
        raise NativesError(explain(headline, **details))

    def in_directory(self, directory: Path) -> list[Finding]:
        folders = natives_folders(directory)
        is_named_as_one = backend_of(directory.name) and os.path.isdir(directory) and not folders
        if os.path.lexists(directory / FILE_NAME) or is_named_as_one:
            folders = [directory]
        findings = self._examine(folders)
        if not _has_library_set(findings) and folders != [directory]:
            findings = [*self._flat(directory), *findings]
        if _has_library_set(findings):
            return findings
        install = install_command(self._known, self._settings)
        found, fix = (
            _describe(directory),
            f"write one with `{install} --dir DIR` or `llama export DIR`",
        )
        if findings:
            names = ", ".join(item.name for item in findings if isinstance(item, Module))
            found = f"only modules ({names})"
            fix = f"name the folder that holds both them and {FOLDER_PREFIX}cpu"
        library = self._host.library("llama")
        raise NativesError(
            explain(
                f"The natives directory {directory} holds no library set.",
                expected=f"a {FOLDER_PREFIX}cpu folder, {FILE_NAME}, or {library}",
                found=found,
                fix=f"{fix}, or unset LLAMA_NATIVES_DIR",
            )
        )

    def file_states(self, findings: Iterable[Finding]) -> dict[Path, FileState]:
        """The state of each file that may be opened. Raises if a manifest has changed meanwhile."""
        paths = []
        for item in findings:
            if isinstance(item, Module):
                paths.append(item.path)
            else:
                paths += [*item.libraries, *(v.path for v in item.variants if v.path)]
        file_states = {path: file_state(path) for path in paths}
        for path, before in self._manifest_states.items():
            check_unchanged(path, before)
        return file_states

    def _examine(self, folders: Iterable[Path]) -> list[Finding]:
        findings = []
        for folder in folders:
            self._manifest_states[folder / FILE_NAME] = file_state(folder / FILE_NAME)
            findings += examine_folder(
                folder, self._host, self._known, self._settings, self._every_variant
            )
        return findings

    def _flat(self, directory: Path) -> list[Finding]:
        from llama_loader.find.without_manifest import examine_plain_build, libraries_in

        files = libraries_in(directory)
        # An installed build keeps its libraries in lib/ and its backends in bin/.
        is_whole = "llama" in files and any(stem.startswith("ggml-cpu") for stem in files)
        if files and not is_whole and directory.name in ("bin", "lib", "lib64"):
            files = libraries_in(directory.parent) | files
        if "llama" not in files:
            return []
        if os.path.lexists(files["llama"].with_name(FILE_NAME)):
            return self._examine([files["llama"].parent])
        self._manifest_states |= {path: file_state(path) for path in files.values()}
        return examine_plain_build(files, self._host, self._known, self._settings.probe_timeout)


def _describe(directory: Path) -> str:
    try:
        names = sorted(os.listdir(directory))
    except FileNotFoundError:
        return "nothing: it does not exist"
    except NotADirectoryError:
        return "a file, not a folder" + (": unzip it first" if directory.suffix == ".whl" else "")
    except OSError as error:
        return f"nothing: {error.strerror}"
    more = f" and {len(names) - _LISTED_ENTRIES} more" if len(names) > _LISTED_ENTRIES else ""
    wheels = " (unzip the wheels first)" if any(name.endswith(".whl") for name in names) else ""
    return ", ".join(names[:_LISTED_ENTRIES]) + more + wheels if names else "an empty folder"
