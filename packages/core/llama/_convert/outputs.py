"""Where the converted files go, and that they destroy nothing there."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from llama._convert.request import Request
from llama._errors import ModelError
from llama._server.tool_outputs import is_gguf
from llama._sizes import in_units
from llama_loader.internal import explain


def name_of(source: str) -> str:
    """The last part of a folder's path or of a name on the hub."""
    if os.path.isdir(source):
        return Path(os.path.abspath(source)).name
    return source.partition("@")[0].rstrip("/").rpartition("/")[2]


def checked_paths(request: Request, out: str | None) -> tuple[Path, Path]:
    """The paths of the model and of its projector, should it have one.

    Only a file that the user named is replaced, and only if it is a GGUF file.
    """
    if out and not (os.path.isdir(out) or out.endswith(("/", os.sep))):
        model, is_named = Path(out), True
    else:
        words = [name_of(request.source), request.merge and "merged", request.type]
        model, is_named = Path(out or "", "-".join(str(w) for w in words if w) + ".gguf"), False
    if model.is_symlink():
        model = model.resolve()
    projector = model.with_name(f"mmproj-{model.name}")
    for path in filter(Path.exists, [model, projector]):
        if not is_named:
            why, fix = "it exists", f"choose a name with --out; --out {model} replaces it"
        elif not (path.is_file() and (is_gguf(path) or not path.stat().st_size)):
            why, fix = "it is not a GGUF file", "give --out another name"
        elif not os.access(path, os.W_OK):
            why, fix = "it is read-only", "give --out another name"
        else:
            continue
        raise ModelError(explain(f"Converting would write over {path}.", why=why, fix=fix))
    return model, projector


def require_room(folder: Path, size: float, *, purpose: str, fix: str) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        why = f"it takes {in_units(size)}, and {in_units(free)} are free"
        raise ModelError(explain(f"{folder} has no room for {purpose}.", why=why, fix=fix))
