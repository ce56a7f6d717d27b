"""Adds to an unpacked wheel what the compiler does not: the converter, licences and records."""

from pathlib import Path

from llama_build.files import files_under
from llama_build.job import Job
from llama_build.toolchains.chat_page import has_server
from llama_build.wheel import elf, sbom
from llama_build.wheel.converter import write_converter
from llama_build.wheel.licenses import write_licenses
from llama_loader.internal import FILE_NAME, Manifest, record_of


def stamp(job: Job, root: Path) -> None:
    """`root` is the unpacked wheel. natives.json holds the files' hashes, so it comes last."""
    folder, (dist_info,) = root / job.folder, root.glob("*.dist-info")
    # delvewheel's note holds its command line, with this machine's paths.
    (dist_info / "DELVEWHEEL").unlink(missing_ok=True)
    if _is_isolated(job):
        for path in filter(elf.is_elf, files_under(folder)):
            elf.prefer_own_folder(path)
            elf.require_exact_version(path, job.symbol_version)
    if has_server(job.row):  # converting runs the tools
        write_converter(job.source.tree, folder)
    write_licenses(job, folder, dist_info)
    (folder / FILE_NAME).write_bytes(manifest_of(job, folder).to_json().encode())
    sbom.write_sbom(job, dist_info)
    # The wheel records modes, which would otherwise follow the umask.
    for path in root.rglob("*"):
        path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)


def manifest_of(job: Job, folder: Path | None = None) -> Manifest:
    """The job's natives.json, which lists the files in `folder` if one is given."""
    backend, platform = job.row.backend, job.row.platform
    files = files_under(folder) if folder else []
    return Manifest(
        name=backend.name,
        kind=backend.kind,
        version=job.version,
        platform=platform.name,
        abi=job.source.abi,
        build_id=job.build_id,
        recipe_id=job.recipe_id,
        commit=job.source.commit,
        upstream_version=job.source.version,
        patches=tuple((patch.name, patch.sha256) for patch in job.patches),
        files={path.relative_to(folder or "").as_posix(): record_of(path) for path in files},
        loader=backend.on(platform).loader,
        variants=job.variants,
        optin=job.row.optin,
        glibc=platform.glibc,
        isolated=_is_isolated(job),
        architectures=job.architectures,
        small=job.row.small_label,
    )


def _is_isolated(job: Job) -> bool:
    """Only glibc has the symbol versions that keep another ggml's symbols out."""
    return bool(job.row.platform.glibc)
