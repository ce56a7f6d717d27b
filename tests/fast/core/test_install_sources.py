"""What `llama install` reads: addresses, settings, listings, requirements and wheels."""

import json
import os
import signal
import sys
import zipfile
from importlib.metadata import Distribution
from urllib.parse import urlsplit

import pytest
from packaging import tags

import llama
from llama.__main__ import main
from llama._install import sources
from llama._install.sources import Source, UnavailableError
from llama._install.user_settings import UserSettings
from llama._install.wheels import unpack
from llama_loader import NativesError
from llama_loader.choose.recommendation import Machine
from llama_loader.internal import adviser, catalog, detect_host
from llama_loader.system.gpus import Gpu
from support.faulty_hosts import faulty_hosts
from support.index_consumers import on_the_manuals_platform
from support.index_support import TAGS, index, make_native, make_release, make_wheel, serve
from support.install_fixtures import reasons

pytestmark = on_the_manuals_platform

VERSION, LINUX = catalog().version, f"py3-none-{TAGS['linux-x86_64']}"


@pytest.fixture(autouse=True)
def _on_glibc_2_28_with_no_settings(monkeypatch, tmp_path):
    platforms = [f"manylinux_2_{minor}_x86_64" for minor in range(28, 16, -1)]
    supported = [
        *tags.cpython_tags(platforms=platforms),
        *tags.compatible_tags(platforms=platforms),
    ]
    monkeypatch.setattr(sources, "sys_tags", lambda: supported)
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "XDG_", "NETRC")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "system"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    index(make_release(folder / "wheels", VERSION), folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def hosts(site):
    with faulty_hosts(site.parent) as hosts:
        yield hosts


def vendors(folder, backend="cuda13", present=()):
    """The names and versions that would be fetched, beside the distributions `present`."""
    source = Source(str(folder))
    found = source.dependencies(source.native(backend), dict(present).get)
    return [f"{wheel.name} {wheel.version}" for wheel in found]


def distribution(folder, name, version, requires=()):
    wheel = make_wheel(folder, name, version, requires=requires)
    unpack(wheel, folder / wheel.stem)
    return name, Distribution.at(next((folder / wheel.stem).glob("*.dist-info")))


@pytest.mark.parametrize("tail", ["", "/", "/simple/", "/own", "/wheels.json", "/index.html"])
def test_an_index_as_people_name_it(site, tail):
    with serve(site) as server:
        for root in (server.url.rstrip("/"), str(site), site.as_uri()):
            assert Source(root + tail).native("cpu").filename.endswith(f"{LINUX}.whl")


@pytest.mark.parametrize("password", ["s3c/ret", "12/s3c", "s3c#ret", "s3c?r@t", "s3c r/t", "[s3c"])
@pytest.mark.parametrize("start", ["https://me:", "me:", "htps://me:", "https:/me:"])
def test_an_address_that_cannot_be_used_shows_no_password(start, password, capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    address = f"{start}{password}@127.0.0.1:9/wheels"
    assert main(["install", "--dry-run", "--index", address, "cpu", "--dir", "absent"]) == 1
    assert main(["install", address]) == 1
    if " " not in password:
        with pytest.raises(SystemExit):
            main(["install", f"--index-url={address}"])
    said = "".join(capsys.readouterr())
    assert "***@127.0.0.1:9/wheels" in said
    assert "s3c" not in said


def test_an_at_sign_may_be_part_of_a_path(site, tmp_path):
    (tmp_path / "llama@1").symlink_to(site)
    with serve(tmp_path) as server:
        assert Source(f"{server.url}llama%401").native("cpu")
    assert sources._address_of("https://example.org/llama@1") == "https://example.org/llama@1/"
    assert Source(str(tmp_path / "llama@1")).native("cpu")


def test_pips_files_and_variables_override_each_other_as_in_pip(tmp_path, monkeypatch):
    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        return UserSettings().all("client-cert")

    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    assert write("system/pip/pip.conf", "[global]\nclient_cert = system") == ["system"]
    assert write(".pip/pip.conf", "[global]\nclient_cert = ~/old") == [f"{tmp_path}/old"]
    assert write(".config/pip/pip.conf", "[global]\nclient-cert = 100%") == ["100%"]
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "named"))
    assert write("named", "[list]\nclient-cert = no") == ["system"]
    assert write("venv/pip.conf", "[install]\nclient-cert = venv") == ["venv"]
    assert write("named", "[global]\nclient-cert = named") == ["venv"]
    with pytest.raises(NativesError, match="named are invalid") as caught:
        write("named", "index-url = https://me:s3cret@example.org")
    assert "s3cret" not in str(caught.value)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert UserSettings().all("client-cert") == []
    monkeypatch.setenv("PIP_CLIENT_CERT", "variable")
    assert UserSettings().all("client-cert") == ["variable"]


