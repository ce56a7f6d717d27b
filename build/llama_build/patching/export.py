"""Reads the repository back as patches and an overlay.

A file that upstream lacks belongs to the overlay, whichever commit added it. What a commit does to
upstream's files is its patch.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import files_under
from llama_build.matrix.recipes import Recipes
from llama_build.patching.repository import FILE_TRAILER, UPSTREAM, Repository
from llama_build.source.overlay import overlay_folder
from llama_build.source.patches import our_patches, parse_patch

_FORMAT = ("--stdout", "--zero-commit", "--no-signature", "--no-renames", "--abbrev=12")
_NAME_LINE = re.compile(rf"^{FILE_TRAILER}: *([\w.+-]+\.patch) *\n".encode(), re.MULTILINE)
_MARKER = re.compile(rb"^\+(?:<{7}|>{7}) ", re.MULTILINE)


def require_finished(repository: Repository) -> None:
    """Refuses what an export would leave out or garble."""
    where = repository.folder
    if repository.is_rebasing:
        raise BuildError(f"{where} is in the middle of a rebase\n  fix: finish it, or abort it")
    if loose := repository.git("status", "--short").decode(errors="replace").rstrip():
        raise BuildError(f"{where} has changes in no commit:\n{loose}\n  fix: commit or undo them")
    if repository.text("rev-list", "--merges", f"{UPSTREAM}..HEAD"):
        raise BuildError(f"{where} has a merge, which no patch can hold\n  fix: rebase instead")
    if _MARKER.search(repository.git("diff", UPSTREAM, "HEAD")):
        raise BuildError(
            f"{where} still has the markers of a conflict\n"
            "  fix: find them with `git grep '^<<<<<<< '`, and commit the mended files"
        )


def exported_patches(repository: Repository) -> dict[str, bytes]:
    """By the name of each one's file. The names sort as the commits follow each other."""
    upstream = set(repository.paths("ls-tree", "-r", "--name-only", UPSTREAM))
    names, patches = [], []
    for commit in repository.text("rev-list", "--reverse", f"{UPSTREAM}..HEAD").split():
        changed = repository.paths("diff", "--name-only", "--no-renames", f"{commit}^", commit)
        if theirs := sorted(upstream.intersection(changed)):
            text = repository.git("format-patch", *_FORMAT, "-1", commit, "--", *theirs)
            message, divider, rest = text.partition(b"\n---\n")
            named = _NAME_LINE.search(message + b"\n")
            subject = repository.text("show", "--no-patch", "--format=%f", commit)
            names.append(named[1].decode() if named else f"{subject.lower()[:52]}.patch")
            patches.append(_without_name(message) + divider + rest)
            parse_patch(names[-1], patches[-1]).require_known_kind(f"the commit {commit[:9]}")
    return dict(zip(_in_order(names), patches, strict=True))


def exported_overlay(repository: Repository) -> dict[str, bytes]:
    options = "--name-only", "--no-renames", "--diff-filter=A"
    added = repository.paths("diff", *options, UPSTREAM, "HEAD")
    return {name: repository.git("cat-file", "blob", f"HEAD:{name}") for name in added}


def export_changes(repository: Repository, recipes: Recipes) -> dict[Path, bytes | None]:
    """The checkout's files that differ from the repository, with None for one to delete."""
    patches, overlay = recipes.folder / "patches", overlay_folder(recipes)
    wanted: dict[Path, bytes | None] = dict.fromkeys([*our_patches(recipes), *files_under(overlay)])
    wanted |= {patches / name: text for name, text in exported_patches(repository).items()}
    wanted |= {overlay / name: text for name, text in exported_overlay(repository).items()}
    return {
        path: content
        for path, content in wanted.items()
        if not (path.is_file() and path.read_bytes() == content)
    }


def _without_name(message: bytes) -> bytes:
    header, _, body = _NAME_LINE.sub(b"", message + b"\n").partition(b"\n\n")
    return header + b"\n\n" + body.rstrip(b"\n") if body.strip() else header + b"\n"


def _in_order(names: Sequence[str]) -> list[str]:
    """A name keeps its number if that is above the last one, and else takes the next."""
    numbered, last = [], 0
    for name in names:
        digits, rest = re.findall(r"^(?:(\d+)-)?(.*)", name)[0]
        last = max(int(digits or 0), last + 1)
        numbered.append((name if digits and int(digits) == last else "", f"{last:04}-{rest}"))
    kept = [same or new for same, new in numbered]
    return kept if kept == sorted(kept) else [new for _, new in numbered]
