"""Stand-ins for GitHub's actions, over a folder that a loopback server serves.

    python hosted.py NAME      with the action's inputs as JSON in $INPUTS

Standard library only, since a job runs it before it has installed anything.
"""

import glob
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

Inputs = dict[str, str]
REPOSITORY = "owner/project"


def state(*parts: str) -> Path:
    return Path(os.environ["REPLAY_STATE"], *parts)


def assets(tag: str) -> Path:
    return state("served", REPOSITORY, "releases/download", tag)


def artifact(name: str) -> Path:
    return state("artifacts", os.environ["GITHUB_RUN_ID"], name)


def checkout(_: Inputs) -> None:
    subprocess.run(["git", "clone", "-q", "--no-checkout", state("repository"), "."], check=True)
    subprocess.run(["git", "checkout", "-q", os.environ["GITHUB_SHA"]], check=True)


def setup_python(_: Inputs) -> None:
    """An environment of the job's own, which sees this one's packages, and the user's cache."""
    temporary = Path(os.environ["RUNNER_TEMP"])
    venv.create(temporary / "python", symlinks=True)
    (packages,) = temporary.glob("python/lib/*/site-packages")
    (packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
    (temporary / "c").symlink_to(os.environ["LLAMA_BUILD_CACHE"])
    with open(os.environ["GITHUB_PATH"], "a") as file:
        print(temporary / "python/bin", file=file)


def upload_artifact(inputs: Inputs) -> None:
    """As in the real one, paths are kept from the folder that all the patterns share."""
    patterns = [Path(line).absolute() for line in inputs["path"].split()]
    found = [Path(path) for pattern in patterns for path in glob.glob(str(pattern))]
    if not found:
        return
    roots = [p.parent if p.is_file() else re.sub(r"[^/]*\*.*", "", str(p)) for p in patterns]
    if inputs["overwrite"] == "true":
        shutil.rmtree(artifact(inputs["name"]), ignore_errors=True)
    # An artifact belongs to the run, so a job that is run again finds its name taken.
    artifact(inputs["name"]).mkdir(parents=True)
    for path in found:
        target = artifact(inputs["name"]) / path.relative_to(os.path.commonpath(roots))
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            shutil.copytree(path, target, dirs_exist_ok=True)
        else:
            shutil.copy(path, target)


def download_artifact(inputs: Inputs) -> None:
    patterns = [inputs["pattern"]]
    if braces := re.fullmatch(r"(.*)\{(.*)\}", inputs["pattern"]):
        patterns = [braces[1] + choice for choice in braces[2].split(",")]
    matching = (p for p in artifact("").iterdir() if any(fnmatchcase(p.name, x) for x in patterns))
    for folder in [artifact(inputs["name"])] if inputs["name"] else matching:
        merged = inputs["name"] or inputs["merge-multiple"] == "true"
        shutil.copytree(
            folder, Path(inputs["path"], "" if merged else folder.name), dirs_exist_ok=True
        )


def attest(inputs: Inputs) -> None:
    state("attested").mkdir(exist_ok=True)
    for path in (path for line in inputs["subject-path"].split() for path in Path().glob(line)):
        state("attested", path.name).touch()


def upload_pages(inputs: Inputs) -> None:
    shutil.copytree(inputs["path"], artifact("github-pages"))


def deploy_pages(_: Inputs) -> None:
    if not os.environ["GITHUB_REF"].startswith("refs/heads/"):
        sys.exit("By default, only the default branch may deploy to github-pages.")
    shutil.rmtree(state("served/pages"), ignore_errors=True)
    shutil.copytree(artifact("github-pages"), state("served/pages"))


def publish_to_pypi(inputs: Inputs) -> None:
    state("pypi").mkdir(exist_ok=True)
    for path in Path(inputs["packages-dir"] or "dist").iterdir():
        if not state("pypi", path.name).exists():
            shutil.copy(path, state("pypi"))
        elif inputs["skip-existing"] != "true":
            sys.exit(f"400 File already exists: {path.name}")
        if os.environ.get("PYPI_DROPS_CONNECTION"):
            sys.exit(f"The connection dropped after {path.name} was sent.")


# Each with the inputs that it reads.
ACTIONS: dict[str, tuple[Callable[[Inputs], None], tuple[str, ...]]] = {
    "actions/attest-build-provenance": (attest, ("subject-path",)),
    "actions/checkout": (checkout, ()),
    "actions/deploy-pages": (deploy_pages, ()),
    "actions/download-artifact": (download_artifact, ("name", "pattern", "merge-multiple", "path")),
    "actions/setup-python": (setup_python, ()),
    "actions/upload-artifact": (upload_artifact, ("name", "overwrite", "path")),
    "actions/upload-pages-artifact": (upload_pages, ("path",)),
    "pypa/gh-action-pypi-publish": (publish_to_pypi, ("packages-dir", "skip-existing")),
}


if __name__ == "__main__":
    ACTIONS[sys.argv[1]][0](json.loads(os.environ["INPUTS"]))
