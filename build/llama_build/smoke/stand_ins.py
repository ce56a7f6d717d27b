"""recipes/stand-ins: how a row is compiled where its own toolchain cannot be had."""

from dataclasses import dataclass, replace
from pathlib import Path

from llama_build import cache
from llama_build.job import Job, Options, plan_job
from llama_build.matrix.recipes import Recipes, read_part
from llama_build.matrix.rows import Row
from llama_build.tables import Table, read_table
from llama_build.toolchains import debian
from llama_build.toolchains.conda import Toolchain, toolchains_folder

# No index takes a wheel with a local version unasked.
_LOCAL_VERSION = "standin"


@dataclass(frozen=True)
class _DebianPackages(Toolchain):
    """Whatever versions the release has that day, which will do for a wheel that no one gets."""

    release: str = ""
    packages: tuple[str, ...] = ()

    @property
    def prefix(self) -> Path:
        return toolchains_folder() / f"{self.name}-{cache.key(self.release, self.packages)}"

    def obstacle(self) -> str | None:
        return debian.obstacle(self.release)

    def _fill(self, prefix: Path) -> None:
        debian.unpack("amd64", self.packages, self.release, prefix)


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
    part = row.backend.scoped[platform] + read_part(table, "differs", "debian")
    backend = replace(row.backend, scoped=row.backend.scoped | {platform: part})
    other = replace(row, backend=backend)
    matrix = replace(job.matrix, rows=[other if each == row else each for each in job.matrix.rows])
    job = plan_job(matrix, other, job.source, replace(options, local_version=_LOCAL_VERSION))
    for name, source in table.tables("debian").items():
        job = _with_debian_packages(job, name, source)
    return StandIn(job, table.text("differs"))


def _with_debian_packages(job: Job, name: str, source: Table) -> Job:
    """They take the place of the SDK or the download of that name."""
    source.only(("release", "packages"))
    packages = _DebianPackages(
        name, job.row.platform, release=source.text("release"), packages=source.texts("packages")
    )
    toolchains = [*(each for each in job.toolchains if each.name != name), packages]
    downloads = {key: pins for key, pins in job.settings.downloads.items() if key != name}
    return replace(job, toolchains=toolchains, settings=replace(job.settings, downloads=downloads))
