"""What a recipe takes from the build machine and from a vendor's site."""

import hashlib
import io
import os
import socket
import tarfile
import threading
import zipfile

import pytest

from llama_build import network
from llama_build.errors import BuildError
from llama_build.matrix.build_settings import BuildSettings, SdkRecipe
from llama_build.matrix.recipes import read_recipes
from llama_build.toolchains.sdks import read_toolchains
from support.checkouts import Checkout
from support.environments import CHECKOUT
from support.index_support import serve

RECIPES = read_recipes(CHECKOUT / "recipes")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TOY_SDK", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def vendor(tmp_path):
    """A site with two archives. `.pins` has their addresses and hashes."""
    (site := tmp_path / "site").mkdir()
    with zipfile.ZipFile(site / "a.zip", "w") as archive:
        program = zipfile.ZipInfo("a-1.0/bin/a")
        program.external_attr = 0o755 << 16
        archive.writestr(program, "a")
    write_tar(site / "b.tar.gz", "./bin/b", "./include/b.h")
    with serve(site) as server:
        server.site, server.base = site, server.url.rstrip("/")
        server.pins = {f"{server.base}/{path.name}": sha256(path) for path in site.iterdir()}
        yield server


def write_tar(path, *names):
    with tarfile.open(path, "w:gz") as archive:
        for name in names:
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def toolchain(**settings):
    (found,) = read_toolchains(
        RECIPES, BuildSettings(**settings), RECIPES.platforms["linux-x86_64"]
    )
    return found


def sdk(*defaults, setup=()):
    return {"toy": SdkRecipe("TOY_SDK", defaults, ("version",), setup, "install the toy")}


def installed(folder, version="1"):
    folder.mkdir()
    (folder / "version").write_text(version)
    return folder


def test_addresses_with_one_pin_are_tried_in_turn(cache, vendor, capsys):
    good, other = (f"{vendor.base}/{name}" for name in ("a.zip", "b.tar.gz"))
    addresses = [f"{vendor.base}/gone.zip", other, good, f"{vendor.base}/unasked.zip"]
    prefix = toolchain(downloads={"toy": dict.fromkeys(addresses, vendor.pins[good])}).install()
    assert [path.name for path in prefix.glob("bin/*")] == ["a"]
    said = capsys.readouterr().err
    assert said.count("the next address is tried") == 2
    assert "unasked" not in said


def test_without_debian_its_copy_is_passed_over(cache, vendor, monkeypatch, capsys):
    good = f"{vendor.base}/a.zip"
    monkeypatch.setenv("PATH", str(cache))
    pins = dict.fromkeys(["debian:trixie/a=1.0-1", good], vendor.pins[good])
    assert (toolchain(downloads={"toy": pins}).install() / "bin/a").exists()
    assert "Debian's packages take apt-get" in capsys.readouterr().err


def test_pinned_archives_make_one_folder(cache, vendor):
    prefix = toolchain(downloads={"toy": vendor.pins}).install()
    files = {path.relative_to(prefix).as_posix() for path in prefix.rglob("*") if path.is_file()}
    assert files == {".complete", "bin/a", "bin/b", "include/b.h"}
    assert os.access(prefix / "bin/a", os.X_OK)


def test_missing_pins_stop_the_build_with_the_lines_to_paste(cache, vendor):
    unpinned = toolchain(downloads={"toy": dict.fromkeys(vendor.pins, "")})
    assert "has no pin" in unpinned.obstacle()
    with pytest.raises(BuildError) as raised:
        unpinned.install()
    for url, pin in vendor.pins.items():
        assert f'"{url}" = "{pin}"' in str(raised.value)
    assert not unpinned.prefix.exists()
    # What was measured is not fetched again.
    with network.offline("fetch"):
        assert (toolchain(downloads={"toy": vendor.pins}).install() / "bin/a").exists()


def test_another_file_than_the_pinned_one_is_refused_and_not_kept(cache, vendor):
    write_tar(vendor.site / "b.tar.gz", "bin/other")
    url = f"{vendor.base}/b.tar.gz"
    message = f"pinned: +{vendor.pins[url]}\n +measured: {sha256(vendor.site / 'b.tar.gz')}"
    with pytest.raises(BuildError, match=message):
        toolchain(downloads={"toy": {url: vendor.pins[url]}}).install()
    assert [path for path in cache.rglob("*") if path.is_file() and path.suffix != ".lock"] == []


