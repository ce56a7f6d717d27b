"""Modules on a real Windows Python, under wine: probes, their cache and vendors' DLLs."""
# ruff: noqa: F811

import shutil

import pytest

from support.environments import backend
from support.windows_fixtures import MUST_END, canary, natives, prober, rig, vendor_dll, windows  # noqa: F401

BLAS = {"library": "blas.dll", "folders": ["acme/bin"], "requirement": "acme-blas>=1"}
DRIVER = {"library": "driver.dll", "fix": "install Acme's driver"}


@pytest.fixture
def vendor(rig, tmp_path):
    """A module that needs blas.dll, which needs lt.dll beside it, in a wheel's folder."""
    folder = tmp_path / "wheels/acme/bin"
    blas = vendor_dll(folder / "blas.dll", "blas", vendor_dll(folder / "lt.dll", "lt"))
    rig.add("acme", needs=blas, loader={"dependencies": [BLAS]})
    rig.env["PYTHONPATH"] = tmp_path / "wheels"
    return folder


def test_a_working_module_computes_the_model_and_is_probed_once(rig, prober, tiny_model):
    fake = rig.add("acme")
    cold, warm = rig.load(tiny_model), rig.load(tiny_model)
    assert (cold["on"], cold["warnings"], fake.probes) == (["ACME0"], [], [prober])
    assert warm == cold | {"started": []}
    assert cold["text"] == rig.load(tiny_model, LLAMA_NATIVES_BACKENDS="cpu")["text"]
    assert "ACME0" in rig.environment.llama("bench", "--list-devices", env=rig.env).stdout


@pytest.mark.parametrize(
    ("behaviour", "status", "reason"),
    [
        ("abort", "crashed", "no kernel image"),
        ("fault", "crashed", "access violation"),
        ("exit", "crashed", "ended early"),
        ("miscompute", "wrong-result", "wrongly"),
        ("no-device", "no-device", "no device"),
    ],
)
def test_a_bad_module_gets_its_status(rig, prober, behaviour, status, reason):
    rig.add("acme", behaviour)
    report = rig.diagnose()
    assert (backend(report, "acme")["status"], report["load"]["devices"]) == (status, ["CPU"])
    assert reason in backend(report, "acme")["reason"]


@pytest.mark.parametrize("behaviour", ["grandchild", "grandchild-and-hang"])
def test_a_grandchild_neither_holds_up_the_probe_nor_outlives_it(rig, prober, behaviour):
    fake, machine = rig.add("acme", behaviour), rig.environment.machine
    code = """
import os, pathlib, sys
from llama_loader.loading import probed_plan
from llama_loader.settings import Settings, given_settings
plan = probed_plan(Settings(**given_settings({"backends": "acme"}, os.environ)))
print(*(decision.status for decision in plan.decisions if decision.module.name == "acme"))
pid = int(pathlib.Path(sys.argv[1]).read_text())
"""
    sleeper = f'"{machine.drive}{machine.python}" -c "import time; time.sleep(200)"'
    limit = 15 if "hang" in behaviour else 150
    env = rig.env | {"SLEEPER": sleeper, "LLAMA_NATIVES_PROBE_TIMEOUT": limit}
    status = rig.environment.run(code + MUST_END, fake.state / "grandchild", env=env).stdout
    assert status.strip() == ("timeout" if "hang" in behaviour else "loaded")


def test_a_frozen_application_is_never_started_again(rig):
    fake = rig.add("acme")
    (rig.library_set / "llama-probe.exe").unlink()
    result = rig.load(before="import sys; sys.frozen = True\n")
    assert (result["started"], result["devices"], fake.opened) == ([], ["CPU"], [])
    assert "no probe could be started" in result["warnings"][0]


def test_a_module_of_another_build_is_never_opened(rig):
    fake = rig.add("acme", build_id="0" * 64)
    assert (backend(rig.diagnose(), "acme")["status"], fake.opened) == ("mismatch", [])


def test_a_wheels_dlls_serve_python_and_the_tools_and_no_namesake_does(
    rig, vendor, prober, tmp_path
):
    trap = canary(tmp_path / "trap/lt.dll")
    shutil.copy(trap, trap.with_name("blas.dll"))
    result = rig.load(cwd=trap.parent, WINEPATH=trap.parent)
    assert (result["devices"], result["warnings"]) == (["ACME0", "CPU"], [])
    listed = rig.environment.llama("bench", "--list-devices", env=rig.env, cwd=trap.parent)
    assert "ACME0" in listed.stdout


def test_an_installers_runtime_is_found_on_path_but_not_in_the_working_directory(rig, vendor):
    del rig.env["PYTHONPATH"]
    assert rig.load(WINEPATH=vendor)["devices"] == ["ACME0", "CPU"]
    assert "blas.dll was not found" in rig.load(cwd=vendor, WINEPATH=vendor)["warnings"][0]


@pytest.mark.parametrize("probe", ["on", "off"])
@pytest.mark.parametrize(("name", "fix"), [("blas.dll", "acme-blas>=1"), ("lt.dll", "lt.dll")])
def test_a_deleted_dll_is_the_one_named(rig, vendor, name, fix, probe):
    assert rig.load()["warnings"] == []
    (vendor / name).unlink()
    report = rig.diagnose(LLAMA_NATIVES_PROBE=probe)
    entry = backend(report, "acme")
    assert (entry["status"], entry["reason"]) == ("missing-dependency", f"{name} was not found")
    assert fix in entry["fix"]
    assert report["load"]["devices"] == ["CPU"]


def test_a_named_module_without_its_driver_raises(rig, prober, tmp_path):
    driver = vendor_dll(tmp_path / "absent/driver.dll", "driver")
    rig.add("acme", needs=driver, loader={"dependencies": [DRIVER]})
    error = rig.load(LLAMA_NATIVES_BACKENDS="acme")["error"]
    assert "acme was requested but cannot load: driver.dll was not found" in error
    assert DRIVER["fix"] in error


def test_a_truncated_vendor_dll_is_named_before_it_is_opened(rig, vendor):
    (vendor / "blas.dll").write_bytes((vendor / "blas.dll").read_bytes()[:2000])
    result = rig.load()
    assert "blas.dll is cut short" in result["warnings"][0]
    assert result["started"] == []


def test_an_export_with_the_vendors_runtime_needs_no_wheel(rig, vendor, tmp_path):
    rig.environment.llama("export", "--vendor", tmp_path / "out", env=rig.env)
    shutil.rmtree(vendor)
    assert rig.load(LLAMA_NATIVES_DIR=tmp_path / "out")["devices"] == ["ACME0", "CPU"]


def test_processes_that_start_together_share_one_probe(rig):
    fake = rig.add("acme")
    code = """
        import subprocess, sys
        command = [sys.executable, "-c", "import llama; llama.load(require='gpu')"]
        assert not any(child.wait() for child in [subprocess.Popen(command) for _ in range(4)])
    """
    rig.environment.run(code, env=rig.env)
    assert fake.probes == ["child.py"]
