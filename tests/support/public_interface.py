"""Describes the public interface of the llama that this Python has installed, as JSON.

    python public_interface.py core CHECKOUT    needs the extra `build`, and pytest
    python public_interface.py natives          needs `llama[cpu]`, and cmake

The description maps each public thing to facts about it. A compatible change only adds facts. Names
that start with "upstream" follow llama.cpp, and hold for one pinned commit. This runs on earlier
releases too, so it imports nothing private and nothing from these tests.
"""

import argparse
import ast
import ctypes
import importlib
import inspect
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from unittest import mock

SCRIPTS = ("bench", "gpu-check", "quickstart", "test")
# Upstream's tools parse their own arguments, so each is asked for its --help.
TOOLS = (
    *("batched-bench", "bench", "cli", "client", "complete", "completion", "credits", "download"),
    *("fit-params", "get", "licenses", "perplexity", "quantize", "rpc-server", "serve", "server"),
    "version",
)
_CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(user NONE)
find_package(llama REQUIRED)
get_directory_property(targets IMPORTED_TARGETS)
get_directory_property(variables VARIABLES)
list(FILTER variables INCLUDE REGEX "^(LLAMA|GGML)_")
file(WRITE found "${targets}\\n${variables}")
"""


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    return result.stdout


def python_names():
    for package in map(importlib.import_module, ("llama", "llama_loader")):
        yield package.__name__, package.__all__
        for name in package.__all__:
            value, label = getattr(package, name), f"{package.__name__}.{name}"
            if inspect.isclass(value):
                yield from _class(label, value)
            elif inspect.isfunction(value):
                yield label, _signature(value)


def _class(label, kind):
    special = ("__enter__", "__exit__")
    names = {name for name in dir(kind) if not hasattr(Exception, name)}
    names |= inspect.get_annotations(kind).keys()
    names = [name for name in names if not name.startswith("_") or name in special]
    bases = [
        f"extends {base.__name__}" for base in kind.__mro__[:-1] if base.__module__ == "builtins"
    ]
    yield label, names + bases
    if kind.__name__ in ("Model", "Server"):
        yield f"{label}()", _signature(kind.__init__)
    for name in names:
        member = getattr(kind, name, None)
        if name not in special and (inspect.isfunction(member) or inspect.ismethod(member)):
            yield f"{label}.{name}", _signature(member)


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    for position, each in enumerate(each for each in parameters if each.name != "self"):
        if each.kind is each.VAR_KEYWORD:
            for options in re.findall(r"Unpack\[(?:\w+\.)*(\w+)\]", str(each.annotation)):
                yield from (
                    f"keyword {name}" for name in function.__globals__[options].__annotations__
                )
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"position {position} is {each.name}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"keyword {each.name}"
        is_required = each.default is each.empty
        yield f"requires {each.name}" if is_required else f"{each.name}={each.default!r}"


def c_api():
    capi = importlib.import_module("llama.capi")
    for name, value in vars(capi).items():
        if name.startswith("_"):
            continue
        if isinstance(value, int | float | str | bytes):
            fact = repr(value)
        elif hasattr(value, "_fields_"):
            fact = ", ".join(f"{field}: {_c_type(kind)}" for field, kind, *_ in value._fields_)
        elif inspect.isclass(value):
            fact = _c_type(value)
        else:
            fact = _prototype(value.restype, value.argtypes)
        yield f"upstream capi.{name}", [fact]


def _c_type(kind):
    if kind is None:
        return "void"
    if hasattr(kind, "_argtypes_"):
        return _prototype(kind._restype_, kind._argtypes_)
    if issubclass(kind, ctypes.Array):
        return f"{_c_type(kind._type_)}[{kind._length_}]"
    if issubclass(kind, ctypes._Pointer):
        return f"{_c_type(kind._type_)}*"
    return kind.__name__.removeprefix("c_")


def _prototype(result, arguments):
    return f"{_c_type(result)}({', '.join(map(_c_type, arguments))})"


class _Parsing(BaseException):
    """Stops a command when it begins to parse, and carries its parser."""


def _parser_of(main, *words):
    def stop(parser, *_):
        raise _Parsing(parser)

    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop):
        try:
            with mock.patch.object(sys, "argv", ["program", *words]):
                main()
        except _Parsing as parsing:
            return parsing.args[0]
    raise AssertionError(f"{main} parsed nothing")


def _subcommands(parser):
    actions = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    choices = actions[0].choices if actions else {}
    return {name: each for name, each in choices.items() if name not in TOOLS}


def _command(label, parser):
    facts = [f"command {name}" for name in _subcommands(parser)]
    positionals = [each for each in parser._actions if not each.option_strings]
    for position, each in enumerate(positionals):
        facts.append(f"argument {position}")
        facts += [f"argument {position} repeats"] * (each.nargs in ("*", "+", argparse.REMAINDER))
        facts += [f"requires argument {position}"] * (each.nargs in (None, "+"))
    for each in parser._actions:
        facts += [flag + " VALUE" * (each.nargs != 0) for flag in each.option_strings]
        facts += [f"requires {flag}" for flag in each.option_strings if each.required]
    yield label, facts
    for name, subcommand in _subcommands(parser).items():
        yield from _command(f"{label} {name}", subcommand)


def commands(checkout):
    points = metadata.distribution("llama").entry_points
    yield "entry points", [f"{point.group} {point.name}" for point in points]
    yield from _command("$ llama", _parser_of(points["llama"].load()))
    # The builder declares only the options of the command that is run.
    builder = points["llama-build"].load()
    for name in _subcommands(_parser_of(builder)):
        yield from _command(f"$ llama-build {name}", _subcommands(_parser_of(builder, name))[name])
    sys.path.insert(0, str(checkout / "scripts"))
    for name in (name for name in SCRIPTS if (checkout / "scripts" / name).exists()):
        main = runpy.run_path(str(checkout / "scripts" / name))["main"]
        yield from _command(f"$ scripts/{name}", _parser_of(main))
    rows = json.loads(output(sys.executable, "-m", "llama_build", "matrix", "--json"))
    yield "llama-build matrix --json", _keys(rows[0])


def variables():
    """The names that the code imported so far holds as strings, unless doctor disowns them."""
    strings = set()
    for name, module in list(sys.modules.items()):
        if name.startswith(("llama_loader", "llama_build")):
            nodes = ast.walk(ast.parse(Path(module.__file__).read_bytes()))
            values = [*vars(module).values(), *(getattr(node, "value", None) for node in nodes)]
            strings.update(value for value in values if isinstance(value, str))
    pattern = re.compile(r"LLAMA_(NATIVES_\w+|BUILD_CACHE|BUILD_SIGN_[A-Z]+)")
    names = set(filter(pattern.fullmatch, strings))
    report = output(
        sys.executable, "-m", "llama", "doctor", env=os.environ | dict.fromkeys(names, "")
    )
    yield "variables", names - set(re.findall(r"(\w+) is not a setting", report))


def pytest_plugin(folder):
    for option, pattern in (("fixtures", r"^llama_\w+ \[.*\]"), ("markers", r"llama_\w+\(.*?\)")):
        listing = output(sys.executable, "-m", "pytest", f"--{option}", cwd=folder)
        yield f"pytest --{option}", re.findall(pattern, listing, re.MULTILINE)


def _keys(value, path=""):
    """Every path of keys in a JSON value, with the type at its end."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                yield from _keys(item, f"{path}[]")
    if path:
        yield f"{path}: {type(value).__name__}"


