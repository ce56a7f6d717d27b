"""Where Debian's packages of another architecture come from."""

import hashlib
import platform
import shutil

import pytest

from llama_build.toolchains import debian
from support.environments import run

_CONTROL = "Package: toy\nVersion: 1\nArchitecture: s390x\nMaintainer: Nobody\nDescription: A toy\n"


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt-get")
def test_on_ubuntu_they_come_from_its_ports_archive(tmp_path, monkeypatch):
    package, ports = tmp_path / "package", tmp_path / "ports"
    listing = ports / "dists/noble/main/binary-s390x/Packages"
    for folder in (package / "DEBIAN", listing.parent):
        folder.mkdir(mode=0o755, parents=True)
    (package / "DEBIAN/control").write_text(_CONTROL)
    (package / "toy").write_text("from ports")
    run("dpkg-deb", "--build", package, ports / "toy.deb")
    content = (ports / "toy.deb").read_bytes()
    sha256 = hashlib.sha256(content).hexdigest()
    listing.write_text(f"{_CONTROL}Filename: toy.deb\nSize: {len(content)}\nSHA256: {sha256}\n")
    # This archive has no signature.
    settings = ("Acquire::AllowInsecureRepositories", "APT::Get::AllowUnauthenticated")
    (tmp_path / "apt.conf").write_text("".join(f'{name} "true";\n' for name in settings))
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"UBUNTU_CODENAME": "noble"})
    monkeypatch.setattr(debian, "_UBUNTU_PORTS", f"copy:{ports}")
    assert (debian.unpacked("s390x", ["toy"]) / "toy").read_text() == "from ports"
