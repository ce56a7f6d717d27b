"""The `llama-build` command line."""

import argparse
import errno
import importlib
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from llama_build.errors import BuildError, UsageError
from llama_build.progress import say

if TYPE_CHECKING:
    from llama_build.project import Project

_COMMANDS = {
    "matrix": "show or check the list of native wheels",
    "wheel": "build native wheels",
    "fetch": "gather all that `wheel --offline` needs",
    "chat-page": "build the page of `llama serve` for builds on other machines",
    "llama-cpp-python": "make a wheel of llama-cpp-python that runs on our natives",
    "audit": "hold wheels to the packaging rules",
    "smoke": "take rows as far as this machine allows, and record how far",
    "index": "write a static package index",
    "reproduce": "check that a wheel builds to the same bytes again",
    "release": "the steps of the release workflow, and a check before it",
    "patches": "list our changes to llama.cpp, or edit them in a git repository",
    "bump": "move to another version of llama.cpp",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = _parser(words[0] if words else "").parse_args(words)
        arguments.run(_project(), arguments)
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


def _parser(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen command is imported, and declares its own options."""
    parser = argparse.ArgumentParser(prog="llama-build", description="Build llama.cpp into wheels.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"llama_build.commands.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


if __name__ == "__main__":
    sys.exit(main())
