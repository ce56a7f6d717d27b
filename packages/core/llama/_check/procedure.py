"""The steps of the check: `doctor`, and then each device in turn."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from llama._check.evidence import evidence_of
from llama._python_child import python_child
from llama_loader.internal import doctor_report, read_settings, run_children

# A driver that is slow to start is slow to compile its kernels too.
_PROBES_PER_DEVICE = 5


def check(model: str, on_device: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
    """The report of `llama check`. With no `model`, random ones are compared."""
    doctor, devices = doctor_report(verify=True), []
    for device in _check_devices(model) if doctor["ok"] else ():
        devices.append(device)
        on_device(device)
    problems = list(doctor["problems"])
    for device in (device for device in devices if device["failure"]):
        problems.append(f"{device['name']}: {device['failure']}. {device['detail']}".strip())
    return {
        "ok": not problems,
        "gpu": doctor["gpu"],
        "devices": devices,
        "problems": problems,
        "evidence": evidence_of(doctor, devices),
    }


def _check_devices(model: str) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory(prefix="llama-check-", ignore_cleanup_errors=True) as folder:
        cpu = _check_device("CPU", folder, model)
        gpus = cpu.pop("gpus", ())
        yield {"name": "CPU", "description": "", "backend": "cpu"} | cpu
        # Without the CPU's logits there is nothing to compare with.
        for gpu in () if cpu["failure"] else gpus:
            yield gpu | _check_device(gpu["name"], folder, model)


def _check_device(name: str, folder: str, model: str) -> dict[str, Any]:
    """`failure` is empty if it passed. It holds no path, and `detail` may."""
    command = python_child("llama._check.child", name, folder, model)
    (outcome,) = run_children([[command]], _PROBES_PER_DEVICE * read_settings().probe_timeout)
    found = {"failure": "the check did not start", "detail": "", "errors": {}, "speeds": {}}
    for (findings,) in outcome.all("found", 1):
        found |= json.loads(findings)
    if outcome.timed_out_after or outcome.returncode or not outcome.all("found", 1):
        slow = " If it is only slow, raise LLAMA_NATIVES_PROBE_TIMEOUT."
        found["detail"] = f"Its process {outcome.ending}.{slow if outcome.timed_out_after else ''}"
        found["failure"] = found["failure"] or "its process did not end well"
    return found
