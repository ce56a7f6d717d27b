"""The `llama` command: parses its arguments, and runs a module of `_commands`."""

from __future__ import annotations

import argparse
import functools
import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from llama._commands.tools import TOOLS, run_program, run_tool
from llama._convert.request import FLOAT_TYPES, QUANTIZED_TYPES
from llama._errors import ModelError
from llama_loader import NativesError
from llama_loader.internal import catalog, printable, without_passwords

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# GGML_MAX_N_THREADS
_MOST_THREADS = 512
_LARGEST_CONTEXT = 2**30
# The options of `llama paths`.
_PATH_KINDS = {
    "lib": "the libraries to link to",
    "include": "the headers",
    "cmake": "the CMake package",
    "pkg-config": "llama.pc",
}
_INTRODUCTION = """\
Runs language models with llama.cpp, on the fastest CPU code and GPU that work here.

to start:
  llama cli -m model.gguf       chat in the terminal
  llama serve -m model.gguf     serve it to OpenAI clients, on http://127.0.0.1:9931
  llama cli -hf USER/REPO       fetch a GGUF model from Hugging Face first
  llama doctor                  see what is used, and what is wrong"""
# These come first in the list of commands.
_FIRST_TOOLS = ("cli", "serve", "download")


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. A tool, and `exec`, replace this process instead."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments and arguments[0] in TOOLS:
            run_tool(arguments[0], arguments[1:])
        options = _parser().parse_args(["--help"] if arguments in ([], ["help"]) else arguments)
        if options.command == "exec":
            run_program([options.program, *options.arguments])
        status: int = importlib.import_module(f"llama._commands.{options.command}").run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ModelError, NativesError, OSError) as error:
        print("llama:", printable(str(error), keep="\n"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _given(text: str) -> str:
    """Refuses an empty argument, as from an unset shell variable."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return text


def _folder(text: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(_given(text))))


def _count(most: int, text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= most):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {most}")
    return int(text)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_passwords(message))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="llama",
        description=_INTRODUCTION,
        epilog="`llama COMMAND --help` has each command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=catalog().version)
    commands = parser.add_subparsers(
        title="commands", dest="command", required=True, metavar="COMMAND"
    )
    # Tools are only listed here: they parse their own arguments.
    for name in _FIRST_TOOLS:
        commands.add_parser(name, help=TOOLS[name])

    convert = commands.add_parser("convert", help="turn a checkpoint or an adapter into GGUF")
    add = convert.add_argument
    add("source", type=_given, metavar="SOURCE", help="a folder, or USER/NAME on the hub")
    add("--out", type=_given, metavar="FILE", help="or a folder; default: NAME.gguf, here")
    types = FLOAT_TYPES + QUANTIZED_TYPES
    summary = f"default: 16 bits, as in the checkpoint. One of {', '.join(types)}"
    add("--type", type=str.upper, choices=types, metavar="TYPE", help=summary)
    add("--base", type=_given, metavar="SOURCE", help="an adapter's base; default: as it says")
    add("--merge", action="store_true", help="write the base with the adapter merged into it")
    add("--trust-remote-code", action="store_true", help="run the checkpoint's own Python code")
    add("--verbose", action="store_true", help="show the converter's log")

    info = commands.add_parser("info", help="show what a GGUF file is, and whether it fits here")
    add = info.add_argument
    add("file", metavar="FILE", help="of a split model, any part")
    tokens = functools.partial(_count, _LARGEST_CONTEXT)
    add("--context", type=tokens, metavar="N", help="default: 4096, or the trained context if less")
    add("--json", action="store_true", help="print the facts as JSON")

    install = commands.add_parser("install", help="install the right natives for this machine")
    add = install.add_argument
    add("backends", nargs="*", metavar="BACKEND", help="default: those that suit this machine")
    add("--index", metavar="URL", help="an index's address or folder, or a folder of wheels")
    trust = "allow plain HTTP or any certificate for HOST or HOST:PORT; may be repeated"
    add("--trusted-host", action="append", default=[], metavar="HOST", help=trust)
    add("--dir", dest="directory", type=_folder, metavar="DIR", help="write a natives directory")
    add("--dry-run", action="store_true", help="only show the choice and the files")
    add("--json", action="store_true", help="print the result as JSON")

    doctor = commands.add_parser("doctor", help="show what was found, chosen and skipped, and why")
    doctor.add_argument("--json", action="store_true", help="print the report as JSON")
    doctor.add_argument("--verify", action="store_true", help="also hash every file")

    check = commands.add_parser("check", help="compare each GPU with the CPU, and time both")
    add = check.add_argument
    add("model", nargs="?", type=_given, metavar="MODEL", help="a GGUF file; default: random ones")
    add("--out", type=_folder, metavar="DIR", help="write the evidence here, to send to us")
    add("--json", action="store_true", help="print the report as JSON")

    export = commands.add_parser("export", help="write the installed natives as a directory")
    export.add_argument(
        "directory", type=_folder, metavar="DIR", help="new, empty or an old export"
    )
    export.add_argument("--vendor", action="store_true", help="include the vendors' runtimes")

    rehash = commands.add_parser("rehash", help="accept natives that patchelf or strip has changed")
    rehash.add_argument(
        "directory", type=_folder, nargs="?", metavar="DIR", help="default: the natives in use"
    )

    paths = commands.add_parser("paths", help="show the folders that a C or C++ build needs")
    kinds = paths.add_mutually_exclusive_group()
    for kind, what in _PATH_KINDS.items():
        summary = f"print only the folder of {what}"
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind, help=summary)

    tune = commands.add_parser("tune", help="measure the CPU variants and remember the fastest")
    subject = tune.add_mutually_exclusive_group()
    subject.add_argument("-m", "--model", help="a GGUF file; default: a generated one")
    subject.add_argument("--forget", action="store_true", help="go back to the usual variant")
    threads = functools.partial(_count, _MOST_THREADS)
    tune.add_argument("-t", "--threads", type=threads, help="default: one for each physical core")

    run = commands.add_parser("exec", help="run a C or llama-cpp-python program on these natives")
    run.add_argument("program", metavar="PROGRAM", help="such as ./app, python or llm")
    run.add_argument("arguments", metavar="...", nargs=argparse.REMAINDER, help="its arguments")

    for name, summary in TOOLS.items():
        if summary and name not in _FIRST_TOOLS:
            commands.add_parser(name, help=summary)
    return parser


if __name__ == "__main__":
    sys.exit(main())
