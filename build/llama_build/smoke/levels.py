"""Takes one row from level to level, until the machine can take it no further."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from llama_build.audit import check_wheels
from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.generate.evidence import Evidence, command_for
from llama_build.job import Job, Options, plan_job
from llama_build.matrix.load import Matrix
from llama_build.matrix.rows import Row
from llama_build.progress import say
from llama_build.smoke.emulators import machines_for
from llama_build.smoke.machine import OutOfReach
from llama_build.smoke.reference import Reference
from llama_build.smoke.stand_ins import read_stand_in
from llama_build.smoke.tool_trial import ToolTrial
from llama_build.smoke.trial import Installation, Trial
from llama_build.smoke.wheels import checked_manifest, find_wheel, stage
from llama_build.source.prepare import Source
from llama_build.tables import read_table
from llama_build.toolchains.conda import lock_path
from llama_build.toolchains.sdks import Scripts
from llama_build.wheel.buildable import why_not_buildable
from llama_build.wheel.folder import fill_folder
from llama_build.wheel.make import is_cached, make_wheel
from llama_build.wheel.row_check import check_rows
from llama_loader.internal import Manifest


@dataclass(frozen=True)
class Smoke:
    """`wheels` is the user's folder. Only rows that were `named` are compiled, or must be in it.

    `options` narrow a module. With `stand_in`, a row is compiled by its stand-in and not run.
    """

    matrix: Matrix
    source: Source
    reference: Reference
    wheels: Path | None
    named: bool
    options: Options = field(default_factory=Options)
    stand_in: bool = False

    def job(self, row: Row) -> Job:
        return plan_job(self.matrix, row, self.source)

    def take(self, row: Row, scratch: Path) -> Evidence:
        """Raises for a row that fails. What the machine lacks only limits the record."""
        check_rows(self.matrix, [row], self.source)
        job, library = self.job(row), self.job(self.matrix.library_set(row))
        toolchain = tuple(toolchain_versions(job))
        record = Evidence("declared", job.build_id, toolchain, recipe_id=job.recipe_id)
        if self.stand_in:
            return self._stood_in(job, record)
        folder = self.wheels or self._built(job, library, scratch / "built")
        wheel = folder and find_wheel(folder, job)
        if not (folder and wheel):
            if self.wheels and self.named:
                raise BuildError(
                    f"{folder} has no {job.distribution} wheel for {row.platform.tag}\n"
                    "  fix: name the folder that `llama-build wheel` wrote"
                )
            return record

        manifest = checked_manifest(wheel, job, "recipe_id")
        library_wheel = find_wheel(folder, library)
        natives = list(dict.fromkeys([library_wheel or wheel, wheel]))
        check_wheels(self.matrix, natives)
        record = _compiled(record, "built", manifest)
        try:
            if library_wheel is None:
                raise OutOfReach("the library set was not at hand")
            checked_manifest(library_wheel, library, "build_id")
            staged = stage(self.matrix.project, folder, natives, scratch / "wheels")
            return self._ran(job, record, staged / wheel.name, scratch)
        except OutOfReach as limit:
            return replace(record, limit=str(limit))

    def _stood_in(self, job: Job, record: Evidence) -> Evidence:
        stand_in = read_stand_in(job, self.options)
        if obstacle := why_not_buildable(stand_in.job):
            say(obstacle)
            return record
        manifest = checked_manifest(make_wheel(stand_in.job), stand_in.job, "recipe_id")
        toolchain = tuple(toolchain_versions(stand_in.job))
        record = replace(record, toolchain=toolchain, limit=stand_in.differs)
        return _compiled(record, "stand-in", manifest)

    def _built(self, job: Job, library: Job, out: Path) -> Path | None:
        """A folder with the row's wheel, unless that is impossible or an unasked compile."""
        if obstacle := why_not_buildable(job):
            say(obstacle if self.named else obstacle.splitlines()[0])
            return None
        if not (self.named or is_cached(job)):
            say(f"to compile it: {command_for(job.row)}")
            return None
        rows = [job.row]
        if self.named and library.row != job.row and not why_not_buildable(library):
            rows.append(library.row)
        fill_folder(self.matrix, rows, self.source, self.options, out)
        return out

    def _ran(self, job: Job, record: Evidence, wheel: Path, scratch: Path) -> Evidence:
        name = job.row.backend.name
        machines = machines_for(self.matrix.recipes, job.row.platform, name)
        software = read_table(self.matrix.recipes.folder / "software-devices.toml").table(name)
        software.only(("environment", "stub_driver"))
        if not machines[0].python:
            trial = ToolTrial(job, self.reference, software, machines[0], scratch)
            passes, record = [trial.run(wheel.parent)], replace(record, ran_with="tools")
        else:
            requirement = f"{job.project.name}[{job.row.name}]=={record.version.partition('+')[0]}"
            place = Installation(machines[0], scratch, wheel.parent, requirement)
            passes = Trial(job, self.reference, software, place).run(machines)
            record = replace(record, ran_with="loader")
            if machines[0].has_virtual_gpu:
                record = replace(record, limit="on the CPU alone, since this Mac's GPU is virtual")
        level = "emulated" if any(each.emulated for each in passes) else "run"
        return replace(record, level=level, ran_on=tuple(dict.fromkeys(p.place for p in passes)))


def _compiled(record: Evidence, level: str, manifest: Manifest) -> Evidence:
    record = replace(record, level=level, version=manifest.version)
    return replace(record, variants=tuple(manifest.variants), architectures=manifest.architectures)


def toolchain_versions(job: Job) -> Iterator[str]:
    """Of each lock, the package that it was made for. Any other toolchain has only a name."""
    for toolchain in (each for each in job.toolchains if not isinstance(each, Scripts)):
        if not toolchain.lines:
            yield toolchain.name
            continue
        pins = (re.match(r"(?:\S+/(\S+)-(\S+)-\S+|(\S+)==(\S+)) ", p) for p in toolchain.lines)
        versions = {pin[1] or pin[3]: pin[2] or pin[4] for pin in pins if pin}
        header = read_text(lock_path(job.matrix.recipes, toolchain.name, toolchain.platform))
        asked = re.findall(r"[\w.-]+", header.partition("\n")[0])
        name = next(filter(versions.__contains__, asked), next(iter(versions)))
        yield f"{name} {versions[name]}"
