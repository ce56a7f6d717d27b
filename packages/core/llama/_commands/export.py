"""`llama export`: the natives that the loader finds, as a directory that can be moved anywhere."""

from __future__ import annotations

import argparse
import shlex
import signal
import sys
from pathlib import Path

from llama._install.directory import Directory
from llama_loader.internal import Export, explain, printable


def run(options: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    write(options.directory, options.vendor)
    return 0


def write(target: Path, vendor: bool) -> None:
    export = Export(target)
    for name, reason in export.left_out:
        print(explain(f"llama: leaving out {name}: {reason}."), file=sys.stderr)
    with Directory(target).exporting() as stage:
        export.copy_to(stage, vendor)
    print(printable(f"Exported {', '.join(export.backends)} from {export.source} to {target}"))
    for name in () if vendor else export.backends_with_vendor_wheels:
        print(f"{name} also needs its vendor's runtime, which --vendor would include.")
    quoted = f'"{target}"' if sys.platform == "win32" else shlex.quote(str(target))
    print(printable(f"Use it with LLAMA_NATIVES_DIR={quoted}"))
