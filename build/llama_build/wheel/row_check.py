"""Holds a row's recipes to the source, as far as that needs no compiler."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from llama_build.errors import BuildError
from llama_build.job import Job, plan_job
from llama_build.matrix.load import Matrix
from llama_build.matrix.rows import Row
from llama_build.source.cmake_names import read_names
from llama_build.source.prepare import Source
from llama_build.toolchains.sdks import Scripts
from llama_build.wheel.compile import expand


def check_rows(matrix: Matrix, rows: Sequence[Row], source: Source) -> None:
    """Every fault is reported at once, each with the rows that have it."""
    affected: dict[str, list[str]] = {}
    for row in rows:
        job = plan_job(matrix, row, source)
        for fault in (*_unknown_to_recipes(job), *_unknown_to_source(job)):
            affected.setdefault(fault, []).append(f"{row.backend.name} on {row.platform.name}")
    if affected:
        lines = [f"{fault}\n    in: {', '.join(names)}" for fault, names in affected.items()]
        fix = f"fix: correct the files in {matrix.recipes.folder}"
        raise BuildError("\n  ".join(["the recipes cannot build every row:", *lines, fix]))


def _unknown_to_recipes(job: Job) -> Iterator[str]:
    settings, tree, backend = job.settings, job.source.tree, job.row.backend
    common = backend.common
    droppable = {*common.targets, *common.bundled, *common.settings.licenses}
    droppable |= set(common.architectures.supported if common.architectures else ())
    for name in set(backend.own_to(job.row.platform).without) - droppable:
        yield _lacks('"without" finds no target, bundled module or licence', name, droppable)
    if len(job.variants) > 1 and not settings.is_on("GGML_CPU_ALL_VARIANTS"):
        yield "without GGML_CPU_ALL_VARIANTS, a platform has one CPU variant"
    try:
        for values in (job.cmake, settings.environment, settings.programs):
            expand(job, values, {"source": tree, "work": tree})
        expand(job, settings.licenses, {"source": tree})
    except BuildError as error:
        yield str(error)


def _unknown_to_source(job: Job) -> Iterator[str]:
    scripts = (each.origin for each in job.toolchains if isinstance(each, Scripts))
    names = read_names(job.source.tree, job.project.root / "packages/natives", *scripts)
    part, settings = job.row.backend.on(job.row.platform), job.settings
    options = [*settings.cmake, *settings.when]
    options += [part.architectures.option] if part.architectures else []
    for option in dict.fromkeys(options):
        if option not in settings.foreign_options and not names.has_option(option):
            yield _lacks("the source defines no CMake option", option, names.options)
    for target in part.targets:
        if target not in names.targets:
            yield _lacks("the source defines no target", target, names.targets)
    for variant in job.variants if settings.is_on("GGML_CPU_ALL_VARIANTS") else ():
        if variant not in names.variants:
            yield _lacks("the source defines no CPU variant", variant, names.variants)
    for origin in settings.licenses.values():
        inside = origin.removeprefix("{source}/")
        if inside != origin and not (job.source.tree / inside).is_file():
            yield f"the source has no licence file {inside}."


def _lacks(problem: str, name: str, valid: set[str]) -> str:
    close = get_close_matches(name, sorted(valid), n=1)
    return f"{problem} {name}." + (f" Did you mean {close[0]}?" if close else "")
