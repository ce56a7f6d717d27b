"""Smokes rows one after another, and writes what each showed into docs/evidence."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.files import write_text
from llama_build.generate.evidence import Evidence, evidence_path, read_evidence, write_evidence
from llama_build.generate.outputs import backends_page
from llama_build.job import Job
from llama_build.matrix.rows import Row
from llama_build.progress import say
from llama_build.smoke.levels import Smoke
from llama_build.smoke.stale import Step
from llama_build.smoke.wheels import find_wheel


class _RowsFailed(BuildError):
    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__(f"the smoke failed, and changed no record, for: {', '.join(labels)}")


def smoke_and_record(smoke: Smoke, rows: Sequence[Row]) -> Iterator[tuple[str, Evidence]]:
    """Yields each row's name and evidence. Rows that fail are raised together, after the rest."""
    project, wheels = smoke.matrix.project, smoke.wheels
    # A damaged record should not be found out after the compile.
    for row in smoke.matrix.rows:
        read_evidence(project, row)
    if wheels and not smoke.named and not any(find_wheel(wheels, smoke.job(row)) for row in rows):
        raise BuildError(f"--wheels: {wheels} has no wheel of any of these rows")

    failures = []
    for row in rows:
        label = f"{row.platform.name} {row.name}"
        try:
            with tempfile.TemporaryDirectory(prefix="smoke-", ignore_cleanup_errors=True) as name:
                evidence = smoke.take(row, Path(name).resolve())
        except BuildError as error:
            say(f"{label} failed: {error}")
            failures.append(label)
            continue
        if evidence.limit:
            say(f"{label} went no further: {evidence.limit}")
        with cache.locked(cache.cache_root() / "evidence"):
            _keep_the_better(smoke.job(row), evidence)
            write_text(*backends_page(smoke.matrix, smoke.source))
        yield label, evidence
    if failures:
        raise _RowsFailed(failures)


def take_steps(smoke: Smoke, steps: Sequence[Step]) -> Iterator[tuple[str, Evidence]]:
    """As `smoke_and_record`, with each step's own options. Each is recorded as it ends."""
    failures = []
    for number, step in enumerate(steps, 1):
        say(f"step {number} of {len(steps)}: {step}")
        own = replace(smoke, named=step.minutes > 0, options=step.options, stand_in=step.stand_in)
        try:
            yield from smoke_and_record(own, [step.row])
        except _RowsFailed:
            failures.append(str(step))
    if failures:
        raise _RowsFailed(failures)


def _keep_the_better(job: Job, new: Evidence) -> None:
    project, row = job.project, job.row
    old, path = read_evidence(project, row), evidence_path(project, row)
    is_stale = old and old.recipe_id != new.recipe_id
    if old and old.outranks(new):
        build = "an earlier build, so it is stale" if is_stale else "this very build"
        say(f"{path} stays: it says {old.level}, of {old.version} and of {build}")
        return
    if old and is_stale and old.level not in ("declared", new.level):
        say(f"{path} said {old.level}, but of another build; it now says {new.level}")
    write_evidence(project, row, new.joined_with(old, job.architectures) if old else new)
