"""Which instructions this CPU has and the operating system has enabled.

The CPU itself is asked: /proc/cpuinfo shows the host under emulation, and ggml's own scoring does
not check that the system saves the AVX registers.
"""

from __future__ import annotations

import ctypes
import mmap
import sys
from collections.abc import Callable

# void f(uint32_t r[4]): run the instruction with eax = r[0] and ecx = r[2], store eax..edx in r.
_PROLOGUE = bytes.fromhex(
    "53"  # push rbx
    + ("4989c8" if sys.platform == "win32" else "4989f8")  # mov r8, <first argument>
    + "418b00"  # mov eax, [r8]
    + "418b4808"  # mov ecx, [r8+8]
)
_EPILOGUE = bytes.fromhex(
    "418900"  # mov [r8], eax
    "41895804"  # mov [r8+4], ebx
    "41894808"  # mov [r8+8], ecx
    "4189500c"  # mov [r8+12], edx
    "5b"  # pop rbx
    "c3"  # ret
)
_CPUID = _PROLOGUE + b"\x0f\xa2" + _EPILOGUE
_XGETBV = _PROLOGUE + b"\x0f\x01\xd0" + _EPILOGUE

_EAX, _EBX, _ECX, _EDX = range(4)
_OSXSAVE = 1 << 27
# The bits of XCR0 that say that the system saves a register file.
_YMM, _ZMM, _TILES = 0x6, 0xE6, 0x60000

# Linux's name for a feature: leaf, subleaf, register, bit, registers needed.
_X86_FEATURES = {
    "sse4_2": (1, 0, _ECX, 20, 0),
    "avx": (1, 0, _ECX, 28, _YMM),
    "f16c": (1, 0, _ECX, 29, _YMM),
    "fma": (1, 0, _ECX, 12, _YMM),
    "bmi2": (7, 0, _EBX, 8, 0),
    "avx2": (7, 0, _EBX, 5, _YMM),
    "avx_vnni": (7, 1, _EAX, 4, _YMM),
    "avx512f": (7, 0, _EBX, 16, _ZMM),
    "avx512dq": (7, 0, _EBX, 17, _ZMM),
    "avx512cd": (7, 0, _EBX, 28, _ZMM),
    "avx512bw": (7, 0, _EBX, 30, _ZMM),
    "avx512vl": (7, 0, _EBX, 31, _ZMM),
    "avx512vbmi": (7, 0, _ECX, 1, _ZMM),
    "avx512_vnni": (7, 0, _ECX, 11, _ZMM),
    "avx512_bf16": (7, 1, _EAX, 5, _ZMM),
    "amx_tile": (7, 0, _EDX, 24, _TILES),
    "amx_int8": (7, 0, _EDX, 25, _TILES),
}

Instruction = Callable[[int, int], tuple[int, ...]]


def cpu_features(architecture: str) -> frozenset[str]:
    """Empty where nothing can be asked, which leaves the baseline variant."""
    if architecture != "x86_64":
        return frozenset()
    try:
        return decode_x86(_executable(_CPUID), _executable(_XGETBV))
    except OSError:
        # A policy such as SELinux's deny_execmem forbids new code. The kernel's list is next best.
        return _kernel_flags() & frozenset(_X86_FEATURES)


def decode_x86(cpuid: Instruction, xgetbv: Instruction) -> frozenset[str]:
    highest_leaf = cpuid(0, 0)[_EAX]
    leaves = {(1, 0): cpuid(1, 0)}
    if highest_leaf >= 7:
        leaves[7, 0] = cpuid(7, 0)
        if leaves[7, 0][_EAX] >= 1:
            leaves[7, 1] = cpuid(7, 1)
    # Without OSXSAVE, xgetbv is itself an illegal instruction.
    enabled = xgetbv(0, 0)[_EAX] if leaves[1, 0][_ECX] & _OSXSAVE else 0
    return frozenset(
        name
        for name, (leaf, subleaf, register, bit, needed) in _X86_FEATURES.items()
        if leaves.get((leaf, subleaf), (0, 0, 0, 0))[register] >> bit & 1
        and enabled & needed == needed
    )


def _executable(code: bytes) -> Instruction:
    if sys.platform == "win32":
        page = mmap.mmap(-1, mmap.PAGESIZE)
    else:
        page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    page.write(code)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    where = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if sys.platform == "win32":
        execute_read, previous = 0x20, ctypes.byref(ctypes.c_ulong())
        allowed = ctypes.windll.kernel32.VirtualProtect(*where, execute_read, previous)
    else:
        allowed = ctypes.CDLL(None).mprotect(*where, mmap.PROT_READ | mmap.PROT_EXEC) == 0
    if not allowed:
        raise OSError("memory cannot be made executable")
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)

    def run(eax: int, ecx: int, _keep_mapped: object = page) -> tuple[int, ...]:
        registers = (ctypes.c_uint32 * 4)(eax, 0, ecx, 0)
        function(registers)
        return tuple(registers)

    return run


def _kernel_flags() -> frozenset[str]:
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
            return frozenset(next((line for line in file if line.startswith("flags")), "").split())
    except OSError:
        return frozenset()
