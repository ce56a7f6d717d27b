"""Opens a wheel's zip file, and refuses from its directory alone what is unsafe to unpack."""

import stat
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

MAX_ENTRIES = 100_000
MAX_FILE = 2 << 30
MAX_TOTAL = 8 << 30
# Real code compresses about 10 to 1, and a zip bomb's zeros 1,000 to 1.
MAX_RATIO = 100
RATIO_APPLIES_FROM = 32 << 20

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    ValueError,
    NotImplementedError,
    OverflowError,
)
_ENCRYPTED = 0x41


class RefusalError(Exception):
    """The wheel cannot be audited any further."""

    def __init__(self, file: str, text: str) -> None:
        super().__init__(text)
        self.file, self.text = file, text


def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise RefusalError("", f"is not a readable zip file: {error}") from error
    try:
        _check_sizes(archive.infolist(), path.stat().st_size)
        _check_entries(archive.infolist())
    except RefusalError:
        archive.close()
        raise
    return archive


def read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Never more than the entry declares, whatever its data would unpack to."""
    try:
        with archive.open(entry) as file:
            data = file.read(entry.file_size + 1)
    except _DAMAGE as error:
        raise RefusalError(
            entry.filename, f"cannot be unpacked: {str(error) or 'it ends early'}"
        ) from error
    if len(data) != entry.file_size:
        raise RefusalError(entry.filename, "is not as long as the zip's directory says")
    return data


def _check_sizes(entries: list[zipfile.ZipInfo], packed: int) -> None:
    if len(entries) > MAX_ENTRIES:
        raise RefusalError("", f"has {len(entries):,} entries; the limit is {MAX_ENTRIES:,}")
    for entry in entries:
        if entry.file_size > MAX_FILE:
            text = f"unpacks to {entry.file_size:,} bytes; the limit is {MAX_FILE >> 30} GiB a file"
            raise RefusalError(entry.filename, text)
    total = sum(entry.file_size for entry in entries)
    if total > MAX_TOTAL:
        raise RefusalError("", f"unpacks to {total:,} bytes; the limit is {MAX_TOTAL >> 30} GiB")
    if total > max(RATIO_APPLIES_FROM, MAX_RATIO * packed):
        text = f"unpacks to {total // packed} times its size; the limit is {MAX_RATIO} times"
        raise RefusalError("", text)


def _check_entries(entries: list[zipfile.ZipInfo]) -> None:
    seen: set[str] = set()
    for entry in entries:
        # zipfile cuts `filename` off at a NUL, and on Windows turns its backslashes around.
        name = entry.orig_filename
        if fault := _fault(entry, name) or (name in seen and "is in the archive twice"):
            raise RefusalError(name, fault)
        seen.add(name)


def _fault(entry: zipfile.ZipInfo, name: str) -> str:
    # Windows reads a path in more ways than any other system.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        return "is a path that leaves the archive"
    if {"\\", "\0"} & set(name) or {"", "."} & set(name.removesuffix("/").split("/")):
        return "is not a plain relative path"
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "is a symbolic link or another special file, which a wheel cannot hold"
    if entry.flag_bits & _ENCRYPTED:
        return "is encrypted"
    # zipfile cannot bound what the other methods unpack to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed with a method other than deflate"
    return ""