@pytest.mark.parametrize(
    ("url", "login"),
    [
        ("https://A.test:443/other", "me:pw"),
        ("https://a.test:8443/", ""),
        ("https://a.test.b.test/", ""),
        ("https://b.test/", "you:netrc"),
        ("https://c.test/", "uv:pw"),
    ],
)
def test_a_login_goes_to_its_own_server_alone(tmp_path, monkeypatch, url, login):
    (tmp_path / ".netrc").write_text("machine b.test login you password netrc\n")
    monkeypatch.setenv("UV_INDEX", "https://you@b.test/ http://[oops c=https://uv:pw@c.test/")
    assert UserSettings().login(urlsplit(url), "https://me:pw@a.test/") == login


def test_a_download_is_continued_by_the_next_run(hosts, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "0")
    source, path = Source(f"{hosts.urls['plain']}/site"), tmp_path / "part"
    wheel = source.native("cpu")
    hosts.expect(wheel=["drop", 503])
    with pytest.raises(NativesError, match="HTTP 503"):
        source.fetch(wheel, path)
    hosts.expect()
    assert source.fetch(wheel, path).stat().st_size == wheel.size
    assert hosts.ranges() == [f"bytes={wheel.size // 2}-"]

    path.write_bytes(b"of another file")
    hosts.expect()
    assert source.fetch(wheel, path).read_bytes().startswith(b"PK")
    assert hosts.ranges() == ["bytes=15-", None]


def test_a_listing_is_fetched_again_and_an_endless_one_is_refused(hosts):
    def endless(stream, _):
        while True:
            stream.write(b" " * 2**20)

    hosts.expect(page=["drop", None, endless])
    assert Source(f"{hosts.urls['plain']}/site").native("cpu")
    with pytest.raises(NativesError, match="longer than 32 MB"):
        Source(f"{hosts.urls['plain']}/site")


@pytest.mark.parametrize("kind", ["site", "wheels"])
def test_only_a_vendors_wheel_that_is_absent_or_unfit_is_fetched(site, tmp_path, kind):
    def fetched(version):
        present = distribution(tmp_path, "nvidia-cublas", version)
        return vendors(site.with_name(kind), present=[present])

    assert (
        vendors(site.with_name(kind), "vulkan") == fetched("13.0.0.19") == fetched("13.1rc1") == []
    )
    new = ["nvidia-cublas 13.2.0"]
    assert vendors(site.with_name(kind)) == fetched("12.9") == fetched("13.0rc1") == new


def test_versions_tags_markers_and_extras_are_as_packaging_decides(tmp_path):
    requires = ["a>=13", "b[more]", "absent; os_name == 'nt'", "c; os_name == 'posix'"]
    make_native(tmp_path, VERSION, "linux-x86_64", "cuda13", requires=requires)
    make_wheel(tmp_path, "a", "13.0rc1")
    make_wheel(tmp_path, "a", "13.5", "py3-none-manylinux_2_39_x86_64")
    make_wheel(tmp_path, "a", "13.6", "cp39-cp39-manylinux_2_28_x86_64")
    with pytest.raises(UnavailableError, match="it needs a>=13, of which"):
        vendors(tmp_path)
    for version in ("13.1", "14.0rc1"):
        make_wheel(tmp_path, "a", version, LINUX)
    make_wheel(tmp_path, "b", "1", requires=["d; extra == 'more'", "absent; extra == 'test'"])
    make_wheel(tmp_path, "d", "1")
    with pytest.raises(UnavailableError, match="it needs c, of which"):
        vendors(tmp_path)
    make_wheel(tmp_path, "e", "1")
    present = [distribution(tmp_path / "site", "c", "1", ["e"])]
    assert vendors(tmp_path, present=present) == ["a 13.1", "b 1", "d 1", "e 1"]


