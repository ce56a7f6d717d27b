"""Source trees on disk: which files count, what they say of themselves, and patching them."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.process import ProgramError, run
from llama_loader.internal import record_of

# A tree that comes from a source archive says here which patches it holds.
NOTE = ".llama-source.json"
# Hunks may have moved, and one line of context on each side is enough, so that the patches also fit
# neighbouring commits.
APPLY_OPTIONS = ("-C1", "--whitespace=nowarn")


def is_llama_tree(tree: Path) -> bool:
    return (tree / "include/llama.h").is_file() and (tree / "CMakeLists.txt").is_file()


def own_files(tree: Path) -> list[Path]:
    """Without git's data, build folders, environments, downloaded models and our own output."""
    found: list[Path] = []
    own_cache = cache.cache_root()
    for folder, subfolders, names in os.walk(tree):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in (".git", "node_modules", "__pycache__")
            and not any(
                Path(folder, name, mark).exists() for mark in ("CMakeCache.txt", "pyvenv.cfg")
            )
            and Path(folder, name) != own_cache
        ]
        found += (
            Path(folder, name)
            for name in names
            if name not in (".git", NOTE)
            and (not name.endswith((".gguf", ".whl")) or name.startswith("ggml-vocab-"))
        )
    return sorted(path for path in found if path.is_file())


def own_names(tree: Path) -> list[str]:
    """In the same order on every system, which paths are not."""
    return sorted(path.relative_to(tree).as_posix() for path in own_files(tree))


def files_sha256(tree: Path) -> str:
    """The hash of what `sha256sum` prints for the files, in the order of their names."""
    listing = "".join(f"{record_of(tree / name).sha256}  {name}\n" for name in own_names(tree))
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def copy_tree(tree: Path, to: Path, copy: Callable[[Path, Path], object] = shutil.copy2) -> None:
    for path in own_files(tree):
        target = to / path.relative_to(tree)
        target.parent.mkdir(parents=True, exist_ok=True)
        copy(path, target)


def commit_of(tree: Path) -> str:
    """Without a .git of its own, git would answer for whichever repository holds the tree."""
    if not (tree / ".git").exists():
        return "unknown"
    try:
        return run("reading the commit", ["git", "-C", tree, "rev-parse", "HEAD"]).strip()
    except BuildError:
        return "unknown"


def version_of(tree: Path) -> str:
    text = (tree / "CMakeLists.txt").read_text(encoding="utf-8")
    numbers = re.findall(r"set\(LLAMA_VERSION_(?:MAJOR|MINOR|PATCH) +(\d+)\)", text)
    return ".".join(numbers) + "-dev" if numbers else "unknown"


def apply_patch(patch: Path, tree: Path, *options: str) -> None:
    """git replaces a file, so its other hard links are safe."""
    # Inside a repository, git would take the paths from that one's root and skip every file.
    outside = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    outside["GIT_CEILING_DIRECTORIES"] = str(tree.parent)
    git = ["git", "-c", "core.autocrlf=false", "apply", *APPLY_OPTIONS, *options]
    run(f"applying {patch}", [*git, patch.resolve()], cwd=tree, env=outside)


def holds_patch(patch: Path, tree: Path) -> bool:
    """Whether the tree already has all that the patch does."""
    try:
        apply_patch(patch, tree, "--reverse", "--check")
    except ProgramError:
        return False
    return True
