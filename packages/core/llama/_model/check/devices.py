"""Which GPUs a model goes on."""

import os
from collections.abc import Sequence

from llama._errors import ModelError
from llama_loader import Device, Natives
from llama_loader.internal import GPU_KINDS


def choose_gpus(natives: Natives, names: Sequence[str] | None, *, wanted: bool) -> list[Device]:
    """The GPUs among `names`; without names, every discrete GPU, else every integrated one."""
    if names is None:
        gpus = [device for device in natives.devices if device.kind == "gpu"]
        gpus = gpus or [device for device in natives.devices if device.kind == "igpu"]
    else:
        named = [_find(natives.devices, name) for name in names]
        gpus = [device for device in named if device.kind in GPU_KINDS]
    if not wanted:
        return []
    # Two backends may both show one card.
    distinct: dict[str, Device] = {}
    for gpu in gpus:
        distinct.setdefault(gpu.id or gpu.name, gpu)
    if gpus and natives.pid != os.getpid():
        raise ModelError(
            f"{gpus[0].name} was opened before a fork, and a GPU cannot be used after one.\n"
            "  fix: use the 'spawn' start method, or pass gpu_layers=0 to run on the CPU"
        )
    return list(distinct.values())


def _find(devices: Sequence[Device], name: str) -> Device:
    for device in devices:
        if device.name.lower() == name.lower():
            return device
    raise ValueError(
        f"there is no device named {name!r}.\n"
        f"  devices: {', '.join(f'{each.name} ({each.description})' for each in devices)}\n"
        "  fix:     name one of these; `llama doctor` says why another is missing"
    )
