"""`llama-build wheel`: native wheels, with the core and the dependencies beside them."""

import argparse
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from llama_build import cache
from llama_build.core import core_wheel
from llama_build.dependencies import dependency_wheels
from llama_build.errors import BuildError, UsageError
from llama_build.files import copy_into
from llama_build.finish import cache_folder, native_wheel
from llama_build.job import Job, Options, plan_job
from llama_build.matrix import Row, read_matrix
from llama_build.process import pip
from llama_build.progress import say
from llama_build.project import Project
from llama_build.recipes import read_recipes
from llama_build.requirements import vendor_requirements
from llama_build.source import prepare_source
from llama_loader.host import detect_host
from llama_loader.text import choices


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("backends", nargs="+", type=str.lower, metavar="BACKEND", help="cpu, vulkan, cuda13, ...")
    add("--platform", type=str.lower, metavar="P", help="default: this machine's")
    add("--out", type=Path, metavar="DIR", help="default: dist, or dist/local for local versions")
    add("--host-only", action="store_true", help="only this CPU's variant and the baseline")
    add("--architectures", default="", metavar="LIST", help="only these GPUs, such as 86,90")
    add("--install", action="store_true", help="install the wheels into this environment")
    add("--source", default="", metavar="DIR", help="a llama.cpp tree, or git+URL@COMMIT")
    add("--patches", type=Path, metavar="DIR", help="apply these patches after ours")
    add("--local-version", default="", metavar="TAG", help="add +TAG to the version")


def run(project: Project, arguments: argparse.Namespace) -> None:
    recipes = read_recipes(project.root / "recipes")
    matrix = read_matrix(project.root / "natives.csv", recipes)
    rows = _rows(matrix, arguments.backends, arguments.platform)
    target, here = rows[0].platform.name, detect_host().platform
    if arguments.install and target != here:
        raise UsageError(f"--install: wheels for {target} cannot be installed on {here}")
    options = _options(arguments, rows)
    source = prepare_source(recipes, arguments.source, arguments.patches)

    def job_for(row: Row, options: Options) -> Job:
        return plan_job(project, recipes, matrix, row, source, options)

    jobs = [job_for(row, options) for row in rows]
    is_local = options.host_only or any("+" in job.version for job in jobs)
    out = arguments.out or Path("dist/local" if is_local else "dist")
    # A folder that cannot be made should not be found out after the compile.
    out.mkdir(parents=True, exist_ok=True)

    natives = [native_wheel(project, job) for job in jobs]
    if all(row.backend.kind == "module" for row in rows):
        library = next(
            r for r in matrix if r.platform == rows[0].platform and r.backend.kind == "library"
        )
        candidates = [job_for(library, options)]
        if is_local:
            candidates.append(job_for(library, replace(options, host_only=True)))
        natives += _built_library_set(project, candidates, out)
    ours = [*natives, core_wheel(project, matrix, source, options.local_version)]

    python = project.metadata.text("requires-python")
    for requirements in (project.metadata.texts("dependencies"), *map(vendor_requirements, rows)):
        for wheel in dependency_wheels(requirements, rows[0].platform, python):
            copy_into(out, wheel)
    written = [copy_into(out, wheel) for wheel in ours]
    print(*written, sep="\n")
    for rival in outranking(written):
        say(f"note: pip will prefer {rival}, which was there already. Remove it to get this build.")

    requirement = f"{project.name}[{','.join(row.backend.name for row in rows)}]=={project.version}"
    if arguments.install:
        # By path, because pip would keep an installed wheel of the same version.
        pip("installing", "install", "--no-index", "--no-deps", "--force-reinstall", *written)
        pip("installing", "install", "--no-index", "--find-links", out, *written)
        say(f"installed {requirement}")
    else:
        source_option = f"--no-index --find-links {shlex.quote(str(out))}"
        say(f'install with: pip install {source_option} "{requirement}"')
        say("  over another build of this version, add --force-reinstall")


def outranking(wheels: Sequence[Path]) -> Iterator[Path]:
    """The wheels beside these that have the same name and a higher version, as `+host` is."""
    for wheel in wheels:
        name, version = wheel.name.split("-")[:2]
        for other in sorted(wheel.parent.glob(f"{name}-*.whl")):
            with suppress(InvalidVersion):
                if Version(other.name.split("-")[1]) > Version(version):
                    yield other


def _rows(matrix: Sequence[Row], backends: Sequence[str], platform: str | None) -> list[Row]:
    here = detect_host().platform
    platforms = sorted({row.platform.name for row in matrix})
    if platform is None and here not in platforms:
        raise BuildError(f"natives.csv has no row for {here}. It has: {', '.join(platforms)}.")
    if platform is not None and platform not in platforms:
        raise UsageError(f"natives.csv has no row for {platform}. {choices(platform, platforms)}")
    target = platform or here
    rows = {row.backend.name: row for row in matrix if row.platform.name == target}
    for name in backends:
        if name not in rows:
            raise UsageError(f"natives.csv has no {name} row for {target}. {choices(name, rows)}")
    return [row for name, row in rows.items() if name in backends]


def _options(arguments: argparse.Namespace, rows: Sequence[Row]) -> Options:
    architectures = tuple(filter(None, re.split(r"[,;\s]+", arguments.architectures)))
    if architectures and not any(row.backend.on(row.platform).architectures for row in rows):
        raise UsageError("--architectures: none of these backends is compiled per architecture")
    local = arguments.local_version or ("custom" if arguments.source or arguments.patches else "")
    if local and not re.fullmatch(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", local):
        raise UsageError(f"--local-version: {local!r} must be letters and digits, joined by dots")
    return Options(
        arguments.host_only, architectures, Version(f"0+{local}").local or "" if local else ""
    )


def _built_library_set(project: Project, candidates: Sequence[Job], out: Path) -> list[Path]:
    """A module never compiles its library set, but one that is in the cache completes `out`."""
    for job in candidates:
        if cache.is_complete(cache_folder(project, job)):
            return [native_wheel(project, job)]
    name, folder = candidates[0].row.backend.name, shlex.quote(str(out))
    say(f"note: a module needs the library set: llama-build wheel {name} --out {folder}")
    return []
