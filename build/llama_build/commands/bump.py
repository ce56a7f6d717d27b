"""`llama-build bump`: move the pin, and report what that changes. A failure changes nothing."""

import argparse
import re
from pathlib import Path

from llama_build.bump.pending import Pending
from llama_build.bump.procedure import Options, bump, continue_bump
from llama_build.bump.report import shortened
from llama_build.errors import UsageError
from llama_build.files import write_text
from llama_build.patching.apply import say_changes
from llama_build.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    add, where = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    where(
        "target",
        nargs="?",
        metavar="TARGET",
        help="VERSION or NAME==VERSION of an sdist, git+URL@COMMIT, or a folder; "
        "default: the newest release of the pinned sdist",
    )
    where(
        "--tags",
        nargs="?",
        const="",
        metavar="URL",
        help="move to the newest release tag of upstream's repository, or of the one at URL",
    )
    where("--continue", dest="goes_on", action="store_true", help="go on after mending a conflict")
    where("--abort", action="store_true", help="discard the bump that a conflict has stopped")
    add(
        "--sha256", default="", type=str.lower, metavar="HASH", help="the sdist must have this hash"
    )
    add("--dry-run", action="store_true", help="report, and change nothing")
    add("--report", type=Path, metavar="FILE", help="write the report here too")


def run(project: Project, arguments: argparse.Namespace) -> None:
    project.require_checkout("bump")
    if (arguments.goes_on or arguments.abort) and (arguments.dry_run or arguments.sha256):
        raise UsageError("--continue and --abort take neither --dry-run nor --sha256")
    if not re.fullmatch(r"([0-9a-f]{64})?", arguments.sha256):
        raise UsageError(f"--sha256: {arguments.sha256!r} is not 64 hexadecimal digits")

    def show(report: str) -> None:
        if arguments.report:
            write_text(arguments.report, shortened(report))
        print(report, end="", flush=True)

    changes = {}
    if arguments.abort:
        Pending.of(project).discard()
    elif arguments.goes_on:
        changes = continue_bump(project, show)
    else:
        options = Options(arguments.target, arguments.sha256, arguments.tags, arguments.dry_run)
        changes = bump(project, options, show)
    say_changes(changes, "the pin stays as it is", arguments.dry_run)
