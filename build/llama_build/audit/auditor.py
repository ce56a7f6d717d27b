"""Decides which rules apply to each wheel, and runs them."""

import contextlib
import getpass
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from llama_build import cache
from llama_build.audit import general, linking, sets
from llama_build.audit.archive import RefusalError
from llama_build.audit.natives import Natives, check_contents, check_manifest
from llama_build.audit.parser import Parser
from llama_build.audit.paths import PathFinder
from llama_build.audit.report import Finding, Report
from llama_build.audit.wheel import Wheel, read_wheel
from llama_build.matrix.load import Matrix
from llama_build.matrix.rows import with_small_rows
from llama_build.project import Project
from llama_loader.internal import FILE_NAME, ManifestError, folder_name, parse_manifest

_NEED_A_ROW = "the checks of the allowlist, exports, symbols, contents and manifest"


class Auditor:
    def __init__(self, matrix: Matrix, parser: Parser) -> None:
        self._matrix, self._parser, project = matrix, parser, matrix.project
        self._core = canonicalize_name(project.name)
        self._prefix = canonicalize_name(project.distribution("x"))[:-1]
        self._rows = {(row.name, row.platform.name): row for row in with_small_rows(matrix.rows)}
        self._api = linking.api_pattern(project)
        self._finder = PathFinder(_own_folders(project))

    def audit(self, paths: Sequence[Path], *, require_signatures: bool = False) -> Report:
        report = Report()
        wheels: list[Wheel] = []
        ours: list[Natives] = []
        for path in {path.resolve(): path for path in paths}.values():
            try:
                wheel = read_wheel(path, self._parser, self._finder)
            except RefusalError as refusal:
                report.add(path, [Finding("archive", refusal.file, refusal.text)])
                continue
            wheels.append(wheel)
            report.add(path, general.check_record(wheel))
            report.add(path, general.check_binaries(wheel, require_signatures=require_signatures))
            if not wheel.platform_tags and any(file.slices for file in wheel.files.values()):
                report.skipped.append((path, "the architecture and the floor: the tag names none"))
            if natives := self._as_natives(wheel, report):
                ours.append(natives)
                report.add(path, self._check_natives(natives))
            else:
                report.add(path, general.check_search_paths(wheel))
        self._check_modules(ours, report)
        for wheel, finding in (*sets.check_ownership(wheels), *sets.check_requirements(wheels)):
            report.add(wheel.path, [finding])
        return report

    def _as_natives(self, wheel: Wheel, report: Report) -> Natives | None:
        """The wheel with its manifest and row, if it has both. One with our name must."""
        has_our_name = wheel.name.startswith(self._prefix)
        expected = f"{folder_name(wheel.name.rpartition('-natives-')[2])}/{FILE_NAME}"
        # An application may carry natives, and is no natives wheel for that.
        found = list(wheel.manifests) if "-natives-" in wheel.name else []
        file = expected if expected in found or not found else found[0]
        if not found:
            fault, why = "is missing", "it has no manifest"
        else:
            try:
                manifest = parse_manifest(wheel.manifests[file], "it")
            except ManifestError as error:
                has_our_name = True
                fault, why = f"cannot be used: {error}", "its manifest cannot be used"
            else:
                if row := self._rows.get((manifest.wheel, manifest.platform)):
                    return Natives(wheel, manifest, row, file.partition("/")[0])
                why = f"natives.csv has no row for {manifest.wheel} on {manifest.platform}"
                fault = f"is out of place: {why}"
        if has_our_name:
            report.add(wheel.path, [Finding("manifest", file, fault)])
        if wheel.name != self._core:
            report.skipped.append((wheel.path, f"{_NEED_A_ROW}: {why}"))
        return None

    def _check_natives(self, natives: Natives) -> Iterator[Finding]:
        yield from check_manifest(natives)
        yield from check_contents(natives)
        system = self._matrix.settings(natives.row).system_libraries
        yield from linking.check_dependencies(natives, system)
        yield from linking.check_exports(natives, self._api)
        if not natives.is_module:
            yield from linking.check_symbols(natives, natives, self._api)

    def _check_modules(self, ours: Sequence[Natives], report: Report) -> None:
        """Each module against the library sets of its release, or else one with its build_id."""
        by_release: dict[tuple[str, str], list[Natives]] = {}
        by_build: dict[tuple[str, str], list[Natives]] = {}
        for natives in ours:
            if not natives.is_module:
                by_release.setdefault(_release(natives), []).append(natives)
                by_build.setdefault(_build(natives), [natives])
        for module in (natives for natives in ours if natives.is_module):
            path, same_release = module.wheel.path, by_release.get(_release(module), [])
            fitting = [each for each in same_release if _build(each) == _build(module)]
            fitting = fitting or by_build.get(_build(module), [])
            if same_release and not fitting:
                text = f"has another build_id than {same_release[0].wheel.path.name}"
                report.add(path, [Finding("symbols", module.path(FILE_NAME), text)])
            elif not fitting:
                report.skipped.append((path, "the symbol check: its library set was not given"))
            for library_set in fitting or same_release:
                report.add(path, linking.check_symbols(module, library_set, self._api))


def _release(natives: Natives) -> tuple[str, str]:
    return natives.manifest.platform, natives.wheel.version.public


def _build(natives: Natives) -> tuple[str, str]:
    return natives.manifest.platform, natives.manifest.build_id


def _own_folders(project: Project) -> list[Path]:
    """This machine's folders, none of which may appear in a binary."""
    root = cache.cache_root()
    folders = [root, root / "work", root / "toolchains", project.root]
    with contextlib.suppress(RuntimeError, KeyError, OSError):
        # A service's home may be a folder that any program names, such as /var/tmp.
        if Path.home().name == getpass.getuser():
            folders.append(Path.home())
    return folders
