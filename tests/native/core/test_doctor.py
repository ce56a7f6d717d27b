"""`llama doctor`. That it agrees with `load()` is checked by every use of `diagnose`."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from llama_loader.formats.manifest import record_of
from support.directory_fixtures import (
    after_mounting,
    compile_library,
    named,
    read_manifest_json,
    replace_bytes,
    vulkan_environment,
)
from support.environments import backend, copy_natives, edit_manifest

__all__ = ["vulkan_environment"]


def test_one_screen_says_what_the_json_says(vulkan_environment):
    env = {"LLAMA_NATIVES_BACKEND": "cpu", "LD_LIBRARY_PATH": "/nowhere"}
    report = vulkan_environment.diagnose(env=env)
    folder = vulkan_environment.site_packages / "llama_natives_cpu"
    manifest, host, library = read_manifest_json(folder), report["host"], report["library"]
    assert (library["directory"], library["origin"]) == (str(folder), "sys.path")
    assert library["version"] == manifest["version"]
    assert library["commit"] == manifest["upstream"]["commit"]
    assert library["patches"] == [patch["name"] for patch in manifest["patches"]]
    assert library["cpu_variant"] == report["load"]["cpu_variant"]
    assert host["libc"] == os.confstr("CS_GNU_LIBC_VERSION")
    loaded = [entry["name"] for entry in report["backends"] if entry["status"] == "loaded"]
    assert [*loaded, "cpu"] == report["load"]["backends"]

    screen = vulkan_environment.llama("doctor", env=env).stdout
    assert len(screen.splitlines()) <= 30
    for fact in (
        *(host[key] for key in ("python", "os", "libc")),
        *host["cpu_features"],
        *(library[key] for key in ("directory", "cpu_variant", "cpu_variant_reason")),
        library["commit"][:12],
        f"{len(library['patches'])}, which --json names",
        *(
            entry[key]
            for entry in report["backends"]
            for key in ("name", "status", "reason", "fix")
        ),
        "LD_LIBRARY_PATH=/nowhere",
        "LLAMA_NATIVES_BACKEND is not a setting. Did you mean LLAMA_NATIVES_BACKENDS?",
    ):
        assert fact in screen


def test_a_bad_setting_still_gets_a_report(cpu_environment):
    report = cpu_environment.diagnose(env={"LLAMA_NATIVES_PROBE": "perhaps"})
    assert "LLAMA_NATIVES_PROBE='perhaps' is not valid" in report["problems"][0]
    screen = cpu_environment.llama("doctor", env={"LLAMA_NATIVES_PROBE": "perhaps"}, status=1)
    assert report["problems"][0] in screen.stdout


def test_modules_beside_the_named_folder_are_pointed_out(vulkan_environment):
    site = vulkan_environment.site_packages
    report = vulkan_environment.diagnose(env=named(site / "llama_natives_cpu/libllama.so"))
    assert [entry["name"] for entry in report["backends"]] == ["rpc"]
    assert "llama_natives_vulkan is beside the named folder" in report["notes"][0]
    assert f"LLAMA_NATIVES_DIR={site}" in report["notes"][0]


def on_a_terminal(environment, **env):
    reader, writer = pty.openpty()
    with open(reader, "rb", buffering=0) as terminal, open(writer, "wb") as output:
        command = [environment.python, "-m", "llama", "doctor"]
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
        subprocess.run(command, stdout=output, env=env, check=True)
        screen = b""
        while b"the natives load" not in screen:
            screen += terminal.read(4096)
    return screen


def test_colour_only_on_a_terminal(cpu_environment):
    assert b"\x1b[32m" in on_a_terminal(cpu_environment)
    assert b"\x1b" not in on_a_terminal(cpu_environment, NO_COLOR="1")
    assert "\x1b" not in cpu_environment.llama("doctor").stdout


def test_a_reader_that_leaves_is_no_error(cpu_environment):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as output:
        command = [cpu_environment.python, "-m", "llama", "doctor"]
        assert subprocess.run(command, stdout=output, stderr=subprocess.PIPE).stderr == b""


def test_a_manifest_cannot_write_control_codes(plain_environment, vulkan_environment, tmp_path):
    copy_natives(vulkan_environment.site_packages, tmp_path)
    text = "x\x1b[2J\x07\x9b\r\u202e\ud800"
    changes = {"version": text, "upstream": {"commit": text, "version": text}}
    patches = [{"name": text, "sha256": text}]
    edit_manifest(tmp_path / "llama_natives_cpu", abi=text, patches=patches, **changes)
    edit_manifest(tmp_path / "llama_natives_vulkan", build_id=text, **changes)
    for unchecked in ("0", "1"):
        options = {"env": named(tmp_path, unchecked=unchecked), "status": None}
        for result in (
            plain_environment.llama("doctor", **options),
            plain_environment.llama("export", tmp_path / "out", **options),
            plain_environment.run("import llama; llama.load()", **options),
        ):
            output = result.stdout + result.stderr
            assert "x\\x1b[2J" in output
            assert output.replace("\n", "").isprintable()


def test_verify_finds_a_changed_byte_that_loading_does_not(plain_environment, natives_dir):
    env = named(natives_dir)
    plain_environment.llama("doctor", "--verify", env=env)
    path = natives_dir / "llama_natives_cpu/libllama.so"
    replace_bytes(path, b"failed to load model", b"failed to load modem")
    plain_environment.llama("doctor", env=env)
    result = plain_environment.llama("doctor", "--verify", "--json", env=env, status=1)
    (problem,) = json.loads(result.stdout)["problems"]
    assert problem.startswith(f"{path} does not have the SHA-256")


def test_it_survives_natives_that_crash(plain_environment, natives_dir):
    folder = natives_dir / "llama_natives_cpu"
    source = "__attribute__((constructor)) void crash(void) { *(volatile int *) 0 = 0; }"
    record = vars(record_of(compile_library(folder / "libmtmd.so", source)))
    edit_manifest(folder, files={**read_manifest_json(folder)["files"], "libmtmd.so": record})
    result = plain_environment.llama("doctor", "--json", env=named(natives_dir), status=1)
    report = json.loads(result.stdout)
    assert "does not survive: it died of signal 11" in report["problems"][0]
    assert report["library"]["directory"] == str(folder)


def test_it_probes_afresh_and_updates_the_cache(vulkan_environment):
    def warning():
        return vulkan_environment.run("import llama; llama.load()", env=env).stderr

    env = {"VK_ICD_FILENAMES": "/nowhere.json", "VK_DRIVER_FILES": "/nowhere.json"}
    assert "goes unused" in warning()
    (file,) = Path(os.environ["LLAMA_NATIVES_CACHE"]).rglob("*.json")
    cached = json.loads(file.read_text())
    cached["defect"].update(status="crashed", reason="an old story")
    file.write_text(json.dumps(cached))
    assert "an old story" in warning()
    report = json.loads(vulkan_environment.llama("doctor", "--json", env=env).stdout)
    assert backend(report, "vulkan")["status"] != "crashed"
    assert backend(report, "vulkan")["reason"] in warning()


@pytest.mark.parametrize("vendor", ["10de", "1002"])
def test_a_gpu_without_a_module_gets_the_command(
    cpu_environment, vulkan_environment, tmp_path, vendor
):
    for address, kind in (("0000:01:00.0", "0x030200"), ("0000:01:00.1", "0x040300")):
        (tmp_path / address).mkdir()
        for name, value in {"class": kind, "vendor": f"0x{vendor}", "device": "0x2330"}.items():
            (tmp_path / address / name).write_text(f"{value}\n")
    if not os.path.isdir("/sys/bus/pci/devices"):
        pytest.skip("needs a kernel that lists PCI devices")
    prefix = after_mounting(["mount", "--bind", tmp_path, "/sys/bus/pci/devices"])
    report = cpu_environment.diagnose(prefix=prefix)
    (note,) = report["notes"]
    assert f"The GPU {vendor}:2330 at 0000:01:00.0 has no module installed" in note
    assert "install its driver, or in a container, pass the GPU in" in note
    assert "Then run: llama install" in note
    assert report["gpu"] == f"nothing installed can use {vendor}:2330 at 0000:01:00.0"
    assert vulkan_environment.diagnose(prefix=prefix)["notes"] == []
