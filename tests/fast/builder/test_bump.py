"""`llama-build bump`, on copies of the checkout that pin a toy upstream."""

import errno
import json
import shutil
from pathlib import Path

import pytest
import tomlkit

from llama_build.bump.pending import Pending
from llama_build.bump.report import shortened
from llama_build.errors import BuildError, UsageError
from llama_build.matrix.recipes import read_recipes
from llama_build.project import Project
from llama_build.source.prepare import prepare_source
from support.environments import CHECKOUT, manual_page
from support.index_support import snapshot
from support.toy_upstream import (
    FILES,
    OUR_EDIT,
    call,
    edited,
    git,
    pinned_checkout,
    write_patch,
    write_sdist,
    write_tree,
)

HEADER, VARIANTS = "include/llama.h", "ggml/src/CMakeLists.txt"
LATER = edited(
    ("CMakeLists.txt", "MAJOR 3", "MAJOR 4"),
    ("CMakeLists.txt", "GGML_OPENMP", "GGML_THREADS"),
    (HEADER, "{ LLAMA_FAST", "{ LLAMA_AUTO, LLAMA_FAST"),
    (HEADER, "  float ratio;", "  double ratio;\n  char * name;"),
    (HEADER, "params);", "params, int n);"),
    (HEADER, "llama_old", "llama_new"),
    (VARIANTS, "(sse42 SSE42)", "(zen9 AVX)"),
    (VARIANTS, "SSE42 AVX", "SSE42 AVX FMA"),
)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bump")
    checkout = pinned_checkout(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLAMA_BUILD_CACHE", str(folder / "cache"))
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(checkout.sdists))
        call(checkout.project, "matrix", "--write")
        checkout.second_sha256 = write_sdist(checkout.sdists, "2", LATER)
        yield checkout


@pytest.fixture
def project(template, tmp_path):
    return Project(shutil.copytree(template.root, tmp_path / "checkout"))


def recipes_of(project):
    return read_recipes(project.root / "recipes")


def pin_of(project):
    return recipes_of(project).upstream


def source_of(project):
    return prepare_source(recipes_of(project))


def set_in_pin(project, **values):
    path = project.root / "recipes/upstream.toml"
    path.write_text(tomlkit.dumps(tomlkit.parse(path.read_text()).unwrap() | values))


def catalog_of(project):
    return json.loads((project.package("llama_loader") / "formats/catalog.json").read_text())


def commit_to(repository, files, *tag):
    """Commits the files, tags them as the arguments of `git tag` say, and returns the commit."""
    write_tree(repository, files)
    for arguments in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "a change"]):
        git(repository, *arguments)
    if tag:
        git(repository, "tag", *tag)
    return git(repository, "rev-parse", "HEAD")


def section(report, heading):
    return report.split(f"## {heading}\n\n")[1].split("\n\n")[0].splitlines()


