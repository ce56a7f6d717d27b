"""The recipes: all that the builder knows about upstream, platforms and backends."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement

from llama_build.tables import Table, read_table
from llama_loader.facts import Dependency, Facts, read_facts
from llama_loader.shapes import ShapeError, records

SYSTEMS = ("linux", "musllinux", "windows", "macos", "android", "ios")
_LAYER_KEYS = ("toolchains", "cmake", "environment", "licenses", "system_libraries")


@dataclass(frozen=True)
class Layer:
    """Build settings. A row stacks upstream's, its platform's and its backend's."""

    toolchains: tuple[str, ...]
    cmake: dict[str, str]
    environment: dict[str, str]
    licenses: dict[str, str]
    system_libraries: tuple[str, ...]

    def __add__(self, upper: "Layer") -> "Layer":
        return Layer(
            self.toolchains + upper.toolchains,
            self.cmake | upper.cmake,
            self.environment | upper.environment,
            self.licenses | upper.licenses,
            self.system_libraries + upper.system_libraries,
        )


@dataclass(frozen=True)
class Upstream:
    commit: str
    version: str
    abi_options: tuple[str, ...]
    sdist_requirement: str
    sdist_sha256: str
    sdist_path: str
    layer: Layer


@dataclass(frozen=True)
class Platform:
    name: str
    tag: str
    marker: str
    glibc: str
    conda_subdir: str
    variants: dict[str, tuple[str, ...]]
    layer: Layer

    @property
    def system(self) -> str:
        return self.name.split("-")[0]


@dataclass(frozen=True)
class Architectures:
    """The GPU generations that a backend compiles for, and how its CMake option spells them."""

    option: str
    supported: tuple[str, ...]
    each: str
    newest: str
    label: str


@dataclass(frozen=True)
class Backend:
    name: str
    summary: str
    kind: str
    targets: tuple[str, ...]
    architectures: Architectures | None
    layer: Layer
    loader: dict[str, Any]
    bundled: dict[str, dict[str, Any]]
    system_layers: dict[str, Layer]
    system_loaders: dict[str, dict[str, Any]]

    def loader_on(self, platform: Platform) -> dict[str, Any]:
        return self.loader | self.system_loaders[platform.system]

    def facts_on(self, platform: Platform) -> Facts:
        return read_facts(self.name, self.loader_on(platform))


@dataclass(frozen=True)
class Recipes:
    folder: Path
    upstream: Upstream
    platforms: dict[str, Platform]
    backends: dict[str, Backend]


def read_recipes(folder: Path) -> Recipes:
    return Recipes(
        folder,
        _upstream(read_table(folder / "upstream.toml")),
        {path.stem: _platform(read_table(path)) for path in _files(folder / "platforms")},
        {path.stem: _backend(read_table(path)) for path in _files(folder / "backends")},
    )


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.toml"))


def _layer(table: Table, *other_keys: str) -> Layer:
    table.only(_LAYER_KEYS + other_keys)
    return Layer(
        table.texts("toolchains"),
        table.settings("cmake"),
        table.settings("environment"),
        table.settings("licenses"),
        table.texts("system_libraries"),
    )


def _upstream(table: Table) -> Upstream:
    layer = _layer(table, "commit", "version", "abi_options", "sdist")
    sdist = table.table("sdist")
    sdist.only(("requirement", "sha256", "path"))
    return Upstream(
        table.text("commit"),
        table.text("version"),
        table.texts("abi_options"),
        sdist.text("requirement"),
        sdist.text("sha256"),
        sdist.text("path"),
        layer,
    )


def _platform(table: Table) -> Platform:
    layer = _layer(table, "tag", "marker", "glibc", "conda_subdir", "variants")
    name, variants = table.path.stem, table.table("variants")
    if name.split("-")[0] not in SYSTEMS:
        raise table.error(f"a platform's name starts with one of {', '.join(SYSTEMS)}")
    if not variants.data or variants.texts(next(iter(variants.data))):
        raise table.error("[variants] must start with a baseline that needs no feature")
    try:
        Marker(table.text("marker"))
    except InvalidMarker as error:
        raise table.error(f'"marker" is not an environment marker: {error}') from error
    return Platform(
        name,
        table.text("tag"),
        table.text("marker"),
        table.text("glibc", ""),
        table.text("conda_subdir"),
        {variant: variants.texts(variant) for variant in variants.data},
        layer,
    )


def _backend(table: Table) -> Backend:
    own_keys = ("summary", "kind", "targets", "architectures", "loader", "bundled", *SYSTEMS)
    layer, bundled = _layer(table, *own_keys), table.table("bundled")
    if table.text("kind") not in ("library", "module"):
        raise table.error('"kind" must be "library" or "module"')
    if not table.texts("targets"):
        raise table.error('"targets" must name the CMake targets to build')
    return Backend(
        name=table.path.stem,
        summary=table.text("summary"),
        kind=table.text("kind"),
        targets=table.texts("targets"),
        architectures=_architectures(table.table("architectures")),
        layer=layer,
        loader=_loader(table.table("loader")),
        bundled={name: _loader(bundled.table(name)) for name in bundled.data},
        system_layers={system: _layer(table.table(system), "loader") for system in SYSTEMS},
        system_loaders={system: _loader(table.table(system).table("loader")) for system in SYSTEMS},
    )


def _architectures(table: Table) -> Architectures | None:
    if not table.data:
        return None
    table.only([field.name for field in fields(Architectures)])
    return Architectures(
        table.text("option"),
        table.texts("supported"),
        table.text("each", "{}"),
        table.text("newest", table.text("each", "{}")),
        table.text("label", "{}"),
    )


def _loader(table: Table) -> dict[str, Any]:
    table.only([field.name for field in fields(Facts)])
    try:
        for item in records(table.data, "dependencies"):
            Table(table.path, item).only([field.name for field in fields(Dependency)])
        for dependency in read_facts(table.path.stem, table.data).dependencies:
            if dependency.requirement:
                Requirement(dependency.requirement)
    except (ShapeError, InvalidRequirement) as error:
        raise table.error(error) from error
    return table.data
