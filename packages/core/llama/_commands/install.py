"""`llama install`: the right natives for this machine."""

from __future__ import annotations

import argparse
import json
import signal
import sys

from llama._install.installation import Installation
from llama_loader import NativesError


def run(options: argparse.Namespace) -> int:
    stream = sys.stderr if options.json else sys.stdout
    installation = Installation(lambda line: print(line, file=stream, flush=True))
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    error, status = "", 0
    try:
        backends = " ".join(options.backends)
        installation.run(
            backends, options.index, options.directory, options.dry_run, options.trusted_host
        )
    except NativesError as failure:
        error, status = str(failure), 1
    except KeyboardInterrupt:
        error, status = "Interrupted. No natives were harmed; run the command again to finish.", 130
    if options.json:
        print(json.dumps(installation.result(error), indent=2))
    if error:
        print(f"llama: {error}", file=sys.stderr)
    return status
