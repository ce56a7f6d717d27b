"""Reads natives.csv and the recipes into one `Matrix`, which every command works from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from llama_build.errors import BuildError, UsageError
from llama_build.matrix.build_settings import BuildSettings
from llama_build.matrix.recipes import Recipes, read_recipes
from llama_build.matrix.rows import Row, read_rows, with_small_rows
from llama_build.project import Project
from llama_loader.internal import choices, detect_host


@dataclass(frozen=True)
class Matrix:
    """Every native wheel of the project, one for each row, and the recipes that build them."""

    project: Project
    recipes: Recipes
    rows: Sequence[Row]

    def select(self, backends: Sequence[str], platform: str | None = None) -> list[Row]:
        """The rows of these backends, or of all, on `platform` or else on this machine's.

        A small wheel is among them only if it is named.
        """
        target = platform or detect_host().platform
        platforms = sorted({row.platform.name for row in self.rows})
        if target not in platforms and platform:
            raise UsageError(f"natives.csv has no row for {target}. {choices(target, platforms)}")
        if target not in platforms:
            raise BuildError(
                f"natives.csv has no row for {target}. It has: {', '.join(platforms)}."
            )
        here = [row for row in self.rows if row.platform.name == target]
        rows = {row.name: row for row in (with_small_rows(here) if backends else here)}
        for name in backends:
            if name not in rows:
                raise UsageError(
                    f"natives.csv has no {name} row for {target}. {choices(name, rows)}"
                )
        return [row for name, row in rows.items() if name in backends or not backends]

    def library_set(self, row: Row) -> Row:
        """The row of the library set on `row`'s platform."""
        return next(
            other
            for other in self.rows
            if other.platform.name == row.platform.name and other.backend.kind == "library"
        )

    def settings(self, row: Row) -> BuildSettings:
        """Upstream's build settings with the platform's on top, and the backend's on top of those.

        Unless a recipe names a build host, a platform builds itself.
        """
        recipes = self.recipes
        platform, backend = row.platform.settings, row.backend.on(row.platform).settings
        if backend.compiler:
            # The platform's settings are for another compiler. What its systems have still holds.
            platform = BuildSettings(
                compiler=backend.compiler, system_libraries=platform.system_libraries
            )
        if platform.compiler:
            _require(row, "compiler", platform.compiler, recipes.compilers)
            platform = recipes.compilers[platform.compiler] + platform
        default = BuildSettings(build_host=row.platform.name)
        stacked = (default + recipes.upstream.settings + platform + backend).switched()
        _require(row, "build host", stacked.build_host, recipes.platforms)
        runner = stacked.runner or recipes.runners.get(stacked.build_host, "")
        return replace(stacked, runner=runner)


def load_matrix(project: Project, csv: Path | None = None) -> Matrix:
    """The project's matrix, with the rows of the file `csv` in place of natives.csv's."""
    recipes = read_recipes(project.root / "recipes")
    return Matrix(project, recipes, read_rows(csv or project.root / "natives.csv", recipes))


def _require(row: Row, what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise BuildError(
            f"the recipes of {row.backend.name} on {row.platform.name} name an unknown {what} "
            f"{name!r}. {choices(name, known)}"
        )
