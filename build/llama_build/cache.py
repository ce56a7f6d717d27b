"""The builder's cache: entries keyed by content, shared by builds that run at once."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from llama_build.errors import BuildError
from llama_build.progress import say

_COMPLETE = ".complete"


def cache_root() -> Path:
    """`LLAMA_BUILD_CACHE`, else the user's cache folder. Resolved: ninja loops on links."""
    named = os.environ.get("LLAMA_BUILD_CACHE", "").strip()
    if named:
        return Path(named).expanduser().resolve()
    if sys.platform == "win32":
        base = Path(os.environ.get("LOCALAPPDATA") or Path.home())
    elif sys.platform == "darwin":
        base = Path.home() / "Library/Caches"
    else:
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return (base / "llama-build").resolve()


def key(*parts: object) -> str:
    """A short name for JSON-like content."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold `path` against other builds. The system releases the lock when its holder dies."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BuildError(
            f"cannot write to the build cache: {error}\n"
            "  fix: set LLAMA_BUILD_CACHE to a folder that you can write to"
        ) from error
    lock = FileLock(path.with_name(path.name + ".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"waiting for another build, which is using {path}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder on the cache's disk, so that files can be linked and moved from it."""
    (cache_root() / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_root() / "scratch") as folder:
        yield Path(folder)


def is_complete(path: Path) -> bool:
    return (path / _COMPLETE).exists()


def entry(path: Path, fill: Callable[[Path], object], *, movable: bool = True) -> Path:
    """The folder `path`, which `fill` writes if it is not there yet.

    Toolchains cannot be moved, so an entry is filled in place and counts only once it is marked
    complete. Whatever an interrupted attempt left is discarded, and so is an entry that is not
    `movable` and was filled at another path.
    """

    def is_usable() -> bool:
        return is_complete(path) and (movable or not _has_moved(path))

    if is_usable():
        return path
    with locked(path):
        if not is_usable():
            (path / _COMPLETE).unlink(missing_ok=True)
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            try:
                fill(path)
                (path / _COMPLETE).write_bytes(b"" if movable else os.fsencode(path))
            except BaseException:
                shutil.rmtree(path, ignore_errors=True)
                raise
    return path


def _has_moved(path: Path) -> bool:
    try:
        filled_at = (path / _COMPLETE).read_bytes()
        return bool(filled_at) and not os.path.samefile(filled_at, path)
    except OSError:
        return True
