"""`llama-build release check`, with a `gh` that answers as GitHub's API is documented to."""

import json
import os
from dataclasses import replace

import pytest

from llama_build.__main__ import main
from llama_build.matrix.load import load_matrix
from llama_build.project import Project
from llama_build.release import check
from llama_build.release.github import Repository
from llama_build.release.plan import Plan
from support.checkouts import Checkout
from support.environments import CHECKOUT
from support.index_support import serve
from support.toy_upstream import call

INDEX = "https://owner.github.io/project/"
ROWS = """\
platform,backend,kind,optin,release
linux-x86_64,cpu,library,no,required
linux-x86_64,rocm,module,no,optional
linux-x86_64,cann-910b,module,no,off
"""
_GH = """#!/bin/sh
answer=$(jq --arg path "${2#repos/Owner/project}" '.[$path]' "$0.json")
case $answer in
  null) echo "gh: Not Found (HTTP 404)" >&2; exit 1 ;;
  403) echo "gh: Must have admin rights to Repository. (HTTP 403)" >&2; exit 1 ;;
esac
printf %s "$answer" | jq --raw-output "${5:-.}"
"""
WORKFLOWS = [
    {"path": f".github/workflows/{n}.yml", "state": "active"} for n in ("release", "index")
]
ABOUT = {"name": "project", "owner": {"login": "Owner"}, "default_branch": "main"}
RESTRICTED = {"deployment_branch_policy": {"protected_branches": False}}
ONLY_MAIN = {"branch_policies": [{"name": "main", "type": "branch"}]}
READY = {
    "": ABOUT | {"visibility": "public"},
    "/actions/permissions": {"enabled": True, "allowed_actions": "all"},
    "/actions/permissions/workflow": {"can_approve_pull_request_reviews": True},
    "/actions/workflows": {"workflows": WORKFLOWS},
    "/environments/github-pages": RESTRICTED,
    "/environments/github-pages/deployment-branch-policies": ONLY_MAIN,
    "/pages": {"build_type": "workflow", "html_url": INDEX},
    "/releases": [],
}


def variables(**values):
    listed = [{"name": name, "value": value} for name, value in values.items()]
    return {"/actions/variables": {"variables": listed}}


def release(tag, day, *assets):
    listed = [{"name": name} for name in assets]
    return {"tag_name": tag, "draft": not day, "published_at": day, "assets": listed}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """One that is ready to be tagged, under a name of its own."""
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    (checkout.root / "natives.csv").write_text(ROWS)
    checkout.edit("pyproject.toml", 'name = "llama"', 'name = "acme"')
    checkout.edit("pyproject.toml", f'index = "{Project(CHECKOUT).index}"', f'index = "{INDEX}"')
    call(Project(checkout.root), "matrix", "--write")
    return checkout


@pytest.fixture(scope="module")
def plan(checkout):
    matrix = load_matrix(Project(checkout.root))
    return Plan(matrix, matrix.rows)


@pytest.fixture
def github(tmp_path, monkeypatch):
    """Sets how the repository differs from one that is ready."""
    (tmp_path / "gh").write_text(_GH)
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def answer(changes):
        (tmp_path / "gh.json").write_text(json.dumps(READY | changes))
        return Repository("Owner/project")

    return answer


def said(findings):
    return [f"{'problem' if f.stops else 'note'}: {f.what} | {f.fix}" for f in findings]