def test_the_newest_sdist_is_pinned_and_every_change_reported(project, template, tmp_path, capsys):
    call(project, "bump", "--report", tmp_path / "report.md")
    report = capsys.readouterr().out
    assert (tmp_path / "report.md").read_text() == report
    assert report.startswith("# Move llama.cpp to 222222222 (carrier==2)\n")
    assert section(report, "Patches") == ["- `1-ours.patch`: applies"]
    assert section(report, "Changes to `capi`, for the changelog") == [
        "- class `llama_params` changes: gains `name` (`POINTER(c_char)`) after `ratio`; "
        "`ratio` was `c_float`, is now `c_double`",
        "- function `llama_run` changes: was `(llama_params) -> c_int32`, "
        "is now `(llama_params, c_int32) -> c_int32`",
        "- function `llama_old` disappears",
    ]
    assert section(report, "`capi` constants with another value") == ["`LLAMA_FAST`, `LLAMA_SLOW`"]
    assert section(report, "CPU variants") == [
        "- variant `sandybridge` changes: was `AVX SSE42`, is now `AVX FMA SSE42`",
        "- variant `sse42` is gone",
        "- variant `zen9` is new: `AVX`",
    ]
    for text in (
        "linux-x86_64.toml` lists the variant `sse42`, which is gone",
        "the recipes set `GGML_OPENMP`",
        "`enum llama_mode` changes: gains `LLAMA_AUTO` (`0`); `LLAMA_FAST` was `0`, is now `1`",
        "`struct llama_params` changes: gains `name` (`char *`) after `ratio`",
        "function `llama_new` is new",
    ):
        assert text in report

    pin = pin_of(project)
    assert (pin.commit, pin.version) == ("2" * 40, "4-dev")
    assert (pin.sdist_requirement, pin.sdist_sha256) == ("carrier==2", template.second_sha256)
    assert pin.settings == pin_of(template.project).settings
    assert "llama_new" in (project.package("llama") / "capi.pyi").read_text()
    catalog = catalog_of(project)
    assert (catalog["upstream"]["commit"], catalog["abi"]) == (pin.commit, source_of(project).abi)

    after = snapshot(project.root)
    call(project, "matrix", "--write")
    call(project, "bump")
    assert "`carrier==2` is the newest release" in capsys.readouterr().out
    assert snapshot(project.root) == after


def test_a_git_commit_is_pinned_and_an_absorbed_patch_deleted(project, tmp_path, capsys):
    tree = tmp_path / "git"
    commit = commit_to(tree, edited(OUR_EDIT))
    before = snapshot(project.root)
    call(project, "bump", f"git+{tree.as_uri()}@{commit}", "--dry-run")
    assert "would delete" in capsys.readouterr().err
    assert snapshot(project.root) == before

    call(project, "bump", f"git+{tree.as_uri()}@{commit}")
    assert "`1-ours.patch`: absorbed by upstream" in capsys.readouterr().out
    source = source_of(project)
    assert (source.identity, source.patches, source.is_pinned) == (commit, (), True)
    assert (pin_of(project).git_url, pin_of(project).sdist_requirement) == (tree.as_uri(), "")
    with pytest.raises(UsageError, match="not an sdist"):
        call(project, "bump")


def test_the_newest_release_tag_is_followed_and_never_backwards(project, tmp_path, capsys):
    repository = tmp_path / "git"
    set_in_pin(project, repository=repository.as_uri())
    commit_to(repository, FILES, "v3.9.0")
    tenth = edited(("CMakeLists.txt", "MAJOR 3", "MAJOR 10"))
    released = commit_to(repository, tenth, "--annotate", "-m", "a release", "v10.0.0")
    commit_to(repository, tenth, "v11.0.0-rc1")
    nightly = commit_to(repository, tenth, "b20000")
    call(project, "bump", "--tags")
    assert capsys.readouterr().out.startswith(f"# Move llama.cpp to {released[:9]} (v10.0.0)\n")
    assert (source_of(project).commit, pin_of(project).git_url) == (released, repository.as_uri())

    def assert_stays(*url):
        before = snapshot(project.root)
        call(project, "bump", "--tags", *url)
        assert "is the newest release" in capsys.readouterr().out
        assert snapshot(project.root) == before

    assert_stays()
    call(project, "bump", f"git+{repository.as_uri()}@{nightly}")
    assert_stays()
    commit_to(tmp_path / "older", FILES, "v9.0.0")
    assert_stays((tmp_path / "older").as_uri())


def test_a_repository_with_nightly_tags_alone_and_one_with_none(project, tmp_path):
    url = (tmp_path / "git").as_uri()
    commit_to(tmp_path / "git", FILES, "experiment")
    with pytest.raises(BuildError, match="has no release tag"):
        call(project, "bump", "--tags", url)
    commit_to(tmp_path / "git", FILES, "b999")
    newest = commit_to(tmp_path / "git", FILES, "b1000")
    call(project, "bump", "--tags", url)
    assert pin_of(project).commit == newest


