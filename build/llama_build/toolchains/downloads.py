"""Archives from a vendor's own site. None is unpacked before its SHA-256 has matched a pin."""

import http.client
import shutil
import tarfile
import tempfile
import urllib.error
import urllib.request
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from llama_build import cache, network
from llama_build.errors import BuildError
from llama_build.progress import say
from llama_build.toolchains import debian
from llama_loader.internal import record_of

DEBIAN = "debian:"
_ARCHIVE = "archive"
_TIMEOUT = 60


def pinned_archives(pins: Mapping[str, str]) -> dict[str, Path]:
    """The file of each pin, by its last address. Addresses with one pin are tried in their order.

    Those without a pin are measured, all of them, and refused.
    """
    measured = {url: _download(url, "") for url, sha256 in pins.items() if not sha256}
    if measured:
        lines = [
            "a vendor's download has no pin, so it was measured and not used:",
            *(f'"{url}" = "{sha256}"' for url, sha256 in measured.items()),
            "fix: compare each SHA-256 with the vendor's, and put the line into the recipe",
        ]
        raise BuildError("\n  ".join(lines))
    archives = {}
    for sha256 in dict.fromkeys(pins.values()):
        addresses = [url for url in pins if pins[url] == sha256]
        if not cache.is_complete(_folder(sha256)):
            _download_from_any(addresses, sha256)
        archives[addresses[-1]] = _folder(sha256) / _ARCHIVE
    return archives


def unpack(url: str, archive: Path, folder: Path) -> None:
    """Into `folder`, over what is there, and without the one folder that holds all the rest."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        try:
            if tarfile.is_tarfile(archive):
                _untar(archive, Path(name))
            else:
                unzip(archive, Path(name))
        except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
            raise BuildError(f"cannot unpack {url} as a zip or tar archive: {error}") from error
        top = list(Path(name).iterdir())
        move_contents(top[0] if len(top) == 1 and top[0].is_dir() else Path(name), folder)


def unzip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            path = Path(opened.extract(member, folder))
            if member.external_attr >> 16 & 0o100:
                path.chmod(0o755)


def move_contents(origin: Path, folder: Path) -> None:
    for path in sorted(origin.iterdir()):
        target = folder / path.name
        if path.is_dir() and not path.is_symlink() and target.is_dir():
            move_contents(path, target)
        else:
            path.replace(target)


def _untar(archive: Path, folder: Path) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise BuildError("this Python cannot unpack a tar archive safely. Update it.")
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")


def _folder(sha256: str) -> Path:
    return cache.cache_root() / "downloads" / sha256


def _download_from_any(addresses: Sequence[str], pin: str) -> None:
    for url in addresses[:-1]:
        try:
            _download(url, pin)
        except BuildError as error:
            say(f"{url} will not do, so the next address is tried: {str(error).splitlines()[0]}")
        else:
            return
    _download(addresses[-1], pin)


def _download(url: str, pin: str) -> str:
    """The file is kept under its hash, so that pinning it does not mean fetching it again."""
    network.require(url)
    say(f"fetching {url}")
    downloads = cache.cache_root() / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=downloads) as name:
        file = Path(name, _ARCHIVE)
        (_take_from_debian if url.startswith(DEBIAN) else _transfer)(url, file)
        sha256 = record_of(file).sha256
        if pin and sha256 != pin:
            raise BuildError(
                f"{url} is not the file that the recipe pins\n"
                f"  pinned:   {pin}\n"
                f"  measured: {sha256}\n"
                "  fix: find out from the vendor why it differs before you change the pin"
            )
        cache.entry(_folder(sha256), lambda folder: file.replace(folder / _ARCHIVE))
    return sha256


def _take_from_debian(url: str, file: Path) -> None:
    release, _, package = url.removeprefix(DEBIAN).partition("/")
    if not (archives := debian.upstream_archives(release, [package], file.parent)):
        raise BuildError(f"{url} holds no archive of its makers")
    archives[0].replace(file)


def _transfer(url: str, file: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT) as response, file.open("wb") as out:
            shutil.copyfileobj(response, out)
            # Read in pieces, a body that ends early raises nothing.
            if response.length:
                raise http.client.HTTPException(f"its last {response.length} bytes did not arrive")
    except (OSError, ValueError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise BuildError(
            f"cannot download {url}: {error}\n"
            "  fix: check the network and the free space, then run the same command again"
        ) from error
