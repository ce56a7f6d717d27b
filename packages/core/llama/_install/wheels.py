"""Checks what a wheel holds, and unpacks it."""

import csv
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import Distribution, PathDistribution
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from llama_loader import NativesError
from llama_loader.internal import (
    FILE_NAME,
    catalog,
    explain,
    folder_name,
    json_fields,
    parse_manifest,
)

NATIVES = canonicalize_name(catalog().prefix) + "-natives-"
_METADATA, _MOST_METADATA = rf"^[^/]+(\.dist-info/|/{FILE_NAME}$)", 32_000_000
_FLAWS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Wheel:
    """A wheel to fetch from `url`, with the size and the hash that it must have."""

    filename: str
    url: str
    size: int
    sha256: str
    requires: tuple[Requirement, ...]

    @property
    def name(self) -> str:
        return parse_wheel_filename(self.filename)[0]

    @property
    def version(self) -> str:
        return str(parse_wheel_filename(self.filename)[1])


def flat_path(scheme: str, path: str) -> Path:
    """Where a wheel's file lies in a natives directory, and while it is tried."""
    return Path({"scripts": "bin", "headers": "include"}.get(scheme, ""), path)


def recorded_files(distribution: Distribution) -> list[Path]:
    """Unlike `Distribution.files`, this includes those that are gone."""
    rows = csv.reader((distribution.read_text("RECORD") or "").splitlines())
    return [Path(os.path.normpath(str(distribution.locate_file(row[0])))) for row in rows if row]


def read_requirements(path: Path) -> tuple[Requirement, ...]:
    with _opened(path) as (archive, source):
        metadata = PathDistribution(zipfile.Path(archive, f"{source.dist_info_dir}/"))
        return tuple(map(Requirement, metadata.requires or ()))


def unpack(
    path: Path, folder: Path, place: Callable[[str, str], Path] = flat_path
) -> dict[Path, Path]:
    """Verify a wheel and unpack it into `folder`. Returns each file there, with its final path.

    `place` gives the final path for a scheme and a path in it, and RECORD is written for those.
    """
    from installer import destinations, install, utils  # slow to import

    moves: dict[Path, Path] = {}

    class Unpacker(destinations.SchemeDictionaryDestination):
        def finalize_installation(self, scheme: str, record_file_path: str, records: Any) -> None:
            site = place(scheme, record_file_path).parents[1]
            with (folder / record_file_path).open("w", encoding="utf-8", newline="") as file:
                for each, entry in records:
                    final = moves[folder / flat_path(each, entry.path)] = place(each, entry.path)
                    relative = Path(os.path.relpath(final, site)).as_posix()
                    csv.writer(file).writerow([relative, *entry.to_row()[1:]])

    folders = {str(scheme): str(folder / flat_path(scheme, "")) for scheme in utils.SCHEME_NAMES}
    with _opened(path) as (archive, source):
        _check_members(archive, canonicalize_name(source.distribution), source.dist_info_dir)
        source.validate_record(validate_contents=False)  # which refuses an extra file at once
        source.validate_record()
        unpacker = Unpacker(folders, sys.executable, utils.get_launcher_kind())
        install(source, unpacker, {"INSTALLER": b"llama\n"})
    return moves


def damaged(filename: str, why: object) -> NativesError:
    headline = f"{filename} is damaged, so nothing was installed."
    return NativesError(explain(headline, why=why, fix="download or build that wheel again"))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Any]]:
    from installer import exceptions, sources  # slow to import

    try:
        with zipfile.ZipFile(path) as archive:
            source = sources.WheelFile(archive)
            metadata = (m for m in archive.infolist() if re.search(_METADATA, m.filename))
            if sum(member.file_size for member in metadata) > _MOST_METADATA:
                raise ValueError(f"its metadata is larger than {_MOST_METADATA // 10**6} MB")
            yield archive, source
    except (exceptions.InstallerError, *_FLAWS) as why:
        raise damaged(path.name, getattr(why, "issues", why.args or [why])[-1]) from why


def _check_members(archive: zipfile.ZipFile, name: str, info: str) -> None:
    """Judges by names and sizes, before anything is unpacked. Raises ValueError."""
    files = (member for member in archive.infolist() if not member.is_dir())
    sizes = {json_fields.inside(member.filename): member.file_size for member in files}
    if name.startswith(NATIVES):
        manifest = f"{folder_name(name.removeprefix(NATIVES))}/{FILE_NAME}"
        listed = parse_manifest(archive.read(manifest), manifest).files
        expected = {manifest.replace(FILE_NAME, path): listed[path].size for path in listed}
        for path, size in sizes.items():
            if size != expected.get(path) and path != manifest and not path.startswith(f"{info}/"):
                raise ValueError(f"{path} is not in its manifest, or has another size there")
