"""What a platform tag promises, and the binaries that contradict it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from llama_build.audit.binary import ELF, MACH_O, PE, Binary
from llama_build.audit.report import Finding, some

_TAG = re.compile(r"(manylinux|musllinux|linux|macosx|ios|android|win)((?:_\d+)*)_(.+)")
_OLD_TAGS = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
    "win32": "win_i686",
}
_FORMATS = {"win": PE, "macosx": MACH_O, "ios": MACH_O}
_ARCHITECTURES = {
    **dict.fromkeys(["arm64", "arm64_v8a"], ("aarch64",)),
    **dict.fromkeys(["i386", "x86"], ("i686",)),
    **dict.fromkeys(["armv6l", "armeabi_v7a"], ("armv7l",)),
    "amd64": ("x86_64",),
    "intel": ("i686", "x86_64"),
    "universal2": ("aarch64", "x86_64"),
}
# From each glibc on, the newest versions of gcc's runtimes that manylinux lets a wheel require.
RUNTIMES = {
    (2, 5): {"GLIBCXX": (3, 4, 8), "CXXABI": (1, 3, 1), "GCC": (4, 2)},
    (2, 12): {"GLIBCXX": (3, 4, 13), "CXXABI": (1, 3, 3), "GCC": (4, 5)},
    (2, 17): {"GLIBCXX": (3, 4, 19), "CXXABI": (1, 3, 7), "GCC": (4, 8)},
    (2, 24): {"GLIBCXX": (3, 4, 22), "CXXABI": (1, 3, 10), "GCC": (4, 8)},
    (2, 26): {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7,)},
    (2, 31): {"GLIBCXX": (3, 4, 28), "CXXABI": (1, 3, 12), "GCC": (7,)},
    (2, 34): {"GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (11,)},
    (2, 35): {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12,)},
    (2, 39): {"GLIBCXX": (3, 4, 33), "CXXABI": (1, 3, 15), "GCC": (14,)},
}
_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC)_(?:LDBL_|IEEE128_)?(\d{1,4}(?:\.\d{1,4})*)")
_NAMED_VERSIONS = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36", "GLIBC_PRIVATE": "GLIBC_9999"}
_GLIBC = re.compile(r"libc\.so\.6|ld-linux.*|ld64\.so\.\d")
_MUSL = re.compile(r"libc\.musl-.*|ld-musl-.*")
# Apple's first release for its own processors, whatever an older tag says.
_FIRST_ARM_MACOS = (11, 0)


@dataclass(frozen=True)
class Target:
    tag: str
    family: str
    floor: tuple[int, ...]
    architectures: tuple[str, ...]

    @property
    def format(self) -> str:
        return _FORMATS.get(self.family, ELF)

    def meets(self, other: "Target") -> bool:
        """Whether one Python can install wheels of both."""
        families = {self.family, other.family}
        is_alike = len(families) == 1 or (
            "linux" in families and all("linux" in f for f in families)
        )
        return is_alike and bool({*self.architectures} & {*other.architectures})


def target_of(tag: str) -> Target | None:
    """None for `any`, and for a tag of an unknown kind."""
    head, separator, tail = tag.partition("_")
    if not (match := _TAG.fullmatch(_OLD_TAGS.get(head, head) + separator + tail)):
        return None
    machine = re.sub("_iphone(os|simulator)$", "", match[3])
    floor = tuple(map(int, re.findall(r"\d+", match[2])))
    return Target(tag, match[1], floor, _ARCHITECTURES.get(machine, (machine,)))


def contradictions(
    file: str, slices: Collection[Binary], target: Target, bundled: Collection[str]
) -> Iterator[Finding]:
    """`bundled` are the wheel's own libraries, which bring their symbol versions with them."""
    said = f"the tag is {target.tag}"
    if others := {binary.format for binary in slices} - {target.format}:
        yield Finding("architecture", file, f"is in the {others.pop()} format, and {said}")
        return
    held = sorted(binary.architecture for binary in slices)
    if not {*held} >= {*target.architectures}:
        yield Finding("architecture", file, f"is for {' and '.join(held)}, and {said}")
    for binary in (binary for binary in slices if binary.architecture in target.architectures):
        if system := _other_system(binary, target):
            yield Finding("architecture", file, f"is for {system}, and {said}")
        elif too_new := _too_new(binary, target, bundled):
            yield Finding("floor", file, f"needs {too_new}, and {said}")


def _other_system(binary: Binary, target: Target) -> str:
    system = binary.system
    names = [*binary.needed, binary.interpreter.rpartition("/")[2]]
    if any(map(_GLIBC.fullmatch, names)):
        system = "glibc"
    elif any(map(_MUSL.fullmatch, names)):
        system = "musl"
    elif "libc.so" in names and target.family == "manylinux":
        system = system or "musl or Android"
    ios = "ios_simulator" if target.tag.endswith("simulator") else "ios"
    expected = {"manylinux": "glibc", "musllinux": "musl", "macosx": "macos", "ios": ios}
    fits = target.family == "linux" or system == expected.get(target.family, target.family)
    return "" if fits else system


def _too_new(binary: Binary, target: Target, bundled: Collection[str]) -> str:
    if target.family == "manylinux":
        runtimes = RUNTIMES[max((g for g in RUNTIMES if g <= target.floor), default=min(RUNTIMES))]
        limits = {**runtimes, "GLIBC": target.floor}
        needed = {version for library, version in binary.versions if library not in bundled}
        return some(sorted(version for version in needed if _exceeds(version, limits)))
    floor = target.floor
    if target.family == "macosx" and binary.architecture == "aarch64":
        floor = max(floor, _FIRST_ARM_MACOS)
    if not floor or binary.floor <= floor:
        return ""
    system = {"macosx": "macOS", "ios": "iOS", "android": "Android API level"}.get(target.family)
    return f"{system} {'.'.join(map(str, binary.floor))}"


def _exceeds(version: str, limits: dict[str, tuple[int, ...]]) -> bool:
    match = _VERSION.fullmatch(_NAMED_VERSIONS.get(version, version))
    if not match:
        return False
    limit = limits[match[1]]
    return tuple(map(int, match[2].split(".")))[: len(limit)] > limit
