"""scripts/gpu-check gives the right verdict."""
# ruff: noqa: F811

import json
import os
import sys
import tarfile

import pytest

from lib.gpu_check import CheckError
from lib.gpu_check import kit as kit_writer
from llama_build.generate.evidence import Evidence
from llama_build.smoke.machine import this_machine
from support.environments import CHECKOUT, run
from support.fake_modules import rig, vendor_library  # noqa: F401
from support.gpu_kits import run_kit


def gpu_check(tmp_path, *arguments, **options):
    small = ["--work", tmp_path / "work", "--width=256", "--threads=1"]
    return run(sys.executable, CHECKOUT / "scripts/gpu-check", *small, *arguments, **options).stdout


def beside_our_wheels(fake, wheels, folder):
    folder.mkdir()
    fake.wheel(folder)
    for wheel in (*wheels.glob("llama-*.whl"), *wheels.glob("llama_natives_cpu-*.whl")):
        (folder / wheel.name).symlink_to(wheel)
    return folder


@pytest.mark.parametrize(
    ("behaviour", "shown", "verdict"),
    [
        ("work", "\nFAKE0 ", "PASS"),
        ("no-device", "no-device", "FAIL: no GPU can be used"),
        ("miscompute-models", "WRONG", "FAIL: a GPU did not compute what the CPU does"),
        ("abort-on-models", "\nCPU ", "FAIL: running the model died of signal 6"),
    ],
    ids=["agrees", "no device", "differs", "aborts"],
)
def test_the_verdict_on_wheels_without_their_dependencies(
    rig, wheels, tmp_path, behaviour, shown, verdict
):
    folder = beside_our_wheels(rig.add("fake", behaviour), wheels, tmp_path / "wheels")
    output = gpu_check(tmp_path, "--wheels", folder, status=int(verdict != "PASS"))
    assert shown in output
    assert output.splitlines()[-1].startswith(verdict)


def test_what_is_missing_is_named(tmp_path):
    assert "llama-build wheel cpu BACKEND" in gpu_check(tmp_path, "--wheels", tmp_path, status=1)
    assert "--prepare" in gpu_check(tmp_path, "--kit", tmp_path, status=1)


def test_a_kit_runs_alone_on_the_cublas_of_the_machines_python(
    rig, wheels, new_environment, tmp_path
):
    """The Python has only a cuBLAS, where torch has its own. The GPU is fake."""
    machine = new_environment()
    cublas = machine.site_packages / "nvidia/cu13/lib/libcublas.so.13"
    fake = rig.add("cuda13", options=[vendor_library(cublas), "-DNEEDS=vendor_function"])
    folder = beside_our_wheels(fake, wheels, tmp_path / "wheels")
    gpu_check(tmp_path, "--prepare", tmp_path / "prepared", "--wheels", folder)
    kit = (tmp_path / "prepared").rename(tmp_path / "a kit")
    assert sum(path.stat().st_size for path in kit.rglob("*")) < 16 << 20
    with tarfile.open(kit / "wheels.tar.xz") as archive:
        variants = {name.rpartition("-")[2] for name in archive.getnames() if "ggml-cpu-" in name}
    assert variants == {"x64.so", "haswell.so"}

    def check(*options, status):
        log, record = run_kit(kit, machine.python, tmp_path / "out", *options, status=status)
        assert sorted(os.listdir(tmp_path / "out")) == ["gpu-check.log", "linux-x86_64.cuda13.json"]
        return log, Evidence(**record)

    log, evidence = check(status=0)
    for step in ("CUDA130 ", "llama completion: offloaded", "llama bench: ", "llama serve: "):
        assert f"\n{step}" in log
    manifest = json.loads(fake.path.with_name("natives.json").read_text())
    assert (evidence.level, evidence.ran_on) == ("run", ["The cuda13 GPU"])
    assert (evidence.build_id, evidence.version) == (manifest["build_id"], manifest["version"])
    assert evidence.recipe_id == manifest.get("recipe_id", "")
    assert any(name.startswith("cuda") for name in evidence.toolchain)

    # As the kit of a SYCL module has it, whose driver offers the CPU as a device.
    settings = json.loads((kit / "kit.json").read_text()) | {"software_devices": ["{cpu}"]}
    (kit / "kit.json").write_text(json.dumps(settings))
    fake.has(f"CUDA130|{this_machine().name}")
    assert check(status=0)[1].level == "emulated"

    def failure(*options):
        log, evidence = check(*options, status=1)
        assert (evidence.level, evidence.ran_on) == ("built", [])
        assert evidence.limit == log.splitlines()[-1].replace("FAIL", "gpu-check failed")
        return log

    fake.does("hang")
    assert "probing did not end within --seconds 1" in failure("--seconds=1")
    cublas.unlink()
    assert "libcublas.so.13 was not found" in failure()
    os.truncate(kit / "wheels.tar.xz", 100_000)
    assert "is not a whole kit" in failure()


@pytest.mark.parametrize("name", ["libggml-fake.so", "stowaway.txt"])
def test_no_kit_is_made_of_a_wheel_that_differs_from_its_manifest(rig, wheels, tmp_path, name):
    fake = rig.add("fake")
    with fake.path.with_name(name).open("ab") as file:
        file.write(b"!")
    folder = beside_our_wheels(fake, wheels, tmp_path / "wheels")
    output = gpu_check(tmp_path, "--prepare", tmp_path / "kit", "--wheels", folder, status=1)
    assert f"llama_natives_fake/{name} is not as the wheel's natives.json lists it" in output
    assert not (tmp_path / "kit").exists()


def test_a_kit_that_is_too_large_is_refused(rig, wheels, tmp_path, monkeypatch):
    monkeypatch.setattr(kit_writer, "LIMIT", 1 << 20)
    monkeypatch.setattr(kit_writer, "_XZ_PRESETS", [0])
    folder = beside_our_wheels(rig.add("vulkan"), wheels, tmp_path / "wheels")
    with pytest.raises(CheckError, match=r"may have 1: .* --architectures 90"):
        kit_writer.write_kit(tmp_path / "kit", folder, None, tmp_path / "work")
    assert not (tmp_path / "kit").exists()
