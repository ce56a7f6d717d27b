"""`llama-build bump` between two real releases, on a copy of the checkout."""

import re
import shutil

import pytest
import tomlkit

from llama_build.bump.pending import Pending
from llama_build.matrix.recipes import read_recipes
from llama_build.project import Project
from llama_build.source.fetch import pinned_tree
from llama_build.source.patches import our_patches
from llama_build.source.prepare import prepare_source
from llama_build.source.trees import copy_tree
from support.checkouts import Checkout
from support.index_support import snapshot
from support.toy_upstream import git

OLDER = "0.3.36", "--sha256", "832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e"
NEWER = "0.3.38", "--sha256", "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"


# A place is one conflict within a file, or a file that the other release lacks.
MOST_PLACES = 17


@pytest.mark.timeout(1200)
def test_the_real_patches_are_rebased_onto_the_neighbouring_release(tmp_path):
    """Each conflict is settled for upstream's side. So hooks are lost, and that must be seen."""
    checkout = Checkout(tmp_path)
    checkout.env["PYTHONDONTWRITEBYTECODE"] = "1"
    before, folder = snapshot(tmp_path), Pending.of(Project(tmp_path)).repository.folder
    try:
        result, places = checkout.llama_build("bump", *OLDER, status=1), 0
        assert "set aside" not in result.stdout
        while " conflicts in " in result.stderr:
            for name in git(folder, "diff", "--name-only", "--diff-filter=U").splitlines():
                places += (folder / name).read_text().count("\n<<<<<<< ") or 1
                if git(folder, "ls-tree", "HEAD", name):
                    git(folder, "checkout", "--ours", name)
                else:
                    (folder / name).unlink()
            result = checkout.llama_build("bump", "--continue", status=1)
        assert 0 < places <= MOST_PLACES
        assert snapshot(tmp_path) == before
        assert "has 0 uses of hook_connection" in result.stderr

        unused = set(re.findall(r"has \d+ uses of (\w+)", result.stderr))
        for name in git(folder, "diff", "--name-only", "--diff-filter=A", "upstream").splitlines():
            if unused.intersection(re.findall(r"\w+", (folder / name).read_text())):
                (folder / name).unlink()
        git(folder, "commit", "--all", "-m", "Drop what is no longer called")
        checkout.llama_build("bump", "--continue")
    finally:
        checkout.llama_build("bump", "--abort")
    source = prepare_source(read_recipes(tmp_path / "recipes"))
    assert source.commit.startswith("0c1e57098")
    assert "hook_lanes_compute" in (source.tree / "ggml/src/ggml-cpu/ggml-cpu.c").read_text()


@pytest.mark.timeout(1200)
def test_the_change_in_llama_context_params_is_reported(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.env["PYTHONDONTWRITEBYTECODE"] = "1"
    # The report of the way there and back is the subject here, so nothing is to conflict.
    for name in ("patches", "overlay"):
        shutil.rmtree(tmp_path / "recipes" / name)
    checkout.llama_build("bump", *NEWER)
    newer = snapshot(tmp_path)

    checkout.llama_build("bump", *OLDER)
    assert read_recipes(tmp_path / "recipes").upstream.commit.startswith("0c1e57098")
    assert "defrag_thold" in (tmp_path / "packages/core/llama/capi.py").read_text()

    report = checkout.llama_build("bump", *NEWER).stdout
    for name in ("`struct llama_context_params`", "class `llama_context_params`"):
        (line,) = (line for line in report.splitlines() if line.startswith(f"- {name} changes"))
        for change in ("loses `defrag_thold`", "gains `moe_cache_size`", "gains `moe_cache_cpu_"):
            assert change in line
    assert "- function `llama_n_vocab` disappears" in report
    assert snapshot(tmp_path) == newer


@pytest.mark.timeout(1200)
def test_the_pinned_source_as_a_tag_with_two_releases_of_llama_cpp_python(tmp_path):
    """As `llama.load_llama_cpp()` judges them: tests/slow/core has the older one's refusal."""
    checkout, repository = Checkout(tmp_path / "checkout"), tmp_path / "git"
    recipes = read_recipes(checkout.root / "recipes")
    copy_tree(pinned_tree(recipes), repository)
    for arguments in (["init"], ["add", "--force", "."], ["commit", "-m", "all"], ["tag", "v99.0"]):
        git(repository, *arguments)
    command = ["bump", "--tags", repository.as_uri(), "--dry-run"]
    report = checkout.llama_build(*command).stdout
    assert report.count(".patch`: applies") == len(our_patches(recipes))
    supported = recipes.upstream.llama_cpp_python
    assert f"- `{supported.requirement}` still fits" in report

    pin = checkout.root / "recipes/upstream.toml"
    document = tomlkit.parse(pin.read_text())
    document["llama_cpp_python"].update(
        requirement=f"llama-cpp-python=={OLDER[0]}", sha256=OLDER[2]
    )
    pin.write_text(tomlkit.dumps(document))
    verdict = checkout.llama_build(*command).stdout.split("## llama-cpp-python")[1].split("##")[0]
    assert "**no longer fits**" in verdict
    assert "function `llama_load_model_from_file` is gone" in verdict
