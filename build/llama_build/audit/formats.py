"""Reads binaries with LIEF. Only the parser's own process imports this."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import lief

from llama_build.audit.binary import ELF, MACH_O, PE, Binary, Symbol

# LIEF's names, where wheel tags have others.
_ARCHITECTURES = {
    **dict.fromkeys(["AMD64", "X86_64"], "x86_64"),
    **dict.fromkeys(["AARCH64", "ARM64"], "aarch64"),
    **dict.fromkeys(["I386", "X86"], "i686"),
    **dict.fromkeys(["ARM", "ARMNT"], "armv7l"),
    "S390": "s390x",
    "RISCV": "riscv64",
    "LOONGARCH": "loongarch64",
}
_GPUS = ("CUDA", "AMDGPU", "INTELGT")
# Mach-O's library ordinals above this one mean "wherever it is found".
_LAST_ORDINAL = 253
_WEAK_REFERENCE = 0x40
_UNDEFINED_EXTERNAL = 0x01


def read(path: Path, kind: str) -> list[Binary]:
    """Nothing for what no CPU loads, such as an object file. Raises ValueError if it is damaged."""
    lief.logging.disable()
    reader = {ELF: _elf, PE: _pe, MACH_O: _mach_o}[kind]
    return list(reader(path, path.stat().st_size))


def _elf(path: Path, size: int) -> Iterator[Binary]:
    config = lief.ELF.ParserConfig()
    config.parse_relocations = config.parse_symtab_symbols = config.parse_overlay = False
    elf = lief.ELF.parse(path, config)
    if elf is None:
        raise ValueError("its headers make no sense")
    header, kinds = elf.header, lief.ELF.Segment.TYPE
    if _name(header.file_type) in ("REL", "CORE") or _name(header.machine_type) in _GPUS:
        return
    if not elf.has(kinds.LOAD):
        raise ValueError("it has nothing to load")
    table_end = header.section_header_offset + header.numberof_sections * header.section_header_size
    _require_whole(size, [table_end, *(s.file_offset + s.physical_size for s in elf.segments)])

    entries = list(elf.dynamic_entries)
    if elf.has(kinds.DYNAMIC) and len(entries) < 2:
        raise ValueError("its dynamic section is empty")
    exports, imports = _elf_symbols(elf)
    architecture = _elf_architecture(header)
    stack = ""
    if (segment := elf.get(kinds.GNU_STACK)) is None:
        stack = "" if architecture == "aarch64" else "it has no PT_GNU_STACK"
    elif segment.has(lief.ELF.Segment.FLAGS.X):
        stack = "PT_GNU_STACK says so"
    android = [note for note in elf.notes if isinstance(note, lief.ELF.AndroidIdent)]
    has_soname = elf.has(lief.ELF.DynamicEntry.TAG.SONAME)
    yield Binary(
        ELF,
        architecture,
        is_library=_name(header.file_type) == "DYN" and (has_soname or not elf.has_interpreter),
        needed=tuple(_text(e.name) for e in entries if isinstance(e, lief.ELF.DynamicEntryLibrary)),
        exports=exports,
        imports=imports,
        stack=stack,
        rpath=_split(e.rpath for e in entries if isinstance(e, lief.ELF.DynamicEntryRpath)),
        runpath=_split(e.runpath for e in entries if isinstance(e, lief.ELF.DynamicEntryRunPath)),
        versions=tuple(
            (library.name, _text(version.name))
            for library in elf.symbols_version_requirement
            for version in library.get_auxiliary_symbols()
        ),
        interpreter=elf.interpreter,
        system="android" if android else "",
        floor=(android[0].sdk_version,) if android else (),
    )


def _elf_architecture(header: lief.ELF.Header) -> str:
    machine, is_big = _name(header.machine_type), _name(header.identity_data) == "MSB"
    if machine == "PPC64":
        return "ppc64" if is_big else "ppc64le"
    name = _ARCHITECTURES.get(machine, machine.lower())
    if "64" in name.replace("s390x", "64") and _name(header.identity_class) != "ELF64":
        return f"32-bit {name}"
    return f"big-endian {name}" if is_big and name != "s390x" else name


def _elf_symbols(elf: lief.ELF.Binary) -> tuple[frozenset[Symbol], frozenset[Symbol]]:
    exports, imports = set(), set()
    bindings = lief.ELF.Symbol.BINDING
    for entry in elf.dynamic_symbols:
        name, binding, version = _text(entry.name), entry.binding, entry.symbol_version
        if not name or binding == bindings.LOCAL:
            continue
        named = version.symbol_version_auxiliary if version else None
        symbol = Symbol(name, _text(named.name) if named else "")
        if not entry.shndx:
            if binding != bindings.WEAK:
                imports.add(symbol)
        # A linker may define each version's name as a symbol too.
        elif name != symbol.version and _name(entry.visibility) in ("DEFAULT", "PROTECTED"):
            exports.add(symbol)
    return frozenset(exports), frozenset(imports)


def _pe(path: Path, size: int) -> Iterator[Binary]:
    config = lief.PE.ParserConfig()
    config.parse_rsrc = config.parse_reloc = config.parse_exceptions = False
    pe = lief.PE.parse(path, config)
    if pe is None or not len(pe.sections):
        raise ValueError("its headers make no sense")
    _require_whole(size, (s.pointerto_raw_data + s.sizeof_raw_data for s in pe.sections))
    libraries: list[lief.PE.Import | lief.PE.DelayImport] = [*pe.imports, *pe.delay_imports]
    table, machine = pe.get_export(), _name(pe.header.machine)
    has_nx = pe.optional_header.has(lief.PE.OptionalHeader.DLL_CHARACTERISTICS.NX_COMPAT)
    yield Binary(
        PE,
        _ARCHITECTURES.get(machine, machine.lower()),
        is_library=pe.header.has_characteristic(lief.PE.Header.CHARACTERISTICS.DLL),
        needed=tuple(dict.fromkeys(_text(library.name) for library in libraries)),
        exports=frozenset(
            Symbol(_text(entry.name) or f"#{entry.ordinal}")
            for entry in (table.entries if table else ())
        ),
        imports=frozenset(
            Symbol(_text(entry.name) or f"#{entry.ordinal}", library=_text(library.name))
            for library in libraries
            for entry in library.entries
        ),
        stack="" if has_nx else "it lacks the NX_COMPAT flag",
        unsigned=_unsigned(pe),
    )


def _unsigned(pe: lief.PE.Binary) -> str:
    for signature in pe.signatures:
        if bytes(signature.content_info.digest) != pe.authentihash(signature.digest_algorithm):
            return "was changed after it was signed"
    return "" if pe.has_signatures else "has no Authenticode signature"


def _mach_o(path: Path, size: int) -> Iterator[Binary]:
    config = lief.MachO.ParserConfig()
    config.parse_dyld_bindings = config.parse_dyld_rebases = False
    config.parse_dyld_exports = True
    fat = lief.MachO.parse(path, config)
    if fat is None or not fat.size:
        raise ValueError("its headers make no sense")
    for image in fat:
        kind, cpu = _name(image.header.file_type), _name(image.header.cpu_type)
        if kind in ("OBJECT", "DSYM"):
            continue
        if not len(image.segments):
            raise ValueError("it has nothing to load")
        _require_whole(
            size - image.fat_offset, (s.file_offset + s.file_size for s in image.segments)
        )
        needed = tuple(c.name for c in image.libraries if _name(c.command) != "ID_DYLIB")
        exports, imports = _mach_o_symbols(image, needed)
        runs_stack = image.header.has(lief.MachO.Header.FLAGS.ALLOW_STACK_EXECUTION)
        system, floor = "", []
        if (built := image.build_version) is not None:
            system, floor = _name(built.platform).lower(), built.minos
        elif (oldest := image.version_min) is not None:
            system = "macos" if _name(oldest.command) == "VERSION_MIN_MACOSX" else ""
            floor = oldest.version
        yield Binary(
            MACH_O,
            _ARCHITECTURES.get(cpu, cpu.lower()),
            is_library=kind != "EXECUTE",
            needed=needed,
            exports=exports,
            imports=imports,
            stack="it has the ALLOW_STACK_EXECUTION flag" if runs_stack else "",
            rpath=tuple(command.path for command in image.rpaths),
            system=system,
            floor=tuple(floor[:2]),
        )


def _mach_o_symbols(
    image: lief.MachO.Binary, needed: tuple[str, ...]
) -> tuple[frozenset[Symbol], frozenset[Symbol]]:
    exports, imports = set(), set()
    for entry in image.symbols:
        name, bits = _text(entry.name).removeprefix("_"), entry.raw_type
        if entry.has_export_info:
            exports.add(Symbol(name))
        elif bits == _UNDEFINED_EXTERNAL and name and not entry.description & _WEAK_REFERENCE:
            ordinal = entry.description >> 8
            is_named = 0 < ordinal <= min(len(needed), _LAST_ORDINAL)
            imports.add(Symbol(name, library=needed[ordinal - 1] if is_named else ""))
    return frozenset(exports), frozenset(imports)


def _require_whole(size: int, ends: Iterable[int]) -> None:
    """LIEF reads what is there and says nothing of the rest."""
    if (end := max(ends, default=0)) > size:
        raise ValueError(f"it ends after {size:,} of its {end:,} bytes")


def _name(member: object) -> str:
    """LIEF hands out a plain number for a value that its enumeration lacks."""
    return str(getattr(member, "name", member))


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _split(values: Iterable[str | bytes]) -> tuple[str, ...]:
    return tuple(folder for value in values for folder in _text(value).split(":"))
