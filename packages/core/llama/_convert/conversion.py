"""`convert` is the whole procedure: check, convert in a scratch folder, try the result, move it."""

from __future__ import annotations

import dataclasses
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from llama._convert.outputs import checked_paths
from llama._convert.packages import check_packages
from llama._convert.request import FAILURE_FILE, MODEL_FILE, PROJECTOR_FILE, REQUEST_FILE, Request
from llama._errors import ModelError
from llama._inspect.info import inspect
from llama._python_child import python_child
from llama._server.staged_run import replace_durably, scratch_folder
from llama._server.watchdog import watched_child
from llama_loader.internal import Launcher, explain


def convert(request: Request, out: str | None) -> list[Path]:
    """Returns the files that it wrote. Raises ModelError, and then no file has changed."""
    model, projector = checked_paths(request, out)
    check_packages()
    archive = Launcher.from_settings().converter_path()
    with scratch_folder(model.absolute()) as name:
        scratch = Path(name)
        with zipfile.ZipFile(archive) as files:
            files.extractall(scratch / "converter")
        _run_child(request, scratch)
        if problem := inspect(scratch / MODEL_FILE).problem:
            headline = f"{request.source} gave a file that llama.cpp cannot load."
            fix = "check that the checkpoint is complete, and that config.json describes it"
            raise ModelError(explain(headline, why=problem, fix=fix))
        moves = {scratch / MODEL_FILE: model}
        if (scratch / PROJECTOR_FILE).exists():
            moves[scratch / PROJECTOR_FILE] = projector
        replace_durably(moves)
    return list(moves.values())


def _run_child(request: Request, scratch: Path) -> None:
    (scratch / REQUEST_FILE).write_text(json.dumps(dataclasses.asdict(request)), "utf-8")
    environment = {**os.environ, "PYTHONUTF8": "1"}
    environment.pop("NO_LOCAL_GGUF", None)  # with it, the converter takes any installed `gguf`
    if not sys.stderr.isatty():
        environment.setdefault("TQDM_MININTERVAL", "10")
    # The converter finds its vocabularies in the first folder of the path.
    converter = scratch / "converter"
    command = python_child("llama._convert.child.main", str(scratch), first_on_path=converter)
    # Its output joins the progress on stderr, so that stdout holds only the files' names.
    with watched_child(command, env=environment, stdin=subprocess.DEVNULL, stdout=2) as child:
        status = child.wait()
    if (scratch / FAILURE_FILE).exists():
        raise ModelError((scratch / FAILURE_FILE).read_text("utf-8", "replace"))
    if status:
        how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        fix = "check that memory and the disk did not run out; --verbose shows its log"
        raise ModelError(explain(f"The converter {how}.", fix=fix))
