"""Runs a workflow of the replay's repository with act, on this machine and with no container."""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

from lib.replay import gh, hosted
from lib.replay.repository import git
from llama_build.cache import cache_root
from llama_build.matrix.recipes import read_recipes
from llama_build.project import find_project
from llama_build.toolchains.conda import read_toolchain

# The replay has a network of its own, so the ports are free.
GITHUB, PUBLIC_INDEX = "http://127.0.0.1:8001", "http://127.0.0.1:8002/"
PAGES = f"{GITHUB}/pages"
_VARIABLES = {
    "BUILD_CACHED": "true",
    "BUILD_DIRECT": "true",
    "INDEX_URL": PAGES,
    "PUBLISH_TO_PYPI": "true",
}
_NUMBERS = itertools.count(1)


def program() -> Path:
    recipes = read_recipes(find_project().root / "recipes")
    return read_toolchain(recipes, "act", recipes.platforms["linux-x86_64"]).install() / "bin/act"


def write_stand_ins(state: Path) -> None:
    """A composite action for each hosted one, which calls hosted.py, and a `gh`."""
    command = shlex.join([sys.executable, "-I", hosted.__file__])
    for name, (_, inputs) in hosted.ACTIONS.items():
        step = {"run": f"{command} {name}", "shell": "bash"}
        action = {
            "inputs": {key: {"default": ""} for key in inputs},
            "runs": {
                "using": "composite",
                "steps": [{**step, "env": {"INPUTS": "${{ toJSON(inputs) }}"}}],
            },
        }
        (state / "actions" / name).mkdir(parents=True)
        (state / "actions" / name / "action.yml").write_text(json.dumps(action))
    for name in ("bin", "dispatched", "logs", "releases", "served"):
        (state / name).mkdir()
    gh.write_program(state / "bin")


def user_environment() -> dict[str, str]:
    """This process's variables, with the loopback public index in place of the user's indexes."""
    foreign = ("PIP_", "UV_", "PYTHON", "LLAMA_", "GH_", "GITHUB_", "DOCKER_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return kept | {
        "HF_HUB_OFFLINE": "1",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_INDEX_URL": PUBLIC_INDEX,
        "PIP_NO_CACHE_DIR": "1",
        "UV_NO_CACHE": "1",
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "no_proxy": "127.0.0.1",
    }


@dataclass
class Run:
    """One run of a workflow on `ref`. Its attempts share its number and its artifacts."""

    workflow: str
    ref: str
    add: str = ""
    number: int = field(default_factory=lambda: next(_NUMBERS))
    # Of each attempt. act's status would not tell an optional row's failure from another.
    logs: list[str] = field(default_factory=list)

    def attempt(self, runner: Mapping[str, str], *, keep_start: bool = False) -> str:
        """Run the jobs, and what they dispatch. `runner` is added to their variables.

        `keep_start` is "Re-run failed jobs" after an optional row has failed: GitHub then keeps
        the outputs of `start`, and repeats that row and every later job. Returns the log.
        """
        with ThreadPoolExecutor() as pool:
            running = pool.submit(_act, self, runner, keep_start)
            while not wait([running], timeout=1).done:
                for request in hosted.state("dispatched").iterdir():
                    request.unlink()
                    _act(Run(request.name, "refs/heads/main"), {}, keep_start=False)
        self.logs.append(running.result())
        return self.logs[-1]


def release_run(tag: str, add: str = "") -> Run:
    return Run("release.yml", f"refs/tags/{tag}", add)


def _with_start_done(workflow: str, log: str) -> str:
    """act cannot repeat some of a run's jobs, so `start` becomes a job that only has its output."""
    (rows,) = re.findall(r"::set-output:: rows=(.*)", log)
    job = {"runs-on": "ubuntu-24.04", "outputs": {"rows": rows}, "steps": [{"run": "true"}]}
    return re.sub(
        r"(?ms)^  start:\n.*?(?=^  \S)", lambda _: f"  start: {json.dumps(job)}\n", workflow
    )


def _act(run: Run, runner: Mapping[str, str], keep_start: bool) -> str:
    workflow, ref, sha = run.workflow, run.ref, git("rev-parse", run.ref)
    event = "push" if ref.startswith("refs/tags/") and not run.add else "workflow_dispatch"
    number, attempt = str(run.number), str(len(run.logs) + 1)
    folder = hosted.state("runs", f"{number}.{attempt}")
    git("worktree", "add", "--quiet", "--detach", str(folder / "source"), sha)
    owner, name = hosted.REPOSITORY.split("/")
    payload = {"ref": ref, "repository": {"name": name}, "inputs": {"add": run.add}}
    (folder / "event.json").write_text(json.dumps(payload))
    variables = {
        "GITHUB_REF": ref,
        "GITHUB_REPOSITORY": hosted.REPOSITORY,
        "GITHUB_REPOSITORY_OWNER": owner,
        "GITHUB_RUN_ATTEMPT": attempt,
        "GITHUB_RUN_ID": number,
        "GITHUB_RUN_NUMBER": number,
        "GITHUB_SERVER_URL": GITHUB,
        "LLAMA_BUILD_CACHE": str(cache_root()),
        # pip reads this as "no isolation", and takes the build backend from the tools.
        "PIP_NO_BUILD_ISOLATION": "false",
        "RUNNER_ENVIRONMENT": "self-hosted",
        "SHA_REF": sha,
        **runner,
    }
    path = folder / "source/.github/workflows" / workflow
    if keep_start:
        path.write_text(_with_start_done(path.read_text(), run.logs[0]))
    actions = set(re.findall(r"uses: ((\S+)@\S+)", path.read_text()))
    command = [
        *(str(program()), event, f"--workflows={path}", f"--eventpath={folder / 'event.json'}"),
        *("--platform=ubuntu-24.04=-self-hosted", "--container-daemon-socket=-"),
        *("--no-cache-server", "--action-offline-mode", "--no-skip-checkout"),
        *(f"--action-cache-path={folder / 'act'}", "--secret=GITHUB_TOKEN=no-token"),
        *(f"--local-repository={use}={hosted.state('actions', name)}" for use, name in actions),
        *(f"--env={key}={value}" for key, value in variables.items()),
        *(f"--var={key}={value}" for key, value in _VARIABLES.items()),
    ]
    environment = user_environment() | {
        "ACT_DISABLE_VERSION_CHECK": "1",
        # Without this, act looks in the usual places for a daemon, which no job needs.
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "PATH": f"{hosted.state('bin')}{os.pathsep}{os.environ['PATH']}",
        # Not the user's settings for act.
        "XDG_CONFIG_HOME": str(folder),
    }
    log = hosted.state("logs", f"{folder.name}-{Path(ref).name}-{Path(workflow).stem}.log")
    with log.open("w") as file:
        subprocess.call(command, cwd=folder / "source", env=environment, stdout=file, stderr=file)
    return log.read_text()
