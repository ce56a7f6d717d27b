"""Debian's packages, fetched by apt into the cache. The system is not changed."""

import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from llama_build import cache, network
from llama_build.errors import BuildError
from llama_build.process import run
from llama_build.progress import say

_PROGRAMS = ("apt-get", "dpkg-deb")
_DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"
# Ubuntu's usual archive has only x86's packages. The others' are here, signed with the same key.
_UBUNTU_PORTS = "http://ports.ubuntu.com/ubuntu-ports"
_UBUNTU_KEYS = "/usr/share/keyrings/ubuntu-archive-keyring.gpg"


def obstacle(release: str = "") -> str | None:
    """Why this machine cannot fetch the packages of a release of Debian, or else of its own."""
    if not all(map(shutil.which, _PROGRAMS)):
        return f"Debian's packages take {' and '.join(_PROGRAMS)}"
    if release and not _mirror():
        return f"the packages of Debian {release} take a Debian system, after `apt-get update`"
    return None


def unpacked(architecture: str, packages: Sequence[str], release: str = "") -> Path:
    """The root folder of `packages` and their dependencies."""
    name = f"debian-{architecture}-{cache.key(list(packages), release)}"
    root = cache.cache_root() / "emulators" / name
    return cache.entry(root, lambda folder: unpack(architecture, packages, release, folder))


def unpack(architecture: str, packages: Sequence[str], release: str, root: Path) -> None:
    """Without a `release`, the packages are those of the system's distribution."""
    say(f"fetching Debian's {', '.join(packages)} for {architecture}")
    with tempfile.TemporaryDirectory(dir=root) as name:
        sources = _debian_sources("deb", release) if release else _ubuntu_sources()
        apt = _private_apt(Path(name), architecture, sources)
        options = ["--yes", "--download-only", "--no-install-recommends"]
        run("downloading Debian's packages", [*apt, "install", *options, *packages])
        for package in sorted(Path(name).glob("archives/*.deb")):
            run(f"unpacking {package.name}", ["dpkg-deb", "--extract", package, root])
    # Newer releases leave this link to a package that nothing depends on.
    if not os.path.lexists(root / "lib"):
        (root / "lib").symlink_to("usr/lib")


def upstream_archives(release: str, packages: Sequence[str], folder: Path) -> list[Path]:
    """The makers' own archives in source `packages`, each NAME or NAME=VERSION, put in `folder`."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        apt = _private_apt(Path(name), "amd64", _debian_sources("deb-src", release))
        command = [*apt, "source", "--download-only", "--only-source", *packages]
        run("downloading Debian's sources", command, cwd=folder)
    return sorted(path for path in folder.glob("*.orig.tar.*") if path.suffix != ".asc")


def _private_apt(folder: Path, architecture: str, sources: str) -> list[str]:
    """The command for an apt that keeps its state in `folder`. `sources` replace the system's."""
    network.require("a package of Debian")
    for name in ("lists/partial", "archives/partial", "no-sources"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Acquire::Languages": "none",
        "Debug::NoLocking": "true",
        "Dir::Cache": folder,
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": folder / "status",
    }
    if sources:
        (folder / "sources.list").write_text(sources, encoding="utf-8")
        settings["Dir::Etc::SourceList"] = folder / "sources.list"
        settings["Dir::Etc::SourceParts"] = folder / "no-sources"
    command = ["apt-get", *(f"-o{name}={value}" for name, value in settings.items())]
    run(f"listing Debian's packages for {architecture}", [*command, "update"])
    return command


def _debian_sources(kind: str, release: str) -> str:
    if problem := obstacle(release):
        raise BuildError(problem)
    return f"{kind} [signed-by={_DEBIAN_KEYS}] {_mirror()} {release} main\n"


def _ubuntu_sources() -> str:
    """Nothing on another system, whose own sources will do."""
    release = platform.freedesktop_os_release().get("UBUNTU_CODENAME")
    return f"deb [signed-by={_UBUNTU_KEYS}] {_UBUNTU_PORTS} {release} main\n" if release else ""


def _mirror() -> str:
    """The address from which this system takes Debian's packages, if it does."""
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return listed.partition("\n")[0]
