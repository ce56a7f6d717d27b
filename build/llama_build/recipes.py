"""The recipes: all that the builder knows about upstream, platforms and backends."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement

from llama_build.tables import Table, read_table
from llama_loader.facts import Dependency, Facts, read_facts
from llama_loader.shapes import ShapeError, records

SYSTEMS = ("linux", "musllinux", "windows", "macos", "android", "ios")


@dataclass(frozen=True)
class Layer:
    """Build settings. A row stacks upstream's, its platform's and its backend's."""

    build_host: str = ""
    toolchains: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()
    programs: dict[str, str] = field(default_factory=dict)
    cmake: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    licenses: dict[str, str] = field(default_factory=dict)
    system_libraries: tuple[str, ...] = ()

    def __add__(self, upper: "Layer") -> "Layer":
        """Lists grow, tables merge, and a text replaces the one below it."""
        stacked: dict[str, Any] = {}
        for key, above in vars(upper).items():
            below = getattr(self, key)
            if isinstance(above, str):
                stacked[key] = above or below
            else:
                stacked[key] = below | above if isinstance(above, dict) else below + above
        return Layer(**stacked)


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
class Part:
    """What a backend's recipe says for every platform, for one system or for one platform."""

    layer: Layer
    targets: tuple[str, ...]
    architectures: Architectures | None
    loader: dict[str, Any]
    bundled: dict[str, dict[str, Any]]

    def __add__(self, upper: "Part") -> "Part":
        return Part(
            self.layer + upper.layer,
            self.targets + upper.targets,
            upper.architectures or self.architectures,
            self.loader | upper.loader,
            self.bundled | upper.bundled,
        )


@dataclass(frozen=True)
class Backend:
    name: str
    summary: str
    kind: str
    common: Part
    scoped: dict[str, Part]

    def own_to(self, platform: Platform) -> Part:
        """What `platform` adds to the common part."""
        return self.scoped[platform.system] + self.scoped[platform.name]

    def on(self, platform: Platform) -> Part:
        return self.common + self.own_to(platform)

    def facts_on(self, platform: Platform) -> Facts:
        return read_facts(self.name, self.on(platform).loader)


@dataclass(frozen=True)
class Recipes:
    folder: Path
    upstream: Upstream
    platforms: dict[str, Platform]
    backends: dict[str, Backend]


def read_recipes(folder: Path) -> Recipes:
    platforms = {path.stem: _platform(read_table(path)) for path in _files(folder / "platforms")}
    scopes = (*SYSTEMS, *platforms)
    return Recipes(
        folder,
        _upstream(read_table(folder / "upstream.toml")),
        platforms,
        {path.stem: _backend(read_table(path), scopes) for path in _files(folder / "backends")},
    )


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.toml"))


def _layer(table: Table, *other_keys: str) -> Layer:
    table.only([*(key.name for key in fields(Layer)), *other_keys])
    return Layer(
        build_host=table.text("build_host", ""),
        toolchains=table.texts("toolchains"),
        linked=table.texts("linked"),
        programs=table.settings("programs"),
        cmake=table.settings("cmake"),
        environment=table.settings("environment"),
        licenses=table.settings("licenses"),
        system_libraries=table.texts("system_libraries"),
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
    if not variants.data:
        raise table.error("[variants] must name at least one CPU variant")
    try:
        Marker(table.text("marker"))
    except InvalidMarker as error:
        raise table.error(f'"marker" is not an environment marker: {error}') from error
    return Platform(
        name,
        table.text("tag"),
        table.text("marker"),
        table.text("glibc", ""),
        table.text("conda_subdir", ""),
        {variant: variants.texts(variant) for variant in variants.data},
        layer,
    )


def _backend(table: Table, scopes: tuple[str, ...]) -> Backend:
    common = _part(table, "summary", "kind", *scopes)
    if table.text("kind") not in ("library", "module"):
        raise table.error('"kind" must be "library" or "module"')
    if not common.targets:
        raise table.error('"targets" must name the CMake targets to build')
    scoped = {scope: _part(table.table(scope)) for scope in scopes}
    return Backend(table.path.stem, table.text("summary"), table.text("kind"), common, scoped)


def _part(table: Table, *other_keys: str) -> Part:
    bundled = table.table("bundled")
    return Part(
        layer=_layer(table, "targets", "architectures", "loader", "bundled", *other_keys),
        targets=table.texts("targets"),
        architectures=_architectures(table.table("architectures")),
        loader=_loader(table.table("loader")),
        bundled={name: _loader(bundled.table(name)) for name in bundled.data},
    )


def _architectures(table: Table) -> Architectures | None:
    if not table.data:
        return None
    table.only([key.name for key in fields(Architectures)])
    return Architectures(
        table.text("option"),
        table.texts("supported"),
        table.text("each", "{}"),
        table.text("newest", table.text("each", "{}")),
        table.text("label", "{}"),
    )


def _loader(table: Table) -> dict[str, Any]:
    table.only([key.name for key in fields(Facts)])
    try:
        for item in records(table.data, "dependencies"):
            Table(table.path, item).only([key.name for key in fields(Dependency)])
        for dependency in read_facts(table.path.stem, table.data).dependencies:
            if dependency.requirement:
                Requirement(dependency.requirement)
    except (ShapeError, InvalidRequirement) as error:
        raise table.error(error) from error
    return table.data
