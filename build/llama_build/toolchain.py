"""Pinned compilers and SDKs, installed into the cache from `recipes/toolchains/*.lock`.

A lock has one package a line, followed by its SHA-256: `SUBDIR/FILE` for conda-forge, or
`NAME==VERSION` for a wheel that is unpacked.
"""

import asyncio
import re
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.process import download_pinned
from llama_build.progress import say
from llama_build.recipes import Layer, Platform, Recipes

_CONDA_FILE = re.compile(r"([\w-]+)/(([\w.+-]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2))")
_LINE = re.compile(rf"(?:{_CONDA_FILE.pattern}|[\w.-]+==[\w.]+) [0-9a-f]{{64}}")
# Only headers and libraries are used, so any Python's wheel would do; the hash is this one's.
_WHEEL_PYTHON = "3.11"
# conda writes a package's folder into its binaries. Code that is linked into a wheel gets this
# one, so that it carries no path of the build machine and reads no settings from the user's.
_NOWHERE = "/nonexistent"


@dataclass(frozen=True)
class Toolchain:
    name: str
    platform: Platform
    lines: tuple[str, ...]
    linked: bool = False

    @property
    def prefix(self) -> Path:
        content = cache.key(self.lines, _NOWHERE) if self.linked else cache.key(self.lines)
        return toolchains_folder() / f"{self.name}-{self.platform.conda_subdir}-{content}"

    def install(self) -> Path:
        return cache.entry(self.prefix, self._fill)

    def _fill(self, prefix: Path) -> None:
        say(f"fetching the {self.name} toolchain")
        pins = dict(line.split() for line in self.lines)
        wheels = {package: sha256 for package, sha256 in pins.items() if "==" in package}
        if packages := {package: pins[package] for package in pins if package not in wheels}:
            _install_conda(packages, prefix, _NOWHERE if self.linked else None)
            _forget_run_path(prefix)
        for requirement, sha256 in wheels.items():
            options = ("--only-binary=:all:", f"--python-version={_WHEEL_PYTHON}")
            tag = f"--platform={self.platform.tag}"
            wheel = download_pinned(requirement, sha256, prefix / "download", *options, tag)
            with zipfile.ZipFile(wheel) as archive:
                for member in archive.infolist():
                    path = Path(archive.extract(member, prefix))
                    if member.external_attr >> 16 & 0o100:
                        path.chmod(0o755)
            shutil.rmtree(wheel.parent)


def toolchains_folder() -> Path:
    return cache.cache_root() / "toolchains"


def read_toolchains(recipes: Recipes, layer: Layer, platform: Platform) -> list[Toolchain]:
    """Each from the lock for the target platform if there is one, else from the build host's."""
    host = recipes.platforms.get(layer.build_host, platform)
    toolchains = []
    for name in dict.fromkeys([*layer.toolchains, *layer.linked]):
        owner = platform if _lock(recipes, name, platform).exists() else host
        toolchains.append(
            replace(read_toolchain(recipes, name, owner), linked=name in layer.linked)
        )
    return toolchains


def _lock(recipes: Recipes, name: str, platform: Platform) -> Path:
    return recipes.folder / "toolchains" / f"{name}-{platform.conda_subdir}.lock"


def read_toolchain(recipes: Recipes, name: str, platform: Platform) -> Toolchain:
    path = _lock(recipes, name, platform)
    lines = []
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line = " ".join(raw.split())
        if line and not line.startswith("#"):
            if not _LINE.fullmatch(line):
                raise BuildError(
                    f"{path}, line {number}: expected a package and its SHA-256. "
                    "Write the file again with scripts/lock_toolchain.py."
                )
            lines.append(line)
    return Toolchain(name, platform, tuple(lines))


def _install_conda(packages: dict[str, str], prefix: Path, recorded_prefix: str | None) -> None:
    import rattler

    channel = rattler.Channel("conda-forge").base_url.rstrip("/")
    records = []
    for path, sha256 in packages.items():
        subdir, file, name, version, build = _CONDA_FILE.findall(path)[0]
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
        )
        records.append(rattler.RepoDataRecord(package, file, f"{channel}/{path}", channel))
    downloads = cache.cache_root() / "conda"
    try:
        asyncio.run(
            rattler.install(
                records,
                prefix,
                cache_dir=downloads,
                show_progress=False,
                alternative_target_prefix=recorded_prefix,
            )
        )
    except Exception as error:  # rattler's errors have no common base
        raise BuildError(
            f"cannot install the toolchain {prefix.name} from conda-forge: {error}\n"
            "  fix: check the network and the free space, then run the same command again"
        ) from error


def _forget_run_path(prefix: Path) -> None:
    """conda-forge's gcc writes its own lib folder into the run path of all that it links."""
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        text = specs.read_text(encoding="utf-8")
        specs.unlink()  # it may be a hard link into the package cache
        specs.write_text(text.replace(f"%{{!static:-rpath {prefix}/lib}}", ""), encoding="utf-8")
