"""recipes/smokes.toml: the smokes that keep the evidence current, and which of them are due."""

from dataclasses import dataclass

from llama_build.generate.evidence import standing_evidence
from llama_build.job import Job, Options, plan_job
from llama_build.matrix.load import Matrix
from llama_build.matrix.rows import Row
from llama_build.source.prepare import Source
from llama_build.tables import Table, read_table


@dataclass(frozen=True)
class Step:
    """One smoke. It takes about `minutes` of one core, and compiles nothing if that is 0."""

    row: Row
    minutes: int = 0
    architecture: str = ""
    stand_in: bool = False

    @property
    def options(self) -> Options:
        return Options(architectures=(self.architecture,) if self.architecture else ())

    def __str__(self) -> str:
        words = (self.row.platform.name, self.row.backend.name, self.architecture)
        return " ".join(filter(None, [*words, "stand-in" if self.stand_in else ""]))


def due_steps(matrix: Matrix, source: Source) -> list[Step]:
    """The cheapest first. A module that runs on a library set costs that one's minutes too."""
    table = read_table(matrix.recipes.folder / "smokes.toml")
    table.only(matrix.recipes.platforms)
    for platform, backends in ((name, table.table(name)) for name in table.data):
        backends.only([row.backend.name for row in matrix.rows if row.platform.name == platform])
    steps = [
        step
        for row in matrix.rows
        for step in _due(
            plan_job(matrix, row, source), table.table(row.platform.name).table(row.backend.name)
        )
    ]

    def cost(step: Step) -> int:
        library = matrix.library_set(step.row)
        if not step.minutes or step.row == library:
            return step.minutes
        return step.minutes + sum(other.minutes for other in steps if other.row == library)

    return sorted(steps, key=cost)


def _due(job: Job, table: Table) -> list[Step]:
    table.only(("minutes", "architectures", "stand_in"))
    evidence = standing_evidence(job)
    if not table.data:
        return [Step(job.row)] if evidence.is_stale(job) else []
    minutes = table.data.get("minutes")
    if type(minutes) is not int or minutes < 1:
        raise table.error('"minutes" must be a whole number above 0')
    stand_in = table.flag("stand_in") if "stand_in" in table.data else False
    wanted = table.texts("architectures")
    if unknown := [name for name in wanted if name not in job.architectures]:
        raise table.error(f"{job.row.backend.name} has no architecture {unknown[0]!r}")
    if evidence.is_stale(job) or evidence.level == "declared":
        missing = list(wanted) or [""]
    else:
        missing = [name for name in wanted if name not in evidence.architectures]
    return [Step(job.row, minutes, name, stand_in) for name in missing]
