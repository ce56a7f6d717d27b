"""Changes several files of the checkout, or none."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from llama_build.files import replacing
from llama_build.progress import say


def change_all(changes: Mapping[Path, bytes | None]) -> None:
    """Writes each file's new content, and deletes the files that have None.

    The new files and a copy of each old file are on the disk before the first is touched. All that
    follows is renaming, and so is undoing it, which a full disk cannot prevent.
    """
    backups = {path: path.with_name(f".{path.name}.old") for path in changes if path.exists()}
    try:
        for path, backup in backups.items():
            shutil.copy2(path, backup)
        try:
            _write(changes)
        except BaseException:
            for path in changes:
                if path in backups:
                    backups[path].replace(path)
                else:
                    path.unlink(missing_ok=True)
            raise
    finally:
        for backup in backups.values():
            backup.unlink(missing_ok=True)


def _write(changes: Mapping[Path, bytes | None]) -> None:
    with ExitStack() as renames:
        for path, content in changes.items():
            if content is not None:
                renames.enter_context(replacing(path)).write_bytes(content)
    for path, content in changes.items():
        if content is None:
            path.unlink()


def say_changes(changes: Mapping[Path, bytes | None], if_none: str, dry_run: bool = False) -> None:
    for path, content in changes.items():
        verbs = ("deleted", "would delete") if content is None else ("wrote", "would write")
        say(f"{verbs[dry_run]} {path}")
    if not changes:
        say(if_none)
