"""Writes a release's source archive: the patched tree, and a note that lists our changes."""

from __future__ import annotations

import gzip
import io
import json
import tarfile
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import replacing
from llama_build.matrix.load import Matrix
from llama_build.matrix.recipes import Recipes
from llama_build.source.archive import FORMAT
from llama_build.source.fetch import pinned_tree
from llama_build.source.prepare import Source
from llama_build.source.trees import NOTE, files_sha256, own_names

# 1980-01-02, as in the wheels.
_TIME = 315619200


def write_archive(matrix: Matrix, source: Source, folder: Path) -> Path:
    """Write the archive into `folder`. The same tree gives the same bytes on every machine."""
    _check_pin(matrix.recipes, source)
    top = f"{matrix.project.name}-{matrix.project.version}-source"
    patches, overlay = (
        [{"name": each.name, "sha256": each.sha256} for each in changes]
        for changes in (source.patches, source.overlay)
    )
    note = {"format": FORMAT, "commit": source.commit, "patches": patches, "overlay": overlay}
    path = folder / f"{top}.tar.gz"
    with (
        replacing(path) as scratch,
        scratch.open("wb") as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as tar,
    ):
        _add(tar, f"{top}/{NOTE}", json.dumps(note, indent=1).encode() + b"\n")
        for name in own_names(source.tree):
            _add(tar, f"{top}/{name}", (source.tree / name).read_bytes())
    return path


def _check_pin(recipes: Recipes, source: Source) -> None:
    """With a stale hash in the pin, no build would know the archive for the release's."""
    if source.is_pinned:
        measured = files_sha256(pinned_tree(recipes))
        if measured != recipes.upstream.files_sha256:
            raise BuildError(
                f"{recipes.folder / 'upstream.toml'} does not hold the hash of the pinned files\n"
                f'  fix: set files_sha256 = "{measured}"'
            )


def _add(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mtime = len(content), _TIME
    member.mode = 0o755 if content.startswith(b"#!") else 0o644
    tar.addfile(member, io.BytesIO(content))
