"""The files that are written from the matrix and the recipes, never by hand."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.matrix import Row
from llama_build.project import Project
from llama_build.requirements import extras, vendor_requirements
from llama_build.source import Source

_EXTRAS_BLOCK = re.compile(r"(?s)(# begin natives\.csv[^\n]*\n).*?(# end natives\.csv)")
_DOCS_BLOCK = re.compile(r"(?s)(<!-- begin natives\.csv[^\n]*\n).*?(<!-- end natives\.csv)")


def generated_files(project: Project, matrix: Sequence[Row], source: Source) -> dict[Path, str]:
    """What each generated file should hold."""
    from llama_build.bindings import render_capi

    lines = []
    for name, requirements in extras(project, matrix).items():
        items = "".join(f"  {tomlkit.string(item).as_string()},\n" for item in requirements)
        lines.append(f"{name} = [\n{items}]\n")
    pyproject, docs = project.root / "pyproject.toml", project.root / "docs/backends.md"
    files = {
        pyproject: _fill(pyproject, _EXTRAS_BLOCK, "".join(lines)),
        project.package("llama_loader") / "catalog.json": _catalog(project, matrix, source),
    }
    for name, text in render_capi(source.tree).items():
        files[project.package("llama") / name] = text
    if docs.exists():
        files[docs] = _fill(docs, _DOCS_BLOCK, table(project, matrix))
    return files


def table(project: Project, matrix: Sequence[Row]) -> str:
    lines = ["| Platform | Extra | Kind | Loads | Vendor wheels |", "|---|---|---|---|---|"]
    for row in matrix:
        cells = [
            row.platform.name,
            f"`{project.name}[{row.backend.name}]`",
            row.backend.kind,
            "when named" if row.optin else "by itself",
            ", ".join(f"`{requirement}`" for requirement in vendor_requirements(row)),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _fill(path: Path, block: re.Pattern[str], content: str) -> str:
    text, count = block.subn(lambda match: match[1] + content + match[2], read_text(path))
    if count != 1:
        raise BuildError(
            f'{path} must have one "begin natives.csv" comment and, below it, one "end natives.csv"'
        )
    return text


def _catalog(project: Project, matrix: Sequence[Row], source: Source) -> str:
    backends: dict[str, object] = {}
    for row in matrix:
        backends |= {row.backend.name: row.backend.common.loader}
        backends |= row.backend.on(row.platform).bundled
    document = {
        "prefix": project.name,
        "version": project.version,
        "abi": source.abi,
        "upstream": {"commit": source.commit, "version": source.version},
        "rows": [
            {
                "platform": row.platform.name,
                "backend": row.backend.name,
                "kind": row.backend.kind,
                "optin": row.optin,
                "loader": row.backend.own_to(row.platform).loader,
            }
            for row in matrix
        ],
        "platforms": {row.platform.name: {"variants": row.platform.variants} for row in matrix},
        "backends": backends,
    }
    return json.dumps(document, indent=1) + "\n"
