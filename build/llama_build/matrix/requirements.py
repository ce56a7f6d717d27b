"""Which wheel requires which: the extras and the native wheels' dependencies, from the matrix."""

from collections.abc import Iterable, Sequence

from llama_build.matrix.recipes import Backend
from llama_build.matrix.rows import Row, with_small_rows
from llama_build.project import Project


def extras(project: Project, matrix: Sequence[Row]) -> dict[str, list[str]]:
    """The library set has no marker, so that pip fails where there is none rather than install
    nothing."""
    result, every = {}, with_small_rows(matrix)
    for name in sorted({row.name for row in every}):
        rows = [row for row in every if row.name == name]
        result[name] = _library_sets(project, matrix)
        if rows[0].backend.kind == "module":
            result[name].append(f"{_pin(project, name)}; {_marker(rows)}")
    return result


def wheel_requirements(project: Project, matrix: Sequence[Row], backend: Backend) -> list[str]:
    """The same on every platform: uv and Poetry read only one wheel of a name and version."""
    if backend.kind == "library":
        return [f"{project.name}=={project.version}"]
    needed_on: dict[str, list[Row]] = {}
    for row in matrix:
        if row.backend.name == backend.name:
            for requirement in vendor_requirements(row):
                needed_on.setdefault(requirement, []).append(row)
    vendor = [f"{requirement}; {_marker(rows)}" for requirement, rows in needed_on.items()]
    return _library_sets(project, matrix) + vendor


def vendor_requirements(row: Row) -> list[str]:
    dependencies = row.backend.info_on(row.platform).dependencies
    return sorted({dependency.requirement for dependency in dependencies} - {""})


def _pin(project: Project, backend: str) -> str:
    return f"{project.distribution(backend)}=={project.version}"


def _library_sets(project: Project, matrix: Sequence[Row]) -> list[str]:
    return sorted({_pin(project, r.backend.name) for r in matrix if r.backend.kind == "library"})


def _marker(rows: Iterable[Row]) -> str:
    markers = list(dict.fromkeys(row.platform.marker for row in rows))
    return markers[0] if len(markers) == 1 else " or ".join(f"({marker})" for marker in markers)
