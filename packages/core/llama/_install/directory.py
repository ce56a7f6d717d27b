"""Writes natives directories, for `llama install --dir` and `llama export`."""

import errno
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import Distribution, distributions
from itertools import islice
from pathlib import Path

from llama._install.files import SCRATCH_SUFFIX, exchange, locked_scratch
from llama._install.wheels import Wheel, flat_path, recorded_files
from llama_loader import NativesError
from llama_loader.internal import FILE_NAME, explain, folder_name

# Lists what was written, so that the next writer can tell those files from the user's.
_FILE_LIST = "export.json"
_WRITER = "llama export"


class Directory:
    """A natives directory, as the destination of an install. It gets its own vendors' wheels."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path.parent / f".{path.name}{SCRATCH_SUFFIX}"
        if os.path.ismount(path) or (path.exists() and not os.access(path.parent, os.W_OK)):
            self.scratch = path / SCRATCH_SUFFIX

    def installed(self, name: str) -> Distribution | None:
        found = distributions(name=name, path=[str(self.path)])
        # Of a vendor's .dist-info folder, an export keeps only the licences.
        return next((each for each in found if each.read_text("METADATA")), None)

    def check(self) -> None:
        """Raise NativesError unless it is absent, empty, or holds only what we wrote."""
        ours, fix = _written_before(self.path), "name a new or empty folder"
        if self.path.exists() and not self.path.is_dir():
            raise NativesError(explain(f"{self.path} is a file.", fix=fix))
        if others := list(islice((name for name in _files(self.path) if name not in ours), 4)):
            headline = f"{self.path} holds files that no export wrote, so it is left as it is."
            found = ", ".join(others[:3]) + (" and more" if others[3:] else "")
            raise NativesError(explain(headline, found=found, fix=f"{fix}, or move those away"))
        if os.path.ismount(self.path) and ours:
            raise OSError(errno.EBUSY, "it is a mount point")

    def place(self, scheme: str, path: str) -> Path:
        return self.path / flat_path(scheme, path)

    def commit(self, wheels: Mapping[Wheel, Mapping[Path, Path]], scratch: Path) -> None:
        """Write the directory anew: the unpacked `wheels`, and what they do not replace."""
        old = filter(None, (self.installed(wheel.name) for wheel in wheels))
        replaced = {self.path / _FILE_LIST, *(f for each in old for f in recorded_files(each))}
        new = {final: staged for moves in wheels.values() for staged, final in moves.items()}
        ours = {final.parent for final in new if final.name == FILE_NAME}
        files = (self.path / name for name in _files(self.path))
        kept = {f: f for f in files if f not in replaced and ours.isdisjoint(f.parents)}
        for final, source in (kept | new).items():
            target = scratch / "new" / final.relative_to(self.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(source, target)
            except OSError:
                shutil.copy2(source, target)
        self._replace_with(scratch / "new")

    @contextmanager
    def exporting(self) -> Iterator[Path]:
        """An empty folder to fill, which becomes this directory if the block succeeds."""
        with explaining_errors(f"Nothing was exported to {self.path}"):
            self.check()
            with locked_scratch(self.scratch, wait=True) as scratch:
                yield scratch / "new"
                self._replace_with(scratch / "new")

    def _replace_with(self, new: Path) -> None:
        listed = {"format": 1, "writer": _WRITER, "files": sorted(_files(new))}
        (new / _FILE_LIST).write_text(json.dumps(listed, indent=2) + "\n", encoding="ascii")
        self.check()
        if self.path.is_dir() and not (self.path / _FILE_LIST).exists():
            # It may be a mount point or a working directory, so it is filled and not replaced.
            # Until the library set is in place, a half-filled directory does not load.
            last = folder_name("cpu")
            for name in sorted(os.listdir(new), key=lambda n: (n != _FILE_LIST, n == last)):
                exchange(new / name, self.path / name)
        else:
            if self.path.exists():
                shutil.copymode(self.path, new)
            exchange(new, self.path)


@contextmanager
def explaining_errors(outcome: str) -> Iterator[None]:
    """Turns an OSError into a NativesError. Its headline starts with `outcome`."""
    try:
        yield
    except OSError as error:
        why, fix = error.strerror, "check the free space and the permissions, there and above"
        fix += ", and end the programs that use the natives" if os.name == "nt" else ""
        if error.errno == errno.EBUSY:
            why, fix = "it is a mount point", "empty it first, or name a folder inside it"
        headline = f"{outcome}: {why or error}."
        raise NativesError(explain(headline, file=error.filename, fix=fix)) from error


def _files(folder: Path, prefix: str = "") -> Iterator[str]:
    """Lazily, since a mistyped target may be a whole home. Links are not followed."""
    for path in sorted(folder.iterdir()) if folder.exists() else ():
        if path.is_symlink() or not path.is_dir():
            yield prefix + path.name
        elif prefix or path.name not in ("lost+found", SCRATCH_SUFFIX):
            yield from _files(path, f"{prefix}{path.name}/")


def _written_before(target: Path) -> set[str]:
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        listed = (target / _FILE_LIST).is_file() and json.loads((target / _FILE_LIST).read_bytes())
        if listed and listed["writer"] == _WRITER:
            return {_FILE_LIST, *listed["files"]}
    return set()
