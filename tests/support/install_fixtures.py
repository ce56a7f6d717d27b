"""A release to install from: a slim copy of the real library set, and stand-ins for CUDA."""

import json
import os
import shutil
from pathlib import Path

import pytest

from llama_loader.internal import catalog, folder_name
from support.environments import CORE_DEPENDENCIES, Environment
from support.fake_modules import Rig, compile_library
from support.index_support import TAGS, index, make_wheel

VERSION = catalog().version
TAG = f"py3-none-{TAGS['linux-x86_64']}"
NEW_DRIVER, OLD_DRIVER = "580.65.06 13000 8 9", "570.86.15 12080 8 9"
_KEPT = ("libggml-base.so", "libggml.so", "libllama.so", "libmtmd.so", "libggml-cpu-x64.so")


def pack(folder, out, version=VERSION, requires=(), kept=None):
    """A wheel of the natives in `folder`, with only the files `kept` if that is given."""
    manifest = json.loads((folder / "natives.json").read_text()) | {"version": version}
    manifest["files"] = {name: manifest["files"][name] for name in kept or manifest["files"]}
    files = {f"{folder.name}/{name}": (folder / name).read_bytes() for name in manifest["files"]}
    files[f"{folder.name}/natives.json"] = json.dumps(manifest)
    below = "llama" if manifest["name"] == "cpu" else "llama-natives-cpu"
    name, requires = folder.name.replace("_", "-"), [f"{below}=={version}", *requires]
    return make_wheel(out, name, version, TAG, requires, files)


class Release:
    """`wheels` has them all, and `site` is their index. `fakes` steer the CUDA modules.

    `older` holds natives of an earlier version, and `driver` is for LD_LIBRARY_PATH.
    """

    def __init__(self, built, library_set, source, folder):
        self.wheels, self.site, self.older = folder / "wheels", folder / "site", folder / "older"
        self.wheels.mkdir()
        for name in ("llama", *CORE_DEPENDENCIES):
            shutil.copy(next(built.glob(f"{name}-*.whl")), self.wheels)
        rig = Rig(None, library_set, source, folder / "rig")
        self.fakes = {
            name: rig.add(name, devices=["CUDA0|NVIDIA Fake"]) for name in ("cuda13", "cuda12")
        }
        for out, version in ((self.wheels, VERSION), (self.older, "0.0.1")):
            pack(library_set, out, version, kept=_KEPT)
            pack(
                rig.root / folder_name("cuda13"),
                out,
                version,
                ["nvidia-cublas>=13,<14", "nvidia-cuda-runtime>=13,<14"],
            )
        pack(rig.root / folder_name("cuda12"), self.wheels)
        for name in ("nvidia-cublas", "nvidia-cuda-runtime"):
            make_wheel(self.wheels, name, "13.1", TAG, files={f"nvidia/cu13/lib/{name}.txt": "new"})
        index(self.wheels, self.site)
        self.driver = folder / "driver"
        for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
            compile_library(self.driver / name, Path(__file__).with_name("fake_nvidia.c"))

    def gpu(self, described=NEW_DRIVER):
        """The variables that give a process an NVIDIA GPU."""
        return {"LD_LIBRARY_PATH": self.driver, "FAKE_NVIDIA": described}


@pytest.fixture(scope="session")
def _built_release(wheels, cpu_environment, upstream_source, tmp_path_factory):
    library_set = cpu_environment.site_packages / "llama_natives_cpu"
    return Release(wheels, library_set, upstream_source, tmp_path_factory.mktemp("release"))


@pytest.fixture
def fake_release(_built_release):
    for fake in _built_release.fakes.values():
        fake.does("work")
    return _built_release


@pytest.fixture
def core_only(plain_environment, wheels, tmp_path, monkeypatch):
    """A new environment with the core alone and no pip, on a machine without a GPU."""
    environment = Environment(tmp_path / "venv", wheels)
    shutil.copytree(plain_environment.site_packages, environment.site_packages, dirs_exist_ok=True)
    monkeypatch.setenv("VK_DRIVER_FILES", os.devnull)
    monkeypatch.setenv("VK_ICD_FILENAMES", os.devnull)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return environment


def install(environment, *arguments, **options):
    """Runs `llama install --json`. Returns its result, with its other output under "said"."""
    process = environment.llama("install", "--json", *arguments, **options)
    assert "Traceback" not in process.stderr
    return {**json.loads(process.stdout), "said": process.stderr}


def reasons(result):
    return {each["name"]: each["reason"] for each in result["skipped"]}


def fetched(result):
    return sorted(
        each["name"].split("-")[0].removeprefix("llama_natives_") for each in result["files"]
    )


def contents(environment):
    """Every file of site-packages that an install could touch, with its bytes."""
    root = environment.site_packages
    paths = (path for path in root.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in paths}
