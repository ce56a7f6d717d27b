"""Fetches or links what our wheels require and the folder lacks, the extras' needs included."""

import http.client
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from llama_build.errors import BuildError
from llama_build.index.addresses import folder_url
from llama_build.index.listing import Listing, address
from llama_build.index.wheels import Arrival, Wheel, is_ours, read_wheel
from llama_build.wheel.dependencies import Collector
from llama_build.wheel.package_index import ThirdPartyWheel, download, locate
from llama_loader.internal import explain

# The builder's tools are not for those who install wheels, and users choose their own torch.
_EXTRAS_LEFT_OUT = ("build", "convert")
_TIMEOUT = 60


def library_extras(prefix: str, core: Wheel) -> list[str]:
    """The core's extras that bring other people's libraries and no backend, such as `hub`."""
    return [
        extra
        for extra, requirements in core.extras.items()
        if extra not in _EXTRAS_LEFT_OUT and _foreign(prefix, requirements) == requirements
    ]


def arrived_rows(listing: Listing, arrivals: Sequence[Arrival]) -> Iterator[tuple[Wheel, Wheel]]:
    """Each core with each of its native wheels, where this run brings one of the two."""
    arrived = {arrival.wheel.filename for arrival in arrivals}
    for core in listing.named(listing.prefix):
        for native in listing.natives(core.version):
            if arrived & {core.filename, native.filename}:
                yield core, native


def gather_dependencies(
    listing: Listing, arrivals: Sequence[Arrival], *, link: bool
) -> tuple[list[Arrival], list[Wheel]]:
    """The wheels to host, and those to link. `listing` already has the arrivals.

    What the core itself requires is small and always hosted, so that the CPU needs no other host.
    """
    collector = Collector(
        ThirdPartyWheel(wheel.filename, wheel.requires_python, wheel.requires)
        for wheel in (arrival.wheel for arrival in arrivals)
    )
    prefix, find = listing.prefix, locate if link else download
    rows = sorted(arrived_rows(listing, arrivals), key=lambda row: not row[1].is_library)
    for core, native in rows:
        where = native.platform_tag, core.requires_python
        collector.collect(_foreign(prefix, core.requirements), *where)
        collector.collect(_foreign(prefix, native.requirements), *where, find=find)
        for extra in library_extras(prefix, core) if native.is_library else ():
            collector.collect(core.extras[extra], *where, extra=extra, find=find)
    found = collector.found.values()
    return (
        [read_wheel(prefix, wheel.path) for wheel in found if wheel.path],
        [_linked(wheel) for wheel in found if wheel.url],
    )


def _foreign(prefix: str, requirements: Iterable[Requirement]) -> list[Requirement]:
    return [r for r in requirements if not is_ours(prefix, canonicalize_name(r.name))]


def _linked(found: ThirdPartyWheel) -> Wheel:
    """Asks for the wheel's size as a user would, with no credentials, and so proves the address."""
    try:
        if not found.url.startswith(("https://", "http://")):
            raise ValueError(f"pip finds it at {found.url}, which is on this machine")
        if not found.sha256:
            raise ValueError("the package index gives no SHA-256 for it")
        wheel = Wheel(
            filename=found.filename,
            sha256=found.sha256,
            size=0,
            metadata_sha256="",
            summary="",
            requires_python=found.requires_python,
            requires=found.requires,
            base_url=folder_url("its address", found.url.rpartition("/")[0]),
        ).check()
        return replace(wheel, size=_size(address(wheel, "")))
    except (ValueError, BuildError) as error:
        raise BuildError(
            explain(
                f"{found.filename} cannot be linked: {error}",
                fix="configure pip with an index that your users can reach, and with no other "
                "source, or copy the dependencies instead",
            )
        ) from error


def _size(url: str) -> int:
    request = urllib.request.Request(url, method="HEAD")
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
            return int(response.headers["Content-Length"])
    except (OSError, TypeError, http.client.HTTPException) as error:
        raise ValueError(f"asking {url} for its size failed: {error}") from error
