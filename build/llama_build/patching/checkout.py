"""Makes the repository: an unpatched tree, the overlay, and one commit for each patch."""

import os
import re
import shutil
from pathlib import Path

from llama_build.errors import BuildError, UsageError
from llama_build.matrix.recipes import Recipes
from llama_build.patching.repository import FILE_TRAILER, UPSTREAM, Repository
from llama_build.process import ProgramError
from llama_build.source.overlay import add_overlay, overlay_folder, read_overlay
from llama_build.source.patches import our_patches
from llama_build.source.trees import APPLY_OPTIONS

_AUTHOR = {"Author": "GIT_AUTHOR_NAME", "Email": "GIT_AUTHOR_EMAIL", "Date": "GIT_AUTHOR_DATE"}


def check_out(recipes: Recipes, pristine: Path, folder: Path) -> Repository:
    """`folder` must be new or empty, and is left so by a failure."""
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder\n  fix: name a new one")
    repository = Repository(folder)
    try:
        _fill(repository, recipes, pristine)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if existed:
            folder.mkdir(exist_ok=True)
        raise
    return repository


def _fill(repository: Repository, recipes: Recipes, pristine: Path) -> None:
    repository.initialize()
    repository.git("update-ref", UPSTREAM, repository.commit_tree(pristine, "llama.cpp, unpatched"))
    repository.git("reset", "--quiet", "--hard", UPSTREAM)
    if overlay := read_overlay(overlay_folder(recipes)):
        add_overlay(overlay_folder(recipes), repository.folder)
        repository.git("add", "--force", "--", *(each.name for each in overlay))
        repository.git("commit", "--quiet", "--message=Add the overlay")
    for patch in our_patches(recipes):
        try:
            repository.git("apply", "--index", *APPLY_OPTIONS, patch.resolve())
        except ProgramError as error:
            raise BuildError(f"{patch} does not apply to {pristine}:\n{error.output}") from error
        _commit(repository, patch)
    repository.remember(recipes)


def _commit(repository: Repository, patch: Path) -> None:
    """With the patch's own author, date and message, where it has them."""
    body, diff = (repository.folder.resolve() / ".git" / name for name in ("body", "diff"))
    listed = repository.git("mailinfo", "-b", body, diff, stdin=patch.read_bytes())
    header = dict(re.findall(r"^(\w+): (.+)$", os.fsdecode(listed), re.MULTILINE))
    message = os.fsencode(header.get("Subject", patch.stem)) + b"\n\n" + body.read_bytes()
    author = {variable: header[key] for key, variable in _AUTHOR.items() if key in header}
    trailer = f"--trailer={FILE_TRAILER}: {patch.name}"
    repository.git("commit", "--quiet", "--file=-", trailer, stdin=message, env=author)
