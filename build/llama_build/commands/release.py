"""`llama-build release`: the steps of the release workflow, and a check before it."""

import argparse
import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from llama_build.commands.smoke import reference_model, require_checkout
from llama_build.errors import BuildError, UsageError
from llama_build.generate.listing import describe
from llama_build.matrix.rows import Row
from llama_build.project import Project
from llama_build.release import assembly, steps
from llama_build.release.check import check_checkout, check_repository
from llama_build.release.github import Repository
from llama_build.release.plan import Plan, read_plan

_Step = Callable[[Plan, argparse.Namespace], None]
_OPTIONS = {
    "--repo": {"default": "", "metavar": "OWNER/NAME", "help": "default: the checkout's remote"},
    "--pypi": {"default": "https://pypi.org/simple/", "metavar": "URL", "help": "PyPI's index"},
    "--add": {"default": "", "metavar": "ROWS", "help": "PLATFORM/BACKEND... to add to a release"},
    "--json": {"action": "store_true", "help": "as `matrix --json`, and only those attempted"},
    "--tag": {"default": "", "help": "fail unless this is v and the project's version"},
    "--platform": {"type": str.lower, "metavar": "P", "help": "default: this machine's"},
    "--cached": {"action": "store_true", "help": "use what was compiled before"},
    "--direct": {"action": "store_true", "help": "do without cibuildwheel"},
    "--wheel": {"type": Path, "required": True, "help": "as the compile left it"},
    "--wheels": {"type": Path, "required": True, "metavar": "DIR", "help": "what was built"},
    "--passed": {"type": Path, "metavar": "DIR", "help": "the records of the smokes that passed"},
    "--model": {"type": Path, "metavar": "GGUF", "help": "as for `llama-build smoke`"},
    "--signed": {"action": "store_true", "help": "fail if a PE file is not signed"},
    "--url": {"required": True, "help": "where the index will be served"},
    "--base-url": {"required": True, "metavar": "URL", "help": "where the assets will be served"},
    "--link-dependencies": {"action": "store_true", "help": "link vendors' wheels; do not copy"},
    "--previous": {"type": Path, "metavar": "FILE", "help": "the last release's wheels.json"},
    "--summary": {"type": Path, "metavar": "FILE", "help": "append the rows in and out to this"},
    "--out": {"type": Path, "default": Path("dist"), "metavar": "DIR", "help": "default: dist"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="STEP", required=True)

    def add(step: _Step, backends: int | str, *options: str) -> None:
        name, summary = step.__name__.lstrip("_"), step.__doc__
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(step=step)
        if backends:
            command.add_argument("backends", nargs=backends, type=str.lower, metavar="BACKEND")
        for option in " ".join(options).split():
            command.add_argument(option, **_OPTIONS[option])  # type: ignore[arg-type]

    add(_check, 0, "--repo --pypi")
    add(_rows, 0, "--add --json")
    add(_start, 0, "--tag --add --previous --out")
    add(_build, 1, "--platform --cached --direct --out")
    add(_repair, 1, "--platform --wheel --out")
    add(_smoke, 1, "--platform --wheels --model --passed")
    add(
        _assemble,
        "*",
        "--platform --add --wheels --passed --signed --url --base-url --link-dependencies",
        "--previous --summary --out",
    )


def run(project: Project, arguments: argparse.Namespace) -> None:
    if (previous := vars(arguments).get("previous")) and not previous.is_file():
        raise UsageError(f"--previous: {previous} is not a file")
    arguments.step(read_plan(project).adding(vars(arguments).get("add", "")), arguments)


def _check(plan: Plan, arguments: argparse.Namespace) -> None:
    """say what would stop a release, and how to mend it"""
    repository, problems = Repository(arguments.repo), 0
    for finding in chain(check_checkout(plan), check_repository(plan, repository, arguments.pypi)):
        print(f"{'problem' if finding.stops else 'note'}: {finding.what}")
        print(f"  fix: {finding.fix}", flush=True)
        problems += finding.stops
    if problems:
        raise BuildError(f"v{plan.version} is not ready to be tagged: see above")
    print(f"Nothing was found that would stop v{plan.version}.")


def _rows(plan: Plan, arguments: argparse.Namespace) -> None:
    """show which rows a release attempts, and why not the others"""
    plan.require_consistent()
    if arguments.json:
        rows = [describe(plan.job(r)) | {"release": plan.release_of(r)} for r in plan.attempted]
        print(json.dumps(rows, indent=2))
        return
    for row in plan.rows:
        print(f"{plan.label(row):<26} {plan.why_off(row) or plan.release_of(row)}")


def _start(plan: Plan, arguments: argparse.Namespace) -> None:
    """write the core wheel and the source archive; with --add, fetch the published wheels"""
    print(*steps.start(plan, arguments.tag, arguments.previous, arguments.out), sep="\n")


def _build(plan: Plan, arguments: argparse.Namespace) -> None:
    """build one row's wheel, with an empty cache"""
    row = _row(plan, arguments)
    print(steps.build(plan, row, arguments.out, cached=arguments.cached, direct=arguments.direct))


def _repair(plan: Plan, arguments: argparse.Namespace) -> None:
    """cibuildwheel's repair command: repair, sign, stamp and audit"""
    print(steps.repair(plan, _row(plan, arguments), arguments.wheel, arguments.out))


def _smoke(plan: Plan, arguments: argparse.Namespace) -> None:
    """try one row's wheel, as far as this machine allows"""
    require_checkout(plan.project)
    row, model = _row(plan, arguments), reference_model(arguments.model)
    evidence = steps.smoke(plan, row, arguments.wheels, model, arguments.passed)
    print(row.platform.name, row.name, evidence.level)


def _assemble(plan: Plan, arguments: argparse.Namespace) -> None:
    """choose the rows that work, audit them, and write what is to be published"""
    if arguments.platform or arguments.backends:
        if plan.is_addition:
            raise UsageError("--add names the rows, so leave out BACKEND and --platform")
        plan = plan.only(arguments.platform, arguments.backends).with_library_set()
    settings = assembly.Settings(
        url=arguments.url,
        base_url=arguments.base_url,
        previous=arguments.previous,
        passed=arguments.passed,
        summary=arguments.summary,
        signed=arguments.signed,
        link_dependencies=arguments.link_dependencies,
    )
    assembly.assemble(plan, arguments.wheels, arguments.out, settings)
    print(arguments.out)


def _row(plan: Plan, arguments: argparse.Namespace) -> Row:
    return plan.only(arguments.platform, arguments.backends).rows[0]
