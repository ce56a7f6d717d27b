"""The files that are written from the matrix and the recipes, never by hand."""

import json
import re
from pathlib import Path

import tomlkit

from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.generate.evidence import evidence_path, evidence_table
from llama_build.job import plan_job
from llama_build.matrix.load import Matrix
from llama_build.matrix.recipes import Upstream
from llama_build.matrix.requirements import extras, vendor_requirements
from llama_build.matrix.rows import Row
from llama_build.source.prepare import Source

_PAGE = "docs/using/backends.md"


def generated_files(matrix: Matrix, source: Source) -> dict[Path, str]:
    """What each generated file should hold."""
    from llama_build.generate.bindings import render_capi

    project, lines = matrix.project, []
    for name, requirements in extras(project, matrix.rows).items():
        items = "".join(f"  {tomlkit.string(item).as_string()},\n" for item in requirements)
        lines.append(f"{name} = [\n{items}]\n")
    pyproject = project.root / "pyproject.toml"
    files = {
        pyproject: _fill(pyproject, "#", {"natives.csv": "".join(lines)}),
        project.package("llama_loader") / "formats/catalog.json": _catalog(matrix, source),
    }
    for name, text in render_capi(source.tree).items():
        files[project.package("llama") / name] = text
    if (project.root / _PAGE).exists():
        files.update([backends_page(matrix, source)])
    return files


def backends_page(matrix: Matrix, source: Source) -> tuple[Path, str]:
    """The manual's page of backends, with its two tables up to date."""
    # A small wheel has a line only once it has a record.
    rows = [
        each
        for row in matrix.rows
        for each in (row, *row.small_rows())
        if each is row or evidence_path(matrix.project, each).exists()
    ]
    jobs = [plan_job(matrix, row, source) for row in rows]
    page = matrix.project.root / _PAGE
    blocks = {"natives.csv": table(matrix), "evidence": evidence_table(jobs)}
    return page, _fill(page, "<!--", blocks)


def table(matrix: Matrix) -> str:
    lines = ["| Platform | Extra | Kind | Loads | Vendor wheels |", "|---|---|---|---|---|"]
    for row in matrix.rows:
        cells = [
            row.platform.name,
            f"`{matrix.project.name}[{row.backend.name}]`",
            row.backend.kind,
            "when named" if row.optin else "by itself",
            ", ".join(f"`{requirement}`" for requirement in vendor_requirements(row)),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _fill(path: Path, comment: str, blocks: dict[str, str]) -> str:
    text = read_text(path)
    for name, content in blocks.items():
        begin, end = (re.escape(f"{comment} {word} {name}") for word in ("begin", "end"))
        found = list(re.finditer(rf"(?s){begin}[^\n]*\n(.*?){end}", text))
        if len(found) != 1:
            raise BuildError(
                f'{path} must have one "begin {name}" comment and, below it, one "end {name}"'
            )
        text = text[: found[0].start(1)] + content + text[found[0].end(1) :]
    return text


def _architectures(row: Row) -> tuple[str, ...]:
    architectures = row.backend.on(row.platform).architectures
    return architectures.supported if architectures else ()


def _small_wheels(row: Row) -> dict[str, dict[str, str]]:
    names = {each.small: each.name for each in row.small_rows()}
    return {"small": names} if names else {}


def _llama_cpp_python(pin: Upstream, source: Source) -> str:
    supported = pin.llama_cpp_python if source.identity == pin.commit else None
    return supported.requirement if supported and supported.fits else ""


def _catalog(matrix: Matrix, source: Source) -> str:
    project, recipes = matrix.project, matrix.recipes
    backends: dict[str, object] = {}
    for row in matrix.rows:
        backends |= {row.backend.name: row.backend.common.loader}
        backends |= row.backend.on(row.platform).bundled
    document = {
        "prefix": project.name,
        "version": project.version,
        "abi": source.abi,
        "index": project.index,
        "upstream": {"commit": source.commit, "version": source.version},
        "llama_cpp_python": _llama_cpp_python(recipes.upstream, source),
        "rows": [
            {
                "platform": row.platform.name,
                "backend": row.backend.name,
                "kind": row.backend.kind,
                "optin": row.optin,
                "bundled": list(row.backend.on(row.platform).bundled),
                "architectures": _architectures(row),
                "loader": row.backend.own_to(row.platform).loader,
                **_small_wheels(row),
            }
            for row in matrix.rows
        ],
        "platforms": {
            row.platform.name: {"glibc": row.platform.glibc, "variants": row.platform.variants}
            for row in matrix.rows
        },
        "backends": backends,
    }
    return json.dumps(document, indent=1) + "\n"
