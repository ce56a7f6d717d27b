"""Something that runs a platform's programs: this machine, or an emulator on it."""

import os
import platform
import re
import select
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE

from llama_build.errors import BuildError
from llama_build.process import excerpt
from llama_loader.internal import emulator_above, sysctl

# They would point the smoke at other natives than those under test.
_FOREIGN_PREFIXES = ("LLAMA_NATIVES_", "LLAMA_ARG_", "GGML_BACKEND_", "PYTHON", "PIP_")
_LONGEST_SECONDS = 3600


class OutOfReach(Exception):
    """This machine can take the row no further, through no fault of the row. The text says why."""


@dataclass(frozen=True)
class Machine:
    """`prefix` starts a program on it; `variant` is what the loader must choose there.

    A device there gets `gpu_layers` of the model, or with -1 all.
    """

    name: str
    python: str = ""
    emulated: bool = False
    prefix: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    drive: str = ""
    byte_order: str = sys.byteorder
    variant: str = ""
    has_virtual_gpu: bool = False
    gpu_layers: int = -1

    def place_of(self, device: str) -> str:
        """How a record says that the text came from `device`."""
        share = f", for {self.gpu_layers} of the model's layers" if self.gpu_layers > 0 else ""
        return f"{device} on {self.name}{share}"

    def path(self, path: Path) -> str:
        """An absolute path of ours, as its programs spell it."""
        return self.drive + str(path).replace("/", "\\") if self.drive else str(path)

    def command(self, *words: str | Path) -> list[str]:
        return [*self.prefix, *(self.path(w) if isinstance(w, Path) else w for w in words)]

    def variables(self, added: Mapping[str, str | Path]) -> dict[str, str]:
        kept = {n: text for n, text in os.environ.items() if not n.startswith(_FOREIGN_PREFIXES)}
        spelled = {n: self.path(v) if isinstance(v, Path) else v for n, v in added.items()}
        return {**kept, **self.environment, **spelled}

    def run(
        self,
        title: str,
        *words: str | Path,
        cwd: Path | None = None,
        env: Mapping[str, str | Path] | None = None,
        check: bool = True,
    ) -> "subprocess.CompletedProcess[str]":
        """`title` completes the sentence "... failed"."""
        command, variables = self.command(*words), self.variables(env or {})
        try:
            process = subprocess.Popen(
                command, cwd=cwd, env=variables, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
            )
        except OSError as error:
            raise BuildError(f"{title} failed: cannot start {command[0]}: {error}") from error
        with process:
            try:
                stdout, stderr = (data.decode(errors="replace") for data in _output(process))
            except subprocess.TimeoutExpired as error:
                raise BuildError(f"{title} did not end in {_LONGEST_SECONDS} s") from error
            finally:
                process.kill()
        status = process.returncode
        if status and check:
            lines = excerpt((stdout + stderr).splitlines())
            raise BuildError(f"{title} failed with status {status}:\n{lines}")
        return subprocess.CompletedProcess(command, status, stdout, stderr)


def _output(process: "subprocess.Popen[bytes]") -> tuple[bytes, ...]:
    """Until it ends. wine's services keep the pipes open, and its Python cannot use files."""
    if sys.platform == "win32":
        return process.communicate(timeout=_LONGEST_SECONDS)
    received = {pipe.fileno(): b"" for pipe in (process.stdout, process.stderr) if pipe}
    waiting, deadline = list(received), time.monotonic() + _LONGEST_SECONDS
    while waiting and time.monotonic() < deadline:
        has_ended = process.poll() is not None
        ready = select.select(waiting, [], [], 0 if has_ended else 0.1)[0]
        if has_ended and not ready:
            break
        for pipe in ready:
            received[pipe] += (data := os.read(pipe, 65536))
            if not data:
                waiting.remove(pipe)
    process.wait(max(0, deadline - time.monotonic()))
    return tuple(received.values())


def this_machine() -> Machine:
    emulator = emulator_above()
    # A virtual Mac, as a hosted runner is, offers a Metal device that lacks much of a real one.
    virtual = sys.platform == "darwin" and bool(sysctl("kern.hv_vmm_present"))
    name = emulator or _cpu_name()
    return Machine(name, sys.executable, emulated=bool(emulator), has_virtual_gpu=virtual)


def _cpu_name() -> str:
    if sys.platform == "darwin":
        command = ("sysctl", "-n", "machdep.cpu.brand_string")
        return Machine("").run("asking for the CPU's name", *command).stdout.strip()
    model = re.search(r"(?m)^model name\s*: (.+)", _read("/proc/cpuinfo"))
    return model[1] if model else platform.processor() or platform.machine()


def _read(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text(encoding="ascii", errors="replace")
    return ""
