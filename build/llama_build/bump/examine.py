"""Compares the rebased repository with the checkout, for the report."""

from dataclasses import dataclass, replace
from pathlib import Path

from llama_build.bump.build_files import cpu_variants, misfits
from llama_build.bump.declarations import c_declarations, capi_declarations
from llama_build.bump.differences import compare
from llama_build.bump.llama_cpp_python import check_fit
from llama_build.bump.patches import PatchResult
from llama_build.bump.report import Report
from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.generate.bindings import render_capi
from llama_build.matrix.load import Matrix
from llama_build.matrix.recipes import Upstream
from llama_build.progress import say
from llama_build.source.patches import set_aside_patches


@dataclass(frozen=True)
class Move:
    """`old` and `new` are the unpatched trees. The old one may be out of reach."""

    pin: Upstream
    release: str
    old: Path | None
    new: Path


def examine(matrix: Matrix, move: Move, patches: list[PatchResult], patched: Path) -> Report:
    recipes = matrix.recipes
    capi = capi_declarations(render_capi(patched)["capi.py"])
    today = capi_declarations(read_text(matrix.project.package("llama") / "capi.py"))
    set_aside = [path.stem for path in set_aside_patches(recipes)]
    report = Report(
        recipes.upstream, move.pin, move.release, patches, set_aside, compare(today, capi)
    )
    if supported := move.pin.llama_cpp_python:
        try:
            fit = check_fit(supported, capi)
            pin = replace(move.pin, llama_cpp_python=replace(supported, fits=fit.fits))
            report = replace(report, new=pin, llama_cpp_python=fit)
        except BuildError as error:
            say(f"warning: {supported.requirement} cannot be compared: {error}")
    if not move.old:
        return report
    variants = compare(cpu_variants(move.old), cpu_variants(move.new))
    return replace(
        report,
        c_api=compare(c_declarations(move.old), c_declarations(move.new)),
        variants=variants,
        misfits=list(misfits(matrix, variants, move.old, move.new)),
    )