def natives(folder):
    command = sys.executable, "-I", "-m", "llama"
    loaded = importlib.import_module("llama").load()
    yield "llama.load()'s result", [name for name in dir(loaded) if not name.startswith("_")]
    report = json.loads(output(*command, "doctor", "--json"))
    yield "llama doctor --json", _keys(report | {"settings": {}})
    manifest = json.loads((loaded.directory / "natives.json").read_text())
    yield "natives.json", _keys(manifest | {"files": {}})

    (folder / "CMakeLists.txt").write_text(_CMAKE_PROJECT)
    output("cmake", ".", f"-DCMAKE_PREFIX_PATH={loaded.directory}", cwd=folder)
    targets, names = (folder / "found").read_text().splitlines()
    yield "CMake targets", targets.split(";")
    yield "CMake variables", names.split(";")

    for name in TOOLS:
        yield f"upstream $ llama {name}", _tool_flags(*command, name, "--help")


def _tool_flags(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    starts = re.findall(
        r"^\s{0,4}((?:--?[A-Za-z][\w-]*,? *)+)", result.stdout + result.stderr, re.M
    )
    return ["runs"] * (result.returncode != 2) + re.findall(r"[\w-]+", " ".join(starts))


def main(part, checkout=None):
    with tempfile.TemporaryDirectory() as folder:
        if part == "core":
            sections = python_names(), commands(Path(checkout)), variables()
            sections += pytest_plugin(folder), c_api()
        else:
            sections = [natives(Path(folder))]
        pairs = sorted((name, sorted(set(facts))) for each in sections for name, facts in each)
    print("{", ",\n".join(f"{json.dumps(n)}: {json.dumps(f)}" for n, f in pairs), "}", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
