"""`index --dependencies`, with a second loopback index in the place of the public one."""

import hashlib
import os
import shutil

import pytest

from llama_build.errors import BuildError
from llama_build.index.listing import address
from llama_build.wheel import dependencies
from support.index_consumers import Consumer, on_the_manuals_platform
from support.index_support import (
    index,
    make_core,
    make_dependencies,
    make_native,
    make_wheel,
    no_fsync,  # noqa: F401
    serve,
    snapshot,
)

pytestmark = on_the_manuals_platform

LINUX = "linux-x86_64"
CUBLAS = "nvidia_cublas-13.2.0-py3-none-manylinux_2_27_x86_64.whl"
EXTRAS = ["huggingface-hub>=0.30; extra == 'hub'", "compiler; extra == 'build'"]


@pytest.fixture
def public(tmp_path, monkeypatch):
    """Written by `index` itself, so it has hashes and metadata files as the public index does."""
    wheels = tmp_path / "vendors"
    make_dependencies(wheels)
    needs = ["tqdm", "colorama; os_name == 'nt'", "pytest; extra == 'testing'"]
    make_wheel(wheels, "huggingface-hub", "1.0", requires=needs)
    for name in ("tqdm", "colorama", "pytest", "compiler"):
        make_wheel(wheels, name, "1.0")
    make_native(wheels, "0.1", LINUX, "cpu")
    with serve(tmp_path / "public") as host:
        index(wheels, host.folder)
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("PIP_INDEX_URL", f"{host.url}simple/")
        monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(dependencies, "PYTHONS", ())
        yield host


@pytest.fixture
def dist(tmp_path):
    make_core(tmp_path / "dist", "1.0.0", more=EXTRAS)
    for backend in ("cpu", "cuda13"):
        make_native(tmp_path / "dist", "1.0.0", LINUX, backend)
    return tmp_path / "dist"


def test_linked_wheels_are_not_downloaded_and_install_from_their_own_address(
    public, dist, tmp_path, monkeypatch
):
    fetched = []
    monkeypatch.setattr(public.RequestHandlerClass.func, "copyfile", recording(fetched))
    with serve(tmp_path / "site") as site:
        listing = index(dist, site.folder, url=site.url, dependencies="link")
        assert {name.split("-")[0].lower() for name in fetched if name.endswith(".whl")} == {
            "jinja2",
            "markupsafe",
        }
        linked = {name: wheel for name, wheel in listing.wheels.items() if wheel.base_url}
        assert {w.name for w in linked.values()} == {"nvidia-cublas", "huggingface-hub", "tqdm"}
        assert not linked.keys() & snapshot(site.folder / "files").keys()
        content = (public.folder / "files" / CUBLAS).read_bytes()
        assert address(linked[CUBLAS], site.url) == f"{public.url}files/{CUBLAS}"
        assert linked[CUBLAS].sha256 == hashlib.sha256(content).hexdigest()
        assert linked[CUBLAS].size == len(content)

        pinned = f"-r {site.url}requirements/1.0.0/{LINUX}-cuda13.txt"
        consumer = Consumer(tmp_path, site.url, f"{site.url}simple/")
        consumer.sh(f'pip install {pinned}\nuv pip install "llama[hub]==1.0.0"')
        assert {"nvidia_cublas", "huggingface_hub", "tqdm"} < consumer.installed().keys()

        (public.folder / "files" / CUBLAS).write_bytes(content[:10] + b"\1" + content[11:])
        again = f"pip download --no-cache-dir --dest wheels {pinned}"
        assert "hash" in consumer.sh(again, status=1).lower()


def recording(names):
    """For a static host: notes each file whose content it sends."""

    def copyfile(handler, source, output):
        names.append(handler.path.rpartition("/")[2])
        shutil.copyfileobj(source, output)

    return copyfile


def test_copied_wheels_make_the_hub_extra_install_from_the_index_alone(public, dist, tmp_path):
    make_wheel(dist, "tqdm", "0.9")
    with serve(tmp_path / "site") as site:
        listing = index(dist, site.folder, url=site.url, dependencies="copy")
        public.requests.clear()
        consumer = Consumer(tmp_path, site.url, f"{site.url}simple/")
        consumer.sh('pip install "llama[hub,cuda13]==1.0.0"')
    assert consumer.installed()["tqdm"] == "0.9", "the folder's own wheel comes first"
    assert not public.requests
    assert not listing.named("compiler")


def test_without_the_option_the_extra_that_will_not_install_is_named(dist, tmp_path, capsys):
    make_dependencies(dist)
    index(dist, tmp_path / "site")
    said = capsys.readouterr().err
    assert f"llama[hub]==1.0.0 does not install from this index alone on {LINUX}" in said
    assert "huggingface-hub>=0.30" in said
    assert "[build]" not in said


def from_this_disk(public, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", (public.folder / "simple").as_uri())


def without_a_hash(public, monkeypatch):
    page = public.folder / "simple/nvidia-cublas/index.html"
    page.write_text(page.read_text().replace("#sha256=", "#"))


def gone(public, monkeypatch):
    (public.folder / "files" / CUBLAS).unlink()


@pytest.mark.parametrize(
    ("harm", "message"),
    [(from_this_disk, "on this machine"), (without_a_hash, "no SHA-256"), (gone, "404")],
)
def test_what_users_could_not_fetch_and_verify_is_not_linked(
    public, tmp_path, monkeypatch, harm, message
):
    dist = tmp_path / "dist"
    make_wheel(dist, "llama", "1.0.0")
    for backend in ("cpu", "cuda13"):
        make_native(dist, "1.0.0", LINUX, backend)
    harm(public, monkeypatch)
    with pytest.raises(BuildError, match=f"(?s){CUBLAS} cannot be linked.*{message}.*fix:"):
        index(dist, tmp_path / "site", dependencies="link")
    assert not (tmp_path / "site").exists()
