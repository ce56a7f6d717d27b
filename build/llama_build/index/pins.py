"""Chooses, from the index alone, every wheel that an extra installs on a platform.

pip cannot do this for us: whatever `--platform` says, it evaluates markers for its own machine.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from llama_build.errors import BuildError
from llama_build.index.listing import Listing, Offer
from llama_build.index.wheels import Wheel, backend_of, is_ours
from llama_build.matrix.targets import Target, parse_platform_tag
from llama_build.wheel.dependencies import PYTHONS
from llama_loader.internal import explain

_FIRST_FREE_THREADED = 13


def with_offers(listing: Listing) -> tuple[Listing, list[tuple[Offer, str]]]:
    """The listing with an offer for every row, and those that lack a dependency, with its name.

    An offer that has pins keeps them as they are, so that its requirements file never changes.
    """
    earlier = {listing.describe(offer): offer for offer in listing.offers}
    resolver, offers, lacking = Resolver(listing), [], []
    for core in listing.named(listing.prefix):
        for (platform, extra), native in sorted(_natives(listing, core).items()):
            offer = earlier.get((core.version, platform, extra))
            offer = offer or Offer(core.filename, native.filename, {})
            if not offer.pins:
                pins, missing = resolver.resolve(core, listing.wheels[offer.native], extra)
                offer = replace(offer, pins=pins)
                if not pins:
                    lacking.append((offer, missing))
            offers.append(offer)
    return replace(listing, offers=tuple(offers)), lacking


def _natives(listing: Listing, core: Wheel) -> dict[tuple[str, str], Wheel]:
    """By platform and extra, the native wheel that the core's extra of the same name asks for."""
    found = {}
    natives = listing.natives(core.version)
    for native in sorted(natives, key=lambda wheel: (wheel.version == core.version, wheel.version)):
        extra = backend_of(listing.prefix, native.name)
        if core.accepts(native):
            asked = _needs(core, [extra], Target(native.platform_tag, "3.99"))
            if native.name in {canonicalize_name(requirement.name) for requirement in asked}:
                found[native.platform, extra] = native
    return found


def _needs(wheel: Wheel, extras: Iterable[str], target: Target) -> list[Requirement]:
    try:
        return target.applicable(wheel.requirements, extras)
    except (ValueError, KeyError) as error:
        headline = f"{wheel.filename} has a marker that cannot be evaluated: {error}"
        raise BuildError(explain(headline, fix="use another version of that wheel")) from error


