"""Decides which rows are in a release, and describes that for its notes."""

import json
from collections.abc import Sequence
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import read_text, write_text
from llama_build.generate.evidence import Evidence
from llama_build.index.listing import RowStatus
from llama_build.matrix.rows import Row
from llama_build.release.plan import Plan
from llama_loader.internal import json_fields, record_of

_LEVELS = (
    "*run* generated the reference text on real hardware, *emulated* did so on an emulator or a "
    "software device, and *built* passed the audit and generated nothing."
)


def write_pass(folder: Path, wheel: Path, evidence: Evidence) -> None:
    """Record in `folder` that these very bytes passed their smoke, and at which level."""
    record = {"sha256": record_of(wheel).sha256, "level": evidence.level}
    write_text(folder / f"{wheel.name}.json", json.dumps(record) + "\n")


def row_statuses(plan: Plan, wheels: Path, passed: Path | None) -> dict[str, RowStatus]:
    """By wheel name, each row's evidence level if it is in, or else the reason why it is not.

    `passed` is the folder of `write_pass`. Without it, a wheel needs no smoke and counts as built.
    """
    statuses: dict[str, RowStatus] = {}
    for row in sorted(plan.rows, key=lambda row: row.backend.kind != "library"):
        # In an addition, the library set may be a published one, which is not among the rows.
        library = statuses.get(plan.native_name(plan.matrix.library_set(row)))
        level, reason = "", plan.why_off(row)
        if not reason and library and library.reason:
            reason = "its platform's library set is not in the release"
        if not reason:
            level, reason = _result(wheels / plan.native_name(row), passed)
        statuses[plan.native_name(row)] = _status(plan, row, level, reason)
    return statuses


def release_notes(statuses: Sequence[RowStatus], index_url: str) -> str:
    """Markdown: the rows that are in with their levels, then the others with their reasons."""
    rows = sorted(statuses, key=lambda status: (status.platform, status.backend))
    parts = []
    if included := [row for row in rows if not row.reason]:
        parts += [_table("Included", "Evidence", included), _LEVELS]
    if absent := [row for row in rows if row.reason]:
        parts.append(_table("Not included", "Why", absent))
    parts.append(f"The [index]({index_url}) has the install commands, and any row added since.")
    return "\n\n".join(parts) + "\n"


def _result(wheel: Path, passed: Path | None) -> tuple[str, str]:
    """The level and the reason, of which one is empty."""
    if not wheel.is_file():
        return "", "its build failed or did not finish"
    if passed is None:
        return "built", ""
    if not (path := passed / f"{wheel.name}.json").exists():
        return "", "its smoke failed or did not finish"
    try:
        record = json_fields.expect(json.loads(read_text(path)), dict, "the record")
        sha256, level = (json_fields.field(record, key, str) for key in ("sha256", "level"))
    except ValueError as error:
        raise BuildError(f"{path} is damaged: {error}\n  fix: run that smoke again") from error
    if sha256 != record_of(wheel).sha256:
        return "", "it was built again after its smoke"
    return level, ""


def _status(plan: Plan, row: Row, level: str, reason: str) -> RowStatus:
    return RowStatus(plan.version, row.platform.name, row.name, level, reason)


def _table(title: str, column: str, rows: Sequence[RowStatus]) -> str:
    lines = [f"| {row.platform} | {row.backend} | {row.reason or row.level} |" for row in rows]
    return "\n".join(
        [f"## {title}\n", f"| Platform | Backend | {column} |", "|---|---|---|", *lines]
    )
