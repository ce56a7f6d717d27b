"""What the rules need to know about a binary, in the same terms for ELF, PE and Mach-O."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

ELF, PE, MACH_O = "ELF", "PE", "Mach-O"

_THIN = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xcf", b"\xfe\xed\xfa\xce")
_FAT = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
# A Java class starts like a fat file, with its version where that has the number of slices.
_FIRST_JAVA_VERSION = 45


class Symbol(NamedTuple):
    """Without Mach-O's underscore. `library` is set where the format says who must define it."""

    name: str
    version: str = ""
    library: str = ""


@dataclass(frozen=True)
class Binary:
    """A library or a program, or one slice of a fat Mach-O file."""

    format: str
    architecture: str
    is_library: bool
    needed: tuple[str, ...]
    exports: frozenset[Symbol]
    # Without the weak ones, which may stay undefined.
    imports: frozenset[Symbol]
    # Why the stack is executable, if it is.
    stack: str = ""
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    # Each symbol version that it requires, with the library that must define it.
    versions: tuple[tuple[str, str], ...] = ()
    interpreter: str = ""
    # The system that it says it was built for, and the oldest release that it runs on.
    system: str = ""
    floor: tuple[int, ...] = ()
    # Why it does not count as signed, if so.
    unsigned: str = ""


def format_of(data: bytes) -> str:
    """By the magic number alone. Empty for what is no binary."""
    magic = data[:4]
    if magic == b"\x7fELF":
        return ELF
    if magic in _THIN or (magic in _FAT and int.from_bytes(data[4:8], "big") < _FIRST_JAVA_VERSION):
        return MACH_O
    if magic[:2] == b"MZ" and len(data) >= 64:
        (start,) = struct.unpack_from("<I", data, 60)
        return PE if data[start : start + 4] == b"PE\0\0" else ""
    return ""
