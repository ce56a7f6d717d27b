"""`llama-build wheel`: native wheels, with the core and the dependencies beside them."""

import argparse
import re
import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from packaging.version import Version

from llama_build import network
from llama_build.commands import row_arguments
from llama_build.errors import UsageError
from llama_build.job import Options
from llama_build.matrix.load import load_matrix
from llama_build.matrix.rows import Row
from llama_build.progress import say
from llama_build.project import Project
from llama_build.source.prepare import prepare_source
from llama_build.wheel.folder import fill_folder, install, outranking
from llama_loader.internal import detect_host


def configure(parser: argparse.ArgumentParser) -> None:
    row_arguments.add_to(parser)
    add = parser.add_argument
    add("--patches", type=Path, metavar="DIR", help="apply these patches after ours")
    add("--local-version", default="", metavar="TAG", help="add +TAG to the version")
    add("--out", type=Path, metavar="DIR", help="default: dist, or dist/local for local versions")
    add("--host-only", action="store_true", help="only this CPU's variant and the baseline")
    add("--architectures", default="", metavar="LIST", help="only these GPUs, such as 86,90")
    add("--install", action="store_true", help="install the wheels into this environment")
    add("--offline", action="store_true", help="download nothing; use what `fetch` has gathered")


def run(project: Project, arguments: argparse.Namespace) -> None:
    matrix = load_matrix(project)
    rows = matrix.select(arguments.backends, arguments.platform)
    target, here = rows[0].platform.name, detect_host().platform
    if arguments.install and target != here:
        raise UsageError(f"--install: wheels for {target} cannot be installed on {here}")
    options = _options(arguments, rows)
    fetch = row_arguments.command_line("fetch", rows, arguments.source)
    with network.offline(fetch) if arguments.offline else nullcontext():
        source = prepare_source(matrix.recipes, arguments.source, arguments.patches)
        written = fill_folder(matrix, rows, source, options, arguments.out)
    print(*written, sep="\n")
    for rival in outranking(written):
        say(f"note: pip will prefer {rival}, which was there already. Remove it to get this build.")

    requirement = f"{project.name}[{','.join(row.name for row in rows)}]=={project.version}"
    if arguments.install:
        install(written)
        say(f"installed {requirement}")
    else:
        source_option = f"--no-index --find-links {shlex.quote(str(written[0].parent))}"
        where = "" if target == here else f" on {target}"
        say(f'install{where} with: pip install {source_option} "{requirement}"')
        say("  over another build of this version, add --force-reinstall")


def _options(arguments: argparse.Namespace, rows: Sequence[Row]) -> Options:
    architectures = tuple(filter(None, re.split(r"[,;\s]+", arguments.architectures)))
    if architectures and not any(row.backend.on(row.platform).architectures for row in rows):
        raise UsageError("--architectures: none of these backends is compiled per architecture")
    local = arguments.local_version
    if local and not re.fullmatch(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", local):
        raise UsageError(f"--local-version: {local!r} must be letters and digits, joined by dots")
    return Options(
        arguments.host_only, architectures, Version(f"0+{local}").local or "" if local else ""
    )
