"""Runs a tool so that it writes beside its output, which is replaced only when it has succeeded."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from llama._server.tool_outputs import DELETE_PARTS, Output
from llama._server.watchdog import watched_child
from llama_loader import NativesError
from llama_loader.internal import explain, start_in_windows_job

# The start of a file of logits: a magic, and the sizes of a chunk and a vocabulary, and the chunks.
_LOGITS_HEADER = struct.Struct("=8x3i")


def output_to_stage(outputs: Sequence[Output]) -> Output | None:
    """None for a log, and what is no ordinary file, such as /dev/null.

    Nor for a first cache or imatrix, which is of use also when the tool is interrupted.
    """
    for output in outputs[::-1]:  # of two, the tool takes the last
        if output.kind == "parts":
            return output
        if output.kind != "log":
            is_new = not os.path.exists(output.path) and output.kind not in ("cache", "imatrix")
            return output if is_new or os.path.isfile(output.path) else None
    return None


def run_staged(command: Sequence[str], environment: Mapping[str, str], output: Output) -> int:
    """Returns the tool's exit status, which is negative for a signal."""
    # One file may be a link, and is then written where that leads.
    is_split = output.files != [output.path]
    target = Path(os.path.abspath(output.path) if is_split else os.path.realpath(output.path))
    with scratch_folder(target) as folder:
        staged, words = Path(folder, target.name), list(command)
        words[output.place] = [*output.flag, str(staged)]
        if output.replaces:  # the tool would delete each part before the result is whole
            words = [word for word in words if word.replace("_", "-") != DELETE_PARTS]
        if output.kind == "cache":
            shutil.copyfile(target, staged)
        if status := _run(words, environment):
            return status
        files = sorted(Path(folder).iterdir())
        for file in files:
            if output.kind == "logits" and not _has_all_logits(file):
                headline = f"The tool did not write all the logits, so {output.path} is unchanged."
                raise NativesError(explain(headline, fix="see its messages, and the free space"))
        replace_durably({file: target.with_name(file.name) for file in files})
    for part in output.replaces:
        os.unlink(part)
    return 0


def replace_durably(moves: Mapping[Path, Path]) -> None:
    """Move each file over its target, whose mode it takes, once all are on the disk."""
    for file in moves:
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())
    for file, target in moves.items():
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, file)
        file.replace(target)


def scratch_folder(target: Path) -> tempfile.TemporaryDirectory[str]:
    """A folder beside `target`, and so on the same disk."""
    try:
        return tempfile.TemporaryDirectory(".part", "llama-", target.parent)
    except OSError as error:
        headline = f"{target} cannot be written: {error.strerror}."
        raise NativesError(explain(headline, fix="name a folder that you may write to")) from None


def _has_all_logits(path: Path) -> bool:
    """`llama perplexity` exits with 0 also when the text is too short or the disk is full."""
    with path.open("rb") as file:
        header = file.read(_LOGITS_HEADER.size)
    if len(header) < _LOGITS_HEADER.size:
        return False
    chunk, vocabulary, chunks = _LOGITS_HEADER.unpack(header)
    # It stores the second half of each chunk, in two bytes for each logit.
    least: int = chunks * (chunk - 1 - chunk // 2) * vocabulary * 2
    return path.stat().st_size > least


def _run(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run the tool as a child that gets this process's streams and signals."""
    child: contextlib.AbstractContextManager[subprocess.Popen[bytes]]
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # the console sends it to the tool as well
        with start_in_windows_job(command, env=environment) as process:
            return process.wait()
    passed_on = [signal.SIGTERM, signal.SIGHUP]
    if os.isatty(0):
        # To read the terminal it stays in this process group, where Ctrl-C reaches it.
        signal.signal(signal.SIGINT, lambda *_: None)
        child = subprocess.Popen(command, env=environment, close_fds=False)
    else:
        passed_on.append(signal.SIGINT)
        child = watched_child(command, env=environment, close_fds=False)
    with child as process:
        for number in passed_on:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda received, _: process.send_signal(received))
        return process.wait()
