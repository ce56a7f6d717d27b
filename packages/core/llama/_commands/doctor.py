"""`llama doctor`: the loader's report, for a person or a program."""

from __future__ import annotations

import argparse
import json
import os
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from llama_loader.internal import BY_CHOICE, doctor_report, printable

_RED, _GREEN, _YELLOW, _PLAIN = "31", "32", "33", ""


def run(options: argparse.Namespace) -> int:
    report = doctor_report(verify=options.verify)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        in_colour = _wants_colour()
        for label, text, colour in _rows(report):
            label = f"{printable(label):<10}"
            label = f"\x1b[{colour}m{label}\x1b[0m" if colour and in_colour else label
            print(label, textwrap.indent(printable(text, keep="\n"), " " * 11).lstrip())
    return 0 if report["ok"] else 1


def _wants_colour() -> bool:
    declined = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not declined


def _rows(report: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    core, host, library = report["core"], report["host"], report["library"]
    yield "core", f"{core['version']}, for llama.cpp {core['commit'][:9]}", _PLAIN
    yield "python", f"{host['python']} at {host['executable']}", _PLAIN
    yield "system", ", ".join(filter(None, [host["platform"], host["os"], host["libc"]])), _PLAIN
    yield "cpu", " ".join(host["cpu_features"]) or "no optional features", _PLAIN
    yield "gpu", report["gpu"], _PLAIN
    for name, value in report["settings"].items():
        yield "setting", f"{name}={printable(value)}", _PLAIN
    if library:
        origin = "the named directory" if library["origin"] == "directory" else "sys.path"
        yield "natives", f"{library['directory']} (from {origin})", _PLAIN
        version, commit = library["version"] or "no version", library["commit"] or "unknown"
        yield "build", f"{version}, llama.cpp {commit[:12]}", _PLAIN
        if library["patches"]:
            yield "patches", f"{len(library['patches'])}, which --json names", _PLAIN
        if library["cpu_variant"]:
            yield "variant", f"{library['cpu_variant']}: {library['cpu_variant_reason']}", _PLAIN
    for backend in report["backends"]:
        status, reason = backend["status"], backend["reason"]
        lines = [f"{status}: {reason}" if reason else status, *backend["devices"]]
        if status in BY_CHOICE and backend["fix"]:
            lines.append(f"to use it: {backend['fix']}")
        colour = _GREEN if status == "loaded" else _PLAIN if status in BY_CHOICE else _YELLOW
        yield backend["name"], "\n".join(lines), colour
    for note in report["notes"]:
        yield "note", note, _PLAIN
    for problem in report["problems"]:
        yield "problem", problem, _YELLOW if report["ok"] else _RED
    yield ("ok", "the natives load", _GREEN) if report["ok"] else ("failed", "see above", _RED)
