"""One wheel to build: a row, its recipes and the user's options, resolved into plain values."""

from collections.abc import Sequence
from dataclasses import dataclass

from llama_build.errors import UsageError
from llama_build.identities import build_id, recipe_id
from llama_build.matrix.build_settings import BuildSettings
from llama_build.matrix.load import Matrix
from llama_build.matrix.recipes import Architectures, Platform
from llama_build.matrix.requirements import wheel_requirements
from llama_build.matrix.rows import Row
from llama_build.project import Project
from llama_build.source.changes import Change
from llama_build.source.patches import Patch
from llama_build.source.prepare import Source
from llama_build.toolchains import chat_page
from llama_build.toolchains.conda import Toolchain
from llama_build.toolchains.sdks import Sdk, read_toolchains
from llama_loader.internal import choices, detect_host, folder_name


@dataclass(frozen=True)
class Options:
    """How the user narrows or labels a wheel."""

    host_only: bool = False
    architectures: tuple[str, ...] = ()
    local_version: str = ""


@dataclass(frozen=True)
class Job:
    matrix: Matrix
    row: Row
    source: Source
    distribution: str
    version: str
    requirements: list[str]
    settings: BuildSettings
    cmake: dict[str, str]
    toolchains: list[Toolchain]
    page: chat_page.ChatPage | None
    variants: dict[str, tuple[str, ...]]
    architectures: tuple[str, ...]
    build_id: str
    recipe_id: str

    @property
    def project(self) -> Project:
        return self.matrix.project

    @property
    def patches(self) -> list[Patch]:
        """The source's patches that count for this row's backend."""
        recipes, backend = self.matrix.recipes, self.row.backend
        return [patch for patch in self.source.patches if patch.counts_for(recipes, backend)]

    @property
    def overlay(self) -> list[Change]:
        """The overlay's files that count for this row's backend."""
        recipes, backend = self.matrix.recipes, self.row.backend
        return [each for each in self.source.overlay if each.counts_for(recipes, backend)]

    @property
    def folder(self) -> str:
        return folder_name(self.row.name)

    @property
    def symbol_version(self) -> str:
        return self.cmake["NATIVES_SYMBOL_VERSION"]


def plan_job(matrix: Matrix, row: Row, source: Source, options: Options | None = None) -> Job:
    """Without `options`, the job is the row's whole wheel, as a release builds it."""
    project, backend, platform = matrix.project, row.backend, row.platform
    options = options or Options()
    part = backend.on(platform)
    settings = matrix.settings(row)
    cmake, targets, local = dict(settings.cmake), list(part.targets), [options.local_version]

    if options.host_only and platform.name != (here := detect_host().platform):
        raise UsageError(
            f"--host-only builds for this machine, which is {here} and not {platform.name}. "
            "Leave out --host-only or --platform."
        )
    variants: dict[str, tuple[str, ...]] = {}
    if backend.kind == "library":
        variants = _host_variants(platform) if options.host_only else platform.variants
        if settings.is_on("GGML_CPU_ALL_VARIANTS"):
            cmake["GGML_CPU_VARIANTS"] = ";".join(variants)
            targets += [f"ggml-cpu-{name}" for name in variants]
        else:
            targets.append("ggml-cpu")
        local.append("host" if options.host_only else "")

    has_page = chat_page.has_server(row) and not options.host_only
    page = chat_page.find_page(matrix.recipes, source.tree) if has_page else None
    if page and not chat_page.is_available():
        page, local = None, [*local, "nopage"]

    architectures: tuple[str, ...] = ()
    if known := row.architectures:
        architectures = _narrow(known, options.architectures, row.name)
        cmake[known.option] = known.spell(architectures)
        if architectures != known.supported:
            local += map(known.label.format, architectures)

    toolchains = read_toolchains(matrix.recipes, settings, platform)
    maps = ["{work}=..", "{toolchains}=toolchains"]
    maps += [f"{{{each.name}}}={each.name}" for each in toolchains if isinstance(each, Sdk)]
    cmake |= {
        "LLAMA_BUILD_COMMIT": source.commit,
        "LLAMA_BUILD_NUMBER": "0",
        "NATIVES_FOLDER": folder_name(row.name),
        "NATIVES_KIND": backend.kind,
        "NATIVES_PATH_MAPS": ";".join(maps),
        "NATIVES_SOURCE": "{source}",
        "NATIVES_SYMBOL_VERSION": f"LLAMA_{source.abi[:12]}",
        "NATIVES_TARGETS": ";".join(targets),
    }
    return Job(
        matrix=matrix,
        row=row,
        source=source,
        distribution=project.distribution(row.name),
        version=with_local(project.version, *local),
        requirements=wheel_requirements(project, matrix.rows, backend),
        settings=settings,
        cmake=cmake,
        toolchains=toolchains,
        page=page,
        variants=variants,
        architectures=architectures,
        build_id=build_id(matrix, row, source),
        recipe_id=recipe_id(matrix, row, source),
    )


def with_local(version: str, *labels: str) -> str:
    local = ".".join(filter(None, labels))
    return f"{version}+{local}" if local else version


def _host_variants(platform: Platform) -> dict[str, tuple[str, ...]]:
    features, variants = detect_host().cpu_features, platform.variants
    usable = [name for name, needed in variants.items() if features.issuperset(needed)]
    return {name: variants[name] for name in (next(iter(variants)), *usable[-1:])}


def _narrow(known: Architectures, wanted: Sequence[str], backend: str) -> tuple[str, ...]:
    for name in wanted:
        if name not in known.supported:
            raise UsageError(
                f"{backend} has no architecture {name!r}. {choices(name, known.supported)}"
            )
    return tuple(name for name in known.supported if not wanted or name in wanted)
