"""Whatever a module does in its probe, the user's process goes on."""
# ruff: noqa: F811

import os
import signal
import subprocess

import pytest

from support.environments import backend
from support.fake_modules import LOAD, is_alive, prober, rig, wait_until  # noqa: F401

SHORT = {"LLAMA_NATIVES_PROBE_TIMEOUT": "0.3"}


@pytest.mark.parametrize(
    ("behaviour", "status", "words"),
    [
        ("abort", "crashed", "no kernel image is available"),
        ("abort-on-opening", "crashed", "signal 6"),
        ("exit", "crashed", "ended early"),
        ("miscompute", "wrong-result", "wrongly"),
        ("nan", "wrong-result", "wrongly"),
        ("busy", "no-device", "busy or out of memory"),
        ("no-device", "no-device", "found no device"),
        ("flood", "crashed", "MB of output"),
    ],
)
def test_a_bad_module_gets_its_status_and_the_model_runs(
    rig, prober, tiny_model, behaviour, status, words
):
    fake = rig.add("fake", behaviour)
    result = rig.load(tiny_model)
    assert result["on"] == ["CPU"]
    assert result["text"]
    (warning,) = result["warnings"]
    assert words in warning
    assert "fix:" in warning
    assert [program for _, program in fake.opened] == [prober]

    report = rig.diagnose(LLAMA_NATIVES_BACKENDS="fake")
    assert backend(report, "fake")["status"] == status
    assert words in report["load"]["error"]


def test_a_module_that_is_wrong_in_one_part_of_a_transformer_is_not_used(rig):
    fake = rig.add("fake")
    products = ("f16-batch", "q4_K-batch", "q4_K-token", "q6_K-token", "q4_0-token", "q8_0-token")
    for part, ending in {
        "flash": "wrongly with flash attention.",
        "softmax": "wrongly without flash attention.",
        "strides": "wrongly without flash attention.",
        **dict.fromkeys(products, "wrongly."),
    }.items():
        fake.does(f"miscompute-{part}")
        result = rig.load(LLAMA_NATIVES_CACHE=rig.folder / part)
        assert result["devices"] == ["CPU"], part
        assert f"FAKE0 (The fake GPU) computed a transformer {ending}" in result["warnings"][0]


def test_a_module_is_not_given_what_it_does_not_support(rig):
    fake = rig.add("fake")
    for part in ("FLASH_ATTN_EXT", "SOFT_MAX", "ROPE", "q4_K"):
        fake.does(f"lacks-{part}")
        result = rig.load(LLAMA_NATIVES_CACHE=rig.folder / part)
        assert (result["devices"], result["warnings"]) == (["FAKE0", "CPU"], []), part


def test_a_working_module_computes_the_model(rig, prober, tiny_model):
    fake = rig.add("fake")
    on_gpu = rig.load(tiny_model, LLAMA_NATIVES_CPU="x64")
    on_cpu = rig.load(tiny_model, LLAMA_NATIVES_CPU="x64", LLAMA_NATIVES_BACKENDS="cpu")
    assert (on_gpu["on"], on_cpu["on"], on_gpu["warnings"]) == (["FAKE0"], ["CPU"], [])
    assert on_gpu["text"] == on_cpu["text"]
    assert fake.probes == [prober]
    assert backend(rig.diagnose(), "fake")["devices"] == ["FAKE0: The fake GPU"]


def test_a_driver_may_log_megabytes(rig, prober):
    rig.add("fake", "chatter")
    assert rig.load()["devices"] == ["FAKE0", "CPU"]


def test_a_module_that_hangs_times_out_and_the_model_runs(rig, prober, tiny_model):
    fake = rig.add("fake", "hang")
    result = rig.load(tiny_model, **SHORT)
    assert result["on"] == ["CPU"]
    assert "LLAMA_NATIVES_PROBE_TIMEOUT" in result["warnings"][0]
    assert backend(rig.diagnose(**SHORT), "fake")["status"] == "timeout"
    wait_until(lambda: not any(is_alive(pid) for pid, _ in fake.opened))


def test_only_the_bad_device_of_a_module_is_left_out(rig, prober):
    rig.add("fake", "miscompute-on-last", ["A0|Good", "A1|Bad"])
    for result in (rig.load(), rig.load()):
        assert result["devices"] == ["A0", "CPU"]
        (warning,) = result["warnings"]
        what = "transformer" if prober == "child.py" else "matrix product"
        assert f"A1 (Bad) computed a {what} wrongly" in warning


