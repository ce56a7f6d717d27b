"""What a wheel's tag says about the machines that it is for."""

import re
from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.tags import compatible_tags, cpython_tags

from llama_build.index.wheels import Wheel

# A tag's family, and its sys_platform and platform_system.
_SYSTEMS = {
    "macosx": ("darwin", "Darwin"),
    "win": ("win32", "Windows"),
    "android": ("android", "Android"),
    "ios": ("ios", "iOS"),
}
_MACHINES = {
    ("win", "amd64"): "AMD64",
    ("win", "arm64"): "ARM64",
    ("android", "arm64_v8a"): "aarch64",
    ("android", "armeabi_v7a"): "armv7l",
}
_ALIASES = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
    "win32": "win_x86",
}


@dataclass(frozen=True)
class _Tag:
    family: str
    floor: tuple[int, ...]
    architecture: str


@cache
def _parse(platform: str) -> _Tag:
    first, separator, rest = platform.partition("_")
    family, *words = f"{_ALIASES.get(first, first)}{separator}{rest}".split("_")
    floor = []
    while words and words[0].isdecimal():
        floor.append(int(words.pop(0)))
    return _Tag(family, tuple(floor), "_".join(words))


@dataclass(frozen=True)
class Target:
    """CPython `python`, such as "3.12", on the oldest system that the platform tag allows."""

    tag: str
    python: str

    def environment(self) -> dict[str, str]:
        """Every marker variable, so that none is taken from the machine that writes the index."""
        tag = _parse(self.tag)
        sys_platform, system = _SYSTEMS.get(tag.family, ("linux", "Linux"))
        machine = re.sub("_iphone.*", "", tag.architecture)
        return {
            "implementation_name": "cpython",
            "implementation_version": self._full_version,
            "os_name": "nt" if tag.family == "win" else "posix",
            "platform_machine": _MACHINES.get((tag.family, machine), machine),
            "platform_python_implementation": "CPython",
            "platform_release": "0",
            "platform_system": system,
            "platform_version": "0",
            "python_full_version": self._full_version,
            "python_version": self.python,
            "sys_platform": sys_platform,
        }

    @property
    def _full_version(self) -> str:
        return f"{self.python}.99"

    def fit(self, wheel: Wheel) -> int:
        """2 if the wheel installs here, 1 if it needs a newer system, and 0 if it never does."""
        if self._full_version not in SpecifierSet(wheel.requires_python):
            return 0
        usable = (t for t in wheel.tags if (t.interpreter, t.abi) in _interpreters(self.python))
        return max((self._platform_fit(tag.platform) for tag in usable), default=0)

    def _platform_fit(self, platform: str) -> int:
        if platform == "any":
            return 2
        ours, theirs = _parse(self.tag), _parse(platform)
        if theirs.family != ours.family:
            return 0
        if theirs.architecture not in (ours.architecture, "universal2"):
            return 0
        return 2 if theirs.floor <= ours.floor else 1


@cache
def _interpreters(python: str) -> frozenset[tuple[str, str]]:
    version, name = tuple(map(int, python.split("."))), "cp" + python.replace(".", "")
    tags = [*cpython_tags(version, [name], ["any"]), *compatible_tags(version, name, ["any"])]
    return frozenset((tag.interpreter, tag.abi) for tag in tags)
