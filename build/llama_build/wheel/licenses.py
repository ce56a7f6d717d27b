"""The licences of everything that is inside a native wheel: their texts, and PEP 639's fields."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from llama_build.errors import BuildError
from llama_build.files import digest_of, files_under, read_text
from llama_build.job import Job
from llama_build.project import Project
from llama_build.wheel import sbom
from llama_build.wheel.compile import expand

# Full texts, by SPDX identifier, of the licences that a component's notice may only name.
_TEXTS = "recipes/licenses"
_SOURCE_SUFFIXES = (".c", ".cpp", ".cu", ".cuh", ".h", ".hpp")
_COMMENT = re.compile(r"/\*.*?\*/|(?:^[ \t]*//[^\n]*\n)+", re.DOTALL | re.MULTILINE)


def cache_key(project: Project) -> str:
    return digest_of(project.root / _TEXTS, files_under(project.root / _TEXTS))


def write_licenses(job: Job, folder: Path, dist_info: Path) -> None:
    """Write the texts into both folders, and name them and the expression in METADATA.

    Scanners read `dist_info`. `folder` is all that an export or a C program takes along.
    """
    expression = _joined([job.project.metadata.text("license"), *_of_components(job)])
    origins = expand(job, job.settings.licenses, {"source": job.source.tree})
    texts = {name: notice(Path(origin)).encode() for name, origin in origins.items()}
    if job.page:
        texts["chat-page"] = job.page.notices()
    for identifier in re.findall(r"[\w.-]+", expression):
        if (path := job.project.root / _TEXTS / f"{identifier}.txt").is_file():
            texts[identifier] = read_text(path).encode()
    for place in (folder / "licenses", dist_info / "licenses"):
        place.mkdir(exist_ok=True)
        for name, text in texts.items():
            (place / f"{name}.txt").write_bytes(text)
    names = sorted(path.name for path in (dist_info / "licenses").iterdir())
    _set_fields(dist_info / "METADATA", {"License-Expression": [expression], "License-File": names})


def notice(path: Path) -> str:
    """A licence file whole; from a source file, the first comment that claims a copyright."""
    text = read_text(path)
    if path.suffix not in _SOURCE_SUFFIXES:
        return text
    for comment in _COMMENT.finditer(text):
        if "copyright" in comment[0].lower():
            return comment[0].rstrip() + "\n"
    raise BuildError(f"{path} has no copyright comment. Correct the recipe's [licenses] table.")


def _of_components(job: Job) -> Iterable[str]:
    """A component that states no licence gets a name of its own, so that scanners ask about it."""
    for component in sbom.components(job):
        name = component["name"]
        unknown = {"expression": f"LicenseRef-{re.sub(r'[^A-Za-z0-9.]+', '-', name)}"}
        (stated,) = component.get("licenses", [unknown])
        try:
            yield canonicalize_license_expression(stated["expression"])
        except InvalidLicenseExpression as error:
            raise BuildError(
                f"the licence of {name} is not an SPDX expression: {error}\n"
                f'  fix: in {sbom.COMPONENTS}, set `license` under ["{name}"]'
            ) from error


def _joined(expressions: Iterable[str]) -> str:
    """All of them with AND, each licence once."""
    terms: set[str] = set()
    for expression in expressions:
        bare = re.sub(r"^\(([^()]*)\)$", r"\1", expression)
        terms.update([f"({bare})"] if " OR " in bare or "(" in bare else bare.split(" AND "))
    return " AND ".join(sorted(terms, key=lambda term: (term != "MIT", term.lstrip("("))))


def _set_fields(metadata: Path, fields: Mapping[str, list[str]]) -> None:
    head, _, body = read_text(metadata).partition("\n\n")
    lines = [line for line in head.splitlines() if line.partition(":")[0] not in fields]
    lines += [f"{name}: {value}" for name, values in fields.items() for value in values]
    metadata.write_bytes("\n".join([*lines, "", body]).encode())
