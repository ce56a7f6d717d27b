"""Turns what the user named into a pin and its unpatched tree."""

import os
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit
from packaging.requirements import Requirement

from llama_build import cache
from llama_build.bump.llama_cpp_python import SUBMODULE
from llama_build.errors import BuildError, UsageError
from llama_build.matrix.recipes import Recipes, Upstream
from llama_build.process import download_pinned, pip
from llama_build.progress import say
from llama_build.source import trees
from llama_build.source.fetch import (
    GIT_SOURCE,
    SDIST_OPTIONS,
    extract_submodule,
    from_git,
    sdist_entry,
)
from llama_loader.internal import record_of

_RELEASE = re.compile(r"(?:(?P<name>[A-Za-z0-9][\w.-]*)==)?(?P<version>\d+(?:\.\w+)*)")


def resolve(recipes: Recipes, target: str, sha256: str) -> tuple[Upstream, Path]:
    """The pin for a TARGET of the command line, and its tree, which is fetched if need be."""
    old = recipes.upstream
    blank = replace(
        old, sdist_requirement="", sdist_sha256="", sdist_path="", git_url="", folder=""
    )
    folder, release = Path(target).expanduser(), _RELEASE.fullmatch(target)
    if release and not trees.is_llama_tree(folder):
        if not (release["name"] or old.sdist_requirement):
            raise UsageError(f"the pin is not an sdist, so say whose release: NAME=={target}")
        name = release["name"] or Requirement(old.sdist_requirement).name
        pin = replace(
            blank,
            sdist_requirement=f"{name}=={release['version']}",
            sdist_sha256=sha256,
            sdist_path=old.sdist_path or SUBMODULE,
        )
        pin, tree = _sdist(pin)
    elif sha256:
        raise UsageError(f"--sha256 is the hash of an sdist, and {target} names none")
    elif git := GIT_SOURCE.fullmatch(target):
        pin = replace(blank, git_url=without_login(git["url"]), commit=git["commit"])
        tree = from_git(pin.git_url, pin.commit)
    elif trees.is_llama_tree(folder):
        tree = folder.resolve()
        place = _place(tree, recipes.folder.parent)
        pin = replace(blank, folder=place, commit=trees.commit_of(tree))
    else:
        raise UsageError(
            f"{target} is not a VERSION, NAME==VERSION, git+URL@COMMIT with the full commit, "
            "or a llama.cpp tree (with include/llama.h and CMakeLists.txt)"
        )
    if not trees.is_llama_tree(tree):
        raise BuildError(f"{target} holds no llama.cpp tree: no include/llama.h or CMakeLists.txt")
    return replace(pin, version=trees.version_of(tree), files_sha256=trees.files_sha256(tree)), tree


def without_login(url: str) -> str:
    """Returns the URL, or refuses one that has a user name or a password in it."""
    if re.match(r"https?://[^/]*@", url):
        raise UsageError("the URL goes into the pin, so leave the login to git's own settings")
    return url


def _place(tree: Path, checkout: Path) -> str:
    """The tree's path for the pin: relative, if it is likely to move with the checkout."""
    is_near = checkout.resolve().parent in tree.parents
    return Path(os.path.relpath(tree, checkout.resolve()) if is_near else tree).as_posix()


def _sdist(pin: Upstream) -> tuple[Upstream, Path]:
    """Downloads the sdist, adds its hash and commit to the pin, and caches its tree for builds."""
    requirement = pin.sdist_requirement
    say(f"fetching {requirement}")
    with cache.scratch() as scratch:
        folder = scratch / "download"
        if pin.sdist_sha256:
            archive = download_pinned(requirement, pin.sdist_sha256, folder, *SDIST_OPTIONS)
        else:
            options = ["--no-deps", *SDIST_OPTIONS, "--dest", str(folder)]
            pip(f"downloading {requirement}", "download", *options, requirement)
            (archive,) = folder.iterdir()
        commit = extract_submodule(archive, PurePosixPath(pin.sdist_path), scratch / "tree")
        if not re.fullmatch(r"[0-9a-f]{40}", commit):
            raise BuildError(
                f"{archive.name} does not say which commit of llama.cpp it carries\n"
                "  fix: move to the commit itself: llama-build bump git+URL@COMMIT"
            )
        pin = replace(pin, commit=commit, sdist_sha256=record_of(archive).sha256)
        kept = cache.entry(sdist_entry(pin), lambda to: shutil.move(scratch / "tree", to / "tree"))
    return pin, kept / "tree"


def origin_of(pin: Upstream) -> tuple[str, dict[str, str]]:
    """The table of upstream.toml that says where the source is."""
    if pin.sdist_requirement:
        values = (pin.sdist_requirement, pin.sdist_sha256, pin.sdist_path)
        return "sdist", dict(zip(("requirement", "sha256", "path"), values, strict=True))
    return ("git", {"url": pin.git_url}) if pin.git_url else ("folder", {"path": pin.folder})


def rewrite(text: str, old: Upstream, new: Upstream) -> str:
    """upstream.toml with another pin. Its comments and all its other settings stay."""
    document: Any = tomlkit.parse(text)
    for key in ("commit", "version", "files_sha256"):
        document[key] = getattr(new, key)
    if new.llama_cpp_python and new.llama_cpp_python != old.llama_cpp_python:
        document["llama_cpp_python"].update(asdict(new.llama_cpp_python))
    (before, _), (after, values) = origin_of(old), origin_of(new)
    if before == after:
        document[after].update(values)
    else:
        del document[before]
        document[after] = values
    return tomlkit.dumps(document)
