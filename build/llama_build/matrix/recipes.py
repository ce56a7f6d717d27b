"""The recipes: all that the builder knows about upstream, platforms and backends."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement

from llama_build.matrix.build_settings import BuildSettings, read_settings
from llama_build.tables import Table, read_table
from llama_loader.internal import BackendInfo, Dependency, choices, json_fields, read_backend_info

SYSTEMS = ("linux", "musllinux", "windows", "macos", "android", "ios")


@dataclass(frozen=True)
class SupportedRelease:
    """An sdist of llama-cpp-python, and whether its bindings fit the pinned llama.cpp."""

    requirement: str
    sha256: str
    fits: bool = True


@dataclass(frozen=True)
class Upstream:
    commit: str
    version: str
    abi_options: tuple[str, ...]
    sdist_requirement: str
    sdist_sha256: str
    sdist_path: str
    settings: BuildSettings
    files_sha256: str = ""
    git_url: str = ""
    folder: str = ""
    shared_paths: tuple[str, ...] = ()
    repository: str = ""
    llama_cpp_python: SupportedRelease | None = None


@dataclass(frozen=True)
class Platform:
    name: str
    tag: str
    marker: str
    glibc: str
    conda_subdir: str
    variants: dict[str, tuple[str, ...]]
    settings: BuildSettings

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
    # The last whose intermediate code later GPUs can compile. Empty if that holds for all.
    portable: str
    # Whether each also gets a wheel of its own, beside the whole one.
    small_wheels: bool = False

    def spell(self, chosen: Sequence[str]) -> str:
        """The value of the CMake option."""
        end = self.supported.index(self.portable) + 1 if self.portable in self.supported else None
        newest = [name for name in chosen if name in self.supported[:end]][-1:]
        return ";".join((self.newest if n in newest else self.each).format(n) for n in chosen)

    def without(self, names: Collection[str]) -> "Architectures":
        return replace(self, supported=tuple(n for n in self.supported if n not in names))

    def alone(self, name: str) -> "Architectures":
        """For a small wheel. It serves no later GPU, and so needs no intermediate code."""
        return replace(self, supported=(name,), newest=self.each)


@dataclass(frozen=True)
class Part:
    """What a backend's recipe says for every platform, for one system or for one platform."""

    settings: BuildSettings
    targets: tuple[str, ...]
    architectures: Architectures | None
    loader: dict[str, Any]
    bundled: dict[str, dict[str, Any]]
    without: tuple[str, ...] = ()

    def __add__(self, upper: "Part") -> "Part":
        def kept(table: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in table.items() if name not in upper.without}

        return Part(
            replace(self.settings, licenses=kept(self.settings.licenses)) + upper.settings,
            (*kept(dict.fromkeys(self.targets)), *upper.targets),
            upper.architectures
            or (self.architectures and self.architectures.without(upper.without)),
            self.loader | upper.loader,
            kept(self.bundled) | upper.bundled,
            self.without + upper.without,
        )


@dataclass(frozen=True)
class Backend:
    name: str
    summary: str
    kind: str
    common: Part
    scoped: dict[str, Part]
    own_paths: tuple[str, ...]

    def own_to(self, platform: Platform) -> Part:
        """What `platform` adds to the common part."""
        return self.scoped[platform.system] + self.scoped[platform.name]

    def on(self, platform: Platform) -> Part:
        return self.common + self.own_to(platform)

    def info_on(self, platform: Platform) -> BackendInfo:
        return read_backend_info(self.name, self.on(platform).loader)


@dataclass(frozen=True)
class Recipes:
    folder: Path
    upstream: Upstream
    platforms: dict[str, Platform]
    backends: dict[str, Backend]
    compilers: dict[str, BuildSettings]
    runners: dict[str, str]


def read_recipes(folder: Path) -> Recipes:
    platforms = {path.stem: _platform(read_table(path)) for path in _files(folder / "platforms")}
    scopes = (*SYSTEMS, *platforms)
    backends = {path.stem: read_table(path) for path in _files(folder / "backends")}
    return Recipes(
        folder,
        _upstream(read_table(folder / "upstream.toml")),
        platforms,
        {name: _backend(name, backends, scopes) for name in backends},
        {path.stem: read_settings(read_table(path)) for path in _files(folder / "compilers")},
        _runners(folder / "runners.toml", platforms),
    )


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.toml"))


def _runners(path: Path, platforms: Collection[str]) -> dict[str, str]:
    table = read_table(path) if path.exists() else Table(path, {})
    table.only(platforms)
    return {name: table.text(name) for name in table.data}


