"""The hosted workflows cannot run here, so they are linted and held to the code that they call."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from llama_build.__main__ import _parser, main
from llama_build.matrix.recipes import read_recipes
from llama_build.project import Project
from llama_build.toolchains.conda import read_toolchain
from llama_loader.system.host import detect_host
from support.environments import CHECKOUT, run

GITHUB = CHECKOUT / ".github"
pytestmark = pytest.mark.skipif(not GITHUB.is_dir(), reason="needs the repository's .github")

TEXTS = {path.stem: path.read_text() for path in sorted(GITHUB.glob("workflows/*.yml"))}
WORKFLOWS = {name: yaml.safe_load(text) for name, text in TEXTS.items()}
UNSOUND = """
on: pull_request_target
jobs:
  greet:
    runs-on: ubuntu-24.04
    needs: nothing
    steps:
      - run: echo ${{ github.event.pull_request.title }} $UNQUOTED
"""


@pytest.fixture
def unsound(tmp_path):
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/unsound.yml").write_text(UNSOUND)
    return tmp_path / ".github/workflows/unsound.yml"


def commands(workflow):
    """Its `llama-build` command lines, with every optional part present."""
    for job in WORKFLOWS[workflow]["jobs"].values():
        for step in job["steps"]:
            for line in re.findall(r"llama-build ([^|\n]+)", step.get("run", "")):
                yield shlex.split(re.sub(r"\$\{\w+:\+([^}]+)\}", r"\1", line))


def waits_for(job):
    needs = WORKFLOWS["release"]["jobs"][job].get("needs", [])
    direct = [needs] if isinstance(needs, str) else needs
    return {*direct, *(earlier for name in direct for earlier in waits_for(name))}


@pytest.mark.skipif(detect_host().platform != "linux-x86_64", reason="needs linux-x86_64")
def test_actionlint_and_shellcheck_are_clean(unsound):
    recipes = read_recipes(CHECKOUT / "recipes")
    tools = read_toolchain(recipes, "actionlint", recipes.platforms["linux-x86_64"]).install()
    actionlint = [tools / "bin/actionlint", f"-shellcheck={tools / 'bin/shellcheck'}"]
    run(*actionlint, *GITHUB.glob("workflows/*.yml"), cwd=CHECKOUT)
    run(tools / "bin/shellcheck", *GITHUB.glob("*.sh"))
    found = run(*actionlint, unsound, status=1).stdout
    assert "[job-needs]" in found
    assert "[shellcheck]" in found


def test_zizmor_is_clean(unsound):
    zizmor = shutil.which("zizmor", path=Path(sys.executable).parent)
    options = ["--offline", "--persona=auditor", "--strict-collection", "--format=json"]
    assert json.loads(run(zizmor, *options, GITHUB).stdout) == []
    found = json.loads(run(zizmor, *options, unsound, status=None).stdout)
    assert "template-injection" in {finding["ident"] for finding in found}


def test_an_action_has_one_commit_and_dependabot_sees_it():
    files = [*GITHUB.glob("workflows/*.yml"), *GITHUB.rglob("action.yml")]
    used = {use for path in files for use in re.findall(r"uses: ([^.\s]\S+)", path.read_text())}
    assert all(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", use) for use in used), used
    assert len({use.partition("@")[0] for use in used}) == len(used)
    actions, _ = yaml.safe_load((GITHUB / "dependabot.yml").read_text())["updates"]
    watched = {path for name in actions["directories"] for path in CHECKOUT.glob(f".{name}/*.yml")}
    assert set(GITHUB.rglob("action.yml")) <= watched


@pytest.mark.parametrize("workflow", sorted(WORKFLOWS.keys() - {"index"}))
def test_llama_build_accepts_every_command_line(workflow):
    lines = list(commands(workflow))
    assert lines
    for words in lines:
        _parser(words[0]).parse_args(words)


def test_the_matrix_has_every_key_that_a_job_reads(capsys):
    assert main(["release", "rows", "--json"]) == 0
    read = set(re.findall(r"(?<![.\w])matrix\.(\w+)", "".join(TEXTS.values())))
    assert "runner" in read
    for row in json.loads(capsys.readouterr().out):
        assert all(row.get(key) for key in read), (row, read)


def test_nothing_is_published_unchecked_and_the_core_comes_last():
    assert waits_for("publish") == {"start", "build", "smoke", "assemble", "attest"}
    assert "publish" in waits_for("index")
    assert {"publish", "pypi-natives"} <= waits_for("pypi-core")
    jobs = WORKFLOWS["release"]["jobs"]
    assert "(github.event_name == 'push' || inputs.add != '')" in jobs["attest"]["if"]
    assert "&& vars.PUBLISH_TO_PYPI == 'true'" in jobs["pypi-natives"]["if"]
    # Past a failed row, only its own condition keeps a job from running, or lets it run.
    after = {"attest": "assemble", "publish": "attest", "pypi-core": "pypi-natives"}
    is_out = "(needs.publish.result == 'success' || needs.assemble.outputs.published == 'true')"
    for job in ("index", "pypi-natives"):
        assert jobs[job]["if"].startswith(f"${{{{ !cancelled() && {is_out}")
    for job, needed in (after | {"smoke": "start", "assemble": "start"}).items():
        assert jobs[job]["if"].startswith(
            f"${{{{ !cancelled() && needs.{needed}.result == 'success'"
        )
    assert {name for name, job in jobs.items() if "continue-on-error" in job} == {"build", "smoke"}
    assert "--passed" in next(words for words in commands("release") if "assemble" in words)


def test_every_upload_of_a_release_can_be_repeated():
    steps = [step for job in WORKFLOWS["release"]["jobs"].values() for step in job["steps"]]
    for action, option in (("upload-artifact", "overwrite"), ("pypi-publish", "skip-existing")):
        assert {step["with"].get(option) for step in steps if action in step.get("uses", "")} == {
            True
        }


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_every_job_has_a_time_limit_and_a_failed_build_keeps_its_log(workflow):
    for name, job in WORKFLOWS[workflow]["jobs"].items():
        assert 0 < job["timeout-minutes"] <= 360, name
        for step in (step for step in job["steps"] if "release build" in step.get("run", "")):
            assert step["timeout-minutes"] < job["timeout-minutes"]
            (kept,) = (later for later in job["steps"] if later.get("if") == "failure()")
            assert f"{step['env']['LLAMA_BUILD_CACHE']}/logs/" in kept["with"]["path"]


def test_android_gets_the_recipes_ndk_and_only_a_hosted_runner_is_changed(tmp_path):
    (sdkmanager := tmp_path / "cmdline-tools/latest/bin/sdkmanager").parent.mkdir(parents=True)
    sdkmanager.write_text('#!/bin/sh\necho "$@"\n')
    sdkmanager.chmod(0o755)
    env = {"ANDROID_HOME": tmp_path, "GITHUB_ENV": tmp_path / "env"}
    env |= {"PLATFORM": "android-arm64", "BACKEND": "cpu"}

    def prepare(runner):
        script = ["bash", GITHUB / "prepare-runner.sh", "build"]
        return run(*script, cwd=CHECKOUT, env=env | {"RUNNER_ENVIRONMENT": runner}).stdout

    assert prepare("self-hosted") == ""
    assert prepare("github-hosted") == "ndk;29.0.14206865\n"
    assert (tmp_path / "env").read_text() == f"ANDROID_NDK={tmp_path}/ndk/29.0.14206865\n"


def test_only_pull_requests_use_a_cache_and_only_releases_a_secret():
    for name, text in TEXTS.items():
        assert bool(re.search("actions/cache|llama-build.* --cached", text)) == (name == "test")
        assert ("secrets." in text) == (name == "release")
        assert ("pull_request:" in text) == (name == "test")


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_a_job_that_may_write_installs_nothing(workflow):
    assert WORKFLOWS[workflow]["permissions"] == {}
    for name, job in WORKFLOWS[workflow]["jobs"].items():
        if "write" in job["permissions"].values():
            assert not re.search(r"setup-|install|llama-build", json.dumps(job["steps"])), name


def test_the_pinned_tools_are_within_the_projects_ranges():
    lines = (GITHUB / "requirements.txt").read_text().splitlines()[1:]
    pins = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, lines)}
    extra = Project(CHECKOUT).metadata.table("optional-dependencies").texts("build")
    ranges = {wanted.name: wanted.specifier for wanted in map(Requirement, extra)}
    assert {"scikit-build-core", "hatchling", "wheel"} <= pins.keys()
    assert all(pins[name] in ranges[name] for name in pins.keys() & ranges.keys())


def test_the_portable_tests_exist():
    paths = (GITHUB / "portable-tests.txt").read_text().split()
    assert paths
    assert [path for path in paths if not (CHECKOUT / path).is_file()] == []


def test_a_bump_is_proposed_once_and_its_branch_is_left_alone(tmp_path):
    origin, bump, tools = tmp_path / "origin", tmp_path / "bump", tmp_path / "bin"
    for folder in (origin / "recipes", bump, tools):
        folder.mkdir(parents=True)
    git = ["git", "-C", origin, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    (origin / "recipes/upstream.toml").write_text("old\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        run(*git, *words)
    (origin / "recipes/upstream.toml").write_text("new\n")
    (bump / "bump.diff").write_text(run(*git, "diff", "--no-color", "--no-ext-diff").stdout)
    (bump / "report.md").write_text("# Move to $(the) `new` one\n\n# Details\n")
    (tools / "gh").write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\n')
    (tools / "gh").chmod(0o755)

    for week in ("one", "two"):
        run("git", "clone", origin, tmp_path / week)
        path = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        run("bash", GITHUB / "propose-bump.sh", bump, cwd=tmp_path / week, env=path)
    (call,) = re.findall(r"pr create .*", (tmp_path / "calls").read_text())
    assert "--title Move to $(the) `new` one --body-file" in call
    assert run(*git, "show", f"{call.split()[3]}:recipes/upstream.toml").stdout == "new\n"