def test_beside_the_last_torch_for_pascal_vulkan_is_taken(tmp_path, monkeypatch):
    pascal = Gpu("GTX 1060", "10de", "cuda", "gpu", "12.2", "535.1", "6.1", ("60", "61"))
    machine = Machine(detect_host(), (pascal, Gpu("GTX 1060", "10de", "vulkan", "gpu", "1.3")))
    monkeypatch.setattr(adviser, "describe_machine", lambda _: machine)
    wheels = make_release(tmp_path / "wheels", VERSION)
    make_native(wheels, VERSION, "linux-x86_64", "cuda12", requires=["nvidia-cublas-cu12>=12.8"])
    make_wheel(wheels, "nvidia-cublas-cu12", "12.9.1.4", LINUX)

    def choice(marker):
        site = tmp_path / marker
        unpack(make_wheel(site, "nvidia-cublas-cu12", "12.6.4.1"), site)
        pin = f"nvidia-cublas-cu12==12.6.4.1; platform_system == '{marker}'"
        unpack(make_wheel(site, "torch", "2.7.1", requires=[pin]), site)
        monkeypatch.syspath_prepend(site)
        return llama.install(index=wheels, dry_run=True)

    assert choice("Windows")["backends"] == ["cuda12", "cpu"]
    result = choice("Linux")
    assert result["backends"] == ["vulkan", "cpu"]
    words = "it needs nvidia-cublas-cu12 12.9.1.4, torch 2.7.1 needs nvidia-cublas-cu12==12.6.4.1"
    assert words in reasons(result)["cuda12"]


def test_natives_of_another_version_or_a_newer_system_are_unavailable(tmp_path):
    make_native(tmp_path, "99.0", "linux-x86_64", "rocm")
    make_native(tmp_path, VERSION, "linux-x86_64", "rocm", tag="manylinux_2_39_x86_64")
    with pytest.raises(UnavailableError, match="has no llama-natives-rocm"):
        Source(str(tmp_path)).native("rocm")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda listing: listing.update(format=2), "it has format 2"),
        (lambda listing: listing["wheels"][0].update(filename="../a.whl"), "not the name of a"),
        (lambda listing: listing["wheels"][0].update(base_url="ftp://127.0.0.1/"), "no http or"),
        (lambda listing: listing["wheels"][0].pop("sha256"), '"sha256" is missing'),
    ],
)
def test_a_wrong_listing_is_refused(site, tmp_path, change, words):
    listing = json.loads((site / "wheels.json").read_text())
    change(listing)
    (tmp_path / "wheels.json").write_text(json.dumps(listing))
    with pytest.raises(NativesError, match=words):
        Source(str(tmp_path))


@pytest.mark.parametrize(
    ("member", "size", "words"),
    [
        ("../outside", 1, "does not stay inside"),
        ("b/lib", 3, "b/lib didn't match RECORD"),
        ("b/more", 1, "b/more is not mentioned in RECORD"),
        ("b-1.dist-info/RECORD.jws", 32_000_000, "metadata is larger than 32 MB"),
    ],
)
def test_a_wheel_that_was_edited_is_not_unpacked(tmp_path, member, size, words):
    path = make_wheel(tmp_path, "b", "1", files={"b/lib": "old"})
    with zipfile.ZipFile(path) as original:
        members = {name: original.read(name) for name in original.namelist()}
    with zipfile.ZipFile(path, "w") as edited:
        for name, content in (members | {member: bytes(size)}).items():
            edited.writestr(name, content)
    with pytest.raises(NativesError, match=words):
        unpack(path, tmp_path / "out")
    assert os.listdir(tmp_path) == [path.name]
