"""The release's source archive, and what `--source` makes of one."""

import os
import tarfile

import pytest

from llama_build import network
from llama_build.errors import BuildError, UsageError
from llama_build.matrix.load import load_matrix
from llama_build.matrix.recipes import read_recipes
from llama_build.source.fetch import pinned_tree
from llama_build.source.prepare import prepare_source
from llama_build.source.trees import NOTE, files_sha256
from llama_build.source.write_archive import write_archive
from support.environments import CHECKOUT
from support.toy_upstream import FILES, pinned_checkout, write_patch, write_tar


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    checkout = pinned_checkout(folder)
    checkout.recipes, checkout.cache = read_recipes(checkout.root / "recipes"), folder / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLAMA_BUILD_CACHE", str(checkout.cache))
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(checkout.sdists))
        checkout.source = prepare_source(checkout.recipes)
        checkout.archive = write_archive(load_matrix(checkout.project), checkout.source, folder)
    return checkout


@pytest.fixture
def elsewhere(release, tmp_path, monkeypatch):
    """Prepares a source with an empty cache and no downloads."""
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    with network.offline("nothing"):
        yield lambda origin, patches=None: prepare_source(release.recipes, str(origin), patches)


@pytest.fixture
def unpacked(release, tmp_path):
    with tarfile.open(release.archive) as tar:
        for member in tar:
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(tar.extractfile(member).read())
    return tmp_path / "llama-1.0.0-source"


def test_the_pin_holds_the_hash_of_the_real_files():
    recipes = read_recipes(CHECKOUT / "recipes")
    assert files_sha256(pinned_tree(recipes)) == recipes.upstream.files_sha256


def test_the_bytes_depend_on_the_files_alone(release, tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(release.cache))
    os.utime(release.source.tree / "toy.c", (1, 1))
    (release.source.tree / "LICENSE").chmod(0o600)
    monkeypatch.setattr("time.time", lambda: 2e9)
    again = write_archive(load_matrix(release.project), release.source, tmp_path)
    assert again.name == "llama-1.0.0-source.tar.gz"
    assert again.read_bytes() == release.archive.read_bytes()


def test_it_is_the_pinned_source_packed_or_not(release, elsewhere, unpacked):
    assert "with our patch" in (unpacked / "toy.c").read_text()
    for origin in (release.archive, unpacked):
        source = elsewhere(origin)
        assert source.is_pinned
        for name in ("key", "identity", "commit", "version", "patches", "overlay"):
            assert getattr(source, name) == getattr(release.source, name)
        assert files_sha256(source.tree) == files_sha256(release.source.tree)
    assert "with our patch" in (unpacked / "toy.c").read_text()


@pytest.mark.parametrize("name", ["LICENSE", "toy.c", "ours/answer.h", "added.c"])
def test_a_changed_file_is_built_but_never_as_the_release(release, elsewhere, unpacked, name):
    (unpacked / name).write_text("mine\n")
    source = elsewhere(unpacked)
    assert (source.tree / name).read_text() == "mine\n"
    assert not source.is_pinned
    assert source.key != release.source.key
    assert source.identity != release.source.identity
    assert (source.commit, source.patches) == (release.source.commit, release.source.patches)


def test_an_archive_of_format_1_is_built_as_it_is(elsewhere):
    source = elsewhere(CHECKOUT / "tests/data/ff33831/llama-1.0.0-source.tar.gz")
    assert "with our patch" in (source.tree / "toy.c").read_text()
    assert [patch.name for patch in source.patches] == ["1-ours.patch"]
    assert (source.commit, source.overlay) == ("1" * 40, ())
    assert not (source.tree / "ours").exists()


def test_own_patches_go_on_top(release, elsewhere, tmp_path):
    patch = write_patch(tmp_path / "mine/a.patch", ("LICENSE", "nobody", "me"))
    source = elsewhere(release.archive, patch.parent)
    assert not source.is_pinned
    assert [patch.name for patch in source.patches] == ["1-ours.patch", "a.patch"]
    assert (source.tree / "LICENSE").read_text() == "Copyright me\n"


def test_any_other_archive_is_patched_and_stays_in_its_folder(elsewhere, tmp_path):
    outside = {"../../../../escaped": "", str(tmp_path / "escaped"): ""}
    files = {f"llama.cpp-b1/{name}": text for name, text in FILES.items()}
    source = elsewhere(write_tar(tmp_path / "plain.tar.gz", files | outside))
    assert "with our patch" in (source.tree / "toy.c").read_text()
    assert not source.is_pinned
    assert not list(tmp_path.rglob("escaped"))


def test_what_is_no_source_archive_is_named(release, elsewhere, unpacked, tmp_path):
    for content in (b"", b"<html>", release.archive.read_bytes()[:400]):
        (tmp_path / "bad.tar.gz").write_bytes(content)
        with pytest.raises(BuildError, match=r"bad\.tar\.gz is not a whole tar archive"):
            elsewhere(tmp_path / "bad.tar.gz")
    with pytest.raises(UsageError, match=r"holds no llama\.cpp tree"):
        elsewhere(write_tar(tmp_path / "other.tar.gz", {"README": ""}))
    for text, message in (("[]", "is damaged"), ('{"format": 3}', "needs a newer llama-build")):
        (unpacked / NOTE).write_text(text)
        with pytest.raises(BuildError, match=message):
            elsewhere(unpacked)


def test_a_pin_with_a_stale_hash_stops_the_archive(release, tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(release.cache))
    measured = release.recipes.upstream.files_sha256
    release.edit("recipes/upstream.toml", measured, "0" * 64)
    try:
        with pytest.raises(BuildError, match=f'set files_sha256 = "{measured}"'):
            write_archive(load_matrix(release.project), release.source, tmp_path)
    finally:
        release.edit("recipes/upstream.toml", "0" * 64, measured)
    assert not list(tmp_path.iterdir())
