"""The arguments that name rows and their source, which `wheel` and `fetch` share."""

import argparse
import shlex
from collections.abc import Sequence

from llama_build.matrix.rows import Row


def add_to(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("backends", nargs="+", type=str.lower, metavar="BACKEND", help="cpu, vulkan, cuda13, ...")
    add("--platform", type=str.lower, metavar="P", help="default: this machine's")
    add(
        "--source",
        default="",
        metavar="DIR",
        help="a llama.cpp tree, a source archive, or git+URL@COMMIT",
    )


def command_line(verb: str, rows: Sequence[Row], source: str) -> str:
    """`llama-build VERB` for these rows. It names the platform, to suit another machine too."""
    words = ["llama-build", verb, *(row.name for row in rows)]
    words += ["--platform", rows[0].platform.name, *(["--source", source] if source else [])]
    return shlex.join(words)
