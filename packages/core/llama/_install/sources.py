"""Where wheels come from: an index, by its address or folder, or a plain folder of wheels.

No other index is ever asked, so a package that only has one of our names cannot be taken.
"""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urljoin, urlsplit

from packaging.requirements import Requirement
from packaging.tags import sys_tags
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from llama._install.wheels import NATIVES, Wheel, read_requirements
from llama_loader import NativesError
from llama_loader.internal import (
    catalog,
    detect_host,
    explain,
    json_fields,
    record_of,
    without_passwords,
)

_LISTING = "wheels.json"
_FORMAT = 1
# A listing grows by a few hundred kilobytes with each release.
_LONGEST_LISTING = 32_000_000
# People also give the address that they give to pip.
_INNER_PART = re.compile(rf"(^|/)(simple|own|{re.escape(_LISTING)}|index\.html)?/*$")
_FIX = "name an index's front page, an index's folder or a folder of wheels with --index"


class UnavailableError(NativesError):
    """One backend cannot be installed, though another may. The message is only the reason."""


class Source:
    """An index, whose wheels.json lists every wheel with its hash, or a folder with no listing."""

    def __init__(self, location: str | None, trusted_hosts: Sequence[str] = ()) -> None:
        self._site, self._trusted_hosts = _address_of(location), trusted_hosts
        self._folder = _local_path(self._site)
        self._ranks = {tag: -rank for rank, tag in enumerate(sys_tags())}
        self._wheels: dict[str, Wheel] = {}
        self._absences: dict[str, str] = {}
        # For each native wheel, the wheels that may meet its requirements.
        self._offers: dict[str, list[str]] = {}
        if self._folder and not (self._folder / _LISTING).is_file():
            self._offers = dict.fromkeys(names := os.listdir(self._folder), names)
            return
        try:
            self._read(json_fields.expect(json.loads(self._listing()), dict, _LISTING))
        except (ValueError, RecursionError) as error:
            headline = f"{self}/{_LISTING} is not the listing of an index."
            raise NativesError(explain(headline, why=error, fix=_FIX)) from error

    def __str__(self) -> str:
        return str(self._folder or without_passwords(self._site, whole=True).rstrip("/"))

    def native(self, backend: str) -> Wheel:
        """The backend's wheel for this machine and the core's version. Raises UnavailableError."""
        found, core = self._suitable(self._offers, NATIVES + backend), Version(catalog().version)
        # A local version may suit only one machine, so the plain one is preferred.
        if versions := sorted(each for each in found if each.public == core.public):
            return self._wheel(found[versions[0]])
        wanted = f"{NATIVES}{backend} {core} for {detect_host().platform}"
        why = self._absences.get(backend)
        raise UnavailableError(f"{self} has no {wanted}" + (f" ({why})" if why else ""))

    def dependencies(
        self, native: Wheel, installed: Callable[[str], Distribution | None]
    ) -> Iterator[Wheel]:
        """The vendors' wheels that `native` needs, but for those that are installed and fit.

        What a vendor's wheel requires and the module never opens is left out.
        """
        backend = catalog().backend_in(native.name.removeprefix(NATIVES))
        unopened = catalog().backend_info(backend, detect_host().platform).unopened
        left_out = set(map(canonicalize_name, (catalog().prefix, f"{NATIVES}cpu", *unopened)))
        todo, seen = applicable(native.requires), set()
        for need in todo:
            name = canonicalize_name(need.name)
            if name in left_out or (step := (name, *sorted(need.extras))) in seen:
                continue
            seen.add(step)
            if (present := installed(name)) and fits(need, present):
                todo += applicable(map(Requirement, present.requires or ()), need.extras)
                continue
            found = self._suitable(self._offers[native.filename], name)
            if not (fitting := list(need.specifier.filter(found))):
                lack = f"{self} has no wheel for this Python and system"
                raise UnavailableError(f"it needs {name}{need.specifier}, of which {lack}")
            yield (wheel := self._wheel(found[max(fitting)]))
            todo += applicable(wheel.requires, need.extras)

    def fetch(self, wheel: Wheel, download: Path) -> Path:
        """The verified file: a local one, or else `download`, which may hold a part of it."""
        local = _local_path(wheel.url)
        # The first try may have continued another file of that name.
        for _ in range(1 if local else 2):
            if not local:
                with download.open("ab") as file:
                    if file.tell() < wheel.size:
                        self._download(wheel.url, file, wheel.size, is_wheel=True)
            found = record_of(local or download)
            if (found.size, found.sha256) == (wheel.size, wheel.sha256):
                return local or download
            download.unlink(missing_ok=True)
        headline = f"{wheel.filename} has the wrong SHA-256 hash, so nothing was installed."
        got = "a longer file" if found.size > wheel.size else found.sha256
        fix = f"it was changed after it was listed: tell the owner of {self}"
        raise NativesError(explain(headline, expected=wheel.sha256, got=got, fix=fix))

    def _download(self, url: str, file: BinaryIO, size: int, is_wheel: bool) -> None:
        from llama._install.download import Download  # slow to import

        Download(url, self._site, self._trusted_hosts).write(file, size, is_wheel)

    def _suitable(self, filenames: Iterable[str], name: str) -> dict[Version, str]:
        """For each version of `name`, the file that pip would prefer on this Python and system."""
        ranked = []
        for filename in filenames:
            with suppress(ValueError):  # it is not a wheel, or has no tag that suits
                found, version, build, tags = parse_wheel_filename(filename)
                rank = max(self._ranks[tag] for tag in tags if tag in self._ranks)
                ranked += [(rank, build, version, filename)] if found == name else []
        return {version: filename for *_, version, filename in sorted(ranked)}

    def _wheel(self, filename: str) -> Wheel:
        if self._wheels or not self._folder:
            return self._wheels[filename]
        record = record_of(path := self._folder / filename)
        return Wheel(filename, path.as_uri(), record.size, record.sha256, read_requirements(path))

    def _listing(self) -> bytes:
        with (self._folder / _LISTING).open("rb") if self._folder else io.BytesIO() as file:
            if not self._folder:
                self._download(self._site + _LISTING, file, _LONGEST_LISTING, is_wheel=False)
            if file.seek(0, os.SEEK_END) > _LONGEST_LISTING:
                raise ValueError(f"it is longer than {_LONGEST_LISTING // 10**6} MB")
            file.seek(0)
            return file.read()

    def _read(self, listing: dict[str, Any]) -> None:
        field, objects, texts = json_fields.field, json_fields.objects, json_fields.texts
        if (found := field(listing, "format", int)) != _FORMAT:
            raise ValueError(f"it has format {found}, and this release reads format {_FORMAT}")
        for item in objects(listing, "wheels"):
            name = field(item, "filename", str)
            base = urljoin(self._site, field(item, "base_url", str, "") or "files/")
            if not re.fullmatch(r"\w[\w.!+-]*\.whl", name, re.ASCII):
                raise ValueError(f"{name} is not the name of a wheel")
            if urlsplit(base).scheme not in ("http", "https", urlsplit(self._site).scheme):
                raise ValueError(f"{name} has no http or https address")
            size, sha256 = field(item, "size", int), field(item, "sha256", str)
            requires = tuple(map(Requirement, texts(item, "requires")))
            self._wheels[name] = Wheel(name, base + quote(name), size, sha256, requires)
        python = Version("{}.{}".format(*sys.version_info))
        for offer in objects(listing, "offers"):
            native, pins = field(offer, "native", str), field(offer, "pins", dict)
            # For a Python that is newer than the release, the newest pins are the best guess.
            best = max((each for each in pins if Version(each) <= python), key=Version, default="")
            if native in self._wheels:
                self._offers[native] = [name for name in texts(pins, best) if name in self._wheels]
        here = (catalog().version, detect_host().platform)
        self._absences = {
            field(row, "backend", str): field(row, "reason", str, "")
            for row in objects(listing, "rows")
            if (row.get("version"), row.get("platform")) == here
        }


