"""natives.csv: one row per native wheel, read as a spreadsheet may have saved it."""

import csv
import difflib
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.matrix.recipes import Architectures, Backend, Platform, Recipes
from llama_loader.internal import choices

COLUMNS = ("platform", "backend", "kind", "optin")
# The values of the release column. A file without the column, or an empty cell, means the first.
RELEASE = ("required", "optional", "off")
_DELIMITERS = ",;\t|"
_FLAGS = {
    **dict.fromkeys(["yes", "y", "true", "1"], True),
    **dict.fromkeys(["no", "n", "false", "0", ""], False),
}


@dataclass(frozen=True)
class Row:
    """A line of natives.csv, or with `small`, its small wheel for that one architecture."""

    platform: Platform
    backend: Backend
    optin: bool
    line: int
    release: str = "required"
    small: str = ""

    @property
    def architectures(self) -> Architectures | None:
        known = self.backend.on(self.platform).architectures
        return known.alone(self.small) if known and self.small else known

    @property
    def small_label(self) -> str:
        """Such as sm90. Empty for a whole wheel."""
        known = self.architectures if self.small else None
        return known.label.format(self.small) if known else ""

    @property
    def name(self) -> str:
        """That of its wheel and of its extra, such as cuda13 or cuda13-sm90."""
        return f"{self.backend.name}-{self.small_label}" if self.small else self.backend.name

    def small_rows(self) -> list["Row"]:
        """The small wheels that its recipe asks for. No release depends on one."""
        known, release = self.architectures, "off" if self.release == "off" else "optional"
        if self.small or not (known and known.small_wheels and self.backend.kind == "module"):
            return []
        return [replace(self, small=name, release=release) for name in known.supported]


def with_small_rows(rows: Sequence[Row]) -> list[Row]:
    """The whole wheels come first, since their jobs are the longest."""
    return [*rows, *(small for row in rows for small in row.small_rows())]


class _RowError(Exception):
    pass


def read_rows(path: Path, recipes: Recipes) -> list[Row]:
    """The rows, in an order of their own. Every fault in the file is reported at once."""
    rows: dict[tuple[str, str], Row] = {}
    faults: list[tuple[int, str]] = []
    for line, cells in _records(path):
        try:
            row = _row(line, cells, recipes)
            first = rows.setdefault((row.platform.name, row.backend.name), row)
            if first is not row:
                raise _RowError(
                    f"{row.backend.name} on {row.platform.name} is already on line {first.line}. "
                    "Remove one of the two."
                )
        except _RowError as error:
            faults.append((line, str(error)))
    # After another fault, the library set may merely be misspelt.
    faults = faults or list(_orphans(list(rows.values()), recipes))
    if faults:
        raise BuildError("\n".join(f"{path}, line {line}: {text}" for line, text in faults))
    if not rows:
        raise BuildError(f"{path} has no row under its header. Add one for each native wheel.")
    return sorted(rows.values(), key=lambda r: (r.platform.name, r.backend.kind, r.backend.name))


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The lines under the header, which may stand below a title and be repeated."""
    text = read_text(path)
    tables = [_cells(path, text, delimiter) for delimiter in _DELIMITERS]
    _, table, start = max(
        (
            (len(set(COLUMNS) & set(map(_column, cells))), table, index)
            for table in tables
            for index, (_, cells) in enumerate(table)
        ),
        key=lambda candidate: candidate[0],
        default=(0, [(1, [])], 0),
    )
    header_line, header = table[start][0], [_column(cell) for cell in table[start][1]]
    # A misspelt release column would be taken for notes, and every row would be required.
    has_release = difflib.get_close_matches("release", header, cutoff=0.8)
    for column in (*COLUMNS, "release") if has_release else COLUMNS:
        if header.count(column) != 1:
            raise BuildError(
                f"{path}, line {header_line}: the header must have one {column} column, and has "
                f"{header.count(column)}. It should read: {','.join(COLUMNS)},release"
            )
    for line, cells in table[start + 1 :]:
        if not next(filter(None, cells)).startswith("#") and list(map(_column, cells)) != header:
            if any(cells[len(header) :]):
                raise BuildError(f"{path}, line {line}: more values than the header has columns")
            yield line, dict(zip(header, cells, strict=False))


def _cells(path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [_tidy(cell) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise BuildError(f"{path}, line {reader.line_num}: {error}") from error
    return [(line, cells) for line, cells in lines if any(cells)]


def _tidy(cell: str) -> str:
    return re.sub("[\ufeff\u200b]", "", cell).strip().lower()


def _column(cell: str) -> str:
    return re.sub(r"[\s_-]", "", cell)


def _row(line: int, cells: dict[str, str], recipes: Recipes) -> Row:
    platform = recipes.platforms[_known(cells, "platform", recipes.platforms)]
    backend = recipes.backends[_known(cells, "backend", recipes.backends)]
    if _known(cells, "kind", ("library", "module")) != backend.kind:
        raise _RowError(f"the kind of {backend.name} is {backend.kind}, as its recipe says")
    optin = cells.get("optin", "")
    if optin not in _FLAGS:
        raise _RowError(f"unknown optin {optin!r}. {choices(optin, ('yes', 'no'))}")
    if _FLAGS[optin] and backend.kind == "library":
        raise _RowError("a library set cannot be opt-in, since nothing runs without it")
    release = _known(cells, "release", RELEASE) if cells.get("release") else "required"
    return Row(platform, backend, _FLAGS[optin], line, release)


def _known(cells: dict[str, str], column: str, valid: Collection[str]) -> str:
    value = cells.get(column, "")
    if value not in valid:
        problem = f"unknown {column} {value[:80]!r}" if value else f"the {column} is empty"
        raise _RowError(f"{problem}. {choices(value, valid)}")
    return value


def _orphans(rows: list[Row], recipes: Recipes) -> Iterator[tuple[int, str]]:
    served = {row.platform.name for row in rows if row.backend.kind == "library"}
    library = next((b.name for b in recipes.backends.values() if b.kind == "library"), "cpu")
    for row in rows:
        if row.platform.name not in served:
            yield (
                row.line,
                f"the module {row.backend.name} has no library set on {row.platform.name}. "
                f"Add the row: {row.platform.name},{library},library,no",
            )