class Resolver:
    """Resolves installs against one listing. What it learns of dependencies serves them all."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.missing: dict[tuple[Requirement, Target], str] = {}
        self._ranked: dict[tuple[str, Target], list[Wheel]] = {}
        names = {tag.interpreter for wheel in listing.wheels.values() for tag in wheel.tags}
        minors = (int(name[3:]) for name in names if re.fullmatch(r"cp3\d\d?", name))
        # Markers may differ between the supported Pythons, even where no wheel is compiled.
        self._newest_python = max(Version(PYTHONS[-1].removesuffix("t")).minor, *minors, 0)

    def resolve(
        self, core: Wheel, native: Wheel, extra: str
    ) -> tuple[dict[str, tuple[str, ...]], str]:
        """The file names for each Python that can install `core[extra]` on `native`'s platform,
        and a requirement that the others lack."""
        allowed = SpecifierSet(core.requires_python)
        minors = [minor for minor in range(10, 100) if f"3.{minor}.99" in allowed]
        pins, missing = {}, ""
        for python in (f"3.{n}" for n in minors if n <= max(minors[0], self._newest_python)):
            search = _Search(self, core, native, Target(native.platform_tag, python))
            if chosen := search.run(extra):
                pins[python] = chosen
            missing = search.missing or missing
        return pins, missing

    def ranked(self, name: str, target: Target) -> list[Wheel]:
        """The wheels of a dependency that `target` could install, the best first."""
        if (name, target) not in self._ranked:
            ranks = {wheel: _rank(wheel, target) for wheel in self.listing.named(name)}
            usable = (wheel for wheel in ranks if ranks[wheel])
            self._ranked[name, target] = sorted(usable, key=ranks.__getitem__, reverse=True)
        return self._ranked[name, target]


def _rank(wheel: Wheel, target: Target) -> tuple[object, ...]:
    """Empty if the wheel never installs there. One that needs a newer system is the last resort."""
    if not (floors := target.floors(wheel.tags, wheel.requires_python)):
        return ()
    # No marker tells a free-threaded Python from the usual build, so one pin must serve both.
    has_two_builds = int(target.python.split(".")[1]) >= _FIRST_FREE_THREADED
    return (
        min(floors) <= parse_platform_tag(target.tag).floor,
        not wheel.version.is_prerelease,
        has_two_builds and any(tag.abi == "none" for tag in wheel.tags),
        wheel.version,
        not wheel.suits_any_python,
    )


class _Search:
    """One install for one target: depth first, the best wheel first.

    `missing` is the first requirement that failed.
    """

    def __init__(self, resolver: Resolver, core: Wheel, native: Wheel, target: Target) -> None:
        self._resolver, self._core, self._native, self._target = resolver, core, native, target
        self._prefix = resolver.listing.prefix
        self._missing_of_ours: dict[tuple[Requirement, Target], str] = {}
        self.missing = ""

    def run(self, extra: str) -> tuple[str, ...]:
        wanted = Requirement(f"{self._core.name}[{extra}]")
        self.missing = self._missing_under(wanted)
        found = None if self.missing else self._meet([wanted], {}, frozenset())
        return tuple(wheel.filename for wheel in (found or {}).values())

    def _meet(
        self, todo: list[Requirement], chosen: dict[str, Wheel], done: frozenset[tuple[str, str]]
    ) -> dict[str, Wheel] | None:
        """`done` holds the names and extras whose own requirements are met or in `todo`."""
        if not todo:
            return chosen
        requirement, *rest = todo
        name = canonicalize_name(requirement.name)
        extras = {(name, extra) for extra in ("", *requirement.extras)} - done
        for wheel in self._matching(requirement):
            if chosen.get(name, wheel) is wheel:
                more = _needs(wheel, requirement.extras, self._target) if extras else []
                if not any(map(self._missing_under, more)) and (
                    found := self._meet(rest + more, {**chosen, name: wheel}, done | extras)
                ):
                    return found
        self.missing = self.missing or _spelled(requirement)
        return None

    def _missing_under(self, requirement: Requirement) -> str:
        """The requirement, this one or one below it, that no wheel meets. Conflicts do not count.

        Without this, one absent wheel would cost a try of every combination of all the others.
        """
        is_shared = not is_ours(self._prefix, canonicalize_name(requirement.name))
        known = self._resolver.missing if is_shared else self._missing_of_ours
        if (key := (requirement, self._target)) not in known:
            known[key] = first = ""  # which also ends a cycle
            for wheel in self._matching(requirement):
                needs = _needs(wheel, requirement.extras, self._target)
                if not (missing := next(filter(None, map(self._missing_under, needs)), "")):
                    return ""
                first = first or missing
            known[key] = first or _spelled(requirement)
        return known[key]

    def _matching(self, requirement: Requirement) -> Iterator[Wheel]:
        for wheel in () if requirement.url else self._wheels(canonicalize_name(requirement.name)):
            if requirement.specifier.contains(wheel.version, prereleases=True):
                yield wheel

    def _wheels(self, name: str) -> list[Wheel]:
        if given := [wheel for wheel in (self._core, self._native) if wheel.name == name]:
            return given
        if not backend_of(self._prefix, name):
            return self._resolver.ranked(name, self._target)
        version, platform = self._native.version, self._native.platform
        natives = self._resolver.listing.natives(version)
        wheels = (wheel for wheel in natives if (wheel.name, wheel.platform) == (name, platform))
        return sorted(wheels, key=lambda wheel: wheel.version != version)


def _spelled(requirement: Requirement) -> str:
    return f"{requirement.name}{requirement.specifier}"
