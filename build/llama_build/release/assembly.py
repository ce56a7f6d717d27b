"""Turns the files that were built into those to publish, unless a required one is missing."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llama_build.audit import check_wheels
from llama_build.errors import BuildError, UsageError
from llama_build.files import write_text
from llama_build.index.listing import FILE_NAME, RowStatus
from llama_build.index.publish import Options, publish
from llama_build.progress import say
from llama_build.release.outcome import release_notes, row_statuses
from llama_build.release.plan import Plan
from llama_build.release.published import read_published
from llama_build.release.steps import gather
from llama_loader.internal import record_of

# In the order of publishing, which is also that of their names.
_STAGES = ("1-other", "2-natives", "3-core")
_PYPI_LIMIT = 100 << 20


@dataclass(frozen=True)
class Settings:
    """The options of `release assemble`, whose help explains them."""

    url: str
    base_url: str
    previous: Path | None = None
    passed: Path | None = None
    summary: Path | None = None
    signed: bool = False
    link_dependencies: bool = False


def assemble(plan: Plan, built: Path, out: Path, settings: Settings) -> None:
    """Write `out/site` (the index), `out/assets/STAGE` (the release's files) and `out/notes.md`."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"--out: {out} is in use, and all that it holds would be published")
    if not built.is_dir():
        raise UsageError(f"{built} is not a folder")
    statuses = row_statuses(plan, built, settings.passed)
    notes = release_notes(list(statuses.values()), settings.url)
    if settings.summary:
        with settings.summary.open("a", encoding="utf-8") as summary:
            summary.write(notes)
    _require_whole(plan, built, statuses)
    read_published(plan, settings.previous)

    natives = [built / name for name, status in statuses.items() if not status.reason]
    _audit(plan, built, natives, settings.signed)
    ours = natives if plan.is_addition else [*natives, built / plan.core_name]
    archives = [] if plan.is_addition else [built / plan.archive_name]

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as name:
        wheels, new, result = (Path(name, part) for part in ("wheels", "new", "result"))
        gather(ours, wheels)
        _write_index(plan, wheels, result / "site", new, list(statuses.values()), settings)
        other, for_natives, for_core = (result / "assets" / stage for stage in _STAGES)
        stage_of = dict.fromkeys(statuses, for_natives) | {plan.core_name: for_core}
        for file in new.iterdir():
            gather([file], stage_of.get(file.name.removesuffix(".metadata"), other))
        # The listing is the index's only state, so each release carries it for the next.
        gather([*archives, result / "site" / FILE_NAME], other)
        shutil.make_archive(str(other / "site"), "gztar", result / "site")
        sums = (f"{record_of(path).sha256}  {path.name}\n" for path in (*ours, *archives))
        write_text(other / "SHA256SUMS", "".join(sums))
        write_text(result / "notes.md", notes)
        if out.exists():
            out.rmdir()
        result.rename(out)


def _require_whole(plan: Plan, built: Path, statuses: Mapping[str, RowStatus]) -> None:
    if findings := list(_gaps_and_strays(plan, built, statuses)):
        fix = "fix: build what is missing and remove the rest, or correct natives.csv"
        raise BuildError("\n  ".join([f"{built} is not a whole release:", *findings, fix]))


def _gaps_and_strays(plan: Plan, built: Path, statuses: Mapping[str, RowStatus]) -> Iterator[str]:
    present = {path.name for path in built.iterdir()}
    for row in plan.rows:
        name, what = plan.native_name(row), f"{row.name} on {row.platform.name}"
        if plan.release_of(row) == "required" and name not in present:
            yield f"missing: {name} ({what})"
        elif plan.release_of(row) == "required" and statuses[name].reason:
            yield f"{what} is required, and {statuses[name].reason}"
    common = {plan.core_name: "the core"}
    common |= {} if plan.is_addition else {plan.archive_name: "the source archive"}
    yield from (f"missing: {name} ({what})" for name, what in common.items() if name not in present)
    known = {*common, *map(plan.native_name, plan.with_library_set().rows)}
    yield from (f"no row asks for: {name}" for name in sorted(present - known))


def _audit(plan: Plan, built: Path, natives: Sequence[Path], signed: bool) -> None:
    """Added rows are audited beside the published library sets, which `release start` fetched."""
    rows = plan.with_library_set().rows if plan.is_addition else []
    wheels = {built / plan.core_name, *natives, *(built / plan.native_name(row) for row in rows)}
    # A published library set may be from before signing was switched on.
    check_wheels(plan.matrix, sorted(wheels), require_signatures=signed and not plan.is_addition)
    for wheel in natives:
        if wheel.stat().st_size > _PYPI_LIMIT:
            say(f"note: {wheel.name} is over PyPI's usual limit of 100 MB")


def _write_index(
    plan: Plan, wheels: Path, site: Path, new: Path, rows: Sequence[RowStatus], settings: Settings
) -> None:
    """Extend the previous index into `site`, and put the files to upload into `new`."""
    site.mkdir(parents=True)
    if settings.previous:
        shutil.copyfile(settings.previous, site / FILE_NAME)
    options = Options(
        url=settings.url,
        base_url=settings.base_url,
        assets=new,
        dependencies="link" if settings.link_dependencies else "copy",
        rows=rows,
    )
    outcome = publish(plan.project.name, wheels, site, options)
    for line in (*outcome.warnings, *outcome.notes):
        say(line)
