"""Replaces a folder as a whole."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextlib.contextmanager
def replacing_folder(target: Path) -> Iterator[Path]:
    """A scratch folder that takes the place of `target` if the block succeeds.

    An empty `target` is filled rather than replaced, since it may be a mount point or somebody's
    working directory.
    """
    is_empty = target.is_dir() and not any(target.iterdir())
    stage = (target if is_empty else target.parent) / f".{target.name}.{os.urandom(4).hex()}.part"
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        stage.mkdir(parents=True)
        yield stage
        if is_empty:
            for path in sorted(stage.iterdir()):
                path.rename(target / path.name)
        elif target.exists():
            shutil.copymode(target, stage)
            _exchange(stage, target)
        else:
            stage.rename(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        signal.signal(signal.SIGTERM, previous_handler)


def _exchange(new: Path, old: Path) -> None:
    """In one step where the system can; otherwise in two, undoing the first on failure."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "renameat2"):
        paths = _AT_FDCWD, os.fsencode(new), _AT_FDCWD, os.fsencode(old)
        if libc.renameat2(*paths, _RENAME_EXCHANGE) == 0:
            return
    aside = new.with_suffix(".old")
    try:
        old.rename(aside)
        new.rename(old)
    finally:
        if aside.exists():
            aside.rename(new if old.exists() else old)
