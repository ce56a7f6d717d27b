"""The Linux wheels of other architectures and of musl, and the smoke of every emulated row."""
# ruff: noqa: F811

import json
from dataclasses import replace

import pytest

from support.directory_fixtures import refusal
from support.emulated import Emulated, machines
from support.smoke_fixtures import smoke_checkout  # noqa: F401


@pytest.fixture(scope="module")
def s390x(wheels, tmp_path_factory):
    return Emulated(machines(wheels, "linux-s390x")[0], tmp_path_factory.mktemp("s390x"), wheels)


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("platform", "places"),
    [
        ("windows-x86_64", ["wine"]),
        ("windows-arm64", ["wine on qemu"]),
        ("musllinux-x86_64", ["ld-musl"]),
        ("linux-s390x", ["(z15)"]),
        ("linux-aarch64", ["cortex-a53 (armv8.0_1)", "neoverse-n1 (armv8.2_2)", "max (armv9.2_2)"]),
    ],
)
def test_a_smoke_generates_the_reference_text(smoke_checkout, wheels, smollm2, platform, places):
    machines(wheels, platform)
    words = ("smoke", "cpu", "--platform", platform, "--wheels", wheels, "--model", smollm2)
    level = "run" if platform.startswith("musl") else "emulated"
    assert smoke_checkout.llama_build(*words, timeout=3600).stdout == f"{platform} cpu {level}\n"
    record = json.loads((smoke_checkout.root / f"docs/evidence/{platform}.cpu.json").read_text())
    assert all(part in place for part, place in zip(places, record["ran_on"], strict=True))
    assert record["ran_with"] == ("tools" if platform == "windows-arm64" else "loader")


def test_forcing_an_arm_variant_that_cannot_run_is_an_error(wheels, tmp_path):
    oldest = Emulated(machines(wheels, "linux-aarch64")[0], tmp_path, wheels)
    error = refusal(oldest, env={"LLAMA_NATIVES_CPU": "armv8.2_2"})
    assert "lacks asimddp, asimdhp" in error


def test_a_mainframe_before_the_z15_is_told_so(s390x, monkeypatch):
    prefix = tuple("max,vxeh2=off" if word == "max" else word for word in s390x.machine.prefix)
    monkeypatch.setattr(s390x, "machine", replace(s390x.machine, prefix=prefix))
    assert "for z15 this CPU or its system lacks vxe2" in refusal(s390x)


def test_a_big_endian_host_refuses_a_little_endian_model(s390x, tiny_model):
    expected = "is a little-endian model, and this machine is big-endian"
    code = "import sys, llama; llama.Model(sys.argv[1])"
    assert expected in s390x.run(code, tiny_model, status=1).stderr.partition("ModelError")[2]
    result = s390x.llama("completion", "-m", tiny_model, status=1)
    assert expected in result.stderr
    assert "Traceback" not in result.stderr