def test_a_speed_patch_is_set_aside_and_named_until_it_returns(project, tmp_path, capsys):
    patch = project.root / "recipes/patches/2-speed.patch"
    content = write_patch(patch, ("LICENSE", "nobody", "nobody, faster"), kind="speed").read_bytes()
    tree = write_tree(tmp_path / "next", edited(("LICENSE", "nobody", "somebody")))
    assert [each.name for each in prepare_source(recipes_of(project), str(tree)).patches] == [
        "1-ours.patch"
    ]
    call(project, "bump", tree)
    _, named, reason = section(capsys.readouterr().out, "Patches")
    assert named.startswith("- `2-speed.patch`: **set aside**")
    assert reason == "  - in `LICENSE`"
    assert [each.name for each in source_of(project).patches] == ["1-ours.patch"]
    assert patch.with_name("2-speed.patch.set-aside").read_bytes() == content
    call(project, "bump", tree)
    assert "- `2-speed.patch`: still set aside" in capsys.readouterr().out


def test_the_report_says_whether_llama_cpp_python_still_fits(project, template, tmp_path, capsys):
    binding = "LLAMA_SLOW = 1\nclass llama_params: ...\ndef llama_run(params): ...\n"
    sha256 = write_sdist(template.sdists, "0", own_files={"llama_cpp/llama_cpp.py": binding})
    supported = {"requirement": "carrier==0", "sha256": sha256, "fits": True}
    set_in_pin(project, llama_cpp_python=supported)

    def said_after(files):
        commit = commit_to(tmp_path / "git", files)
        call(project, "bump", f"git+{(tmp_path / 'git').as_uri()}@{commit}")
        lines = section(capsys.readouterr().out, "llama-cpp-python")
        return [line.partition(":")[0] for line in lines], catalog_of(project)["llama_cpp_python"]

    assert said_after(LATER) == (
        [
            "- `carrier==0` **no longer fits**",
            "  - class `llama_params` changes",
            "  - function `llama_run` changes",
            "- it holds old values of `LLAMA_SLOW`",
        ],
        "",
    )
    without_an_unused_name = edited((HEADER, "llama_old", "llama_new"))
    assert said_after(without_an_unused_name) == (["- `carrier==0` still fits"], "carrier==0")
    call(project, "bump", "carrier==2")
    assert catalog_of(project)["llama_cpp_python"] == "carrier==2"


def test_the_manual_installs_the_supported_llama_cpp_python():
    pin = read_recipes(CHECKOUT / "recipes").upstream
    assert f" {pin.llama_cpp_python.requirement}\n" in manual_page("llama-cpp-python")


def test_a_folder_is_pinned_by_its_files(project, tmp_path, capsys):
    tree = write_tree(tmp_path / "mine", LATER)
    call(project, "bump", tree)
    assert pin_of(project).folder == "../mine"
    assert "with our patch" in (source_of(project).tree / "toy.c").read_text()
    assert "as upstream wrote it" in (tree / "toy.c").read_text()

    write_tree(tree, edited((HEADER, "llama_new", "llama_newer"), files=LATER))
    with pytest.raises(BuildError, match="has other files than"):
        source_of(project)
    capsys.readouterr()
    call(project, "bump", tree)
    report = capsys.readouterr().out
    assert "function `llama_new` disappears" in report
    assert section(report, "C API")[0].startswith("Not compared")
    assert "llama_newer" in (source_of(project).tree / HEADER).read_text()


def stopped(project, *words, match):
    """Runs a bump that has to stop and change nothing. Returns the folder that it names."""
    before = snapshot(project.root)
    with pytest.raises(BuildError, match=match) as raised:
        call(project, "bump", *words)
    assert snapshot(project.root) == before
    folder = Pending.of(project).repository.folder
    assert f"where: {folder}\n" in str(raised.value)
    return folder


