"""How many threads to compute with.

ggml's threads wait for each other after every operation, so more than there are cores gain nothing.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from llama_loader.internal import sysctl


def default_threads() -> int:
    """One for each physical core that this process may use, within its container's quota."""
    if sys.platform == "linux":
        cores = linux_threads(os.sched_getaffinity(0), Path("/"))
    elif sys.platform in ("darwin", "ios"):
        cores = sysctl("hw.perflevel0.physicalcpu") or sysctl("hw.physicalcpu")
    elif sys.platform == "win32":
        cores = _windows_cores()
    else:
        cores = 0
    return cores or os.cpu_count() or 1


def linux_threads(cpus: Iterable[int], root: Path) -> int:
    """The count for a process allowed on `cpus`, by the /sys and /proc under `root`."""
    topology = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = {_read(root / topology.format(cpu)) or str(cpu) for cpu in cpus}
    return max(1, min([len(cores), *_quotas(root)]))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""


def _quotas(root: Path) -> Iterator[int]:
    """The whole CPUs that each control group above this process allows."""
    for folder in control_groups(root, "cpu"):
        limit = _read(folder / "cpu.max").split() or [
            _read(folder / name) for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        ]
        if len(limit) == 2 and all(each.isdecimal() and int(each) for each in limit):
            yield int(limit[0]) // int(limit[1])


def control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's groups and their ancestors, in cgroup v1 and v2."""
    groups = {}
    for line in _read(root / "proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for line in _read(root / "proc/self/mountinfo").splitlines():
        mount, _, filesystem = (part.split() for part in line.partition(" - "))
        if len(mount) < 5 or not filesystem or filesystem[0] not in groups:
            continue
        # A container often sees only its own part of the hierarchy, mounted as the whole.
        path, mounted = groups[filesystem[0]], mount[3]
        inner = path.relative_to(mounted) if path.is_relative_to(mounted) else PurePosixPath()
        for each in (inner, *inner.parents):
            yield root / mount[4].lstrip("/") / each


if sys.platform == "win32":

    def _windows_cores() -> int:
        kernel = ctypes.WinDLL("kernel32")
        allowed, system, size = ctypes.c_size_t(), ctypes.c_size_t(), ctypes.c_uint32()
        this_process = ctypes.c_void_p(-1)
        kernel.GetProcessAffinityMask(this_process, ctypes.byref(allowed), ctypes.byref(system))
        kernel.GetLogicalProcessorInformation(None, ctypes.byref(size))
        table = ctypes.create_string_buffer(size.value)
        if not kernel.GetLogicalProcessorInformation(table, ctypes.byref(size)):
            return 0
        # SYSTEM_LOGICAL_PROCESSOR_INFORMATION: a mask of CPUs and their relation, 0 for one core.
        rows = struct.iter_unpack("Ni0q16x", table.raw)
        return sum(1 for mask, relation in rows if relation == 0 and mask & allowed.value)
