"""Builds a row without the cache, twice or beside a given wheel, and compares the bytes."""

import re
from collections.abc import Iterator
from pathlib import Path

from llama_build.errors import BuildError, UsageError
from llama_build.files import copy_into
from llama_build.matrix.rows import Row
from llama_build.progress import say
from llama_build.release import fresh
from llama_build.release.differences import differences, open_wheel
from llama_build.release.plan import Plan
from llama_build.release.rebuild import FIRST, SECOND, Rebuild


def reproduce(
    plan: Plan, backend: str, platform: str | None, source: str, given: Path | None, out: Path
) -> Iterator[Path]:
    """Yields each wheel that came out identical, then raises if any other did not."""
    row = _row(plan, backend, platform, source, given)
    words = [row.name, f"--platform={row.platform.name}"]
    if source:
        path = Path(source).expanduser()
        words.append(f"--source={path.resolve() if path.exists() else source}")
    # A folder that cannot be made should not be found out after the compile.
    out.mkdir(parents=True, exist_ok=True)
    if given and given.resolve().parent == (out / SECOND.name).resolve():
        raise UsageError(f"--against: this build would replace {given}. Name another --out.")

    kept: list[dict[str, Path]] = [{given.name: given}] if given else []
    with fresh.scratch_folder() as scratch:
        rebuilds = [Rebuild(plan.project, scratch, each) for each in (FIRST, SECOND)[len(kept) :]]
        for rebuild in rebuilds:
            name = rebuild.surroundings.name
            say(f"building {row.name} with an empty cache, as the {name} of the two")
            kept.append({w.name: _keep(w, out / name) for w in rebuild.run(words)})
    yield from _identical(*kept)


def _row(plan: Plan, backend: str, platform: str | None, source: str, given: Path | None) -> Row:
    """The row to build. A given wheel that cannot match it is refused before the compile."""
    if given:
        open_wheel(given).close()
        tagged = (row for row in plan.rows if given.name.endswith(f"-{row.platform.tag}.whl"))
        platform = platform or next((row.platform.name for row in tagged), None)
    (row,) = plan.only(platform, [backend]).rows
    # Somebody's own source adds a local version.
    name = given.name if given else plan.native_name(row)
    if (re.sub(r"\+[^-]+", "", name) if source else name) != plan.native_name(row):
        raise UsageError(
            f"--against: this project builds {plan.native_name(row)}, not {name}\n"
            "  fix: name that wheel's backend, and use the llama-build of its version"
        )
    return row


def _keep(wheel: Path, folder: Path) -> Path:
    (folder / wheel.name).unlink(missing_ok=True)
    return copy_into(folder, wheel)


def _identical(first: dict[str, Path], second: dict[str, Path]) -> Iterator[Path]:
    report = []
    for name, wheel in first.items():
        if name not in second:
            report.append(f"{name} was not built again. This build wrote: {', '.join(second)}")
        elif found := differences(wheel, second[name]):
            report += [f"first:  {wheel}", f"second: {second[name]}", *(f"  {s}" for s in found)]
        else:
            yield second[name]
    if report:
        raise BuildError("\n  ".join(["the wheels differ:", *report]))
