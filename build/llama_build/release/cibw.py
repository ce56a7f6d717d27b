"""Has cibuildwheel build a row, from the project and the toolchain that a local build uses."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata, util
from pathlib import Path
from typing import Any

import tomlkit
from packaging.requirements import Requirement

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.files import copy_into, write_text
from llama_build.job import Job
from llama_build.matrix.rows import Row
from llama_build.release import fresh
from llama_build.release.plan import Plan
from llama_build.wheel import signing
from llama_build.wheel.compile import compile_key, prepare
from llama_build.wheel.core import core_wheel

# The wheels suit every Python, so any one will do.
_PYTHON = "cp312"
_PLATFORMS = {"linux": "linux", "musllinux": "linux", "macos": "macos", "windows": "windows"}
_CONFIG = "cibuildwheel.toml"
# cibuildwheel copies the project to here, and a local build calls it this.
_CONTAINER_PATH_MAP = "/project/=../project/"
_OWN_VARIABLES = ("CMAKE_", "CCACHE_", "SOURCE_DATE_EPOCH", fresh.VARIABLE)


@dataclass(frozen=True)
class Invocation:
    folder: Path
    command: list[str]
    environment: dict[str, str]


def handles(plan: Plan, row: Row) -> bool:
    """Whether cibuildwheel can build the row.

    It does not cross-compile, and its container cannot see the machine's SDKs.
    """
    settings = plan.matrix.settings(row)
    native = settings.build_host == row.platform.name and row.platform.system in _PLATFORMS
    return native and not (settings.sdks and _in_container(row))


def lacking(row: Row) -> str:
    """What this machine lacks to run cibuildwheel for the row, or an empty text."""
    if not util.find_spec("cibuildwheel"):
        return "cibuildwheel is not installed"
    if _in_container(row) and not shutil.which("docker"):
        return "cibuildwheel needs Docker on Linux, and docker is not on PATH"
    return ""


def build(plan: Plan, row: Row, mount: Path) -> Path:
    """Run cibuildwheel and return the wheel. `mount` holds the cache and all that it links to."""
    call = invocation(plan, row, mount)
    shutil.rmtree(out := call.folder.parent / "out", ignore_errors=True)
    command = [*call.command, f"--output-dir={out}"]
    if subprocess.call(command, cwd=call.folder, env=call.environment, stdout=sys.stderr):
        raise BuildError(
            f"cibuildwheel failed on {row.name}, as it says above\n"
            "  fix: correct that, or do without it: `release build --direct`"
        )
    return out / plan.native_name(row)


def invocation(plan: Plan, row: Row, mount: Path) -> Invocation:
    """Render the project, and put beside it the builder that will repair its wheel."""
    job = plan.job(row)
    if _in_container(row):
        maps = f"{job.cmake['NATIVES_PATH_MAPS']};{_CONTAINER_PATH_MAP}"
        job = replace(job, cmake=job.cmake | {"NATIVES_PATH_MAPS": maps})
    label = f"cibw-{row.backend.name}-{compile_key(job)}"
    folder = cache.cache_root() / "work" / label / "project"
    prepared = prepare(job, folder.parent) | {fresh.VARIABLE: str(cache.cache_root())}
    # These would override the settings below.
    environment = {name: value for name, value in prepared.items() if not name.startswith("CIBW_")}
    if not _in_container(row):
        # A compile does without these, but here the repair command, which signs, is part of it.
        environment |= signing.variables()

    builder = copy_into(folder, core_wheel(plan.matrix, job.source))
    write_text(folder / "builder.txt", f"./{builder.name}[build]\n--constraint versions.txt\n")
    write_text(folder / "versions.txt", "".join(_installed_versions(plan)))
    container = _container_settings(job, environment, mount) if _in_container(row) else {}
    return Invocation(folder, configure(row, folder, container), environment)


def configure(row: Row, folder: Path, container: Mapping[str, Any]) -> list[str]:
    """Write the row's settings into `folder`, and return the command to run there."""
    repair = f"python -m llama_build release repair {row.name}"
    settings = {
        "build": f"{_PYTHON}-{re.sub(r'_[0-9]+_[0-9]+_', '_', row.platform.tag)}",
        "archs": "all",
        "before-build": "python -m pip install --requirement builder.txt",
        "build-frontend": {"name": "build", "args": ["--no-isolation"]},
        "repair-wheel-command": (
            f'{repair} --platform {row.platform.name} --wheel "{{wheel}}" --out "{{dest_dir}}"'
        ),
        **container,
    }
    write_text(folder / _CONFIG, tomlkit.dumps({"tool": {"cibuildwheel": settings}}))
    options = [f"--platform={_PLATFORMS[row.platform.system]}", f"--config-file={_CONFIG}"]
    return [sys.executable, "-m", "cibuildwheel", *options]


def _container_settings(job: Job, environment: Mapping[str, str], mount: Path) -> dict[str, Any]:
    """cibuildwheel's settings for Linux. Toolchains cannot move, so the cache keeps its path."""
    passed = [
        name
        for name, value in environment.items()
        if os.environ.get(name) != value
        or name in job.settings.environment
        or name.startswith(_OWN_VARIABLES)
    ]
    folders = [toolchain.prefix / "bin" for toolchain in job.toolchains]
    # cibuildwheel stops if another Python comes before its own.
    late = [folder for folder in folders if (folder / "python").exists()]
    path = [*(folder for folder in folders if folder not in late), "$PATH", *late]
    return {
        "container-engine": {
            "name": "docker",
            "create-args": [f"--volume={mount}:{mount}"],
            "disable-host-mount": True,
        },
        "environment": {"PATH": ":".join(map(str, path))},
        "environment-pass": sorted(set(passed) - {"PATH"}),
    }


def _installed_versions(plan: Plan) -> Iterator[str]:
    """Constraints for the build tools' versions here, which they write into the wheel."""
    for text in plan.project.metadata.table("optional-dependencies").texts("build"):
        name = Requirement(text).name
        with suppress(metadata.PackageNotFoundError):
            yield f"{name}=={metadata.version(name)}\n"


def _in_container(row: Row) -> bool:
    return _PLATFORMS.get(row.platform.system) == "linux"
