"""`llama-build patches`: list our patches, or edit them as the commits of a git repository."""

import argparse
import json
from pathlib import Path

from llama_build.job import Options, plan_job
from llama_build.matrix.load import load_matrix
from llama_build.matrix.recipes import Recipes, read_recipes
from llama_build.patching.apply import change_all, say_changes
from llama_build.patching.checkout import check_out
from llama_build.patching.export import export_changes, require_finished
from llama_build.patching.repository import Repository
from llama_build.progress import say
from llama_build.project import Project
from llama_build.source.fetch import pinned_tree
from llama_build.source.patches import our_patches, read_patch
from llama_build.source.prepare import prepare_source
from llama_build.wheel.compile_changes import compile_changes
from llama_loader.internal import detect_host

_STEPS = {
    "checkout": "make DIR a git repository: the pinned tree, the overlay, a commit for each patch",
    "export": "write the commits of DIR back to recipes/patches and recipes/overlay",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="list the patches as JSON")
    steps = parser.add_subparsers(dest="step", metavar="STEP")
    for name, summary in _STEPS.items():
        step = steps.add_parser(name, help=summary, description=summary)
        step.add_argument("folder", type=Path, metavar="DIR")
    summary = "compile only the files that our changes touch, and show all their errors"
    check = steps.add_parser("check", help=summary, description=summary)
    check.add_argument("backend", nargs="?", default="cpu", help="default: cpu")


def run(project: Project, arguments: argparse.Namespace) -> None:
    recipes = read_recipes(project.root / "recipes")
    if arguments.step == "checkout":
        folder = arguments.folder.expanduser()
        check_out(recipes, pinned_tree(recipes), folder)
        say(f"edit and commit in {folder}, then run: llama-build patches export {folder}")
    elif arguments.step == "export":
        project.require_checkout("patches export")
        _export(recipes, Repository(arguments.folder.expanduser()))
    elif arguments.step == "check":
        _check(project, arguments.backend)
    else:
        _list(recipes, as_json=arguments.json)


def _export(recipes: Recipes, repository: Repository) -> None:
    repository.require_made_from(recipes, "check out again, and cherry-pick your commits there")
    require_finished(repository)
    changes = export_changes(repository, recipes)
    change_all(changes)
    repository.remember(recipes)
    say_changes(changes, "the patches and the overlay stay as they are")


def _check(project: Project, backend: str) -> None:
    matrix = load_matrix(project)
    (row,) = matrix.select([backend], detect_host().platform)
    job = plan_job(matrix, row, prepare_source(matrix.recipes), Options(host_only=True))
    say(f"compiled {compile_changes(job)} objects, with no error")


def _list(recipes: Recipes, *, as_json: bool) -> None:
    patches = [read_patch(path) for path in our_patches(recipes)]
    for patch in patches:
        patch.require_known_kind(patch.name)
    if as_json:
        rows = [
            {"name": p.name, "subject": p.subject, "kind": p.kind}
            | {"lines": len(p.lines), "files": p.paths, "sha256": p.sha256}
            for p in patches
        ]
        print(json.dumps(rows, indent=1))
        return
    for patch in patches:
        print(f"{patch.name}: {patch.subject}")
        print(f"    {patch.kind}; {len(patch.lines)} lines in {', '.join(patch.paths)}")
    lines = sum(len(patch.lines) for patch in patches)
    files = {path for patch in patches for path in patch.paths}
    print(f"{len(patches)} patches change {lines} lines in {len(files)} of upstream's files")
