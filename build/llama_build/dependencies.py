"""Other people's wheels, which make an output folder a complete source for `--no-index`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.process import pip
from llama_build.progress import say
from llama_build.recipes import Platform

_PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")


def dependency_wheels(
    requirements: Sequence[str], platform: Platform, requires_python: str
) -> list[Path]:
    """For every supported Python, since some of them are compiled for one."""
    running = "{}.{}".format(*sys.version_info)
    pythons = sorted(SpecifierSet(requires_python).filter({*_PYTHONS, running}))

    def fill(folder: Path) -> None:
        say(f"fetching {', '.join(requirements)}")
        tags = [f"--platform={tag}" for tag in _compatible_tags(platform)]
        for python in pythons:
            options = ["--only-binary=:all:", f"--python-version={python}", *tags]
            try:
                pip("downloading dependencies", "download", *options, "-d", folder, *requirements)
            except BuildError as error:
                if python == running or "No matching distribution" not in str(error):
                    raise
                say(f"note: {', '.join(requirements)} has no wheels for Python {python}")

    if not requirements:
        return []
    name = cache.key(list(requirements), platform.tag, pythons)
    return sorted(cache.entry(cache.cache_root() / "dependencies" / name, fill).glob("*.whl"))


def _compatible_tags(platform: Platform) -> list[str]:
    """pip takes a manylinux tag literally, so the older ones must be named too."""
    if not platform.glibc:
        return [platform.tag]
    architecture, newest = platform.name.split("-", 1)[1], int(platform.glibc.split(".")[1])
    numbered = [f"manylinux_2_{minor}_{architecture}" for minor in range(newest, 4, -1)]
    return [*numbered, f"manylinux2014_{architecture}"]
