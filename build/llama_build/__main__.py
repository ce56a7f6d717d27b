"""The `llama-build` command line."""

import argparse
import errno
import importlib
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from llama_build.errors import BuildError, UsageError
from llama_build.progress import say

if TYPE_CHECKING:
    from llama_build.project import Project


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command = importlib.import_module(f"llama_build.commands.{arguments.command}")
        command.run(_project(), arguments)
    except ModuleNotFoundError as error:
        say(
            f"llama-build needs its tools, and {error.name} is not installed.\n"
            '  fix: install the "build" extra; in a checkout: pip install ".[build]"'
        )
        return 1
    except BuildError as error:
        say(f"llama-build: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "free some space, or move LLAMA_BUILD_CACHE or --out" if full else "correct that"
        say(f"llama-build: {error}\n  fix: {fix}, then run the same command again")
        return 1
    except KeyboardInterrupt:
        say("llama-build: interrupted. The same command goes on from here.")
        return 130
    return 0


def _project() -> "Project":
    from llama_build.project import find_project, overlooked_checkout

    project = find_project()
    if checkout := overlooked_checkout(project):
        say(
            f"warning: using the matrix and recipes in {project.root}, not those in {checkout}\n"
            '  fix: to build from that checkout, run: pip install -e ".[build]"'
        )
    return project


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="llama-build", description="Build llama.cpp into wheels.")
    commands = parser.add_subparsers(dest="command", required=True)

    matrix = commands.add_parser("matrix", help="show or check the list of native wheels")
    matrix.add_argument("--check", action="store_true", help="fail if a generated file is stale")
    matrix.add_argument("--write", action="store_true", help="bring the generated files up to date")
    matrix.add_argument("--json", action="store_true", help="print the rows as JSON")
    matrix.add_argument("--file", type=Path, metavar="CSV", help="read this, not natives.csv")

    wheel = commands.add_parser("wheel", help="build native wheels")
    add = wheel.add_argument
    add("backends", nargs="+", type=str.lower, metavar="BACKEND", help="cpu, vulkan, cuda13, ...")
    add("--platform", type=str.lower, metavar="P", help="default: this machine's")
    add("--out", type=Path, metavar="DIR", help="default: dist, or dist/local for local versions")
    add("--host-only", action="store_true", help="only this CPU's variant and the baseline")
    add("--architectures", default="", metavar="LIST", help="only these GPUs, such as 86,90")
    add("--install", action="store_true", help="install the wheels into this environment")
    add("--source", default="", metavar="DIR", help="a llama.cpp tree, or git+URL@COMMIT")
    add("--patches", type=Path, metavar="DIR", help="apply these patches after ours")
    add("--local-version", default="", metavar="TAG", help="add +TAG to the version")
    return parser


if __name__ == "__main__":
    sys.exit(main())
