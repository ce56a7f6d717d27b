"""Upstream's source: fetched, verified, patched, and kept in the cache."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from llama_build import cache
from llama_build.errors import UsageError
from llama_build.files import copy_into, digest_of, link_or_copy
from llama_build.matrix.recipes import Backend, Recipes
from llama_build.process import ProgramError
from llama_build.progress import say
from llama_build.source import trees
from llama_build.source.archive import Note, read_note, unpack
from llama_build.source.changes import Change, is_input
from llama_build.source.fetch import GIT_SOURCE, from_git, pinned_tree
from llama_build.source.overlay import add_overlay, overlay_folder, read_overlay
from llama_build.source.patches import Patch, our_patches, read_patch
from llama_loader.internal import record_of

# The folder beside a patched tree that holds the files as they were before the patches.
_ORIGINALS = "originals"


@dataclass(frozen=True)
class Source:
    """A patched tree. `identity` is the commit, plus a hash where the files may differ from it."""

    tree: Path
    commit: str
    version: str
    identity: str
    patches: tuple[Patch, ...]
    overlay: tuple[Change, ...] = ()
    is_pinned: bool = False  # the release's own source: the pin, with our patches and no others

    @property
    def changes(self) -> tuple[Change, ...]:
        return (*self.overlay, *self.patches)

    @property
    def key(self) -> str:
        """Stands for the tree's content in the keys of what is made from it."""
        return self.tree.parent.name

    @cached_property
    def abi(self) -> str:
        """Parsing the headers is slow, so the result is kept beside the tree."""
        from llama_build.source import headers

        def fill(folder: Path) -> None:
            (folder / "abi").write_text(headers.abi_fingerprint(self.tree), encoding="ascii")

        name = cache.key(self.key, record_of(Path(headers.__file__)).sha256)
        return (cache.entry(cache.cache_root() / "abi" / name, fill) / "abi").read_text("ascii")

    def link_tree(self, recipes: Recipes, backend: Backend, folder: Path) -> None:
        """Fill `folder` with the tree that `backend` is compiled from.

        The files that belong to other backends are upstream's own there, without our changes.
        """
        shutil.copytree(self.tree, folder, copy_function=link_or_copy, dirs_exist_ok=True)
        for path in {path for change in self.changes for path in change.paths}:
            if not is_input(recipes, backend, path):
                (folder / path).unlink(missing_ok=True)
                if (original := self.tree.with_name(_ORIGINALS) / path).exists():
                    link_or_copy(original, folder / path)


def prepare_source(recipes: Recipes, origin: str = "", patches: Path | None = None) -> Source:
    """The pinned source, or `origin` (a folder, a tar archive or `git+URL@COMMIT`), with our
    overlay and patches, and then the patches in the folder `patches`."""
    own = _own_patches(patches)
    for path in our_patches(recipes):
        read_patch(path).require_known_kind(path)
    if not origin:
        return patch_pinned(recipes, pinned_tree(recipes), own)
    if match := GIT_SOURCE.fullmatch(origin):
        commit = match["commit"]
        return _patch_other(recipes, from_git(match["url"], commit), commit, commit, own)
    path = Path(origin).expanduser().resolve()
    tree = unpack(path) if path.is_file() else path
    if not trees.is_llama_tree(tree):
        raise UsageError(
            f"--source: {origin} is not a llama.cpp tree (with include/llama.h and "
            "CMakeLists.txt), an archive of one, or git+URL@COMMIT with the full commit"
        )
    note = read_note(tree)
    if note and (released := _as_pinned(recipes, tree, note, own)):
        return released
    commit = note.commit if note else trees.commit_of(tree)
    identity = f"{commit}+{digest_of(tree, trees.own_files(tree))}"
    if not note:
        return _patch_other(recipes, tree, commit, identity, own)
    say(f"note: {origin} differs from this release's source, and is built as it is")
    source = _patch_other(None, tree, commit, identity, own)
    return replace(
        source,
        patches=(*(Patch(*each) for each in note.patches), *source.patches),
        overlay=tuple(Change(*each) for each in note.overlay),
    )


