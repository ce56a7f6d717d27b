"""The check itself: its steps, the log, and the row's evidence."""

from __future__ import annotations

import argparse
import json
import lzma
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from lib.gpu_check import CheckError
from lib.gpu_check.wheels import install

KIT_FILE, ARCHIVE, LOG = "kit.json", "wheels.tar.xz", "gpu-check.log"
_SCRIPTS = Path(__file__).resolve().parents[2]
_METHOD = "by gpu-check: a random model's logits against the CPU's, not the reference text"


class Results:
    """The folder with the log and the evidence. Both are current even if this process is killed."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / LOG).write_bytes(b"")
        self._folder = folder
        # The contents of kit.json. Without a kit there is no evidence.
        self.kit: dict[str, Any] = {}

    def say(self, line: str) -> None:
        with (self._folder / LOG).open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(line, file=log)
        print(line.encode("ascii", "backslashreplace").decode(), flush=True)

    def begin(self, step: str) -> None:
        self.say(f"\n== {step}")
        self.record(limit=f"gpu-check was stopped at: {step}")

    def record(self, **fields: object) -> None:
        if self.kit:
            path = self._folder / self.kit["evidence_file"]
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps(self.kit["evidence"] | fields, indent=2) + "\n")
            partial.replace(path)

    def record_pass(self, devices: list[str], cpu: str) -> None:
        """`cpu` is the name of this machine's CPU, which some drivers offer as a device."""
        parts = [
            part.replace("{cpu}", cpu.strip()) for part in self.kit.get("software_devices", ())
        ]
        is_software = any(part.lower() in device.lower() for part in parts for device in devices)
        self.record(level="emulated" if is_software else "run", ran_on=devices, limit=_METHOD)


def check(options: argparse.Namespace, work: Path) -> bool:
    results = Results(options.out)
    try:
        devices, cpu = _run_steps(options, work, results)
    except (CheckError, OSError, KeyboardInterrupt) as error:
        reason = str(error) or "it was interrupted"
        results.record(limit=f"gpu-check failed: {reason.splitlines()[0]}")
        results.say(f"\nFAIL: {reason}")
        return False
    results.record_pass(devices, cpu)
    results.say("\nPASS: every GPU agrees with the CPU")
    return True


def _run_steps(options: argparse.Namespace, work: Path, results: Results) -> tuple[list[str], str]:
    """Returns the descriptions of the devices that passed, and that of the CPU."""
    deadline = time.monotonic() + options.seconds
    site, model, report = work / "site", work / "model.gguf", work / "devices.json"
    work.mkdir(parents=True, exist_ok=True)
    if options.wheels:
        results.begin(f"installing from {options.wheels}")
        install(options.wheels, site, options.backend, vendors=True)
    else:
        _unpack(options.kit, site, results)
    env = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")])),
        "PYTHONIOENCODING": "utf-8",
        "LLAMA_NATIVES_CACHE": str(work / "cache"),
        "LLAMA_NATIVES_DIR": str(site),
        "LLAMA_NATIVES_REQUIRE": "gpu",
    }
    if backend := options.backend or results.kit.get("backend"):
        env["LLAMA_NATIVES_BACKENDS"] = backend

    def step(title: str, failure: str, *arguments: object) -> None:
        """In a process of its own, since a backend that passed its probe may still abort."""
        results.begin(title)
        status = _logged([sys.executable, "-um", *map(str, arguments)], env, deadline, results)
        if status and time.monotonic() >= deadline:
            raise CheckError(f"{title} did not end within --seconds {options.seconds}")
        if status < 0:
            raise CheckError(f"{title} died of signal {-status}")
        if status:
            raise CheckError(f"{failure}; the log says why")

    doctor = "llama", "doctor", "--verify"
    step("verifying the files and probing", "no GPU can be used, or a file is damaged", *doctor)
    compare = "lib.gpu_check.compare", model, options.threads, options.width, report
    step("running the model", "a GPU did not compute what the CPU does", *compare)
    found = json.loads(report.read_bytes())
    for name in found["gpus"]:
        tools = "lib.gpu_check.tools", model, options.threads, name
        step(f"running the tools on {name}", f"a tool failed on {name}", *tools)
    return sorted(set(found["gpus"].values())), found["cpu"]


def _unpack(kit: Path, site: Path, results: Results) -> None:
    try:
        results.kit = json.loads((kit / KIT_FILE).read_bytes())
        results.begin(f"unpacking {results.kit['backend']} {results.kit['evidence']['version']}")
        shutil.rmtree(site, ignore_errors=True)
        with tarfile.open(kit / ARCHIVE) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(site)
    except (FileNotFoundError, ValueError, EOFError, lzma.LZMAError, tarfile.TarError) as error:
        raise CheckError(
            f"{kit} is not a whole kit ({str(error).splitlines()[0]}): write one with "
            "scripts/gpu-check --prepare and bring all of its folder, or pass --wheels"
        ) from None


def _logged(command: list[str], env: dict[str, str], deadline: float, results: Results) -> int:
    """Run `command` into the log, until the deadline at most. Returns its status."""
    with subprocess.Popen(
        command,
        cwd=_SCRIPTS,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:

        def kill() -> None:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(deadline - time.monotonic(), kill)
        timer.start()
        try:
            for line in process.stdout or ():
                results.say(line.rstrip("\n"))
            return process.wait()
        finally:
            timer.cancel()
            kill()
