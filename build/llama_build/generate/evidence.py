"""How far each row has been shown to work: the records in docs/evidence, and their table."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import read_text, write_text
from llama_build.job import Job
from llama_build.matrix.rows import Row
from llama_build.project import Project
from llama_loader.internal import json_fields

LEVELS = ("declared", "stand-in", "built", "emulated", "run")


@dataclass(frozen=True)
class Evidence:
    """What one smoke showed of a row.

    `version` is the wheel's, if there was one, and `variants` and `architectures` are what it held.
    `ran_with` says what generated the text: the "loader", or upstream's "tools" alone. `limit` says
    why the smoke went no further.
    """

    level: str
    build_id: str
    toolchain: tuple[str, ...]
    version: str = ""
    ran_on: tuple[str, ...] = ()
    limit: str = ""
    recipe_id: str = ""
    variants: tuple[str, ...] = ()
    architectures: tuple[str, ...] = ()
    ran_with: str = ""

    def is_stale(self, job: Job) -> bool:
        """Whether the row's binaries may have changed since."""
        return self.recipe_id != job.recipe_id

    def outranks(self, newer: "Evidence") -> bool:
        """Whether to keep this record in place of `newer`.

        A stale one gives way to anything that was compiled. At one level, the whole wheel says
        more than a narrowed one.
        """
        mine, theirs = ((LEVELS.index(e.level), "+" not in e.version) for e in (self, newer))
        return mine > theirs and (self.recipe_id == newer.recipe_id or newer.level == "declared")

    def joined_with(self, older: "Evidence", supported: Sequence[str]) -> "Evidence":
        """Wheels for single architectures add up, where nothing else sets their records apart."""
        if (self.recipe_id, self.level) != (older.recipe_id, older.level):
            return self
        covered = {*self.architectures, *older.architectures}
        return replace(self, architectures=tuple(name for name in supported if name in covered))


def evidence_path(project: Project, row: Row) -> Path:
    return project.root / "docs/evidence" / f"{row.platform.name}.{row.name}.json"


def read_evidence(project: Project, row: Row) -> Evidence | None:
    path = evidence_path(project, row)
    if not path.exists():
        return None
    try:
        data = json_fields.expect(json.loads(read_text(path)), dict, "the record")
        if json_fields.field(data, "level", str) not in LEVELS:
            raise json_fields.FieldError(f'"level" must be one of {", ".join(LEVELS)}')
        if data["level"] in ("emulated", "run") and not json_fields.texts(data, "ran_on"):
            raise json_fields.FieldError(f'it is {data["level"]}, and "ran_on" is empty')
        return Evidence(
            data["level"],
            json_fields.field(data, "build_id", str),
            json_fields.texts(data, "toolchain"),
            json_fields.field(data, "version", str, ""),
            json_fields.texts(data, "ran_on"),
            json_fields.field(data, "limit", str, ""),
            json_fields.field(data, "recipe_id", str, ""),
            json_fields.texts(data, "variants"),
            json_fields.texts(data, "architectures"),
            json_fields.field(data, "ran_with", str, ""),
        )
    except ValueError as error:
        raise BuildError(
            f"{path} is not a record that a smoke wrote: {error}\n"
            f"  fix: delete it, then run: {command_for(row)}"
        ) from error


def write_evidence(project: Project, row: Row, evidence: Evidence) -> None:
    write_text(evidence_path(project, row), json.dumps(asdict(evidence), indent=2) + "\n")


def standing_evidence(job: Job) -> Evidence:
    """The row's record, stale or not. A row without one is declared."""
    declared = Evidence(
        "declared", job.build_id, (), limit="no smoke is recorded", recipe_id=job.recipe_id
    )
    return read_evidence(job.project, job.row) or declared


def command_for(row: Row) -> str:
    return f"llama-build smoke {row.name} --platform {row.platform.name}"


def evidence_table(jobs: Sequence[Job]) -> str:
    lines = ["| Platform | Backend | Level | Compiled | Toolchain | Detail |", "|---" * 6 + "|"]
    for job in jobs:
        cells = [job.row.platform.name, job.row.name, *_cells(job)]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def _cells(job: Job) -> list[str]:
    evidence = standing_evidence(job)
    level = f"{evidence.level}, stale" if evidence.is_stale(job) else f"**{evidence.level}**"
    runner = {"loader": "with the loader", "tools": "by the tools alone"}.get(evidence.ran_with)
    ran = "; ".join(evidence.ran_on)
    detail = "; ".join(filter(None, [f"{runner}: {ran}" if runner else ran, evidence.limit]))
    return [level, _compiled(evidence, job), ", ".join(evidence.toolchain), detail]


def _compiled(evidence: Evidence, job: Job) -> str:
    if job.row.small and evidence.version:
        return f"the small wheel for {job.row.small}"
    for what, held, whole in (
        ("variant", evidence.variants, job.variants),
        ("architecture", evidence.architectures, job.architectures),
    ):
        if held:
            if set(held) >= set(whole):
                return f"every {what}"
            return f"only the {what}{'s' if held[1:] else ''} {', '.join(held)}"
    if "+" in evidence.version:
        return f"only the wheel {evidence.version}"
    return "the whole wheel" if evidence.version else ""
