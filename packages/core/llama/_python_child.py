"""The command that runs one of our modules in another Python process."""

from __future__ import annotations

import os
import sys
from pathlib import Path


def python_child(module: str, *arguments: str, first_on_path: Path | None = None) -> list[str]:
    """Calls the module's `main` with `arguments`, on this process's `sys.path`.

    The working directory is left out, unless `llama` itself is there: it may be a checkpoint that
    holds a `torch.py`.
    """
    left_out = {os.path.realpath(".")} - {os.path.realpath(Path(__file__).parents[1])}
    path = [str(first_on_path)] if first_on_path else []
    path += [str(entry) for entry in sys.path if os.path.realpath(entry) not in left_out]
    code = f"import sys; sys.path[:] = {path!a}; from {module} import main; main(*sys.argv[1:])"
    return [sys.executable, "-c", code, *arguments]
