"""`llama check` gives the right verdict, and a record that the builder reads."""
# ruff: noqa: F811

import getpass
import json
import platform
import shutil
from types import SimpleNamespace

import pytest

from llama_build.generate.evidence import read_evidence
from support.fake_modules import rig  # noqa: F401


def check(rig, *arguments, status, **env):
    result = rig.environment.llama("check", *arguments, env=rig.env | env, status=status)
    assert "Traceback" not in result.stdout + result.stderr
    return result.stdout


def report_of(rig, *arguments, status, **env):
    return json.loads(check(rig, "--json", *arguments, status=status, **env))


def test_a_gpu_that_agrees_gets_a_record_with_nothing_private(rig, tiny_model, tmp_path):
    fake, out = rig.add("cuda13"), tmp_path / "docs/evidence"
    model = shutil.copy(tiny_model, tmp_path / "secret plan.gguf")
    output = check(rig, "--out", out, model, status=0)
    assert output.splitlines()[-1] == "PASS: every GPU agrees with the CPU"
    assert {path.name for path in out.iterdir()} == {
        "linux-x86_64.cpu.json",
        "linux-x86_64.cuda13.json",
    }
    for text in (path.read_text() for path in out.iterdir()):
        for private in ("secret", "/", f'"{getpass.getuser()}"', f'"{platform.node()}"'):
            assert private not in text

    named = SimpleNamespace
    row = named(platform=named(name="linux-x86_64"), name="cuda13")
    evidence = read_evidence(named(root=tmp_path), row)
    manifest = json.loads(fake.path.with_name("natives.json").read_text())
    assert (evidence.level, evidence.ran_on) == ("run", ("The cuda13 GPU",))
    assert (evidence.build_id, evidence.recipe_id) == (manifest["build_id"], manifest["recipe_id"])
    for device in json.loads((out / "linux-x86_64.cuda13.json").read_text())["devices"]:
        assert min(device["speeds"][way]["generation"] for way in ("Model", "bench")) > 0


def test_a_driver_that_offers_the_cpu_is_only_emulated(rig, tiny_model):
    code = "import llama; print(llama.load().devices[-1].description)"
    cpu = rig.environment.run(code, env=rig.env).stdout.strip()
    rig.add("fake", devices=[f"SYCL0|{cpu}"], loader={"software_devices": ["{cpu}"]})
    records = report_of(rig, tiny_model, status=0)["evidence"]
    assert [record["level"] for record in records.values()] == ["run", "emulated"]


def test_a_module_that_the_probe_finds_wrong_in_attention_fails(rig, tiny_model):
    rig.add("fake", "miscompute-flash")
    report = report_of(rig, tiny_model, status=1)
    assert "computed a transformer wrongly with flash attention" in report["problems"][0]
    assert report["evidence"]["linux-x86_64.fake"]["level"] == "built"


def test_a_module_that_is_wrong_only_in_attention_fails(rig):
    # Its probe only multiplies.
    fake = rig.add("fake", loader={"whole_models": True})
    for behaviour, way in (("miscompute-flash", "with"), ("miscompute-softmax", "without")):
        fake.does(behaviour)
        report = report_of(rig, status=1)
        failure = f"its logits are wrong {way} flash attention, for F16, Q8_0, Q4_0, Q4_K_M"
        assert [device["failure"] for device in report["devices"]] == ["", failure]
        record = report["evidence"]["linux-x86_64.fake"]
        assert (record["level"], record["ran_on"]) == ("built", [])
        assert record["limit"].endswith(failure)


def test_a_device_that_fails_on_models_fails_alone(rig, tiny_model):
    for name, behaviour in {"a": "abort-on-models", "b": "miscompute-models", "c": "work"}.items():
        rig.add(name, behaviour)
    report = report_of(rig, tiny_model, status=1)
    assert [record["level"] for record in report["evidence"].values()] == [
        "run",
        "built",
        "built",
        "run",
    ]
    aborted, wrong = report["problems"]
    assert aborted.startswith("A0: the model did not run. Its process died of signal 6")
    assert wrong.startswith("B0: its logits are wrong")


def test_the_cpu_alone_passes_and_says_so_unless_a_gpu_was_wanted(rig, tiny_model):
    assert check(rig, tiny_model, status=0).splitlines()[-1].startswith("PASS, on the CPU alone")
    assert "A GPU is required" in check(rig, status=1, LLAMA_NATIVES_REQUIRE="gpu")


def test_a_damaged_file_fails_before_any_device_runs(rig):
    fake = rig.add("fake")
    fake.path.write_bytes(fake.path.read_bytes().replace(b"no kernel image", b"NO KERNEL IMAGE"))
    report = report_of(rig, status=1)
    assert (report["devices"], "libggml-fake.so" in report["problems"][0]) == ([], True)
    assert {record["level"] for record in report["evidence"].values()} == {"built"}


@pytest.mark.parametrize(
    ("name", "words"), [("absent", "No such file"), ("pyvenv.cfg", "not a GGUF")]
)
def test_a_wrong_model_is_refused(plain_environment, name, words):
    assert words in plain_environment.llama("check", name, status=1).stderr


def test_without_natives_it_says_what_to_install(plain_environment, tmp_path):
    output = plain_environment.llama("check", "--out", tmp_path, status=1).stdout
    assert "llama install" in output
    assert "No evidence was written" in output
