"""Fetching and patching, with a small stand-in for upstream."""

import hashlib
import io
import shutil
import tarfile
from dataclasses import replace

import pytest

from llama_build.errors import BuildError
from llama_build.matrix.recipes import read_recipes
from llama_build.source.prepare import prepare_source
from support.environments import CHECKOUT, run
from support.toy_upstream import write_tree

PATCH = "--- a/include/llama.h\n+++ b/include/llama.h\n@@ -1,2 +1,2 @@\n one\n-two\n+{}\n"
FILES = {"include/llama.h": "one\ntwo\n", "CMakeLists.txt": "set(LLAMA_VERSION_MAJOR 3)\n"}
BACKEND = """
import os
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    open(os.environ["RAN"], "w").close()
    os.mkdir(f"{folder}/carrier-1.dist-info")
    with open(f"{folder}/carrier-1.dist-info/METADATA", "w") as file:
        file.write("Metadata-Version: 2.1\\nName: carrier\\nVersion: 1\\n")
    return "carrier-1.dist-info"
"""


@pytest.fixture
def recipes(tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    (tmp_path / "recipes/patches").mkdir(parents=True)
    (tmp_path / "recipes/patches/1.patch").write_text(PATCH.format("three"))
    return replace(read_recipes(CHECKOUT / "recipes"), folder=tmp_path / "recipes")


@pytest.fixture
def tree(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).write_text(text)
    return tmp_path / "tree"


@pytest.fixture
def sdist(tmp_path, monkeypatch):
    """The only file that pip can find. Building its metadata leaves the file `ran`."""
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {f"vendor/llama.cpp/{name}": text for name, text in FILES.items()}
    files[".git/modules/vendor/llama.cpp/HEAD"] = "c" * 40 + "\n"
    (tmp_path / "index").mkdir()
    with tarfile.open(tmp_path / "index/carrier-1.tar.gz", "w:gz") as tar:
        for name, text in {**files, "pyproject.toml": system, "backend.py": BACKEND}.items():
            member = tarfile.TarInfo(f"carrier-1/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    monkeypatch.setenv("RAN", str(tmp_path / "ran"))
    return tmp_path / "index/carrier-1.tar.gz"


def pinned(recipes, sha256, commit="c" * 40):
    pin = {"sdist_requirement": "carrier==1", "sdist_sha256": sha256, "commit": commit}
    upstream = replace(recipes.upstream, **pin)
    return replace(recipes, upstream=upstream)


def test_only_the_vendored_tree_is_taken_and_it_is_patched(recipes, sdist, tmp_path):
    source = prepare_source(pinned(recipes, hashlib.sha256(sdist.read_bytes()).hexdigest()))
    assert sorted(path.name for path in source.tree.iterdir()) == ["CMakeLists.txt", "include"]
    assert (source.tree / "include/llama.h").read_text() == "one\nthree\n"
    assert (tmp_path / "ran").exists()


def test_an_sdist_with_another_hash_is_refused_before_it_runs(recipes, sdist, tmp_path):
    with pytest.raises(BuildError, match=hashlib.sha256(sdist.read_bytes()).hexdigest()):
        prepare_source(pinned(recipes, "0" * 64))
    assert not (tmp_path / "ran").exists()
    assert not list((tmp_path / "cache").rglob(".complete"))


def test_an_sdist_with_another_commit_is_refused(recipes, sdist):
    with pytest.raises(BuildError, match=r"at commit c{40}, but .* says d{40}"):
        prepare_source(pinned(recipes, hashlib.sha256(sdist.read_bytes()).hexdigest(), "d" * 40))


def test_the_real_sdist_needs_no_cmake_or_compiler(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    source = prepare_source(read_recipes(CHECKOUT / "recipes"))
    assert "hook_skips_device" in (source.tree / "ggml/src/ggml-backend-reg.cpp").read_text()


def test_a_local_tree_is_left_alone_and_known_by_its_content(recipes, tree):
    first = prepare_source(recipes, str(tree))
    assert (tree / "include/llama.h").read_text() == FILES["include/llama.h"]
    assert (first.commit, first.version) == ("unknown", "3-dev")
    for name in ("build/CMakeCache.txt", "env/pyvenv.cfg", "dist/a.whl", "models/a.gguf"):
        (tree / name).parent.mkdir()
        (tree / name).touch()
    assert prepare_source(recipes, str(tree)) == first
    (tree / "new.c").touch()
    assert prepare_source(recipes, str(tree)).identity != first.identity


def test_a_git_commit_is_fetched_exactly(recipes, tree):
    git = ["git", "-C", tree, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        run(*git, *arguments)
    commit = run(*git, "rev-parse", "HEAD").stdout.strip()
    assert prepare_source(recipes, str(tree)).commit == commit
    (tree / "include/llama.h").write_text("later\n")
    run(*git, "commit", "-am", "second")
    source = prepare_source(recipes, f"git+{tree.as_uri()}@{commit}")
    assert source.identity == commit
    assert (source.tree / "include/llama.h").read_text() == "one\nthree\n"


def test_a_moved_hunk_applies_also_in_a_cache_inside_a_repository(recipes, tree, tmp_path):
    run("git", "init", tmp_path)
    hunk = PATCH.replace("-1,2 +1,2", "-9,3 +9,3").format("three") + " end\n"
    (recipes.folder / "patches/1.patch").write_text(hunk)
    (tree / "include/llama.h").write_text("zero\none\ntwo\nend\n")
    patched = prepare_source(recipes, str(tree)).tree / "include/llama.h"
    assert patched.read_text() == "zero\none\nthree\nend\n"


@pytest.mark.parametrize("text", [PATCH.format("four"), "not a patch\n"])
def test_a_patch_that_does_not_apply_is_named_and_leaves_no_entry(recipes, tree, tmp_path, text):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/late.patch").write_text(text)
    with pytest.raises(BuildError, match=r"applying .*late\.patch failed"):
        prepare_source(recipes, str(tree), tmp_path / "mine")
    assert not [path for path in (tmp_path / "cache/sources").iterdir() if path.is_dir()]


def test_a_fork_may_hold_our_patch_already(recipes, tree):
    (tree / "include/llama.h").write_text("one\nthree\n")
    source = prepare_source(recipes, str(tree))
    assert (source.tree / "include/llama.h").read_text() == "one\nthree\n"
    assert [patch.name for patch in source.patches] == ["1.patch"]


def test_a_needed_patch_is_never_left_out_and_another_is_named_each_time(recipes, tree, capsys):
    (tree / "include/llama.h").write_text("one\nelse\n")
    with pytest.raises(BuildError, match=r"applying .*1\.patch failed"):
        prepare_source(recipes, str(tree))
    (recipes.folder / "patches/1.patch").write_text(f"Kind: mend\n---\n{PATCH.format('three')}")
    for _ in range(2):
        assert prepare_source(recipes, str(tree)).patches == ()
        assert "building without 1.patch" in capsys.readouterr().err


def test_a_fork_gets_the_overlay_and_keeps_its_own_copy_of_a_file(recipes, tree, capsys):
    write_tree(recipes.folder / "overlay", {"src/a.h": "ours", "src/b.h": "ours"})
    write_tree(tree, {"src/b.h": "mine"})
    patched = prepare_source(recipes, str(tree)).tree
    assert [(patched / "src" / name).read_text() for name in ("a.h", "b.h")] == ["ours", "mine"]
    assert "has its own src/b.h" in capsys.readouterr().err
    assert not (tree / "src/a.h").exists()
