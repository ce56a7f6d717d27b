"""The overlay: our own C and C++, as plain files at their places in upstream's tree."""

import shutil
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import files_under
from llama_build.matrix.recipes import Recipes
from llama_build.progress import say
from llama_build.source.changes import Change
from llama_loader.internal import record_of


def overlay_folder(recipes: Recipes) -> Path:
    return recipes.folder / "overlay"


def read_overlay(folder: Path) -> tuple[Change, ...]:
    """Each file, named by its path in upstream's tree."""
    names = (path.relative_to(folder).as_posix() for path in files_under(folder))
    return tuple(Change(name, record_of(folder / name).sha256, (name,)) for name in names)


def add_overlay(folder: Path, tree: Path, *, is_fork: bool = False) -> None:
    """Copies the files into `tree`. A fork may hold them already, and then keeps its own."""
    for each in read_overlay(folder):
        target = tree / each.name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / each.name, target)
        elif not is_fork:
            raise BuildError(
                f"{folder / each.name} would replace a file of upstream's\n"
                "  fix: give it another name, or make the change a patch"
            )
        elif record_of(target).sha256 != each.sha256:
            say(f"note: the source has its own {each.name}, which is used in place of ours")
