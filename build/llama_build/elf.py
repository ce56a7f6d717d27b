"""Ties the references of a wheel's ELF files to each other."""

import struct
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

_HIDDEN = 0x8000
# The offset of vna_other in Elf_Vernaux, in both ELF classes.
_VNA_OTHER = 6


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def require_exact_version(path: Path, version: str) -> None:
    """Make the file's references to symbols of `version` accept no other definition.

    A symbol version alone does not isolate: glibc lets an unversioned definition satisfy a
    versioned reference, so a foreign ggml in the global scope would still win. It does not when the
    requirement is marked hidden, which no linker option does.
    """
    with path.open("rb+") as file:
        elf = ELFFile(file)
        changes = []
        for section in elf.iter_sections():
            if isinstance(section, GNUVerNeedSection):
                library_offset = section["sh_offset"]
                for library, needs in section.iter_versions():
                    offset = library_offset + library["vn_aux"]
                    for need in needs:
                        if need.name == version:
                            changes.append((offset + _VNA_OTHER, need["vna_other"] | _HIDDEN))
                        offset += need["vna_next"]
                    library_offset += library["vn_next"]
        for offset, value in changes:
            file.seek(offset)
            file.write(struct.pack("<H" if elf.little_endian else ">H", value))
