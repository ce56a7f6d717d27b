"""`llama check`: whether each device computes what the CPU does, and how fast."""

from __future__ import annotations

import argparse
import json
import os
import sys
from typing import Any

from llama._check.evidence import write_evidence
from llama._check.procedure import check
from llama._model.load.weights import check_file
from llama_loader.internal import printable


def run(options: argparse.Namespace) -> int:
    model = os.path.expanduser(options.model or "")
    # Neither mistake should be found out after the work.
    if model:
        check_file(model)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    if not options.json:
        print("Verifying the files, and then trying each device.", file=sys.stderr, flush=True)
    report = check(model, (lambda _: None) if options.json else _show)
    if options.out:
        write_evidence(report["evidence"], options.out)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        _conclude(report, options.out)
    return 0 if report["ok"] else 1


def _show(device: dict[str, Any]) -> None:
    print(printable(f"{device['name']}: {device['description']}"))
    if device["errors"]:
        print(f"  {'error':<20}{'flash attention':>16}{'without':>12}")
    for name, errors in device["errors"].items():
        flash, plain = ("NaN" if value is None else f"{value:.1e}" for value in errors.values())
        print(f"  {name:<20}{flash:>16}{plain:>12}")
    if device["speeds"]:
        print(f"  {'tokens a second':<20}{'prompt':>16}{'generation':>12}")
    for name, speeds in device["speeds"].items():
        print(f"  {name:<20}{speeds['prompt']:>16.1f}{speeds['generation']:>12.1f}")
    print(flush=True)


def _conclude(report: dict[str, Any], out: str | None) -> None:
    for problem in report["problems"]:
        print(printable(problem, keep="\n"))
    for row, record in report["evidence"].items():
        where = f", in {os.path.join(out, row)}.json" if out else ""
        print(printable(f"{row}: {record['level']}{where}"))
    if out and not report["evidence"]:
        print("No evidence was written: that needs natives with a manifest.")
    if not report["ok"]:
        print("FAIL: see above")
    elif report["devices"][1:]:
        print("PASS: every GPU agrees with the CPU")
    else:
        print(printable(f"PASS, on the CPU alone. GPU: {report['gpu']}"))
