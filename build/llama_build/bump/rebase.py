"""Moves the commits of our patches onto another tree, three-way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from llama_build.matrix.recipes import Recipes
from llama_build.patching.checkout import check_out
from llama_build.patching.repository import FILE_TRAILER, UPSTREAM, Repository
from llama_build.process import ProgramError
from llama_build.progress import say
from llama_build.source.patches import kind_in

# The unpatched tree that the commits are moved from, and the last of them before the move.
_OLD, _BEFORE = "refs/tags/old-upstream", "refs/tags/before"
_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)


@dataclass(frozen=True)
class Conflict:
    """`name` is the patch's file, or the subject of another commit."""

    name: str
    kind: str
    files: tuple[str, ...]


def prepare(recipes: Recipes, old: Path | None, new: Path, folder: Path) -> Repository:
    """The repository before the move. Without the `old` tree, the patches must fit the `new`."""
    say("reading both trees into git")
    repository = check_out(recipes, old or new, folder)
    repository.git("update-ref", _OLD, UPSTREAM)
    repository.git("update-ref", _BEFORE, "HEAD")
    repository.git("update-ref", UPSTREAM, repository.commit_tree(new, "llama.cpp, moved", _OLD))
    return repository


def survey(repository: Repository) -> list[Conflict]:
    """Moves what merges by itself, and leaves out the rest, to tell all conflicts at once."""
    _start(repository)
    return list(_skipping(repository))


def start_mending(repository: Repository) -> Conflict | None:
    """Moves the commits again, as far as the first conflict that has to be mended."""
    repository.git("reset", "--quiet", "--hard", _BEFORE)
    _start(repository)
    return _next_to_mend(repository)


def go_on(repository: Repository) -> Conflict | None:
    """Takes what the user has mended, and goes on to the next conflict, if there is one."""
    if not repository.is_rebasing:
        if repository.text("rev-parse", "HEAD") == repository.text("rev-parse", _BEFORE):
            return start_mending(repository)  # after `git rebase --abort`
        return None
    if any(not _is_mended(repository, name) for name in _unmerged(repository)):
        return _conflict(repository)
    repository.git("add", "--all")
    _rebase(repository, "--continue")
    return _next_to_mend(repository)


def _start(repository: Repository) -> None:
    _rebase(repository, "--merge", "--empty=drop", "--onto", UPSTREAM, _OLD)


def _rebase(repository: Repository, *options: str) -> None:
    try:
        repository.git("rebase", *options)
    except ProgramError:
        if not _unmerged(repository):
            raise


def _skipping(repository: Repository) -> Iterator[Conflict]:
    while repository.is_rebasing:
        yield _conflict(repository)
        _rebase(repository, "--skip")


def _next_to_mend(repository: Repository) -> Conflict | None:
    """A patch for speed alone does not hold a bump up."""
    return next((each for each in _skipping(repository) if each.kind != "speed"), None)


def _conflict(repository: Repository) -> Conflict:
    message = repository.message_of("REBASE_HEAD")
    named = re.search(rf"^{FILE_TRAILER}: (.+)", message, re.MULTILINE)
    name = named[1] if named else message.partition("\n")[0]
    return Conflict(name, kind_in(message), tuple(_unmerged(repository)))


def _unmerged(repository: Repository) -> list[str]:
    return repository.paths("diff", "--name-only", "--diff-filter=U")


def _is_mended(repository: Repository, name: str) -> bool:
    """A file that upstream has deleted has no markers, so there only its removal counts."""
    path = repository.folder / name
    if not path.exists():
        return True
    upstream_has_it = repository.paths("ls-tree", "--name-only", "HEAD", "--", name)
    return bool(upstream_has_it) and not _MARKER.search(path.read_bytes())
