"""`llama convert`: writes GGUF files, and prints their paths."""

from __future__ import annotations

import argparse
import os
import signal
import sys

from llama._convert.conversion import convert
from llama._convert.request import Request


def run(options: argparse.Namespace) -> int:
    # An exception, unlike these signals, removes the scratch folder.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    request = Request(
        source=os.path.expanduser(options.source),
        type=options.type,
        base=options.base and os.path.expanduser(options.base),
        merge=options.merge,
        trust_remote_code=options.trust_remote_code,
        verbose=options.verbose,
    )
    print(*convert(request, options.out and os.path.expanduser(options.out)), sep="\n")
    return 0
