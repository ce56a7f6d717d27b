"""Small wheels, from `llama install` to `load()`, with stand-ins for the module and the driver."""

import json
import shutil

import pytest

from llama_build.index.listing import RowStatus
from llama_loader.internal import folder_name
from support.fake_modules import load
from support.index_support import index, make_wheel
from support.install_fixtures import TAG, VERSION, fetched, install, pack, reasons

DRIVER = "580.65.06 13000"
VENDORS = ["nvidia_cublas", "nvidia_cuda_runtime"]


def pack_small(release, architecture, folder, out, version=VERSION):
    small = folder / version / folder_name(f"cuda13-sm{architecture}")
    shutil.copytree(release.fakes["cuda13"].path.parent, small)
    manifest = json.loads((small / "natives.json").read_text())
    manifest |= {"small": f"sm{architecture}", "architectures": [architecture]}
    (small / "natives.json").write_text(json.dumps(manifest))
    return pack(small, out, version, ["nvidia-cublas>=13,<14", "nvidia-cuda-runtime>=13,<14"])


@pytest.fixture(scope="module")
def site(_built_release, tmp_path_factory):
    """The small wheel for 7.5 has failed to build, and cuBLAS requires NVRTC, as NVIDIA's does."""
    folder = tmp_path_factory.mktemp("small")
    wheels = shutil.copytree(_built_release.wheels, folder / "wheels")
    for architecture in ("80", "89", "90"):
        pack_small(_built_release, architecture, folder, wheels)
    make_wheel(wheels, "nvidia-cublas", "13.2", TAG, ["nvidia-cuda-nvrtc"])
    make_wheel(wheels, "nvidia-cuda-nvrtc", "13.2", TAG)
    absent = RowStatus(VERSION, "linux-x86_64", "cuda13-sm75", reason="its build failed")
    index(wheels, folder / "site", rows=[absent])
    return folder / "site"


@pytest.fixture
def machine(fake_release, site, tmp_path):
    """The variables of a machine with GPUs of these compute capabilities, and its own driver."""

    def variables(capabilities):
        driver = tmp_path / f"driver {capabilities}"
        shutil.copytree(fake_release.driver, driver, dirs_exist_ok=True)
        described = f"{DRIVER} {capabilities.replace('.', ' ')}"
        return {"LD_LIBRARY_PATH": driver, "FAKE_NVIDIA": described, "LLAMA_NATIVES_INDEX": site}

    return variables


def test_a_dry_run_on_described_machines(core_only, machine, site):
    def modules(env, *names):
        files = fetched(install(core_only, "--dry-run", *names, env=env))
        assert files[2:] == (VENDORS if files[1:] else [])
        return files[1:2]

    assert modules(machine("9.0")) == ["cuda13_sm90"]
    assert modules(machine("8.9 8.9")) == ["cuda13_sm89"]
    assert modules(machine("8.9 8.0")) == ["cuda13"]
    # A later generation needs the PTX of 90, which only the whole wheel has.
    assert modules(machine("13.0")) == ["cuda13"]
    assert modules(machine("9.0") | {"CUDA_VISIBLE_DEVICES": ""}) == []
    assert modules({"LLAMA_NATIVES_INDEX": site}) == []
    assert modules(machine("9.0"), "cuda13") == ["cuda13"]
    assert modules(machine("9.0") | {"LLAMA_NATIVES_PROBE": "off"}) == ["cuda13"]
    pinned = (site / f"requirements/{VERSION}/linux-x86_64-cuda13-sm90.txt").read_text()
    assert "nvidia-cuda-nvrtc @" in pinned


def test_an_absent_one_gives_way_to_the_whole_wheel(core_only, machine):
    result = install(core_only, env=machine("7.5"))
    assert (result["backends"], fetched(result)) == (["cuda13", "cpu"], ["cpu", "cuda13", *VENDORS])
    assert "(its build failed)" in reasons(result)["cuda13-sm75"]
    assert fetched(install(core_only, env=machine("9.0"))) == []


def test_on_another_gpu_it_stays_shut_until_the_command_mends_it(
    core_only, machine, fake_release, tmp_path
):
    ampere, ada, fake = machine("8.0"), machine("8.9"), fake_release.fakes["cuda13"]
    assert fetched(install(core_only, env=ampere)) == ["cpu", "cuda13_sm80", *VENDORS]
    assert fetched(install(core_only, env=ampere)) == []
    warm = load(core_only, env=ampere)
    assert (warm["devices"][0], warm["warnings"], warm["started"]) == ("CUDA0", [], [])

    # The code for 8.0 would run on 8.9, but is not what the whole wheel would choose.
    opened = fake.opened
    for env in (ada, ada | {"LLAMA_NATIVES_PROBE": "off"}, machine("8.0 9.0")):
        moved = load(core_only, env=env)
        (warning,) = moved["warnings"]
        assert "cuda13-sm80 is not for NVIDIA Fake (compute capability" in warning
        assert warning.endswith(" llama install")
        assert moved["devices"] == ["CPU"]
    assert "cuda13-sm80" in load(core_only, env=ada | {"LLAMA_NATIVES_BACKENDS": "cuda13"})["error"]
    assert fake.opened == opened

    assert fetched(install(core_only, env=ada)) == ["cuda13_sm89"]
    core_only.llama("export", tmp_path / "exported")
    exported = {"LLAMA_NATIVES_DIR": tmp_path / "exported"}
    for env, folder in ((ada, "sm89"), (ampere, "sm80"), (ada | exported, "sm89")):
        mended = load(core_only, env=env)
        (module,) = (path for path in mended["mapped"] if "libggml-cuda" in path)
        assert (mended["warnings"], f"cuda13_{folder}/" in module) == ([], True)


def test_an_outdated_or_damaged_one_is_replaced(core_only, machine, fake_release, tmp_path):
    old = pack_small(fake_release, "90", tmp_path, tmp_path / "old", "0.0.1")
    core_only.pip("install", "--no-index", "--no-deps", old)
    assert fetched(install(core_only, env=machine("9.0"))) == ["cpu", "cuda13_sm90", *VENDORS]
    (core_only.site_packages / "llama_natives_cuda13_sm90/natives.json").write_text("{")
    (warning,) = load(core_only, env=machine("9.0"))["warnings"]
    assert "llama install, or pip" in warning
    assert "llama[cuda13-sm90]" in warning
    assert fetched(install(core_only, env=machine("9.0"))) == ["cuda13_sm90"]