def test_a_device_that_is_only_listed_is_left_out_without_a_warning(rig, prober):
    rig.add("fake", "list-last-only", ["A0|Selected", "A1|Other"])
    for result in (rig.load(), rig.load()):
        assert (result["devices"], result["warnings"]) == (["A0", "CPU"], [])


def test_a_module_of_another_build_is_never_opened(rig, tiny_model):
    fake = rig.add("fake", build_id="0123456789abcdef")
    result = rig.load(tiny_model)
    assert result["on"] == ["CPU"]
    assert "0123456789ab" in result["warnings"][0]
    assert backend(rig.diagnose(), "fake")["status"] == "mismatch"
    assert fake.opened == []


@pytest.mark.parametrize("option", ["-DAPI_VERSION=1", "-DNEEDS=ggml_of_the_future"])
@pytest.mark.parametrize("probe", ["on", "off"])
def test_another_build_under_our_build_id_is_a_mismatch(rig, prober, option, probe):
    rig.add("fake", options=[option])
    report = rig.diagnose(LLAMA_NATIVES_PROBE=probe)
    assert backend(report, "fake")["status"] == "mismatch"
    assert report["load"]["devices"] == ["CPU"]


@pytest.mark.parametrize(("behaviour", "devices"), [("abort", []), ("work", ["FAKE0"])])
def test_a_host_that_ignores_sigchld_gets_the_same_result(rig, prober, behaviour, devices):
    rig.add("fake", behaviour)
    result = rig.load(before="import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)")
    assert result["devices"] == [*devices, "CPU"]


def test_the_probe_imports_nothing_from_the_working_directory_or_pythonpath(rig, tmp_path):
    rig.helper.chmod(0o644)
    fake = rig.add("fake")
    folder = tmp_path / "work"
    folder.mkdir()
    # Only child.py imports this module.
    (folder / "resource.py").write_text("raise SystemExit('imported')")
    result = rig.load(cwd=folder, PYTHONPATH=f"{rig.root}:{folder}")
    assert (result["devices"], fake.probes) == (["FAKE0", "CPU"], ["child.py"])


def test_an_executable_that_is_not_python_is_never_started(rig, prober, tmp_path):
    host = tmp_path / "application"
    host.write_text(f"#!/bin/sh\ntouch {tmp_path}/restarted\n")
    host.chmod(0o755)
    fake = rig.add("fake")
    result = rig.load(before=f"import sys; sys.executable = {str(host)!r}")
    assert (result["devices"], fake.probes) == (["FAKE0", "CPU"], [prober])
    assert not (tmp_path / "restarted").exists()


def test_python_takes_over_from_a_helper_that_cannot_start(rig):
    rig.helper.write_bytes(b"#!/bin/sh\nexit 127\n".ljust(rig.helper.stat().st_size))
    fake = rig.add("fake", loader={"whole_models": True})
    assert (rig.load()["devices"], fake.probes) == (["FAKE0", "CPU"], ["child.py"])


def test_the_helper_takes_over_where_there_is_no_python(rig):
    fake = rig.add("fake", "miscompute-flash")
    result = rig.load(before="import sys; sys.frozen = True")
    assert (result["devices"], fake.probes) == (["FAKE0", "CPU"], ["llama-probe"])
    # It tries less, so its result does not stand for Python's.
    assert rig.load()["devices"] == ["CPU"]


def test_a_module_that_cannot_be_probed_stays_shut(rig, tiny_model):
    rig.helper.chmod(0o644)
    fake = rig.add("fake")
    frozen = "import sys; sys.frozen = True"
    (warning,) = rig.load(before=frozen)["warnings"]
    assert "no probe could be started" in warning
    assert "LLAMA_NATIVES_PROBE=off" in warning
    doctor = f"{frozen}\nfrom llama_loader import internal; print(internal.doctor_report())"
    assert "'status': 'unprobed'" in rig.environment.run(doctor, env=rig.env).stdout
    assert fake.opened == []
    assert rig.load(before=frozen, LLAMA_NATIVES_PROBE="off")["devices"] == ["FAKE0", "CPU"]
    assert rig.load(tiny_model)["on"] == ["FAKE0"]


