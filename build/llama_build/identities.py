"""The two identities of a row: `build_id` and `recipe_id`."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from llama_build.files import digest_of, files_under
from llama_build.matrix.load import Matrix
from llama_build.matrix.recipes import Architectures
from llama_build.matrix.rows import Row
from llama_build.source.changes import Change
from llama_build.source.prepare import Source
from llama_build.toolchains import chat_page
from llama_build.toolchains.sdks import pinned_toolchains

# The rest of packages/natives goes into the library set alone.
_MODULE_FILES = ("CMakeLists.txt", "exports.map.in", "pyproject.toml")
# These say where a row is built and what is shipped beside its binaries.
_NOT_COMPILED = ("runner", "licenses", "foreign_options", "when")


def build_id(matrix: Matrix, row: Row, source: Source) -> str:
    """A module may join a library set only if both have the same `build_id`."""
    recipes, cmake = matrix.recipes, matrix.settings(row).cmake
    return _sha256(
        source.identity,
        source.abi,
        _digests(source, lambda change: change.is_shared(recipes)),
        row.platform.name,
        {name: cmake.get(name) for name in recipes.upstream.abi_options},
    )


def recipe_id(matrix: Matrix, row: Row, source: Source) -> str:
    """A hash of all that can change the row's binaries. Evidence holds while it stays the same.

    It is the same on every machine, for every version, and for the row's narrowed and small
    wheels.
    """
    recipes, settings, part = matrix.recipes, matrix.settings(row), row.backend.on(row.platform)
    return _sha256(
        build_id(matrix, row, source),
        _digests(source, lambda change: change.counts_for(recipes, row.backend)),
        {key: value for key, value in asdict(settings).items() if key not in _NOT_COMPILED},
        [row.backend.name, part.targets, _compiled_architectures(part.architectures)],
        [row.platform.tag, row.platform.glibc],
        list(row.platform.variants.items()) if row.backend.kind == "library" else [],
        [each.key for each in pinned_toolchains(recipes, settings, row.platform)],
        _cmake_project_digest(matrix.project.root / "packages/natives", row),
        # The page's source is upstream's, which the commit and the patches stand for.
        *([chat_page.recipe_digest(recipes)] if chat_page.has_server(row) else []),
    )


def _compiled_architectures(known: Architectures | None) -> dict[str, object] | None:
    if known is None:
        return None
    return {key: value for key, value in asdict(known).items() if key != "small_wheels"}


def _digests(source: Source, counts: Callable[[Change], bool]) -> list[str]:
    """A patch's name changes nothing in the tree. That of an overlay file is its place there."""
    overlay = [f"{each.name} {each.sha256}" for each in source.overlay if counts(each)]
    return [*overlay, *(patch.sha256 for patch in source.patches if counts(patch))]


def _cmake_project_digest(folder: Path, row: Row) -> str:
    is_library = row.backend.kind == "library"
    files = [path for path in files_under(folder) if is_library or path.name in _MODULE_FILES]
    return digest_of(folder, sorted(files, key=Path.as_posix))


def _sha256(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
