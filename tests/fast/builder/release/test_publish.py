""".github/publish.py, against the replay's stand-ins for `gh` and for GitHub's limits."""

import importlib.util
import os
import sys
from itertools import pairwise
from types import SimpleNamespace

import pytest

from lib.replay import gh, github
from lib.replay.hosted import REPOSITORY, assets, state
from lib.replay.repository import git
from support.environments import CHECKOUT, run

SCRIPT = CHECKOUT / ".github/publish.py"
pytestmark = [
    pytest.mark.skipif(not SCRIPT.is_file(), reason="needs the repository's .github"),
    pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"),
]
FILES = {"wheels.json": "listing", "a.whl": "first", "b.whl": "second"}


def commit(workflow):
    state("repository/.github/workflows").mkdir(parents=True, exist_ok=True)
    state("repository/.github/workflows/release.yml").write_text(workflow)
    git("add", "--all")
    git("commit", "--quiet", "--message=Change")
    return git("rev-parse", "HEAD")


@pytest.fixture(autouse=True)
def runner(tmp_path, monkeypatch):
    """A job of the run for the tag v1."""
    monkeypatch.setenv("REPLAY_STATE", str(tmp_path))
    state("repository").mkdir()
    git("init", "--quiet", "--initial-branch=main")
    variables = {"GITHUB_SHA": commit("first"), "GITHUB_REF_NAME": "v1", "RELEASE": "v1"}
    variables |= {"GITHUB_REPOSITORY": REPOSITORY, "GH_REPO": REPOSITORY, "GH_TOKEN": "none"}
    variables |= {"PREVIOUS": "", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    git("tag", "v1")
    gh.write_program(tmp_path)


@pytest.fixture
def publish(tmp_path_factory):
    """Stages the files and publishes them, on the stand-in's clock. Returns the error, if any."""
    spec = importlib.util.spec_from_file_location("publish", SCRIPT)
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    script.time = SimpleNamespace(sleep=github.skip, time=github.now)

    def call(files=FILES, notes="Notes"):
        staged = tmp_path_factory.mktemp("staged")
        write(staged / "assets/1-other", files)
        (staged / "notes.md").write_text(notes)
        try:
            return script.Publisher(staged).run()
        except script.PublishError as error:
            return str(error)

    return call


def write(folder, files):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return sorted(folder.iterdir())


def served(tag="v1"):
    return {path.name: path.read_text() for path in assets(tag).glob("*")}


def uploads(since=0):
    done = (write["request"] for write in github.writes()[since:] if write["status"] == 201)
    return [request.removeprefix("POST ") for request in done]


def test_more_files_than_a_minute_or_a_page_takes_go_up_within_the_limits(publish):
    files = {f"{number}.whl": str(number) for number in range(103)}
    github.plan_faults({104: "revoked"})
    assert "HTTP 401" in publish(files)
    assert publish(files) is None
    assert (served(), sorted(uploads())) == (files, sorted(files))
    assert 403 not in [write["status"] for write in github.writes()]
    assert all(b["time"] - a["time"] >= 1 for a, b in pairwise(github.writes()))


def test_gh_release_create_hits_the_limit_and_leaves_nothing_published(tmp_path, monkeypatch):
    files = write(tmp_path / "many", {f"{number}.whl": "x" for number in range(206)})
    monkeypatch.setattr(github, "now", lambda: 0.0)
    with pytest.raises(SystemExit, match="secondary rate limit"):
        gh.main(["release", "create", "v1", *map(str, files)])
    assert (len(uploads()), served()) == (79, {})


@pytest.mark.parametrize(
    ("fault", "write"),
    [
        # The writes are: the draft, three uploads, the notes, and publishing.
        *(("lost answer", write) for write in (1, 3, 6)),
        *(("bad gateway", write) for write in (3, 6)),
        *((fault, 3) for fault in ("busy", "busy, no header", "quota", "damaged")),
    ],
)
def test_it_gets_past_a_temporary_failure_by_itself(publish, fault, write):
    github.plan_faults({write: fault})
    assert publish() is None
    assert (served(), len(github.releases())) == (FILES, 1)
    assert uploads() == ["a.whl", *["b.whl"] * (1 + (fault == "damaged")), "wheels.json"]


@pytest.mark.parametrize("fault", ["busy, no header", "quota"])
def test_the_stand_in_punishes_going_on_during_a_limit(fault):
    github.plan_faults({1: fault})
    assert github.request("POST", "releases", b"{}").status == 403
    github.skip(30)
    assert "Banned" in github.request("GET", "releases").body["message"]


def test_an_outage_ends_the_job_and_the_next_one_uploads_only_what_is_missing(publish):
    github.plan_faults(dict.fromkeys(range(3, 9), "bad gateway"))
    assert "Run this job again" in publish()
    assert (served(), uploads()) == ({}, ["a.whl"])
    assert publish() is None
    assert (served(), uploads()) == (FILES, ["a.whl", "b.whl", "wheels.json"])


def test_a_draft_follows_what_was_assembled_again(publish):
    github.plan_faults({6: "revoked"})
    assert publish(FILES | {"gone.whl": "left out"})
    done, again = len(github.writes()), FILES | {"b.whl": "rebuilt", "c.whl": "new"}
    assert publish(again, notes="Other notes") is None
    assert (served(), uploads(done)) == (again, ["b.whl", "c.whl"])
    assert github.published("v1")["body"].startswith("Other notes\n")


def test_a_published_release_is_never_written_to(publish):
    publish()
    done = github.writes()
    assert publish() is None
    assert "its b.whl is missing or not this one" in publish(FILES | {"b.whl": "rebuilt"})
    assert "its c.whl is missing" in publish(FILES | {"c.whl": "new"})
    assert (served(), github.writes()) == (FILES, done)


def test_a_row_is_added_after_the_workflows_have_changed(publish, monkeypatch):
    publish()
    later = commit("changed")
    refusal = run("gh", "release", "create", "x", "--target", os.environ["GITHUB_SHA"], status=1)
    assert "Resource not accessible by integration" in refusal.stderr
    monkeypatch.setenv("RELEASE", "added-2-to-v1")
    monkeypatch.setenv("PREVIOUS", "v1")
    assert publish({"c.whl": "new"}) is None
    assert served("added-2-to-v1") == {"c.whl": "new"}
    assert github.published("added-2-to-v1")["make_latest"] == "false"

    git("tag", "v2")
    for name, value in {"RELEASE": "v2", "GITHUB_REF_NAME": "v2", "GITHUB_SHA": later}.items():
        monkeypatch.setenv(name, value)
    assert "newest release is now added-2-to-v1" in publish()
    monkeypatch.setenv("PREVIOUS", "added-2-to-v1")
    assert publish() is None
    assert github.published("v2")["body"].endswith("Changes since v1")


def test_a_tag_that_has_moved_or_gone_is_not_published(publish):
    commit("changed")
    git("tag", "--force", "v1")
    assert "v1 has moved" in publish()
    git("tag", "--delete", "v1")
    assert "HTTP 422" in publish()
    assert served() == {}


def test_a_file_that_github_renames_is_not_published(publish):
    assert "renamed a-1!2.whl to a-1.2.whl" in publish({"a-1!2.whl": "epoch"})
    assert served() == {}


@pytest.mark.parametrize(("attempt", "output"), [(1, "release=v1"), (2, "published=true")])
def test_only_a_repeated_run_passes_over_its_published_release(publish, tmp_path, attempt, output):
    publish()
    env = {"GITHUB_OUTPUT": tmp_path / "output", "GITHUB_RUN_ATTEMPT": attempt}
    env["NEWEST"] = "max_by(.publishedAt).tagName"
    run("bash", SCRIPT.with_name("fetch-listing.sh"), cwd=tmp_path, env=env)
    assert (tmp_path / "output").read_text() == f"{output}\n"
