"""Installs unpacked wheels into the running environment, by renaming their files into place."""

import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib import invalidate_caches
from importlib.metadata import Distribution, distributions
from pathlib import Path
from sysconfig import get_default_scheme, get_preferred_scheme

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from llama._install.files import SCRATCH_SUFFIX, exchange
from llama._install.sources import UnavailableError, applicable, fits
from llama._install.wheels import NATIVES, Wheel, flat_path, recorded_files
from llama_loader import NativesError
from llama_loader.internal import FOLDER_PREFIX, OWN_RECORDS, catalog, deferring_interrupts, explain

_USE_A_DIRECTORY = "write a natives directory with --dir DIR, and set LLAMA_NATIVES_DIR to it"


class Environment:
    """The Python environment of this process, as the destination of an install."""

    def __init__(self) -> None:
        # The natives go where the core is, as after `pip install --user`.
        is_user = site.ENABLE_USER_SITE and Path(__file__).is_relative_to(site.USER_SITE or "")
        self._scheme = get_preferred_scheme("user") if is_user else get_default_scheme()
        self.path = Path(sysconfig.get_path("platlib", self._scheme))
        self.scratch = self.path / SCRATCH_SUFFIX
        self._homes = (self.path, self.path / OWN_RECORDS)

    def installed(self, name: str) -> Distribution | None:
        # A project's tool may have installed and removed the same files since.
        own = distributions(name=name, path=[str(self.path / OWN_RECORDS)])
        whole = (each for each in own if all(map(os.path.exists, recorded_files(each))))
        return next(
            (e for e in [*distributions(name=name), *whole] if e.read_text("METADATA")), None
        )

    def check(self) -> None:
        """Raise NativesError if nothing can be installed here."""
        marker, fix = Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED"), _USE_A_DIRECTORY
        if getattr(sys, "frozen", False):
            headline = "A frozen application has no environment to install into."
        elif sys.prefix == sys.base_prefix and marker.is_file() and not _may_break_the_system():
            headline = f"This Python is externally managed, so nothing went into {self.path}."
            fix = f"use a virtual environment, or {fix}"
        elif self.path.exists() and not os.access(self.path, os.W_OK):
            headline = f"{self.path} is read-only."
        else:
            return
        raise NativesError(explain(headline, fix=fix))

    def check_replacing(self, wheel: Wheel) -> None:
        """Raise UnavailableError if `wheel` would replace a version that another package needs."""
        present = self.installed(wheel.name)
        others = (each for each in distributions() if present and each.requires)
        for other in (each for each in others if not each.name.startswith(NATIVES)):
            # Another package's metadata may be broken, and which extras are in use is not recorded.
            with suppress(ValueError):
                extras = other.metadata.get_all("Provides-Extra") or ()
                for need in applicable(map(Requirement, other.requires or ()), extras):
                    is_about_it = canonicalize_name(need.name) == wheel.name
                    if is_about_it and fits(need, present) and wheel.version not in need.specifier:
                        raise UnavailableError(
                            f"it needs {wheel.name} {wheel.version}, {other.name} {other.version} "
                            f"needs {need.name}{need.specifier}, and an environment holds only one"
                        )

    def place(self, scheme: str, path: str) -> Path:
        if scheme == "scripts":
            return Path(sysconfig.get_path(scheme, self._scheme), path)
        if scheme in ("data", "headers"):
            return Path(sysconfig.get_path("data", self._scheme), flat_path(scheme, path))
        is_hidden = self._is_synced and path.partition("/")[0].endswith(".dist-info")
        return self.path / (OWN_RECORDS if is_hidden else "") / path

    def commit(self, wheels: Mapping[Wheel, Mapping[Path, Path]], scratch: Path) -> None:
        """Install all of `wheels` or none."""
        new = {final: staged for moves in wheels.values() for staged, final in moves.items()}
        names = {wheel.name for wheel in wheels}
        records = [each for home in self._homes for each in home.glob("*.dist-info")]
        records = [each for each in records if canonicalize_name(each.name.split("-")[0]) in names]
        files = (file for each in records for file in recorded_files(Distribution.at(each)))
        old = [*filter(os.path.isfile, files), *records]
        swaps = {self._whole(path): scratch / "old" / str(n) for n, path in enumerate(old)}
        for final, staged in new.items():
            depth = len(final.parts) - len((whole := self._whole(final)).parts)
            swaps[whole] = [staged, *staged.parents][depth]
        for stash in self.path.glob("~*_natives_*"):  # where a pip that was killed had put ours
            shutil.rmtree(stash, ignore_errors=True)
        with deferring_interrupts(), ExitStack() as undo:
            for final in sorted(swaps, key=_turn):
                exchange(swaps[final], final)
                undo.callback(exchange, swaps[final], final)
            undo.pop_all()
        invalidate_caches()

    def _whole(self, path: Path) -> Path:
        """What is swapped in one step: a record, a folder of natives, or else the file itself."""
        folders = (each for each in path.parents if each.parent in self._homes)
        return next(filter(_turn, folders), path)

    @cached_property
    def _is_synced(self) -> bool:
        """Whether a project's tool manages the environment, and removes what it did not install."""
        core = self.installed(catalog().prefix)
        tool = ((core and core.read_text("INSTALLER")) or "").split()[:1]
        places = [Path(sys.prefix), Path(sys.prefix).parent, Path.cwd(), *Path.cwd().parents]
        locks = (place / name for place in places for name in ("uv.lock", "uv-receipt.toml"))
        return tool == ["Poetry"] or (tool == ["uv"] and any(map(os.path.exists, locks)))


def _turn(path: Path) -> int:
    """An order in which the next run finishes what a killed one began. A vendor's wheel counts as
    installed by its record, which follows its files, and ours by its folder, which comes last."""
    return 1 if path.suffix == ".dist-info" else 2 if path.name.startswith(FOLDER_PREFIX) else 0


def _may_break_the_system() -> bool:
    from llama._install.user_settings import UserSettings  # slow to import

    values = UserSettings().all("break-system-packages", "UV_BREAK_SYSTEM_PACKAGES")
    return any(value.lower() in ("1", "true", "yes", "on") for value in values)
