"""The loader's side of `llama export`: copies natives into the layout of a natives directory."""

from __future__ import annotations

import importlib.metadata
import os
import shutil
from pathlib import Path

from llama_loader.choose.library_set import check_library_set
from llama_loader.choose.modules import module_mismatch
from llama_loader.dataclass import replace
from llama_loader.errors import NativesError, NotInstalledError
from llama_loader.find.inventory import Inventory, Module
from llama_loader.find.search import find_natives, search_path
from llama_loader.find.vendor_libraries import distribution_name, sdk_folders
from llama_loader.formats.manifest import (
    FILE_NAME,
    OWN_RECORDS,
    Manifest,
    folder_name,
    read_manifest,
    record_of,
)
from llama_loader.messages import explain
from llama_loader.settings import read_settings

_PROGRAMS = ("llama", "llama-probe", "ggml-rpc-server")


class Export:
    """The library set and every module that belongs to it, usable on this machine or not.

    `source` is the folder that holds the library set's, and `left_out` gives the reason for each
    module that does not belong. Raises NativesError if there is nothing to export to `target`.
    """

    def __init__(self, target: Path) -> None:
        settings = read_settings()
        # The variable is often set before the directory is written, or while it is repaired.
        if settings.directory and settings.directory.is_relative_to(target):
            settings = replace(settings, directory=None)
        self._inventory = inventory = find_natives(settings)
        if inventory.failure:
            raise (NativesError if settings.directory else NotInstalledError)(inventory.failure)
        library_set = inventory.library_sets[0]
        # Only a manifest that is absent or does not fit stands in the way. A noexec mount does not.
        if library_set.manifest is None or library_set.manifest.abi != inventory.catalog.abi:
            check_library_set(inventory, library_set)
        if library_set.manifest is None:
            headline = f"{library_set.directory} has no manifest, so it cannot be exported."
            raise NativesError(explain(headline, fix="copy the folder as it is"))
        self.source = library_set.directory.parent
        self.left_out: list[tuple[str, str]] = []
        self._folders = {library_set.directory: library_set.manifest}
        self._modules: dict[str, Module] = {}
        for module in inventory.modules:
            manifest = module.manifest
            defect = module_mismatch(inventory, library_set, module) if manifest else module.defect
            if defect:
                self.left_out.append((module.wheel, defect.reason))
            elif manifest and manifest.kind == "module" and module.wheel not in self._modules:
                self._modules[module.wheel] = module
                self._folders[module.path.parent] = manifest

    @property
    def backends(self) -> list[str]:
        return [manifest.wheel for manifest in self._folders.values()]

    @property
    def backends_with_vendor_wheels(self) -> list[str]:
        return [
            name
            for name, module in self._modules.items()
            if any(dependency.folders for dependency in module.info.dependencies)
        ]

    def copy_to(self, folder: Path, vendor: bool) -> None:
        """Copy and verify every file. With `vendor`, also copy the vendors' runtimes."""
        for source, manifest in self._folders.items():
            _copy_folder(self._inventory, source, manifest, folder / folder_name(manifest.wheel))
        for module in self._modules.values() if vendor else ():
            _copy_vendor_runtime(module, folder)


def _copy_folder(inventory: Inventory, source: Path, manifest: Manifest, folder: Path) -> None:
    programs = [inventory.host.program(stem) for stem in _PROGRAMS]
    for name, record in manifest.files.items():
        if (
            not (source / name).is_file()
            or record_of(_copy(source / name, folder / name)) != record
        ):
            headline = f"{source / name} is missing or damaged, so nothing was exported."
            raise NativesError(explain(headline, fix=inventory.reinstall_fix(manifest.wheel)))
        if name in programs:
            (folder / name).chmod(0o755)
    if read_manifest(_copy(source / FILE_NAME, folder / FILE_NAME)) != manifest:
        headline = f"{source} changed while it was being copied, so nothing was exported."
        raise NativesError(explain(headline, fix="let the installation end, then export again"))


def _copy_vendor_runtime(module: Module, stage: Path) -> None:
    """With the wheels' own layout, in which the loader looks."""
    opened = {path.name: path for path in module.vendor}
    for dependency in (item for item in module.info.dependencies if item.folders):
        library = opened.get(dependency.library)
        if library is None or library.parent in sdk_folders(dependency):
            headline = f"{module.name} needs {dependency.library}, which is in no installed wheel."
            raise NativesError(explain(headline, fix=f'pip install "{dependency.requirement}"'))
        folder = next((f for f in dependency.folders if library.parent.match(f)), None)
        if folder is None:
            _copy(library, stage / dependency.folders[0] / library.name)
            continue
        root = library.parents[folder.count("/") + 1]
        files = _wheel_files(root, folder, distribution_name(dependency.requirement))
        for name, source in files.items():
            if not (stage / name).exists():
                _copy(source, stage / name)


def _wheel_files(root: Path, folder: str, distribution: str) -> dict[str, Path]:
    """The wheel's licences and its part of `folder`, which it may share with many others."""
    # A wheel's record is in site-packages also when its files are in the environment's root.
    sites = [site for site in search_path() if root in site.parents]
    for site in (each / name for each in (root, *sites) for name in ("", OWN_RECORDS)):
        for installed in importlib.metadata.distributions(name=distribution, path=[str(site)]):
            paths = {n.as_posix(): Path(os.path.normpath(site / n)) for n in installed.files or ()}
            licences = {
                n: p for n, p in paths.items() if ".dist-info/" in n and "licen" in n.lower()
            }
            inside = [path for path in paths.values() if root / folder in path.parents]
            # The environment's lib folder holds site-packages too.
            if inside := [path for path in inside if site == root or site not in path.parents]:
                return _named_within(root, inside) | {
                    n: p for n, p in licences.items() if p.is_file()
                }
    if any(root / folder in site.parents for site in sites):
        headline = (
            f"{root / folder} holds a runtime that did not come with the wheel {distribution}."
        )
        raise NativesError(explain(headline, fix=f"pip install --force-reinstall {distribution}"))
    return _named_within(root, sorted((root / folder).rglob("*")))


def _named_within(root: Path, paths: list[Path]) -> dict[str, Path]:
    return {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}


def _copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    return target
