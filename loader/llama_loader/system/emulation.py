"""Whether this process runs on the machine that it seems to."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from llama_loader.system.cpu_info import sysctl
from llama_loader.system.host import detect_host


def emulator_above() -> str:
    """What this very process is emulated by, as in a container of another architecture."""
    architecture = detect_host().architecture
    if sys.platform == "win32":
        if hasattr(ctypes.WinDLL("ntdll"), "wine_get_version"):
            return "wine"
        is_arm = os.environ.get("PROCESSOR_IDENTIFIER", "").startswith("ARM")
        return "Windows on Arm" if is_arm and architecture != "arm64" else ""
    if sys.platform == "darwin":
        return "Rosetta" if sysctl("sysctl.proc_translated") else ""
    real = _read("/proc/sys/kernel/arch").strip()
    if not real and re.search("GenuineIntel|AuthenticAMD", _read("/proc/cpuinfo")):
        real = "x86_64"
    return f"an emulator on {real}" if real not in ("", architecture) else ""


def _read(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text(encoding="ascii", errors="replace")
    return ""
