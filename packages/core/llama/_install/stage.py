"""Holds verified wheels beside their destination, where they are tried before they go in."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from llama._install.directory import Directory
from llama._install.environment import Environment
from llama._install.files import locked_scratch
from llama._install.sources import Source
from llama._install.wheels import NATIVES, Wheel, damaged, unpack
from llama_loader import NativesError
from llama_loader.internal import Installed


class Stage(ExitStack):
    """A context manager. It takes the destination's lock only when there is something to write."""

    def __init__(self, destination: Directory | Environment, installed: Installed) -> None:
        super().__init__()
        self._destination, self._installed = destination, installed
        self.unpacked: dict[Wheel, dict[Path, Path]] = {}

    def lock(self) -> None:
        if not self.unpacked:
            self._destination.check()
            self._scratch = self.enter_context(locked_scratch(self._destination.scratch))

    def add(self, wheel: Wheel, source: Source) -> None:
        """Fetch, verify and unpack a wheel. Call `lock` first."""
        download, folder = self._destination.scratch / wheel.filename, self._folder(wheel)
        path, backend = source.fetch(wheel, download), wheel.name.removeprefix(NATIVES)
        try:
            self.unpacked[wheel] = unpack(path, folder, self._destination.place)
            if backend != wheel.name and (flaw := self._installed.flaw(backend, folder)):
                raise damaged(wheel.filename, flaw)
        except NativesError:
            download.unlink(missing_ok=True)
            raise

    def place_for_trials(self, wheels: Sequence[Wheel]) -> tuple[list[Path], Path | None]:
        """The folders with the unpacked `wheels`, and a probe cache that goes when they do."""
        return list(map(self._folder, wheels)), self._scratch / "cache" if wheels else None

    def commit(self, wheels: Sequence[Wheel]) -> None:
        if wheels:
            self._destination.commit({w: self.unpacked[w] for w in wheels}, self._scratch)
        elif self._destination.scratch.exists() and not self.unpacked:
            with suppress(NativesError, OSError), locked_scratch(self._destination.scratch):
                pass  # which removes what a killed run has left

    def _folder(self, wheel: Wheel) -> Path:
        return self._scratch / f"{wheel.name}-{wheel.version}"
