import platform
import sys
from pathlib import Path

import pytest

from llama_loader import cpu

on_linux_x86 = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs Linux on x86-64"
)
EVERYTHING = (0xFFFFFFFF,) * 4


def features(xcr0, highest_leaf=13, osxsave=True):
    def cpuid(leaf, _subleaf):
        assert leaf <= highest_leaf
        if leaf == 0:
            return (highest_leaf, 0, 0, 0)
        return EVERYTHING if osxsave else (0xFFFFFFFF, 0xFFFFFFFF, ~(1 << 27), 0xFFFFFFFF)

    def xgetbv(*_):
        assert osxsave, "an illegal instruction"
        return (xcr0, 0, 0, 0)

    return cpu.decode_x86(cpuid, xgetbv)


def test_a_feature_counts_only_if_the_system_saves_its_registers():
    assert features(0, osxsave=False) == features(0x3) == {"sse4_2", "bmi2"}
    assert features(0x7) == {"sse4_2", "bmi2", "avx", "avx2", "avx_vnni", "f16c", "fma"}
    assert {name[:6] for name in features(0xE7) - features(0x7)} == {"avx512"}
    assert features(0x600E7) - features(0xE7) == {"amx_tile", "amx_int8"}


def test_a_leaf_that_the_cpu_lacks_is_not_read():
    assert features(0x7, highest_leaf=6) == {"sse4_2", "avx", "f16c", "fma"}


@on_linux_x86
def test_the_cpu_and_the_kernel_agree():
    flags = set(Path("/proc/cpuinfo").read_text().partition("flags")[2].splitlines()[0].split())
    assert cpu.cpu_features("x86_64") == flags & features(0x600E7)


@on_linux_x86
def test_the_kernel_answers_where_new_code_is_forbidden(monkeypatch):
    expected = cpu.cpu_features("x86_64")
    monkeypatch.setattr(cpu.mmap, "PROT_EXEC", 1 << 30)
    with pytest.raises(OSError, match="cannot be made executable"):
        cpu._executable(b"\xc3")
    assert cpu.cpu_features("x86_64") == expected
