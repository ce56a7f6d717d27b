"""Whether this machine can build a job."""

from llama_build.errors import BuildError
from llama_build.job import Job
from llama_build.toolchains.sdks import Download
from llama_loader.internal import detect_host


def why_not_buildable(job: Job) -> str | None:
    """The wrong build host, a missing SDK or a download without a pin. Nothing is fetched."""
    problems = [_wrong_host(job), *(toolchain.obstacle() for toolchain in job.toolchains)]
    return next((_about(job, problem) for problem in problems if problem), None)


def require_buildable(job: Job) -> None:
    """Where only pins are missing, the error has the hashes, which takes the downloads."""
    fetched = [toolchain for toolchain in job.toolchains if isinstance(toolchain, Download)]
    others = (toolchain.obstacle() for toolchain in job.toolchains if toolchain not in fetched)
    if problem := next(filter(None, [_wrong_host(job), *others]), None):
        raise BuildError(_about(job, problem))
    for download in fetched:
        if download.obstacle():
            download.fetch()


def _wrong_host(job: Job) -> str | None:
    here, needed = detect_host().platform, job.settings.build_host
    if here == needed:
        return None
    command = f"llama-build wheel {job.row.name} --platform {job.row.platform.name}"
    return (
        f"its toolchain runs on {needed}, and this machine is {here}\n"
        f"  fix: on a {needed} machine, run `{command}`, and install from its dist folder"
    )


def _about(job: Job, problem: str) -> str:
    return f"cannot build {job.row.name} for {job.row.platform.name} here: {problem}"
