"""The scratch folder of an install or an export, which is also its lock, and swapping files."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from llama_loader import NativesError
from llama_loader.internal import explain

SCRATCH_SUFFIX = ".llama-install.part"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def locked_scratch(folder: Path, wait: bool = False) -> Iterator[Path]:
    """An empty folder inside `folder`, which one process has at a time and which is then removed.

    What a killed process left there is removed first. Wheels that were downloaded into `folder`
    stay for the next run if the block fails, unless the disk is full.
    """
    import filelock  # slow to import, and a run with nothing to do takes no lock

    lock, scratch, keeps = folder / "lock", folder / "files", True
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(lock, timeout=-1 if wait else 0))
        except filelock.Timeout:
            headline = "Another `llama install` is at work here, so this one did nothing."
            raise NativesError(explain(headline, lock=lock, fix="wait until it ends")) from None
        except OSError:
            pass  # the file system has no locks, or the next lines fail too
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(parents=True)
            yield scratch
            keeps = False
        except OSError as error:
            keeps = error.errno not in (errno.ENOSPC, errno.EDQUOT)
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            for wheel in folder.glob("*.whl"):
                if not (keeps and wheel.stat().st_size):
                    wheel.unlink()
            if os.name == "nt":
                stack.close()  # Windows deletes no file that is open
            with suppress(OSError):
                lock.unlink(missing_ok=True)
                folder.rmdir()


def exchange(first: Path, second: Path) -> None:
    """Swap two files or folders, one of which may be absent. Doing it again undoes it.

    It is one step where the system can; otherwise two, and the first is undone on failure.
    """
    if not (os.path.lexists(first) and os.path.lexists(second)):
        return _move(first, second) if os.path.lexists(first) else _move(second, first)
    if sys.platform == "linux":
        import ctypes

        paths = _AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second), _RENAME_EXCHANGE
        if hasattr(libc := ctypes.CDLL(None), "renameat2") and libc.renameat2(*paths) == 0:
            return None
    _move(second, aside := first.with_name(f"{first.name}.old"))
    try:
        return _move(first, second)
    finally:
        _move(aside, first if os.path.lexists(second) else second)


def _move(source: Path, target: Path) -> None:
    try:
        os.renames(source, target)  # which makes the target's folder, and removes an emptied one
    except OSError as error:
        # A container also gives this error for a folder from an earlier layer of its image.
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)
