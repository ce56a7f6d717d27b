"""Collects the dependencies' wheels, so that `pip install --no-index` works from a folder.

pip evaluates markers for the machine that it runs on, whatever `--platform` and `--python-version`
say. So it is only asked for single wheels, and their requirements are followed here.
"""

import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from llama_build.matrix.recipes import Platform
from llama_build.matrix.targets import Target
from llama_build.progress import say
from llama_build.wheel.package_index import NoWheelError, ThirdPartyWheel, download
from llama_build.wheel.pure_wheels import HAVE_FALLBACK, pure_wheel
from llama_loader.internal import detect_host

PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15", "3.15t")
_RUNNING = "{}.{}".format(*sys.version_info) + (
    "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
)

Finder = Callable[[str, SpecifierSet, Target], ThirdPartyWheel]
# For each requirement that has no wheel, the Pythons that lack it, with pip's refusal.
Gaps = dict[str, dict[str, NoWheelError]]


def dependency_wheels(
    requirements: Sequence[str], platform: Platform, requires_python: str
) -> list[Path]:
    """Downloads the wheels for every supported Python, since some are compiled for one.

    A wheel that does not exist is an error only where this very Python would need it. pip words
    that like an index that has lost a project, so it is noted and never remembered.
    """
    collector = Collector()
    gaps = collector.collect([*map(Requirement, requirements)], platform.tag, requires_python)
    for requirement, errors in gaps.items():
        if _RUNNING in errors and platform.name == detect_host().platform:
            raise errors[_RUNNING]
        say(
            f"note: found no wheels of {requirement} for Python {', '.join(errors)} on "
            f"{platform.name}, so the folder is not complete there\n"
            f'  fix: on such a machine, add one to it: pip wheel --no-deps "{requirement}"'
        )
    return [wheel.path for wheel in collector.found.values() if wheel.path]


class Collector:
    """Follows requirements, and asks pip only for what no wheel that it knows already serves."""

    def __init__(self, known: Iterable[ThirdPartyWheel] = ()) -> None:
        self.found: dict[str, ThirdPartyWheel] = {}
        self._known: dict[str, list[ThirdPartyWheel]] = {}
        for wheel in known:
            self._known.setdefault(wheel.name, []).append(wheel)

    def collect(
        self,
        requirements: Sequence[Requirement],
        tag: str,
        requires_python: str,
        *,
        extra: str = "",
        find: Finder = download,
    ) -> Gaps:
        """Adds to `found` what the requirements need on the platform `tag`, for each Python."""
        gaps: Gaps = {}
        for python in sorted({*PYTHONS, _RUNNING}):
            target = Target(tag, python)
            if target.python_version in SpecifierSet(requires_python):
                self._follow(target.applicable(requirements, [extra]), target, find, gaps)
        return gaps

    def _follow(
        self, requirements: Iterable[Requirement], target: Target, find: Finder, gaps: Gaps
    ) -> None:
        pending: deque[Requirement] = deque()
        ranges: dict[str, SpecifierSet] = {}

        def add(further: Iterable[Requirement]) -> None:
            """A range counts as soon as it is known, so that no wider one is served before it."""
            for each in further:
                name = canonicalize_name(each.name)
                ranges[name] = ranges.get(name, SpecifierSet()) & each.specifier
                pending.append(each)

        add(requirements)
        followed: set[tuple[ThirdPartyWheel, frozenset[str]]] = set()
        while pending:
            requirement = pending.popleft()
            name = canonicalize_name(requirement.name)
            try:
                wheel = self._choose(name, ranges[name], target, find)
            except NoWheelError as error:
                gaps.setdefault(f"{name}{ranges[name]}", {})[target.python] = error
                continue
            if (step := (wheel, frozenset(requirement.extras))) not in followed:
                followed.add(step)
                add(target.applicable(map(Requirement, wheel.requires), requirement.extras))

    def _choose(
        self, name: str, versions: SpecifierSet, target: Target, find: Finder
    ) -> ThirdPartyWheel:
        known = self._known.setdefault(name, [])
        for wheel in known:
            is_in_range = versions.contains(wheel.version, prereleases=True)
            if is_in_range and target.supports(wheel.tags, wheel.requires_python):
                return wheel
        is_made_here = name in HAVE_FALLBACK
        wheel = pure_wheel(name, versions) if is_made_here else find(name, versions, target)
        known.append(wheel)
        self.found[wheel.filename] = wheel
        return wheel