def _upstream(table: Table) -> Upstream:
    origins = {"sdist": ("requirement", "sha256", "path"), "git": ("url",), "folder": ("path",)}
    keys = ("commit", "version", "files_sha256", "abi_options", "shared_paths")
    for_bumps = ("repository", "llama_cpp_python")
    settings = read_settings(table, *keys, *for_bumps, *origins)
    named = [name for name in origins if name in table.data]
    if len(named) != 1:
        raise table.error("exactly one of [sdist], [git] and [folder] must say where the source is")
    origin = table.table(named[0])
    origin.only(origins[named[0]])
    values = {f"{named[0]}.{key}": origin.text(key) for key in origins[named[0]]}
    return Upstream(
        table.text("commit"),
        table.text("version"),
        table.texts("abi_options"),
        values.get("sdist.requirement", ""),
        values.get("sdist.sha256", ""),
        values.get("sdist.path", ""),
        settings,
        table.text("files_sha256", ""),
        values.get("git.url", ""),
        values.get("folder.path", ""),
        table.texts("shared_paths"),
        table.text("repository", ""),
        _supported_release(table.table("llama_cpp_python")),
    )


def _supported_release(table: Table) -> SupportedRelease | None:
    table.only(("requirement", "sha256", "fits"))
    if not table.data:
        return None
    return SupportedRelease(table.text("requirement"), table.text("sha256"), table.flag("fits"))


def _platform(table: Table) -> Platform:
    settings = read_settings(table, "tag", "marker", "glibc", "conda_subdir", "variants")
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
        settings,
    )


def _backend(
    name: str, tables: dict[str, Table], scopes: tuple[str, ...], extended_by: tuple[str, ...] = ()
) -> Backend:
    """The recipe `name`, on top of the one that it extends."""
    table, chain = tables[name], (*extended_by, name)
    common = read_part(table, "extends", "summary", "kind", "own_paths", *scopes)
    scoped = {scope: read_part(table.table(scope)) for scope in scopes}
    inherited_kind, inherited_paths = None, tuple[str, ...]()
    if "extends" in table.data:
        base = _backend(_base_name(table, tables, chain), tables, scopes, chain)
        # These two default to a recipe's name, and must stay those of the base.
        info = read_backend_info(base.name, base.common.loader)
        loader = base.common.loader | {"library": info.library, "family": info.family}
        common = replace(base.common, loader=loader) + common
        scoped = {scope: base.scoped[scope] + part for scope, part in scoped.items()}
        inherited_kind, inherited_paths = base.kind, base.own_paths
    kind = table.text("kind", inherited_kind)
    if kind not in ("library", "module"):
        raise table.error('"kind" must be "library" or "module"')
    if not common.targets:
        raise table.error('"targets" must name the CMake targets to build')
    # Upstream keeps a backend in the folder that is named after its target.
    folders = (f"ggml/src/{target}" for target in common.targets)
    own_paths = tuple(dict.fromkeys((*folders, *inherited_paths, *table.texts("own_paths"))))
    return Backend(name, table.text("summary"), kind, common, scoped, own_paths)


def _base_name(table: Table, known: Collection[str], chain: tuple[str, ...]) -> str:
    base = table.text("extends").strip().lower().removesuffix(".toml")
    if base not in known:
        raise table.error(f'"extends" names no recipe: {base!r}. {choices(base, known)}')
    if base in chain:
        raise table.error(f'"extends" goes in a circle: {" -> ".join((*chain, base))}')
    return base


def read_part(table: Table, *other_keys: str) -> Part:
    keys = ("targets", "architectures", "loader", "bundled", "without")
    return Part(
        settings=read_settings(table, *keys, *other_keys),
        targets=table.texts("targets"),
        architectures=_architectures(table.table("architectures")),
        loader=_loader(table.table("loader")),
        bundled={name: _loader(each) for name, each in table.tables("bundled").items()},
        without=table.texts("without"),
    )


def _architectures(table: Table) -> Architectures | None:
    if not table.data:
        return None
    table.only([key.name for key in fields(Architectures)])
    architectures = Architectures(
        table.text("option"),
        table.texts("supported"),
        table.text("each", "{}"),
        table.text("newest", table.text("each", "{}")),
        table.text("label", "{}"),
        table.text("portable", ""),
        "small_wheels" in table.data and table.flag("small_wheels"),
    )
    labels = [architectures.label.replace("{}", name) for name in architectures.supported]
    are_names = all(re.fullmatch("[a-z0-9]+", label) for label in labels)
    if architectures.small_wheels and not (are_names and len(set(labels)) == len(labels)):
        raise table.error(
            'with "small_wheels", "label" must give each architecture a name of its own, in '
            f"lower-case letters and digits, and it gives: {', '.join(labels)}"
        )
    return architectures


def _loader(table: Table) -> dict[str, Any]:
    table.only([key.name for key in fields(BackendInfo)])
    try:
        for item in json_fields.objects(table.data, "dependencies"):
            Table(table.path, item).only([key.name for key in fields(Dependency)])
        for dependency in read_backend_info(table.path.stem, table.data).dependencies:
            if dependency.requirement:
                Requirement(dependency.requirement)
    except (json_fields.FieldError, InvalidRequirement) as error:
        raise table.error(error) from error
    return table.data
