"""The loader's side of `llama install`: checks and tries natives in given folders."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from llama_loader.choose.plan import Plan
from llama_loader.dataclass import Dataclass, replace
from llama_loader.errors import NativesError
from llama_loader.find.file_checks import corrupt_files, platform_defect
from llama_loader.find.fixes import install_fix
from llama_loader.find.search import find_natives, natives_folders, search_path
from llama_loader.find.with_manifest import backend_of
from llama_loader.formats.catalog import catalog
from llama_loader.formats.manifest import FILE_NAME, ManifestError, folder_name, read_manifest
from llama_loader.loading import plan_with_probes
from llama_loader.messages import choices, explain
from llama_loader.open.in_child import open_in_child
from llama_loader.settings import given_settings, read_settings
from llama_loader.system.host import detect_host


class Trial(Dataclass):
    """What trying a backend showed. `failure` is empty if it works.

    `is_lasting` says that the module itself failed, and would fail again.
    """

    failure: str = ""
    fix: str = ""
    is_lasting: bool = False


class Installed:
    """The natives in a natives `directory`, or else on `sys.path`, as an install finds them.

    It takes the install's arguments as people type them. `named` lists the backends that were asked
    for, best first, or is None. Raises NativesError if they, or any wheel, cannot run here.
    """

    def __init__(self, backends: object, index: object, directory: object) -> None:
        index = os.fspath(index) if isinstance(index, os.PathLike) else index
        # These two settings apply to load(), and not to an install.
        asked = given_settings({"backends": backends, "directory": directory}, {})
        self.settings, self._host = read_settings(index=index), detect_host()
        self.directory: Path | None = asked.get("directory")
        self._roots = [self.directory] if self.directory else search_path()
        known, platform = catalog(), self._host.platform
        if not known.row(platform, "cpu"):
            fix = install_fix(known, self.settings, platform)
            raise NativesError(explain(f"No cpu build exists for {platform}.", fix=fix))
        if defect := platform_defect(platform, known.glibc(platform), self._host):
            raise NativesError(explain(f"No wheel can run here: {defect.reason}.", fix=defect.fix))
        if {"/", "@"} & set("".join(names := asked.get("backends", ()))):
            # It is not repeated, since an address may hold a password.
            headline = "A path or an address was given in the place of a backend."
            raise NativesError(explain(headline, fix="put --index before it"))
        for name in sorted(names):
            self._check_name(name)
        modules = [name for name in known.modules(platform) if name in names]
        self.named = [*modules, "cpu"] if "backends" in asked else None

    def _check_name(self, backend: str) -> None:
        """Raise NativesError unless this platform has a wheel of `backend`."""
        known, platform = catalog(), self._host.platform
        valid = ["cpu", *known.modules(platform)]
        if backend not in known.backends:
            raise NativesError(f"There is no backend {backend!r}. {choices(backend, valid)}")
        if backend not in valid:
            is_bundled = platform in known.platforms_of(backend)
            headline = f"{backend} was requested, but no {backend} build exists for {platform}."
            fix = "install cpu, which includes it" if is_bundled else ""
            raise NativesError(explain(headline, fix=fix or f"choose from: {', '.join(valid)}"))

    def backends(self) -> dict[str, bool]:
        """For each wheel that is there: whether it is sound and of the core's version."""
        folders: dict[str, Path] = {}
        for folder in (each for root in self._roots for each in natives_folders(root)):
            folders.setdefault(backend_of(folder.name), folder)
        return {
            name: not self.flaw(name, folder.parent, folders.get("cpu"))
            for name, folder in folders.items()
            if catalog().row(self._host.platform, catalog().backend_in(name))
        }

    def flaw(self, backend: str, root: Path, library_set: Path | None = None) -> str:
        """Why the folder of `backend` in `root` is not what this core should have, or ""."""
        folder, core = root / folder_name(backend), catalog()
        try:
            manifest = read_manifest(folder / FILE_NAME)
            build = read_manifest(library_set / FILE_NAME) if library_set else manifest
        except ManifestError as error:
            return str(error)
        if manifest.version.partition("+")[0] != core.version or manifest.abi != core.abi:
            return f"it has version {manifest.version} and ABI {manifest.abi[:12]}, unlike the core"
        if manifest.build_id != build.build_id:
            return "it is from another build than the library set"
        if defect := platform_defect(manifest.platform, manifest.glibc, self._host):
            return defect.reason
        return next((f"{name} {problem}" for name, problem in corrupt_files(folder, manifest)), "")

    def try_backend(self, wheel: str, new: Sequence[Path], cache: Path | None) -> Trial:
        """Probe that wheel afresh, with the folders `new` in front of the natives that are there.

        The result is cached in `cache`, or without one, in the usual place.
        """
        backend = catalog().backend_in(wheel)
        plan = self._plan([*new, *self._roots], wheel, cache)
        for decision in plan.decisions:
            if decision.module.name == backend and (defect := decision.defect):
                result = decision.probe_result
                is_lasting = bool(result and result.defect and not result.transient)
                return Trial(defect.reason, defect.fix, is_lasting and defect.status != "timeout")
        if backend == "cpu":
            plan = open_in_child(plan) or plan
        return Trial(plan.error)

    def describe(self) -> str:
        """A sentence that says what will run the models. Raises NativesError if nothing will."""
        settings = self.settings
        plan = self._plan(self._roots)
        _, variant = plan.chosen()
        devices = [f"{d.description} ({d.backend})" for each in plan.loaded for d in each.devices]
        unprobed = [
            d.module.name for d in plan.loaded if not (d.devices or d.module.info.deviceless)
        ]
        if unprobed:
            devices = [f"what {' or '.join(unprobed)} finds, which was not probed"]
        where = ", ".join(devices) or f"the CPU (variant {variant.name})"
        if self.directory and self.directory != settings.directory:
            return f"With LLAMA_NATIVES_DIR={self.directory}, models will run on {where}."
        if settings.directory != self.directory:
            return f"Once LLAMA_NATIVES_DIR is unset, models will run on {where}."
        if settings.backends is not None:
            return f"Once LLAMA_NATIVES_BACKENDS is unset, models will run on {where}."
        return f"Models will run on {where}."

    def _plan(self, roots: list[Path], tried: str = "", cache: Path | None = None) -> Plan:
        """For all that is there, or with a fresh probe, for the wheel `tried` alone."""
        backend = catalog().backend_in(tried)
        backends = frozenset({backend} - {"cpu"}) if tried else None
        cache = cache or self.settings.cache
        settings = replace(
            self.settings, directory=None, backends=backends, require=None, cache=cache
        )
        inventory = find_natives(settings, every_variant=False, roots=roots)
        # A module that is being replaced must not stand in for its replacement, nor one wheel of a
        # backend for another.
        first = {module.wheel: module for module in reversed(inventory.modules)}
        modules = (m for m in first.values() if m.name != backend or m.wheel == tried)
        return plan_with_probes(replace(inventory, modules=tuple(modules)), afresh=bool(tried))
