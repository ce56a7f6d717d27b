"""Holds the committed files to the matrix: `llama-build matrix --check` and `--write`."""

from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.generate.outputs import generated_files
from llama_build.matrix.load import Matrix
from llama_build.matrix.requirements import extras
from llama_build.source.prepare import Source

# The extras that no row stands behind.
_OWN_EXTRAS = ("build", "convert", "hub", "openai")


def outdated_files(matrix: Matrix, source: Source) -> dict[Path, str]:
    """The generated files that are missing or differ, each with the text that it should hold."""
    files = generated_files(matrix, source)
    return {p: text for p, text in files.items() if not p.exists() or read_text(p) != text}


def check_generated(matrix: Matrix, source: Source) -> None:
    declared = matrix.project.metadata.table("optional-dependencies").data
    derived = extras(matrix.project, matrix.rows)
    findings = [
        *(f"the extra {n} has no row" for n in declared if n not in (*derived, *_OWN_EXTRAS)),
        *(f"the backend {name} has no extra" for name in derived if name not in declared),
        *(f"{path} is out of date" for path in outdated_files(matrix, source)),
    ]
    if findings:
        fix = "fix: correct natives.csv, or run `llama-build matrix --write`"
        raise BuildError("\n  ".join(["the project disagrees with the matrix:", *findings, fix]))