def patch_pinned(recipes: Recipes, pristine: Path, own: Sequence[Path] = ()) -> Source:
    """`pristine` must be the tree that the recipes pin."""
    pin, patches = recipes.upstream, [*our_patches(recipes), *own]
    identity = f"{pin.commit}+{pin.files_sha256}" if pin.folder else pin.commit
    applied, overlay = tuple(map(read_patch, patches)), read_overlay(overlay_folder(recipes))

    def fill(folder: Path) -> None:
        _copy(pristine, folder, applied)
        add_overlay(overlay_folder(recipes), folder / "tree")
        for patch in patches:
            trees.apply_patch(patch, folder / "tree")

    name = cache.key(identity, _hashes(applied), _hashes(overlay), pin.sdist_sha256)
    tree = cache.entry(cache.cache_root() / "sources" / name, fill) / "tree"
    return Source(tree, pin.commit, pin.version, identity, applied, overlay, is_pinned=not own)


def _copy(pristine: Path, folder: Path, changes: Iterable[Change]) -> None:
    """Copy the tree to be patched, and beside it the files that are about to change."""
    trees.copy_tree(pristine, folder / "tree")
    for path in {path for change in changes for path in change.paths}:
        if (folder / "tree" / path).is_file():
            copy_into((folder / _ORIGINALS / path).parent, folder / "tree" / path)


def _own_patches(folder: Path | None) -> list[Path]:
    if folder is None:
        return []
    own = sorted(path for path in folder.glob("*") if path.suffix in (".patch", ".diff"))
    if not own:
        raise UsageError(f"--patches: {folder} is not a folder with .patch or .diff files")
    return own


def _hashes(changes: Iterable[Change]) -> tuple[tuple[str, str], ...]:
    return tuple((each.name, each.sha256) for each in changes)


def _patch_other(
    recipes: Recipes | None, pristine: Path, commit: str, identity: str, own: Sequence[Path]
) -> Source:
    """Another commit may already hold one of our patches, or have no place for one that a build
    can do without. With no `recipes`, it gets none of our changes."""
    ours = our_patches(recipes) if recipes else []
    overlay = read_overlay(overlay_folder(recipes)) if recipes else ()
    patches = {path: read_patch(path) for path in (*ours, *own)}

    def fill(folder: Path) -> None:
        _copy(pristine, folder, [*overlay, *patches.values()])
        if recipes:
            add_overlay(overlay_folder(recipes), folder / "tree", is_fork=True)
        (folder / "left-out").mkdir()
        for path, patch in patches.items():
            # First, because a patch that only adds lines may well apply a second time.
            if path in ours and trees.holds_patch(path, folder / "tree"):
                say(f"note: the source already holds {patch.name}")
                continue
            try:
                trees.apply_patch(path, folder / "tree")
            except ProgramError:
                if path not in ours or patch.kind == "needed":
                    raise
                (folder / "left-out" / patch.name).touch()

    kinds = [patches[path].kind for path in ours]
    name = cache.key(identity, _hashes(patches.values()), _hashes(overlay), kinds)
    folder = cache.entry(cache.cache_root() / "sources" / name, fill)
    left_out = [path for path in ours if (folder / "left-out" / path.name).exists()]
    for path in left_out:
        say(f"warning: building without {path.name}, which does not fit this source")
    applied = tuple(patch for path, patch in patches.items() if path not in left_out)
    version = trees.version_of(folder / "tree")
    return Source(folder / "tree", commit, version, identity, applied, overlay)


def _as_pinned(recipes: Recipes, tree: Path, note: Note, own: Sequence[Path]) -> Source | None:
    """The note is only a claim. Less our changes, the files must have the hash in the pin."""
    pin, ours = recipes.upstream, our_patches(recipes)
    overlay = read_overlay(overlay_folder(recipes))
    if note != Note(pin.commit, _hashes(map(read_patch, ours)), _hashes(overlay)):
        return None
    with cache.scratch() as folder:
        pristine = folder / "tree"
        trees.copy_tree(tree, pristine, link_or_copy)
        try:
            for patch in reversed(ours):
                trees.apply_patch(patch, pristine, "--reverse")
        except ProgramError:
            return None
        for each in overlay:
            path = pristine / each.name
            if not path.is_file() or record_of(path).sha256 != each.sha256:
                return None
            path.unlink()
        if trees.files_sha256(pristine) != pin.files_sha256:
            return None
        return patch_pinned(recipes, pristine, own)
