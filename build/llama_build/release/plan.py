"""What a release attempts: its rows, what each means to it, and the names of its files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from llama_build.errors import BuildError, UsageError
from llama_build.job import Job, plan_job
from llama_build.matrix.load import Matrix, load_matrix
from llama_build.matrix.rows import Row, with_small_rows
from llama_build.project import Project
from llama_build.source.prepare import prepare_source

_HOSTED_RUNNERS = ("macos-", "ubuntu-", "windows-")


@dataclass(frozen=True)
class Plan:
    """`rows` is the whole matrix with its small wheels, unless a step is limited to some of it.

    Rows that the user `named` are required, whatever natives.csv says. An addition puts them into
    a version that is already published.
    """

    matrix: Matrix
    rows: Sequence[Row]
    named: bool = False
    is_addition: bool = False

    @property
    def project(self) -> Project:
        return self.matrix.project

    def only(self, platform: str | None, backends: Sequence[str] = ()) -> "Plan":
        """The rows of `platform`, or of this machine's: those named, or all."""
        rows = self.matrix.select(backends, platform)
        return replace(self, rows=rows if backends else with_small_rows(rows), named=bool(backends))

    def with_library_set(self) -> "Plan":
        """The same rows after their library sets."""
        wanted = [*self.rows, *map(self.matrix.library_set, self.rows)]
        return replace(self, rows=self._in_order(wanted))

    def adding(self, labels: str) -> "Plan":
        """The addition of the rows PLATFORM/BACKEND that `labels` lists. With none, this plan."""
        if not labels:
            return self
        wanted = []
        for label in re.split(r"[\s,;]+", labels.strip(" \t\r\n,;").lower()):
            platform, _, backend = label.partition("/")
            if not (platform and backend):
                raise UsageError(f"--add: {label!r} is not a row, such as linux-x86_64/cuda12")
            wanted += self.matrix.select([backend], platform)
        return replace(self, rows=self._in_order(wanted), named=True, is_addition=True)

    def _in_order(self, wanted: Sequence[Row]) -> list[Row]:
        labels = set(map(self.label, wanted))
        return [row for row in with_small_rows(self.matrix.rows) if self.label(row) in labels]

    def release_of(self, row: Row) -> str:
        """Whether the row is `required`, `optional` or `off` in this release."""
        return "required" if self.named else row.release

    @property
    def attempted(self) -> list[Row]:
        return [row for row in self.rows if not self.why_off(row)]

    def why_off(self, row: Row) -> str:
        """Why the row is not even attempted. Empty if it is."""
        if self.release_of(row) == "off":
            if runner := self.own_runner(row):
                return f"it is off, and needs a runner labelled {runner}"
            return "it is off, and lacks a pin" if self.unpinned(row) else "it is off"
        if self.release_of(self.matrix.library_set(row)) == "off":
            return "its platform's library set is off"
        return ""

    def require_consistent(self) -> None:
        """Raises if natives.csv asks for a release that cannot be made."""
        for row in self.rows:
            if self.release_of(row) == "required" and (reason := self.why_off(row)):
                raise BuildError(
                    f"natives.csv, line {row.line}: {self.label(row)} is required, and {reason}\n"
                    "  fix: make that row optional or off, or turn the library set on"
                )
        if not self.attempted:
            raise BuildError("every row is off\n  fix: in natives.csv, turn a library set on")

    def own_runner(self, row: Row) -> str:
        """The label of the self-hosted runner that builds the row. Empty for a hosted one."""
        runner = self.matrix.settings(row).runner
        return "" if runner.startswith(_HOSTED_RUNNERS) else runner

    def unpinned(self, row: Row) -> list[str]:
        """The addresses of the row's vendor downloads that have no SHA-256."""
        downloads = self.matrix.settings(row).downloads.values()
        return [url for pins in downloads for url, sha256 in pins.items() if not sha256]

    def job(self, row: Row) -> Job:
        return plan_job(self.matrix, row, prepare_source(self.matrix.recipes))

    def label(self, row: Row) -> str:
        return f"{row.platform.name}/{row.name}"

    @property
    def version(self) -> str:
        """As the wheels' names spell it."""
        return str(Version(self.project.version))

    def native_name(self, row: Row) -> str:
        return self._wheel_name(self.project.distribution(row.name), row.platform.tag)

    @property
    def core_name(self) -> str:
        return self._wheel_name(self.project.name, "any")

    @property
    def archive_name(self) -> str:
        return f"{self.project.name}-{self.project.version}-source.tar.gz"

    def _wheel_name(self, distribution: str, tag: str) -> str:
        name = canonicalize_name(distribution).replace("-", "_")
        return f"{name}-{self.version}-py3-none-{tag}.whl"


def read_plan(project: Project) -> Plan:
    matrix = load_matrix(project)
    return Plan(matrix, with_small_rows(matrix.rows))
