"""Turns a compiled wheel into a finished one: repair, check, add the licences and the manifest."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from llama_build import cache, elf
from llama_build.compile import SOURCE_DATE_EPOCH, compile_key, compile_wheel, expand, tool_path
from llama_build.errors import BuildError
from llama_build.files import digest_of, files_under
from llama_build.job import Job
from llama_build.licenses import notice
from llama_build.process import run
from llama_build.progress import say
from llama_build.project import Project
from llama_loader.manifest import FILE_NAME, Manifest, record_of

_BASE_LIBRARY = "libggml-base.so"


def native_wheel(project: Project, job: Job) -> Path:
    """The job's finished wheel in the cache, built if it is not there."""

    def fill(out: Path) -> None:
        compiled = compile_wheel(project, job)
        say(f"repairing and checking {job.distribution}")
        for toolchain in job.toolchains:
            toolchain.install()
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            finish(job, compiled, Path(scratch), out)

    (wheel,) = cache.entry(cache_folder(project, job), fill).glob("*.whl")
    return wheel


def cache_folder(project: Project, job: Job) -> Path:
    here = Path(__file__).parent
    code = digest_of(here, [here / name for name in ("finish.py", "elf.py", "licenses.py")])
    content = [compile_key(project, job), code, _manifest(job, None).to_json()]
    name = cache.key(content, job.layer.licenses, job.layer.system_libraries, job.row.platform.tag)
    return cache.cache_root() / "wheels" / name


def finish(job: Job, compiled: Path, scratch: Path, out: Path) -> None:
    environment = {**os.environ, "PATH": tool_path(job), "SOURCE_DATE_EPOCH": SOURCE_DATE_EPOCH}

    def tool(name: str, *arguments: str | Path) -> None:
        title = f"{name} {arguments[0]} on {compiled.name}"
        run(title, [sys.executable, "-m", name, *arguments], cwd=scratch, env=environment)

    tag = job.row.platform.tag
    excluded = [f"--exclude={name}" for name in _provided_by_others(job)]
    tool("auditwheel", "repair", f"--plat={tag}", "--only-plat", *excluded, "-w", scratch, compiled)
    (repaired,) = scratch.glob("*.whl")
    tool("wheel", "unpack", "--dest", scratch / "unpacked", repaired)
    (root,) = (scratch / "unpacked").iterdir()
    folder = root / job.folder

    if faults := list(_faults(job, root)):
        raise BuildError("\n  ".join([f"{repaired.name} is not fit to ship:", *faults]))
    for path in filter(elf.is_elf, files_under(folder)):
        elf.require_exact_version(path, job.symbol_version)
    (folder / "licenses").mkdir()
    for name, origin in expand(job, job.layer.licenses, {"source": job.source.tree}).items():
        (folder / "licenses" / f"{name}.txt").write_bytes(notice(Path(origin)).encode())
    (folder / FILE_NAME).write_bytes(_manifest(job, folder).to_json().encode())
    tool("wheel", "pack", "--dest-dir", out, root)


def _provided_by_others(job: Job) -> list[str]:
    if job.row.backend.kind == "library":
        return []
    vendor = job.row.backend.facts_on(job.row.platform).dependencies
    return [_BASE_LIBRARY, *(dependency.library for dependency in vendor)]


def _faults(job: Job, root: Path) -> Iterator[str]:
    folder = root / job.folder
    for path in root.iterdir():
        if path != folder and path.suffix != ".dist-info":
            yield f"it holds {path.name}: repair has bundled a library that the recipes do not list"
    binaries = list(filter(elf.is_elf, files_under(folder)))
    siblings = [path.name for path in binaries]
    for path in binaries:
        yield from elf.faults(
            path, [*siblings, *_provided_by_others(job), *job.layer.system_libraries]
        )
    if job.row.backend.kind == "module":
        expected = [f"lib{job.row.backend.facts_on(job.row.platform).library}.so"]
        if (held := [path.name for path in files_under(folder)]) != expected:
            yield f"it must hold {expected[0]} alone, and holds {', '.join(held) or 'nothing'}"
    elif f"{job.source.commit}\0".encode() not in (folder / _BASE_LIBRARY).read_bytes():
        yield f"{_BASE_LIBRARY} does not report upstream's commit {job.source.commit}"


def _manifest(job: Job, folder: Path | None) -> Manifest:
    backend, platform = job.row.backend, job.row.platform
    files = files_under(folder) if folder else []
    return Manifest(
        name=backend.name,
        kind=backend.kind,
        version=job.version,
        platform=platform.name,
        abi=job.source.abi,
        build_id=job.build_id,
        commit=job.source.commit,
        upstream_version=job.source.version,
        patches=job.source.patches,
        files={path.relative_to(folder or "").as_posix(): record_of(path) for path in files},
        loader=backend.on(platform).loader,
        variants=job.variants,
        optin=job.row.optin,
        glibc=platform.glibc,
        isolated=True,
        architectures=job.architectures,
    )
