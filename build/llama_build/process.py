"""Runs the build's programs: all their output goes to a log, and a failure shows its cause."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from llama_build import cache, network
from llama_build.errors import BuildError
from llama_build.progress import Progress

# How ninja, CMake and pip each begin a failure, the most telling first.
_CAUSES = ("FAILED: ", "CMake Error", "ERROR: ")
_EXCERPT_LINES = 30
_EXCERPT_WIDTH = 300


class ProgramError(BuildError):
    """A program ended with a failure. The message has an excerpt of `output`."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


def run(
    title: str,
    command: Sequence[str | Path],
    *,
    log: Path | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """Run `command` and return its output. `title` completes the sentence "... failed"."""
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise BuildError(f"{title} failed: cannot start {command[0]}: {error.strerror}") from error
    with process:
        try:
            lines = _follow(process, Progress(title), log)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        where = f"\nThe full log is {log}" if log else ""
        raise ProgramError(f"{title} failed:\n{excerpt(lines)}{where}", "".join(lines))
    return "".join(lines)


def pip(title: str, *arguments: str | Path) -> str:
    """pip honours the index, proxy and certificates that the user has configured."""
    options = ["--disable-pip-version-check", "--no-input"]
    # To read an sdist's metadata, scikit-build-core would otherwise insist on a system CMake.
    environment = {**os.environ, "SKBUILD_WHEEL_CMAKE": "false"}
    return run(title, [sys.executable, "-m", "pip", *options, *arguments], env=environment)


def download_pinned(requirement: str, sha256: str, folder: Path, *options: str) -> Path:
    """One file from the package index. pip checks its hash before it runs anything in it."""
    network.require(requirement)
    folder.mkdir()
    pin = folder / "pin.txt"
    pin.write_text(f"{requirement} --hash=sha256:{sha256}\n", encoding="utf-8")
    arguments = ["--no-deps", "--require-hashes", "-r", str(pin), "--dest", str(folder), *options]
    pip(f"downloading {requirement}", "download", *arguments)
    pin.unlink()
    (file,) = folder.iterdir()
    return file


def kept_download(requirement: str, sha256: str, *options: str) -> Path:
    """`download_pinned`, into the cache, where the file stays."""

    def fill(folder: Path) -> None:
        download_pinned(requirement, sha256, folder / "file", *options)

    (file,) = (cache.entry(cache.cache_root() / "downloads" / sha256, fill) / "file").iterdir()
    return file


def _follow(process: "subprocess.Popen[str]", progress: Progress, log: Path | None) -> list[str]:
    lines = []
    try:
        for line in process.stdout or ():
            lines.append(line)
            progress.feed(line)
            if log:
                with log.open("a", encoding="utf-8") as file:
                    file.write(line)
    finally:
        progress.close()
    return lines


def excerpt(lines: Sequence[str]) -> str:
    """The lines from the first error on. The end of a parallel build's output is about others."""
    starts = (n for cause in _CAUSES for n, line in enumerate(lines) if line.startswith(cause))
    first = next(starts, None)
    shown = lines[-_EXCERPT_LINES:] if first is None else lines[first : first + _EXCERPT_LINES]
    return "\n".join(f"  {_shorten(line.rstrip())}" for line in shown)


def _shorten(line: str) -> str:
    half = _EXCERPT_WIDTH // 2
    return line if len(line) <= _EXCERPT_WIDTH else f"{line[:half]} ... {line[-half:]}"
