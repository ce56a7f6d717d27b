"""Other people's wheels, which make an output folder a complete source for `--no-index`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.files import link_or_copy
from llama_build.process import pip
from llama_build.progress import say
from llama_build.recipes import Platform

_PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")


def dependency_wheels(
    requirements: Sequence[str], platform: Platform, requires_python: str
) -> list[Path]:
    """For every supported Python, since some of them are compiled for one.

    A vendor may have no wheel for another Python than this. pip words that like an index that it
    cannot reach, so it is noted and never remembered.
    """
    running = "{}.{}".format(*sys.version_info)
    wheels: dict[str, Path] = {}
    for python in sorted(SpecifierSet(requires_python).filter({*_PYTHONS, running})):
        try:
            found = _download(requirements, platform, python) if requirements else []
        except BuildError as error:
            if python == running or "No matching distribution" not in str(error):
                raise
            say(f"note: found no wheels of {', '.join(requirements)} for Python {python}")
        else:
            wheels |= {wheel.name: wheel for wheel in found}
    return list(wheels.values())


def _download(requirements: Sequence[str], platform: Platform, python: str) -> list[Path]:
    """A wheel that suits every Python, as NVIDIA's large ones do, is fetched only once."""
    shared = cache.cache_root() / "dependencies" / cache.key(list(requirements), platform.tag)

    def fill(folder: Path) -> None:
        say(f"fetching {', '.join(requirements)} for Python {python}")
        tags = [f"--platform={tag}" for tag in _compatible_tags(platform)]
        options = ["--only-binary=:all:", f"--python-version={python}", *tags]
        earlier = {w.name: w for w in shared.glob("*/*.whl") if cache.is_complete(w.parent)}
        for wheel in earlier.values():
            if "-py3-none-" in wheel.name:
                link_or_copy(wheel, folder / wheel.name)
        pip("downloading dependencies", "download", *options, "-d", folder, *requirements)

    return sorted(cache.entry(shared / python, fill).glob("*.whl"))


def _compatible_tags(platform: Platform) -> list[str]:
    """pip takes a manylinux tag literally, so the older ones must be named too."""
    if not platform.glibc:
        return [platform.tag]
    architecture, newest = platform.name.split("-", 1)[1], int(platform.glibc.split(".")[1])
    numbered = [f"manylinux_2_{minor}_{architecture}" for minor in range(newest, 4, -1)]
    return [*numbered, f"manylinux2014_{architecture}"]