def test_a_repository_that_is_ready_passes(checkout, github, capsys):
    draft = release("v1.0.0", None)
    github({"/releases": [release("old", "1"), release("v0.9", "2", "wheels.json"), draft]})
    call(Project(checkout.root), "release", "check", "--repo=Owner/project")
    assert capsys.readouterr().out == "Nothing was found that would stop v1.0.0.\n"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"": None}, "was not found"),
        ({"": ABOUT | {"visibility": "private"}}, "no attestations"),
        ({"/actions/permissions": {"enabled": False}}, "allow all actions"),
        ({"/actions/permissions": 403}, "as an administrator"),
        ({"/actions/workflows": {"workflows": WORKFLOWS[:1]}}, "index.yml is not an active"),
        ({"/pages": None}, "set the source to GitHub Actions"),
        ({"/pages": {"build_type": "legacy", "html_url": INDEX}}, "set the source"),
        (variables(INDEX_URL="https://example.org"), f"gh variable set INDEX_URL --body {INDEX}"),
        (
            variables(INDEX_URL="https://example.org")
            | {"/pages": {"build_type": "workflow", "html_url": "http://example.org/"}},
            'set index = "https://example.org/" under [tool.llama]',
        ),
        (variables(AUTHENTICODE_CERTIFICATE="PEM"), "gh secret set AUTHENTICODE_KEY"),
        (
            {
                "/environments/release": RESTRICTED,
                "/environments/release/deployment-branch-policies": ONLY_MAIN,
            },
            "release, add a tag rule for v*",
        ),
        (
            variables(AUTHENTICODE_COMMAND="sign {file}")
            | {"/environments/signing": RESTRICTED}
            | {"/environments/signing/deployment-branch-policies": ONLY_MAIN},
            "signing, add a tag rule for v*",
        ),
        ({"/releases": [release("v1.0.0", "1", "wheels.json")]}, "already a release v1.0.0"),
        ({"/git/ref/tags/v1.0.0": {"ref": "refs/tags/v1.0.0"}}, "pushing it starts nothing"),
        (
            {"/releases": [release("v0.8", "2"), release("v0.9", "1", "wheels.json")]},
            "the newest release, v0.8, has no wheels.json",
        ),
    ],
)
def test_each_setting_that_would_stop_it_is_named_with_its_fix(plan, github, changes, expected):
    (finding,) = said(check.check_repository(plan, github(changes), ""))
    assert finding.startswith("problem: ")
    assert expected in finding


@pytest.mark.parametrize(("status", "count"), [("online", 0), ("offline", 1)])
def test_a_row_that_is_on_needs_its_runner(plan, github, status, count):
    runners = {"runners": [{"status": status, "labels": [{"name": "CANN"}]}]}
    every_row = replace(plan, named=True)
    found = said(check.check_repository(every_row, github({"/actions/runners": runners}), ""))
    assert ["cann-910b would wait 24 hours" in line for line in found] == [True] * count


def test_pypi_needs_a_project_for_every_name(plan, github, tmp_path):
    (tmp_path / "simple/acme-natives-cpu").mkdir(parents=True)
    with serve(tmp_path / "simple") as pypi:
        repository = github(variables(PUBLISH_TO_PYPI="true"))
        problem, note = said(check.check_repository(plan, repository, pypi.url))
    assert "3 of the 4 names" in problem
    assert "only one: acme, acme-natives-cann-910b, acme-natives-rocm |" in problem
    assert note.startswith("note: PyPI does not show who may publish")


def test_the_checkouts_own_faults_are_found(tmp_path):
    edited = Checkout(tmp_path)
    (tmp_path / "natives.csv").write_text(ROWS)
    edited.edit("pyproject.toml", 'version = "1.0.0"', 'version = "1.1-rc1"')
    edited.append("recipes/backends/rocm.toml", '[downloads.x]\n"https://example.org/x.zip" = ""')
    matrix = load_matrix(Project(tmp_path))
    version, generated, pin = said(check.check_checkout(Plan(matrix, matrix.rows)))
    assert 'set version = "1.1rc1"' in version
    assert "matrix --write" in generated
    assert "linux-x86_64/rocm has no pin for https://example.org/x.zip" in pin


def test_the_taken_name_is_refused_without_asking_pypi_and_the_status_is_1(github, capsys):
    github(variables(PUBLISH_TO_PYPI="true"))
    assert main(["release", "check", "--repo=Owner/project", "--pypi=no address"]) == 1
    assert "problem: on PyPI, the name llama is somebody else's\n  fix: " in capsys.readouterr().out


def test_without_gh_the_check_says_so(plan, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (finding,) = said(check.check_repository(plan, Repository(), ""))
    assert "gh is not installed" in finding
