"""Installs each package that the benchmark compares into an environment of its own."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

from lib.environment import CHECKOUT, python_of, run
from llama_build import cache
from llama_loader.system.cpu_info import cpu_model
from llama_loader.system.host import detect_host

# They would make the peer's build something other than its default.
_BUILD_VARIABLES = ("CMAKE_ARGS", "SKBUILD_CMAKE_ARGS", "CC", "CXX", "CFLAGS", "CXXFLAGS")


@dataclass(frozen=True)
class Contestant:
    name: str
    version: str
    python: Path
    # The library that has the C API, and then the backends that it must be given.
    libraries: list[str]
    # Whose Python API it has.
    package: str


def ask(python: Path, code: str) -> str:
    """The last line that `code` prints."""
    result = subprocess.run([python, "-I", "-c", code], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{result.stderr}This failed in {python}: {code}")
    return result.stdout.strip().rpartition("\n")[2]


def build(wheels: Path, *arguments: str, checkout: Path = CHECKOUT) -> float:
    """Build wheels with the checkout's own builder. Returns the seconds that it took."""
    start = time.perf_counter()
    sources = {"PYTHONPATH": os.pathsep.join(str(checkout / name) for name in ("build", "loader"))}
    run(sys.executable, "-m", "llama_build", "wheel", *arguments, "--out", wheels, env=sources)
    return time.perf_counter() - start


def earlier(folder: Path, commit: str) -> Contestant:
    """The CPU wheel of another commit of this repository."""
    run("git", "clone", "--quiet", "--shared", "--no-checkout", CHECKOUT, folder / "checkout")
    run("git", "-C", folder / "checkout", "checkout", "--quiet", "--detach", commit, "--")
    build(folder / "wheels", "cpu", checkout=folder / "checkout")
    return replace(ours(folder / "venv", folder / "wheels", "cpu"), name=commit)


def ours(folder: Path, wheels: Path, extra: str) -> Contestant:
    return installed(_install(folder, "--no-index", f"--find-links={wheels}", f"llama[{extra}]"))


def installed(python: Path) -> Contestant:
    # This load also leaves the Vulkan module's probe result in the cache.
    variant = ask(python, "import llama; print(llama.load().cpu_variant)")
    folder = Path(ask(python, "import llama; print(llama.load().directory)"))
    files = [next(folder.rglob(f"lib{name}.so")) for name in ("llama", f"ggml-cpu-{variant}")]
    version = ask(python, "import importlib.metadata as m; print(m.version('llama'))")
    return Contestant(
        "llama", f"{version}, variant {variant}", python, list(map(str, files)), "llama"
    )


def peers() -> list[Contestant]:
    return [
        _peer("llama-cpp-python", "0.3.38", "libllama.so", "--no-binary=llama-cpp-python"),
        _peer("xllamacpp", "2026.10.11549", "xllamacpp.abi3.so", "--only-binary=xllamacpp"),
    ]


def machine_key() -> str:
    """Stands for this CPU and this Python in the names of cached peers."""
    return cache.key(cpu_model(), sorted(detect_host().cpu_features), sys.version, sys.base_prefix)


def environment_with(*requirements: str) -> Path:
    """The Python of a cached environment that has these wheels."""
    folder = cache.cache_root() / "peers" / cache.key(requirements, machine_key())
    return python_of(cache.entry(folder, lambda _: _install(folder, *requirements), movable=False))


def _peer(name: str, version: str, library: str, option: str) -> Contestant:
    """It is kept for this CPU only, and pip's own cache could hold a build for another."""
    folder = cache.entry(
        cache.cache_root() / "peers" / f"{name}-{version}-{machine_key()}",
        lambda folder: _install(folder, "--no-cache-dir", option, f"{name}=={version}"),
        movable=False,
    )
    # llama-cpp-python installs its libraries twice, and uses those inside its package.
    file = max(folder.glob(f"lib/**/{library}"), key=lambda path: len(path.parts))
    return Contestant(name, version, python_of(folder), [str(file)], name)


def _install(folder: Path, *arguments: str) -> Path:
    print("installing", arguments[-1], file=sys.stderr, flush=True)
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", f"--python={python_of(folder)}", "install", "--quiet"]
    run("env", *(f"--unset={name}" for name in _BUILD_VARIABLES), *pip, *arguments)
    return python_of(folder)