def test_a_transfer_that_breaks_off_is_not_measured(cache):
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 10\r\n\r\nhalf.")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.zip"
        with pytest.raises(BuildError, match="last 5 bytes did not arrive"):
            toolchain(downloads={"toy": {url: ""}}).install()


@pytest.mark.parametrize("name", ["absent.zip", "page.zip", "leaving.tar.gz"])
def test_a_download_that_is_of_no_use_is_named(cache, vendor, name):
    (vendor.site / "page.zip").write_text("<html>Please log in</html>")
    write_tar(vendor.site / "leaving.tar.gz", "../../escaped")
    pin = sha256(vendor.site / name) if (vendor.site / name).exists() else "0" * 64
    with pytest.raises(BuildError, match=f"cannot (download|unpack) {vendor.base}/{name}"):
        toolchain(downloads={"toy": {f"{vendor.base}/{name}": pin}}).install()
    assert not list(cache.rglob("escaped"))


def test_offline_names_the_download_that_was_not_fetched(cache, vendor):
    with network.offline("fetch"), pytest.raises(BuildError, match=f"--offline.*{vendor.base}"):
        toolchain(downloads={"toy": vendor.pins}).install()


def test_an_sdk_is_where_its_variable_says_or_else_at_a_default(cache, tmp_path, monkeypatch):
    toy = toolchain(sdks=sdk(f"{tmp_path}/toy *"))
    with pytest.raises(BuildError, match=r"(?s)TOY_SDK is not set, and .*fix: install the toy"):
        toy.install()
    (tmp_path / "toy 0").mkdir()
    default = installed(tmp_path / "toy 1")
    assert toy.install() == default
    keys = [toy.key]
    for name, version in (("same", "1"), ("newer", "2")):
        monkeypatch.setenv("TOY_SDK", str(installed(tmp_path / name, version)))
        assert toy.install() == tmp_path / name
        keys.append(toy.key)
    assert keys[0] == keys[1] != keys[2]
    monkeypatch.setenv("TOY_SDK", str(tmp_path / "typo"))
    assert "typo, which has no version" in toy.obstacle()


def test_a_download_stands_in_for_an_sdk_that_is_not_named(cache, vendor, tmp_path, monkeypatch):
    settings = {"sdks": sdk(), "downloads": {"toy": vendor.pins}}
    assert (toolchain(**settings).install() / "bin/a").exists()
    monkeypatch.setenv("TOY_SDK", str(installed(tmp_path / "own")))
    assert toolchain(**settings).install() == tmp_path / "own"


@pytest.mark.parametrize("status", [0, 1])
def test_an_sdks_script_sets_up_the_environment(cache, tmp_path, status):
    folder = installed(tmp_path / "Tôy (x86)")
    if os.name == "nt":
        script, text = "vars.bat", f"@set TOY=%1\n@echo no licence\n@exit /b {status}\n"
    else:
        script, text = "vars.sh", f"export TOY=$1\necho no licence\nreturn {status}\n"
    (folder / script).write_text(text)
    toy = toolchain(sdks=sdk(str(folder), setup=(script, "x64")))
    if status:
        with pytest.raises(BuildError, match=r"(?s)setting up toy .*no licence"):
            toy.activate(dict(os.environ))
    else:
        environment = toy.activate({**os.environ, "KEPT": "yes"})
        assert (environment["TOY"], environment["KEPT"]) == ("x64", "yes")


def test_wheel_stops_for_an_sdk_and_then_for_a_pin(vendor, tmp_path):
    checkout, (url, pin) = Checkout(tmp_path / "checkout"), min(vendor.pins.items())
    recipe = f"""
        summary = "A toy"
        kind = "module"
        targets = ["ggml-blas"]
        sdks.toy = {{ variable = "TOY_SDK", files = ["version"], fix = "install the toy" }}
        downloads.extra = {{ "{url}" = "" }}
    """
    checkout.append("recipes/backends/toy.toml", recipe)
    checkout.append("natives.csv", "linux-x86_64,toy,module,no\n")
    assert "TOY_SDK is not set" in checkout.llama_build("wheel", "toy", status=1).stderr
    checkout.env["TOY_SDK"] = installed(tmp_path / "sdk")
    assert f'"{url}" = "{pin}"' in checkout.llama_build("wheel", "toy", status=1).stderr
