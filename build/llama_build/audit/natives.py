"""The rules for what a library set or a module holds, and for its manifest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from llama_build.audit.binary import Binary
from llama_build.audit.report import Finding
from llama_build.audit.wheel import Wheel
from llama_build.matrix.rows import Row
from llama_loader.internal import (
    CORE_LIBRARIES,
    FILE_NAME,
    Host,
    Manifest,
    folder_name,
    read_backend_info,
)

_NAMED_AS_BINARY = re.compile(r".*\.(so(\.\d+)*|dll|dylib|exe)", re.IGNORECASE)


@dataclass(frozen=True)
class Natives:
    """A wheel with a manifest, and its row of the matrix."""

    wheel: Wheel
    manifest: Manifest
    row: Row
    folder: str

    @property
    def host(self) -> Host:
        return Host.of(self.row.platform.name)

    @property
    def is_module(self) -> bool:
        return self.row.backend.kind == "module"

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def binaries(self) -> Iterator[tuple[str, Binary]]:
        return ((name, b) for name, file in self.wheel.files.items() for b in file.slices)


def check_manifest(natives: Natives) -> Iterator[Finding]:
    wheel, manifest, row = natives.wheel, natives.manifest, natives.row
    own = natives.path(FILE_NAME)
    for what, stated, actual in (
        ("folder", folder_name(manifest.wheel), natives.folder),
        ("version", manifest.version, str(wheel.version)),
        ("kind", manifest.kind, row.backend.kind),
        ("tag", f"py3-none-{row.platform.tag}", ".".join(sorted(wheel.tags))),
        ("glibc", manifest.glibc or row.platform.glibc, row.platform.glibc),
    ):
        if stated != actual:
            yield Finding("manifest", own, f"calls for the {what} {stated}, not {actual or 'none'}")
    if not wheel.name.endswith("-natives-" + manifest.wheel.replace("_", "-")):
        text = f"is that of {manifest.wheel}, and the wheel is {wheel.name}"
        yield Finding("manifest", own, text)
    if row.small and manifest.architectures != (row.small,):
        yield Finding("manifest", own, f"must list the architecture {row.small}, and no other")
    if (tags := set(wheel.wheel_metadata.get_all("Tag", []))) != wheel.tags:
        text = f"has the tag {', '.join(sorted(tags)) or 'none'}, unlike the wheel's name"
        yield Finding("record", f"{wheel.dist_info}/WHEEL", text)

    listed = {natives.path(name): record for name, record in manifest.files.items()}
    for name, record in listed.items():
        if name not in wheel.files:
            yield Finding("manifest", name, "is in the manifest, and not in the wheel")
        elif (size := wheel.files[name].record.size) != record.size:
            yield Finding(
                "manifest", name, f"has {size} bytes, and the manifest says {record.size}"
            )
        elif wheel.files[name].record != record:
            yield Finding("manifest", name, "does not have the hash that the manifest says")
    for name in wheel.files:
        if name.startswith(natives.path("")) and name != own and name not in listed:
            yield Finding("manifest", name, "is not in the manifest")


def check_contents(natives: Natives) -> Iterator[Finding]:
    wheel = natives.wheel
    for name, file in wheel.files.items():
        top = name.partition("/")[0]
        if top != natives.folder and (top != wheel.dist_info or file.format):
            cause = ": repair has bundled it" if top.endswith(".libs") else ""
            yield Finding("contents", name, f"lies outside {natives.folder}/{cause}")
        if _NAMED_AS_BINARY.fullmatch(name) and not (file.slices or file.damage):
            yield Finding("binary", name, "is no ELF, PE or Mach-O binary that could be loaded")
    yield from _module(natives) if natives.is_module else _library_set(natives)


def _module(natives: Natives) -> Iterator[Finding]:
    stem = natives.row.backend.info_on(natives.row.platform).library
    module = natives.path(natives.host.module(stem))
    if module not in natives.wheel.files:
        yield Finding("contents", module, "is missing, and is the module itself")
    for name, file in natives.wheel.files.items():
        is_notice = name.startswith(natives.path("licenses/")) and not file.format
        belongs = is_notice or name in (module, natives.path(FILE_NAME))
        if name.startswith(natives.path("")) and not belongs:
            yield Finding("contents", name, "is neither the module, its manifest nor a licence")


def _library_set(natives: Natives) -> Iterator[Finding]:
    wheel, manifest, row, host = natives.wheel, natives.manifest, natives.row, natives.host
    is_host_only = "host" in (wheel.version.local or "").split(".")
    # A --host-only wheel holds the baseline CPU variant too.
    variants = list(row.platform.variants)[: 1 if is_host_only else None]
    for variant in variants:
        if manifest.variants and variant not in manifest.variants:
            yield Finding("contents", natives.path(FILE_NAME), f"lacks the CPU variant {variant}")
    expected = {host.library(stem): "a library of every set" for stem in CORE_LIBRARIES}
    # A set's only variant may have the plain name, and is a library where ggml links to it.
    plain = {natives.path(spell("ggml-cpu")) for spell in (host.module, host.library)}
    is_plain = len(manifest.variants) == 1 and not plain.isdisjoint(wheel.files)
    for variant in () if is_plain else (*variants, *manifest.variants):
        expected[host.module(f"ggml-cpu-{variant}")] = f"the CPU variant {variant}"
    for name, info in row.backend.on(row.platform).bundled.items():
        expected[host.module(read_backend_info(name, info).library)] = f"the bundled module {name}"
    for name, what in expected.items():
        if natives.path(name) not in wheel.files:
            yield Finding("contents", natives.path(name), f"is missing, and is {what}")

    base = natives.path(host.library("ggml-base"))
    if base in wheel.files and f"{manifest.commit}\0".encode() not in wheel.read(base):
        yield Finding("manifest", base, f"does not report upstream's commit {manifest.commit}")
