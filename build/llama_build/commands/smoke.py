"""`llama-build smoke`: take rows as far as this machine allows, and record how far."""

import argparse
from pathlib import Path

from llama_build.errors import UsageError
from llama_build.job import Options
from llama_build.matrix.load import load_matrix
from llama_build.project import Project
from llama_build.smoke.levels import Smoke
from llama_build.smoke.records import smoke_and_record, take_steps
from llama_build.smoke.reference import Reference
from llama_build.smoke.stale import due_steps
from llama_build.smoke.stand_ins import stand_in_path
from llama_build.source.prepare import prepare_source


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "backends",
        nargs="*",
        type=str.lower,
        metavar="BACKEND",
        help="these are compiled if need be. Default: every row, and nothing is compiled",
    )
    add(
        "--platform",
        type=str.lower,
        metavar="P",
        help="default: this machine's, or with no BACKEND every one",
    )
    add("--wheels", type=Path, metavar="DIR", help="take the wheels from here, and compile none")
    add("--model", type=Path, metavar="GGUF", help="SmolLM2-135M-Instruct in F16; default: made")
    add("--architectures", default="", metavar="LIST", help="compile only these GPUs, such as 90")
    add("--stand-in", action="store_true", help="compile with the toolchain in recipes/stand-ins")
    add("--stale", action="store_true", help="bring every stale row up to date, cheapest first")
    add("--dry-run", action="store_true", help="with --stale, list the steps and their minutes")


def run(project: Project, arguments: argparse.Namespace) -> None:
    require_checkout(project)
    matrix, backends, platform = load_matrix(project), arguments.backends, arguments.platform
    _check_usage(arguments)
    rows = matrix.select(backends, platform) if backends or platform else matrix.rows
    for row in rows if arguments.stand_in else ():
        if not (path := stand_in_path(matrix.recipes, row)).exists():
            raise UsageError(f"--stand-in: {row.backend.name} has none, which would be {path}")
    wheels = _wheels(arguments.wheels)
    reference = Reference(reference_model(arguments.model))
    options = Options(architectures=tuple(arguments.architectures.replace(",", " ").split()))
    source = prepare_source(matrix.recipes)
    smoke = Smoke(matrix, source, reference, wheels, bool(backends), options, arguments.stand_in)
    if arguments.stale:
        steps = [step for step in due_steps(matrix, source) if step.row in rows]
        for step in steps if arguments.dry_run else ():
            print(f"{step.minutes:4} {step}")
        results = take_steps(smoke, [] if arguments.dry_run else steps)
    else:
        results = smoke_and_record(smoke, rows)
    for name, evidence in results:
        print(name, evidence.level, flush=True)


def _check_usage(arguments: argparse.Namespace) -> None:
    if arguments.dry_run and not arguments.stale:
        raise UsageError("--dry-run goes with --stale")
    if arguments.stale and arguments.wheels:
        raise UsageError("--stale compiles what it needs. Leave out --wheels.")
    compiles = arguments.backends and not (arguments.stale or arguments.wheels)
    if (arguments.architectures or arguments.stand_in) and not compiles:
        raise UsageError(
            "--architectures and --stand-in say how to compile a BACKEND. "
            "Name one, and leave out --stale and --wheels."
        )


def require_checkout(project: Project) -> None:
    if not project.is_checkout:
        raise UsageError(
            "smoke keeps its records in a checkout, and this llama-build is installed from a wheel"
            '\n  fix: in a checkout, run: pip install -e ".[build]" --group convert'
        )


def _wheels(folder: Path | None) -> Path | None:
    if folder and not folder.is_dir():
        raise UsageError(f"--wheels: {folder} is not a folder")
    return folder and folder.resolve()


def reference_model(path: Path | None) -> Path | None:
    if path is None:
        return None
    if not path.is_file():
        raise UsageError(f"--model: {path} is not a file")
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UsageError(f"--model: {path} is not a GGUF file")
    return path.resolve()
