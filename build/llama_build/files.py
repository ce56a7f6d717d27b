"""Reading files that people edit, and writing files whole or not at all."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from llama_build.errors import BuildError
from llama_loader.internal import record_of

LITTER = ("*.pyc", ".*.sw?", ".#*", "*~", ".DS_Store")


def read_text(path: Path, errors: str = "strict") -> str:
    """The text with plain line ends. It is UTF-8, or what its byte-order mark says."""
    fix = 'Save it as UTF-8 text; from a spreadsheet, as "CSV UTF-8".'
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors)
    except OSError as error:
        raise BuildError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        byte = f"line {line} has the byte {error.object[error.start]:#04x}"
        raise BuildError(f"{path} is not {error.encoding.upper()} text: {byte}. {fix}") from error
    if "\0" in text:
        raise BuildError(f"{path} is not UTF-8 text: it has NUL bytes. {fix}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def copy_into(folder: Path, file: Path) -> Path:
    """Copy `file` with its time, unless an earlier copy is still there."""
    target = folder / file.name
    if not (target.exists() and _stamp(target) == _stamp(file)):
        with replacing(target) as scratch:
            shutil.copy2(file, scratch)
    return target


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def files_under(folder: Path) -> list[Path]:
    """Without what Python and editors leave behind."""
    files = (path for path in folder.rglob("*") if path.is_file())
    kept = (path for path in files if not any(map(path.match, LITTER)))
    # Windows compares paths without their case, and a digest must be the same on every system.
    return sorted(kept, key=lambda path: path.parts)


def digest_of(root: Path, files: list[Path]) -> str:
    """One hash of the files' contents and their names under `root`."""
    lines = (f"{path.relative_to(root).as_posix()} {record_of(path).sha256}" for path in files)
    return hashlib.sha256("\n".join(lines).encode(errors="surrogateescape")).hexdigest()
