"""Checks the ELF files of a wheel, and ties their references to each other."""

import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

_HIDDEN = 0x8000
# The offset of vna_other in Elf_Vernaux, in both ELF classes.
_VNA_OTHER = 6


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def faults(path: Path, allowed: Collection[str]) -> Iterator[str]:
    """What would make this file load something other than its siblings and `allowed`."""
    with path.open("rb") as file:
        sections = [s for s in ELFFile(file).iter_sections() if isinstance(s, DynamicSection)]
        tags = [vars(tag) for section in sections for tag in section.iter_tags()]
    for tag in tags:
        if "needed" in tag and tag["needed"] not in allowed:
            yield f"{path.name} needs {tag['needed']}, which the recipes do not allow"
        if "runpath" in tag:
            yield f"{path.name} has a DT_RUNPATH, which LD_LIBRARY_PATH would override"
    run_path = [tag["rpath"] for tag in tags if "rpath" in tag]
    if run_path != ["$ORIGIN"]:
        yield f"{path.name} has the DT_RPATH {':'.join(run_path) or 'none'}, not $ORIGIN"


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