def test_a_change_beside_a_patch_merges_and_a_moved_file_is_followed(project, tmp_path, capsys):
    lines = "".join(f"line {number}\n" for number in range(9))
    first = write_tree(tmp_path / "first", FILES | {"notes": lines})
    call(project, "bump", first)
    write_patch(
        project.root / "recipes/patches/2-notes.patch", ("notes", "4", "four"), {"notes": lines}
    )
    call(
        project, "bump", write_tree(tmp_path / "next", FILES | {"moved": lines.replace("2", "two")})
    )
    assert "- `2-notes.patch`: applies" in capsys.readouterr().out
    source = source_of(project)
    assert (source.tree / "moved").read_text() == lines.replace("2", "two").replace("4", "four")
    assert (source.tree / "ours/answer.h").exists()


@pytest.fixture
def conflicting(project, tmp_path):
    """A tree on which both of two patches conflict."""
    write_patch(project.root / "recipes/patches/2-other.patch", ("LICENSE", "nobody", "somebody"))
    edits = ("toy.c", "upstream wrote", "upstream rewrote"), ("LICENSE", "nobody", "all")
    return write_tree(tmp_path / "next", edited(*edits, files=LATER))


def test_conflicts_are_mended_one_by_one_and_change_nothing_until_the_last(
    project, conflicting, capsys
):
    folder = stopped(project, conflicting, match=r"1-ours\.patch conflicts in toy\.c\n.*2-other")
    assert section(capsys.readouterr().out, "Patches") == [
        "- `1-ours.patch`: **conflicts**",
        "  - in `toy.c`",
        "- `2-other.patch`: **conflicts**",
        "  - in `LICENSE`",
    ]
    assert "<<<<<<< " in (folder / "toy.c").read_text()
    stopped(project, "--continue", match=r"1-ours\.patch conflicts")

    write_tree(folder, {"toy.c": FILES["toy.c"].replace("as upstream wrote it", "mended")})
    write_tree(folder, {"ours/answer.h": "#define ANSWER 43\n"})
    stopped(project, "--continue", match=r"2-other\.patch conflicts in LICENSE")
    git(folder, "rebase", "--skip")
    call(project, "bump", "--continue")
    ours, other = section(capsys.readouterr().out, "Patches")
    assert ours == "- `1-ours.patch`: applies, with other lines than before"
    assert other.startswith("- `2-other.patch`: **dropped**")
    source = source_of(project)
    assert (source.version, [patch.kind for patch in source.patches]) == ("4-dev", ["mend"])
    assert "mended" in (source.tree / "toy.c").read_text()
    assert "43" in (project.root / "recipes/overlay/ours/answer.h").read_text()
    assert not folder.exists()
    with pytest.raises(UsageError, match="none to continue"):
        call(project, "bump", "--continue")


def test_work_on_a_stopped_bump_is_lost_only_on_request(project, conflicting):
    with pytest.raises(BuildError, match="without --dry-run"):
        call(project, "bump", conflicting, "--dry-run")
    assert not Pending.of(project).repository.folder.exists()
    stopped(project, conflicting, match="conflicts")
    folder = stopped(project, conflicting, match="conflicts")
    (folder / "toy.c").write_text("half mended\n")
    with pytest.raises(UsageError, match="is being mended"):
        call(project, "bump", conflicting)
    assert (folder / "toy.c").read_text() == "half mended\n"
    call(project, "bump", "--abort")
    assert not folder.exists()


