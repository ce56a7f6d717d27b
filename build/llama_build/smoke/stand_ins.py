"""recipes/stand-ins: how a row is compiled where its own toolchain cannot be had."""

from dataclasses import dataclass, replace
from pathlib import Path

from llama_build.job import Job, Options, plan_job
from llama_build.matrix.recipes import Recipes, read_part
from llama_build.matrix.rows import Row
from llama_build.tables import read_table

# No index takes a wheel with a local version unasked.
_LOCAL_VERSION = "standin"


@dataclass(frozen=True)
class StandIn:
    """The job that compiles it, and how that differs from the row's own build."""

    job: Job
    differs: str


def stand_in_path(recipes: Recipes, row: Row) -> Path:
    return recipes.folder / "stand-ins" / f"{row.platform.name}.{row.backend.name}.toml"


def read_stand_in(job: Job, options: Options) -> StandIn:
    """The file is laid over the row's recipes as a further table of its backend would be."""
    row, platform = job.row, job.row.platform.name
    table = read_table(stand_in_path(job.matrix.recipes, row))
    part = row.backend.scoped[platform] + read_part(table, "differs")
    backend = replace(row.backend, scoped=row.backend.scoped | {platform: part})
    other = replace(row, backend=backend)
    matrix = replace(job.matrix, rows=[other if each == row else each for each in job.matrix.rows])
    labelled = replace(options, local_version=_LOCAL_VERSION)
    return StandIn(plan_job(matrix, other, job.source, labelled), table.text("differs"))
