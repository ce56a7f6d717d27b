"""Examines one `llama_natives_<backend>` folder by its manifest."""

from __future__ import annotations

import os
from pathlib import Path

from llama_loader.find.file_checks import (
    binary_defect,
    damaged_files,
    edited_binaries,
    platform_defect,
)
from llama_loader.find.fixes import reinstall_fix
from llama_loader.find.inventory import CORE_LIBRARIES, Defect, LibrarySet, Module, Variant
from llama_loader.formats.catalog import Catalog
from llama_loader.formats.manifest import (
    FILE_NAME,
    FOLDER_PREFIX,
    Manifest,
    ManifestError,
    is_backend_name,
    read_manifest,
)
from llama_loader.settings import Settings
from llama_loader.system.host import Host

Finding = LibrarySet | Module
_REHASH = "if patchelf, strip or a signature changed it on purpose, run `llama rehash`"


def backend_of(folder_name: str) -> str:
    """The backend of a `llama_natives_<backend>` folder, or "" for any other folder name."""
    name = folder_name.removeprefix(FOLDER_PREFIX)
    return name.replace("_", "-") if name != folder_name and is_backend_name(name) else ""


def examine_folder(
    folder: Path, host: Host, catalog: Catalog, settings: Settings, every_variant: bool
) -> list[Finding]:
    """A library set comes with the modules that it bundles.

    Without `every_variant`, only the best variant that can run is read, and after a defect the
    next best. The others have their sizes checked, and must not be opened.
    """
    try:
        manifest = read_manifest(folder / FILE_NAME)
    except ManifestError as error:
        name = backend_of(folder.name) or "cpu"
        if os.path.exists(folder / host.library(CORE_LIBRARIES[0])):
            name = "cpu"
        if error.newer:
            defect = Defect("mismatch", str(error), f"upgrade {catalog.prefix} to their version")
        else:
            defect = Defect("damaged", str(error), reinstall_fix(catalog, settings, name))
        if name == "cpu":
            return [LibrarySet(folder, defect=defect)]
        name = catalog.backend_in(name)
        info, optin = (
            catalog.backend_info(name, host.platform),
            catalog.is_optin(name, host.platform),
        )
        return [Module(name, folder / host.module(info.library), info, None, optin, defect)]
    return _Folder(folder, manifest, host, catalog, settings).findings(every_variant)


class _Folder:
    def __init__(
        self, path: Path, manifest: Manifest, host: Host, catalog: Catalog, settings: Settings
    ) -> None:
        self._path, self._manifest, self._host, self._catalog = path, manifest, host, catalog
        name = manifest.wheel if manifest.kind == "module" else "cpu"
        self._fix = reinstall_fix(catalog, settings, name)
        self._mismatch = platform_defect(manifest.platform, manifest.glibc, host)
        self._damage = damaged_files(path, manifest)
        self._edited = edited_binaries(path, self._damage)
        self._accepted = self._edited if settings.unchecked else ()
        for name in self._accepted:
            del self._damage[name]

    def findings(self, every_variant: bool) -> list[Finding]:
        if self._manifest.kind == "module":
            return [self._module()]
        variants, bundled = self._variants(every_variant), self._bundled()
        names = [self._host.library(stem) for stem in CORE_LIBRARIES]
        needed = {*names, *(module.path.name for module in bundled)}
        needed |= {variant.path.name for variant in variants if variant.path}
        linked = self._linked()
        library_set = LibrarySet(
            self._path,
            self._manifest,
            self._manifest.commit,
            tuple(self._path / name for name in names),
            variants,
            next(filter(None, map(self._defect, [*names, *linked])), None),
            has_built_in_gpu=len(linked) > 1,
            damaged_extras={
                name: text for name, text in self._damage.items() if name not in needed
            },
            edited=self._accepted,
        )
        return [library_set, *bundled]

    def _defect(self, name: str) -> Defect | None:
        return self._listed_defect(name) or binary_defect(self._path / name, self._host, self._fix)

    def _listed_defect(self, name: str) -> Defect | None:
        if self._mismatch:
            return self._mismatch
        if name not in self._manifest.files:
            return Defect("damaged", f"{FILE_NAME} does not list {name}", self._fix)
        if name in self._damage:
            fix = f"{_REHASH}; otherwise {self._fix}" if name in self._edited else self._fix
            return Defect("damaged", self._damage[name], fix)
        return None

    def _variants(self, every: bool) -> tuple[Variant, ...]:
        known = self._manifest.variants or self._catalog.variants(self._host.platform)
        files = {name: self._host.module(f"ggml-cpu-{name}") for name in known}
        if len(known) == 1:
            # Built alone, a variant has no name in its file's.
            ((name, needs),) = known.items()
            if self._linked():
                return (Variant(name, None, needs),)
            if files[name] not in self._manifest.files:
                files[name] = self._host.module("ggml-cpu")
        variants, has_best = [], False
        for name, file in reversed(files.items()):
            if file in self._manifest.files:
                is_next = not has_best and self._host.cpu_features.issuperset(known[name])
                defect = self._defect(file) if every or is_next else self._listed_defect(file)
                has_best = has_best or (is_next and not defect)
                variants.append(Variant(name, self._path / file, known[name], defect))
        return tuple(reversed(variants))

    def _linked(self) -> list[str]:
        """The file names of the backends that are linked to ggml, as on iOS, rather than loaded.

        Only on Apple's systems do the file names tell the two kinds apart.
        """
        if self._host.library("ggml") == self._host.module("ggml"):
            return []
        info = (
            self._catalog.backend_info(name, self._host.platform) for name in self._catalog.backends
        )
        stems = sorted({"ggml-cpu", *(each.library for each in info if not each.deviceless)})
        names = (self._host.library(stem) for stem in stems)
        return [name for name in names if name in self._manifest.files]

    def _bundled(self) -> list[Module]:
        modules = []
        for name in self._catalog.backends:
            file = self._host.module(self._catalog.library(name, self._host.platform))
            if file in self._manifest.files:
                info = self._catalog.backend_info(name, self._host.platform)
                path, defect = self._path / file, self._defect(file)
                modules.append(Module(name, path, info, self._manifest, defect=defect))
        return modules

    def _module(self) -> Module:
        manifest, platform = self._manifest, self._host.platform
        info = self._catalog.backend_info(manifest.name, platform, manifest.loader)
        file = self._host.module(info.library)
        suffix = Path(file).suffix
        libraries = [name for name in manifest.files if name.endswith(suffix) and "/" not in name]
        if len(libraries) == 1:
            file = libraries[0]
        optin = manifest.optin
        if optin is None:
            optin = self._catalog.is_optin(manifest.name, platform)
        path, defect = self._path / file, self._defect(file)
        return Module(manifest.name, path, info, manifest, optin, defect, edited=self._accepted)
