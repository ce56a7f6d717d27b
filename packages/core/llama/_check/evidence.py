"""Decides how far the check has shown each installed row to work. `llama-build smoke` relies on it.

A record is in the format of docs/evidence. It is meant to be sent to us, so it holds no path, no
setting, no line of a log and nothing of the user's model but its errors and speeds.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from llama_loader.internal import (
    BY_CHOICE,
    FILE_NAME,
    Manifest,
    ManifestError,
    catalog,
    emulator_above,
    read_manifest,
)

_METHOD = "by llama check: logits against the CPU's, not the reference text"
_PUBLIC = ("name", "description", "failure", "errors", "speeds")

Findings = Mapping[str, Any]


def evidence_of(doctor: Findings, devices: Sequence[Findings]) -> dict[str, dict[str, Any]]:
    """The records by their rows, as in `linux-x86_64.vulkan`. Only a manifest gives one."""
    library = doctor["library"] and _manifest(Path(doctor["library"]["directory"]))
    if not library:
        return {}
    records, platform = {}, library.platform
    modules = set()
    # Of two wheels of one backend, the one that loaded has the last word.
    for entry in sorted(doctor["backends"], key=lambda entry: entry["status"] == "loaded"):
        manifest = _manifest(Path(entry["file"]).parent)
        if not manifest or manifest.kind != "module" or entry["status"] in BY_CHOICE:
            continue
        modules.add(name := entry["name"])
        own = [device for device in devices if device["backend"] == name]
        failure = "" if entry["status"] == "loaded" else f"the module's status is {entry['status']}"
        records[f"{platform}.{name}"] = _record(manifest, name, devices[:1], own, failure)
    # The library set holds the CPU, and on a Mac the GPU too.
    own = [device for device in devices if device["backend"] not in modules]
    return {f"{platform}.cpu": _record(library, "cpu", [], own, "")} | records


def write_evidence(records: Mapping[str, object], folder: Path) -> None:
    for row, record in records.items():
        (folder / f"{row}.json").write_text(json.dumps(record, indent=2) + "\n", encoding="ascii")


def _manifest(folder: Path) -> Manifest | None:
    try:
        return read_manifest(folder / FILE_NAME)
    except ManifestError:
        return None


def _record(
    manifest: Manifest,
    backend: str,
    cpu: Sequence[Findings],
    devices: Sequence[Findings],
    failure: str,
) -> dict[str, Any]:
    """`cpu` holds what the `devices` were compared with, unless that is one of them."""
    failures = (
        f"on {each['description']}, {each['failure']}" for each in devices if each["failure"]
    )
    failure = failure or next(failures, "" if devices else "no device was checked")
    names = list(dict.fromkeys(device["description"] for device in devices))
    if failure:
        level, names = "built", []
    else:
        info = catalog().backend_info(backend, manifest.platform, manifest.loader)
        is_software = any(info.is_software(n, each["description"]) for n in names for each in cpu)
        level = "emulated" if emulator_above() or is_software else "run"
    return {
        "level": level,
        "build_id": manifest.build_id,
        "toolchain": [],
        "version": manifest.version,
        "ran_on": names,
        "limit": f"llama check failed: {failure}" if failure else _METHOD,
        "recipe_id": manifest.recipe_id,
        "variants": list(manifest.variants),
        "architectures": list(manifest.architectures),
        "ran_with": "" if failure else "loader",
        "devices": [{key: device[key] for key in _PUBLIC} for device in (*cpu, *devices)],
    }