def test_a_grandchild_neither_holds_up_the_probe_nor_outlives_it(rig, prober):
    # Being superseded, the second module runs in its probe alone.
    rig.add("first", loader={"family": "one", "priority": 2})
    fake = rig.add("second", "grandchild", loader={"family": "one"})
    result = rig.load(LLAMA_NATIVES_PROBE_TIMEOUT="1000")
    assert (result["devices"], fake.probes) == (["FIRST0", "CPU"], [prober])
    wait_until(lambda: not is_alive(int((fake.state / "grandchild").read_text())))


def start_loading(rig):
    env = {**os.environ, "PYTHONPATH": str(rig.root), "LLAMA_NATIVES_PROBE_TIMEOUT": "1000"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts background jobs with SIGINT ignored.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){LOAD}"
    return subprocess.Popen([rig.environment.python, "-c", code], env=env, **pipes)


def test_ctrl_c_ends_the_probe_and_its_children(rig, prober):
    fake = rig.add("fake", "grandchild-and-hang")
    note = fake.state / "grandchild"
    with start_loading(rig) as process:
        wait_until(lambda: note.exists() and note.read_text())
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate()[1]
    wait_until(lambda: not is_alive(int(note.read_text())) and not is_alive(fake.opened[0][0]))


def test_ctrl_c_while_the_probe_is_starting_leaves_no_process(rig):
    fake = rig.add("fake", "grandchild-and-hang")
    note = fake.state / "grandchild"
    code = """
        import os, signal, subprocess, sys, time, llama

        class Interrupted(subprocess.Popen):
            def __init__(self, *arguments, **options):
                super().__init__(*arguments, **options)
                while not (os.path.exists(sys.argv[1]) and os.path.getsize(sys.argv[1])):
                    time.sleep(0.01)
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        subprocess.Popen = Interrupted
        llama.load()
    """
    assert "KeyboardInterrupt" in rig.environment.run(code, note, env=rig.env, status=None).stderr
    wait_until(lambda: not is_alive(int(note.read_text())))


def test_the_probe_dies_with_a_killed_host(rig, prober):
    fake = rig.add("fake", "hang")
    with start_loading(rig) as process:
        wait_until(lambda: fake.opened)
        process.kill()
    wait_until(lambda: not is_alive(fake.opened[0][0]))


def test_modules_are_probed_side_by_side(rig):
    fakes = [rig.add(name, "wait") for name in ("one", "two", "three")]
    with start_loading(rig) as process:
        try:
            wait_until(lambda: all(fake.opened for fake in fakes))
            assert all(is_alive(fake.opened[0][0]) for fake in fakes)
        finally:
            for fake in fakes:
                (fake.state / "go").touch()
        assert '["ONE0", "THREE0", "TWO0", "CPU"]' in process.communicate()[0]


def test_backends_cpu_opens_no_module_and_starts_no_process(rig):
    fake = rig.add("fake", "abort-on-opening")
    result = rig.load(LLAMA_NATIVES_BACKENDS="cpu")
    assert (result["started"], result["warnings"], fake.opened) == ([], [], [])
    assert not [path for path in result["mapped"] if "ggml-rpc" in path]
    assert backend(rig.diagnose(LLAMA_NATIVES_BACKENDS="cpu"), "fake")["status"] == "filtered"


def test_probe_off_starts_no_process(rig):
    fake = rig.add("fake")
    result = rig.load(LLAMA_NATIVES_PROBE="off")
    assert (result["devices"], result["started"], fake.probes) == (["FAKE0", "CPU"], [], [])


@pytest.mark.parametrize("probe", ["on", "off"])
def test_require_gpu_turns_a_fall_to_the_cpu_into_an_error(rig, probe):
    settings = {"LLAMA_NATIVES_REQUIRE": "gpu", "LLAMA_NATIVES_PROBE": probe}
    assert "A GPU is required" in rig.diagnose(**settings)["load"]["error"]
    rig.add("absent", "no-device")
    assert "absent: it found no device" in rig.diagnose(**settings)["load"]["error"]
    rig.add("fake")
    assert rig.diagnose(**settings)["load"]["devices"] == ["FAKE0", "CPU"]
