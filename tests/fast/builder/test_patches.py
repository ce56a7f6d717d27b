"""`llama-build patches` on a toy upstream, and the rules that our real patches keep."""

import json
import re
import shutil

import pytest

from llama_build.errors import BuildError, UsageError
from llama_build.matrix.recipes import read_recipes
from llama_build.project import Project
from llama_build.source.fetch import pinned_tree
from llama_build.source.hooks import lost_hooks
from llama_build.source.patches import our_patches, parse_patch, read_patch, set_aside_patches
from llama_build.source.prepare import prepare_source
from llama_build.source.trees import apply_patch
from support.checkouts import Checkout
from support.environments import CHECKOUT
from support.index_support import snapshot
from support.toy_upstream import call, git, pinned_checkout, write_patch, write_tree

RECIPES = read_recipes(CHECKOUT / "recipes")
# Each line in one of upstream's files is paid for again at every bump.
MOST_LINES = 1000


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A checkout, and the repository that it has checked out and exported once."""
    checkout, folder = pinned_checkout(tmp_path), tmp_path / "a repository"
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(checkout.sdists))
    call(checkout.project, "patches", "checkout", folder)
    call(checkout.project, "patches", "export", folder)
    return checkout.project, folder


def commit(folder, files, message):
    write_tree(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "-m", message)


def source_of(project):
    return prepare_source(read_recipes(project.root / "recipes"))


def test_a_commit_becomes_a_patch_and_its_new_files_the_overlay(toy, capsys):
    project, folder = toy
    first = (project.root / "recipes/patches/1-ours.patch").read_bytes()
    message = "Say whose it is, café\n\nSo that they know.\n\nKind: speed"
    commit(folder, {"LICENSE": "Copyright us\r\n", "ours/new.h": "\n"}, message)
    git(folder, "rm", "ours/answer.h")
    commit(folder, {}, "Only the overlay")
    call(project, "patches", "export", folder)

    source = source_of(project)
    assert [each.name for each in source.overlay] == ["ours/new.h"]
    assert (source.tree / "LICENSE").read_bytes() == b"Copyright us\r\n"
    assert (project.root / "recipes/patches/0001-ours.patch").read_bytes() == first
    call(project, "patches", "--json")
    _, listed = json.loads(capsys.readouterr().out)
    assert listed.pop("sha256") == source.patches[1].sha256
    assert listed == {
        "name": "0002-say-whose-it-is-caf.patch",
        "subject": "Say whose it is, café",
        "kind": "speed",
        "lines": 2,
        "files": ["LICENSE"],
    }
    before = snapshot(project.root)
    call(project, "patches", "checkout", folder.with_name("again"))
    call(project, "patches", "export", folder.with_name("again"))
    assert snapshot(project.root) == before


def test_an_export_that_would_lose_something_is_refused(toy):
    project, folder = toy

    def assert_refused(words, where=folder):
        before = snapshot(project.root)
        with pytest.raises(BuildError, match=words):
            call(project, "patches", "export", where)
        assert snapshot(project.root) == before

    assert_refused("is not a repository that", project.root)
    assert_refused("is not a repository that", folder / "nowhere")
    write_tree(folder, {"toy.c": "mine\n"})
    assert_refused("changes in no commit:\n M toy.c")
    commit(folder, {}, "Mine\n\nKind: sped")
    assert_refused("`Kind: sped`.*speed")
    write_tree(project.root / "recipes/overlay", {"ours/answer.h": "edited here\n"})
    assert_refused("have changed since")
    with pytest.raises(UsageError, match="not an empty folder"):
        call(project, "patches", "checkout", folder)


def test_the_overlay_replaces_no_file_of_upstreams(toy, tmp_path):
    project, _ = toy
    write_tree(project.root / "recipes/overlay", {"toy.c": "ours\n"})
    with pytest.raises(BuildError, match="would replace a file of upstream's"):
        source_of(project)
    with pytest.raises(BuildError, match="would replace a file of upstream's"):
        call(project, "patches", "checkout", tmp_path / "other")
    assert not (tmp_path / "other").exists()


def test_check_compiles_the_changed_files_and_names_an_error_in_the_overlay(tmp_path, capsys):
    checkout = pinned_checkout(tmp_path)
    recipes, pin = checkout.root / "recipes", '[folder]\npath = "../first"\n[cmake]'
    text = (recipes / "upstream.toml").read_text()
    (recipes / "upstream.toml").write_text(re.sub(r"(?s)\[sdist\].*\[cmake\]", pin, text))
    write_patch(recipes / "patches/1-ours.patch", ("toy.c", "const", '#include "ours/a.h"\nconst'))
    write_tree(recipes / "overlay", {"ours/a.h": "static int answer = 42;\n"})
    call(checkout.project, "patches", "check", "toy")
    assert "compiled 1 objects" in capsys.readouterr().err
    write_tree(recipes / "overlay", {"ours/a.h": "static int answer = renamed;\n"})
    with pytest.raises(BuildError, match=r"\n  ours/a\.h:1:\d+: error: .renamed. undeclared"):
        call(checkout.project, "patches", "check", "toy")


def test_only_the_diff_is_hashed():
    path = our_patches(RECIPES)[0]
    text, sha256 = path.read_bytes(), read_patch(path).sha256
    reworded = text.replace(b"Kind:", b"--- See below.\n\nKind:") + b"-- \n2.39.5\n\n"
    assert parse_patch("other", reworded).sha256 == sha256
    assert parse_patch("other", text.replace(b"\n+ ", b"\n+  ")).sha256 != sha256


def test_a_checkout_and_an_export_of_the_real_patches_change_no_byte(tmp_path):
    project = Project(Checkout(tmp_path / "checkout").root)
    before = snapshot(project.root / "recipes")
    call(project, "patches", "checkout", tmp_path / "tree")
    commits = int(git(tmp_path / "tree", "rev-list", "--count", "HEAD"))
    assert commits == 2 + len(our_patches(RECIPES))
    call(project, "patches", "export", tmp_path / "tree")
    assert snapshot(project.root / "recipes") == before


def test_our_patches_are_small_create_no_file_and_say_when_they_can_go():
    patches, pristine = list(map(read_patch, our_patches(RECIPES))), pinned_tree(RECIPES)
    assert sum(len(patch.lines) for patch in patches) <= MOST_LINES
    assert [path for each in patches for path in each.paths if not (pristine / path).exists()] == []
    for path in our_patches(RECIPES):
        assert "\nDrop this when " in path.read_text(), path
        assert f"\nKind: {read_patch(path).kind}\n" in path.read_text(), path


def test_every_hook_is_called_and_the_loss_of_any_patch_with_one_is_seen(tmp_path):
    source = prepare_source(RECIPES)
    overlay = [each.name for each in source.overlay]
    set_aside = [path.read_bytes() for path in set_aside_patches(RECIPES)]
    assert lost_hooks(source.tree, overlay, set_aside) == []

    for name in {path for change in source.changes for path in change.paths}:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source.tree / name, tmp_path / name)
    for path in reversed(our_patches(RECIPES)):
        before = lost_hooks(tmp_path, overlay)
        apply_patch(path, tmp_path, "--reverse")
        has_hook = any("hook_" in line for line in read_patch(path).lines)
        assert (lost_hooks(tmp_path, overlay) != before) == has_hook, path


def test_a_hook_must_say_who_calls_it(tmp_path):
    write_tree(tmp_path, {"ours.h": "void hook_quiet(void);\n"})
    assert lost_hooks(tmp_path, ["ours.h"]) == ["hook_quiet in ours.h has no `// Called from` line"]
