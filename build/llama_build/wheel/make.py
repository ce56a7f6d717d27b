"""Makes one native wheel. `make_wheel` is the whole procedure."""

import os
import sys
import tempfile
from pathlib import Path

from llama_build import audit, cache
from llama_build.files import digest_of, files_under
from llama_build.job import Job
from llama_build.process import run
from llama_build.progress import say
from llama_build.wheel import licenses, sbom, signing
from llama_build.wheel.compile import SOURCE_DATE_EPOCH, compile_key, compile_wheel, tool_path
from llama_build.wheel.repair import repair
from llama_build.wheel.stamp import manifest_of, stamp
from llama_loader.internal import Host, record_of

# The files of this folder whose code decides what a finished wheel holds.
_CODE = ("make.py", "repair.py", "stamp.py", "elf.py", "licenses.py", "converter.py")


def make_wheel(job: Job, *, library_set: Path | None = None, compiled: Path | None = None) -> Path:
    """Compile, repair, sign, stamp, pack and audit the job's wheel. Returns its path in the cache.

    A module's symbols are audited against the wheel `library_set`. `compiled` is a wheel that
    another build frontend has compiled, to go on from.
    """

    def build(out: Path) -> None:
        for toolchain in job.toolchains:
            toolchain.install()
        raw = compiled or compile_wheel(job)
        say(f"repairing and stamping {job.distribution}")
        with tempfile.TemporaryDirectory(dir=out) as name:
            scratch = Path(name)
            repaired = _repair(job, raw, scratch / "repaired")
            root = _unpack(repaired, scratch / "unpacked")
            signing.sign(root / job.folder)
            stamp(job, root)
            _wheel_tool("pack", "--dest-dir", out, root)

    (wheel,) = cache.entry(_cache_folder(job, compiled), build).glob("*.whl")
    _audit(job, [library_set, wheel] if library_set else [wheel])
    return wheel


def is_cached(job: Job) -> bool:
    """Whether `make_wheel` would return without compiling."""
    return cache.is_complete(_cache_folder(job))


def _cache_folder(job: Job, compiled: Path | None = None) -> Path:
    here = Path(__file__).parent
    name = cache.key(
        record_of(compiled).sha256 if compiled else compile_key(job),
        digest_of(here, [here / name for name in _CODE]),
        [manifest_of(job).to_json(), job.settings.licenses, _provided_libraries(job)],
        [sbom.cache_key(job.project), licenses.cache_key(job.project), signing.cache_key()],
    )
    return cache.cache_root() / "wheels" / name


def _repair(job: Job, wheel: Path, out: Path) -> Path:
    system, provided = job.row.platform.system, _provided_libraries(job)
    return repair(wheel, out, system=system, provided=provided, path=tool_path(job))


def _provided_libraries(job: Job) -> list[str]:
    """The libraries that the user's machine or another wheel brings, and that are never bundled."""
    platform, names = job.row.platform, list(job.settings.system_libraries)
    if job.row.backend.kind == "module":
        names.append(Host.of(platform.name).library("ggml-base"))
        names += (needed.library for needed in job.row.backend.info_on(platform).dependencies)
    return names


def _unpack(wheel: Path, folder: Path) -> Path:
    _wheel_tool("unpack", "--dest", folder, wheel)
    (root,) = folder.iterdir()
    return root


def _wheel_tool(*arguments: str | Path) -> None:
    environment = {**os.environ, "SOURCE_DATE_EPOCH": SOURCE_DATE_EPOCH}
    run(f"wheel {arguments[0]}", [sys.executable, "-m", "wheel", *arguments], env=environment)


def _audit(job: Job, wheels: list[Path]) -> None:
    """A pass is remembered for as long as the wheels, the rules and the recipes stay the same."""
    folders = (Path(audit.__file__).parent, job.matrix.recipes.folder)
    rules = [digest_of(folder, files_under(folder)) for folder in folders]
    name = cache.key(rules, [(path.name, record_of(path).sha256) for path in wheels])
    is_signed = bool(signing.cache_key())
    cache.entry(
        cache.cache_root() / "audits" / name,
        lambda _: audit.check_wheels(job.matrix, wheels, require_signatures=is_signed),
    )