def applicable(needs: Iterable[Requirement], extras: Iterable[str] = ()) -> list[Requirement]:
    """Those whose markers hold for this Python, with these extras."""
    cases = [{"extra": extra} for extra in ("", *extras)]
    return [need for need in needs if not need.marker or any(map(need.marker.evaluate, cases))]


def fits(need: Requirement, installed: Distribution | None) -> bool:
    return installed is not None and need.specifier.contains(installed.version, prereleases=True)


def _address_of(location: str | None) -> str:
    """The http, https or file address of the index's front page, ending in a slash."""
    if not location:
        headline = "No index is set, so there is nowhere to install from."
        raise NativesError(explain(headline, fix=f"{_FIX}, or with LLAMA_NATIVES_INDEX"))
    fix, login = _FIX, location.partition("://")[2].rpartition("@")[0]
    with suppress(ValueError):
        address = urlsplit(location)
        if not address.scheme.startswith("http"):
            folder = Path(os.path.abspath(_local_path(location) or os.path.expanduser(location)))
            is_inner = _INNER_PART.search(folder.name) and (folder.parent / _LISTING).is_file()
            folder = folder.parent if is_inner and not (folder / _LISTING).is_file() else folder
            if os.path.isdir(folder):
                return folder.as_uri().rstrip("/") + "/"
        # A login with such a sign would be taken for a host and a path, and sent to that host.
        elif re.search("[/?#]", login) and not re.fullmatch(r"[^:/]+\.[^:?#]*", login):
            fix = "in a password, write / as %2F, ? as %3F and # as %23; in a path, write @ as %40"
        elif address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return _INNER_PART.sub("", location) + "/"
    headline = "The index is neither a folder nor an http or https address."
    raise NativesError(explain(headline, index=without_passwords(location, whole=True), fix=fix))


def _local_path(url: str) -> Path | None:
    from urllib.request import url2pathname  # slow to import

    address = urlsplit(url)
    share = "" if address.netloc in ("", "localhost") else f"//{address.netloc}"
    return Path(url2pathname(share + address.path)) if address.scheme == "file" else None