def test_continuing_takes_no_markers_and_undoes_no_other_change(project, conflicting):
    folder = stopped(project, conflicting, match="conflicts")
    git(folder, "rebase", "--abort")
    stopped(project, "--continue", match=r"1-ours\.patch conflicts")
    git(folder, "add", "toy.c")
    stopped(project, "--continue", match=r"2-other\.patch conflicts")
    git(folder, "rebase", "--skip")
    with pytest.raises(BuildError, match="still has the markers"):
        call(project, "bump", "--continue")
    write_tree(project.root / "recipes/overlay", {"ours/new.h": "\n"})
    with pytest.raises(BuildError, match="have changed since"):
        call(project, "bump", "--continue")


def test_a_file_that_upstream_has_deleted_does_not_become_ours(project, tmp_path):
    files = {name: text for name, text in FILES.items() if name != "toy.c"}
    folder = stopped(project, write_tree(tmp_path / "next", files), match=r"conflicts in toy\.c")
    stopped(project, "--continue", match=r"conflicts in toy\.c")
    (folder / "toy.c").unlink()
    call(project, "bump", "--continue")
    source = source_of(project)
    assert (source.patches, [each.name for each in source.overlay]) == ((), ["ours/answer.h"])


def test_a_hook_that_is_lost_while_mending_stops_the_bump(project, conflicting):
    hook = "// Called from toy.c\nstatic const char * hook_words(void);\n"
    write_tree(project.root / "recipes/overlay", {"ours/words.h": hook})
    calling = ("toy.c", '"as upstream wrote it"', "hook_words()")
    write_patch(project.root / "recipes/patches/1-ours.patch", calling)
    (project.root / "recipes/patches/2-other.patch").unlink()
    folder = stopped(project, conflicting, match="conflicts")
    git(folder, "checkout", "--ours", "toy.c")
    stopped(project, "--continue", match=r"toy\.c has 0 uses of hook_words")
    git(folder, "rm", "ours/words.h")
    git(folder, "commit", "-m", "Upstream has its own words")
    call(project, "bump", "--continue")
    assert not (project.root / "recipes/overlay/ours/words.h").exists()


@pytest.mark.parametrize("failure", [OSError(errno.EIO, "bad disk"), KeyboardInterrupt()])
def test_a_failure_between_two_files_undoes_the_first(project, tmp_path, monkeypatch, failure):
    tree, before = write_tree(tmp_path / "next", LATER), snapshot(project.root)
    replace, written = Path.replace, []

    def fail_the_third(path, target):
        if path.suffix == ".part" and project.root in path.parents:
            written.append(target)
            if len(written) == 3:
                raise failure
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", fail_the_third)
    with pytest.raises(type(failure)):
        call(project, "bump", tree)
    assert snapshot(project.root) == before


@pytest.mark.parametrize(
    ("words", "error", "message"),
    [
        (["2", "--sha256", "0" * 64], BuildError, "DO NOT MATCH THE HASHES"),
        (["2", "--sha256", "abc"], UsageError, "64 hexadecimal digits"),
        (["git+file:///nowhere@main"], UsageError, "with the full commit"),
        ([""], UsageError, "is not a VERSION"),
        ([f"git+file:///nowhere@{'a' * 40}"], BuildError, "fetching aaaaaaaaa"),
        (["--tags"], UsageError, "needs a URL"),
        (["--tags", "file:///nowhere"], BuildError, "listing the tags"),
        (["--tags", "https://me:secret@127.0.0.1:9/"], UsageError, "leave the login"),
        (["broken"], BuildError, "cannot parse the headers"),
    ],
)
def test_a_bad_target_changes_nothing(project, tmp_path, monkeypatch, words, error, message):
    write_tree(tmp_path / "broken", edited((HEADER, "int size;", "no C at all")))
    monkeypatch.chdir(tmp_path)
    before = snapshot(project.root)
    with pytest.raises(error, match=message):
        call(project, "bump", *words)
    assert snapshot(project.root) == before


def test_a_long_report_still_fits_a_pull_request():
    text = shortened("- a line\n" * 20_000)
    assert len(text) < 65_536
    assert text.endswith("- a line\n\nCut here. `llama-build bump` prints the whole report.\n")
