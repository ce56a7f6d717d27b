"""Reads a source archive, and the note in it that says which of our changes it holds."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError, UsageError
from llama_build.files import read_text
from llama_build.source.fetch import members, write_member
from llama_build.source.trees import NOTE, is_llama_tree
from llama_loader.internal import record_of

# Format 1 has no list of the overlay.
FORMAT = 2


@dataclass(frozen=True)
class Note:
    commit: str
    patches: tuple[tuple[str, str], ...]
    overlay: tuple[tuple[str, str], ...]


def unpack(archive: Path) -> Path:
    """The tree in any tar archive of llama.cpp, with or without a folder around it."""

    def find(top: Path) -> Path:
        for tree in (top, *sorted(top.glob("*"))):
            if is_llama_tree(tree):
                return tree
        raise UsageError(f"--source: {archive} holds no llama.cpp tree: no include/llama.h")

    def fill(folder: Path) -> None:
        for name, content in members(archive):
            write_member(folder / "files" / name, content)
        find(folder / "files")

    name = cache.key(record_of(archive).sha256)
    return find(cache.entry(cache.cache_root() / "archives" / name, fill) / "files")


def read_note(tree: Path) -> Note | None:
    path = tree / NOTE
    if not path.exists():
        return None
    try:
        data = json.loads(read_text(path))
        if data["format"] not in (1, FORMAT):
            raise BuildError(f"{path} has format {data['format']}, which needs a newer llama-build")
        if not re.fullmatch(r"[0-9a-f]{40}|unknown", data["commit"]):
            raise ValueError(f"{data['commit']!r} is not a commit")
        patches, overlay = (
            tuple((str(each["name"]), str(each["sha256"])) for each in listed)
            for listed in (data["patches"], data["overlay"] if data["format"] > 1 else [])
        )
    except (ValueError, KeyError, TypeError) as error:
        raise BuildError(
            f"{path} is damaged: {error!r}\n  fix: take it from the source archive again"
        ) from error
    return Note(data["commit"], patches, overlay)
