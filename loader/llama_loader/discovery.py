"""Finds the natives: in the named directory, or else on `sys.path`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from llama_loader.catalog import Catalog, catalog
from llama_loader.errors import NativesError
from llama_loader.folders import Finding, examine_folder
from llama_loader.found import LibrarySet, Module, Survey, stamp
from llama_loader.host import Host, detect_host
from llama_loader.manifest import FILE_NAME, FOLDER_PREFIX
from llama_loader.settings import Settings
from llama_loader.text import explain
from llama_loader.vendor import with_vendor_libraries

_LISTED_ENTRIES = 8


def survey(settings: Settings) -> Survey:
    """Reads manifests and file headers. No library is opened in this process."""
    host, known, roots = detect_host(), catalog(), search_path()
    try:
        if settings.directory:
            directory = _as_directory(settings.directory)
            findings = _in_directory(directory, settings, host, known)
            roots.insert(0, directory)
        else:
            findings = _installed(roots, host, known)
    except NativesError as error:
        return Survey(settings, host, known, dict(os.environ), failure=str(error))
    library_sets = tuple(item for item in findings if isinstance(item, LibrarySet))
    modules = tuple(with_vendor_libraries(m, roots) for m in findings if isinstance(m, Module))
    paths = [module.path for module in modules]
    for library_set in library_sets:
        paths += [*library_set.libraries, *(v.path for v in library_set.variants if v.path)]
    stamps = {path: stamp(path) for path in paths}
    return Survey(settings, host, known, dict(os.environ), library_sets, modules, stamps=stamps)


def search_path() -> list[Path]:
    """`sys.path` without the working directory, which `python -c` and `python -m` put there. It
    stays if this package is itself installed in it, as after `pip install --target .`."""
    home = Path(os.path.abspath(__file__)).parents[1]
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


def _natives_folders(root: Path) -> list[Path]:
    """A dot marks `*.dist-info` and `*.libs`. An uninstaller may leave empty folders behind."""
    folders = [
        root / name for name in _entries(root) if name.startswith(FOLDER_PREFIX) and "." not in name
    ]
    return [
        folder
        for folder in folders
        if os.path.isdir(folder)
        and (not os.access(folder, os.R_OK) or any("." in name for name in _entries(folder)))
    ]


def _examine(folders: Iterable[Path], host: Host, known: Catalog, named: bool) -> list[Finding]:
    return [finding for folder in folders for finding in examine_folder(folder, host, known, named)]


def _has_library_set(findings: Iterable[Finding]) -> bool:
    return any(isinstance(finding, LibrarySet) for finding in findings)


def _installed(roots: list[Path], host: Host, known: Catalog) -> list[Finding]:
    folders = (folder for root in roots for folder in _natives_folders(root))
    findings = _examine(folders, host, known, named=False)
    if _has_library_set(findings):
        return findings
    if known.row(host.platform, "cpu"):
        headline, fix = "No natives are installed.", known.install_command("cpu")
    else:
        headline = f"No natives are installed, and no cpu build exists for {host.platform}."
        fix = f"build llama.cpp at commit {known.commit[:9]} with BUILD_SHARED_LIBS=ON"
    searched = f"{FOLDER_PREFIX}cpu in {', '.join(map(str, roots))}"
    other = {"or": "set LLAMA_NATIVES_DIR to a natives directory"}
    raise NativesError(explain(headline, searched=searched, fix=fix, **other))


def _as_directory(path: Path) -> Path:
    """People also name a library or the manifest inside the folder."""
    is_inner_file = path.name == FILE_NAME or {".so", ".dll", ".dylib"} & set(path.suffixes)
    if os.path.isfile(path) and is_inner_file:
        return path.parent
    return path


def _in_directory(directory: Path, settings: Settings, host: Host, known: Catalog) -> list[Finding]:
    is_one_folder = directory.name.startswith(FOLDER_PREFIX) and os.path.isdir(directory)
    if os.path.lexists(directory / FILE_NAME):
        folders = [directory]
    else:
        folders = _natives_folders(directory) or ([directory] if is_one_folder else [])
    findings = _examine(folders, host, known, named=True)
    if _has_library_set(findings):
        return findings

    from llama_loader.foreign import examine_foreign, libraries_in

    files = libraries_in(directory)
    # An installed build keeps its libraries in lib/ and its backends in bin/.
    if directory.name in ("bin", "lib", "lib64") and not any("ggml-cpu" in s for s in files):
        files = libraries_in(directory.parent) | files
    if "llama" in files:
        return [*examine_foreign(files, host, known, settings.probe_timeout), *findings]
    raise NativesError(
        explain(
            f"The natives directory {directory} holds no library set.",
            expected=f"a {FOLDER_PREFIX}cpu folder, {FILE_NAME}, or {host.library('llama')}",
            found=_describe(directory),
            fix="write one with `llama export DIR`, or unset LLAMA_NATIVES_DIR",
        )
    )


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
