"""What the loader plans on platforms that are not at hand, from real small libraries."""

import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from llama._model.check.byte_order import check_arguments
from llama_loader import NativesError
from llama_loader.find import search
from llama_loader.find.inventory import CORE_LIBRARIES
from llama_loader.formats.catalog import catalog
from llama_loader.formats.manifest import Manifest, record_of
from llama_loader.loading import probed_plan
from llama_loader.settings import Settings
from llama_loader.system import host
from llama_loader.system.host import Host
from support.tiny_binaries import Linker


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    return Linker(tmp_path_factory.mktemp("libraries"))


@pytest.fixture
def natives(linker, tmp_path, monkeypatch):
    """Writes a library set of `platform`, and returns a function that plans its load."""

    def write(platform, extra, variants):
        target, folder = Host.of(platform), tmp_path / "llama_natives_cpu"
        folder.mkdir()
        # zig cannot link for iOS without Apple's SDK.
        kin = platform.replace("ios", "macos")
        base = linker.link(kin, target.library("ggml-base"), exports=("ggml_init",))
        other = linker.link(kin, target.library("ggml"), imports=("ggml_init",), needs=(base,))
        for name in (*map(target.library, CORE_LIBRARIES), *extra):
            shutil.copy(base if name == base.name else other, folder / name)
        files = {path.name: record_of(path) for path in folder.iterdir()}
        identity = ("cpu", "library", "1.0.0", platform, catalog().abi, "b", "c", "v", ())
        (folder / "natives.json").write_text(Manifest(*identity, files, {}, variants).to_json())

        def plan(*features, **settings):
            machine = Host(target.system, target.architecture, cpu_features=frozenset(features))
            monkeypatch.setattr(search, "detect_host", lambda: machine)
            return probed_plan(Settings(directory=tmp_path, **settings))

        return folder, plan

    return write


@pytest.mark.parametrize(
    ("system", "machine", "extra", "expected"),
    [
        ("darwin", "arm64", {}, "macos-arm64"),
        ("android", "aarch64", {"getandroidapilevel": int}, "android-arm64"),
        ("linux", "aarch64", {"getandroidapilevel": int}, "android-arm64"),
        ("ios", "iPhone13,2", {"_multiarch": "arm64-iphoneos"}, "ios-arm64"),
        ("ios", "arm64", {"_multiarch": "arm64-iphonesimulator"}, "ios-arm64-simulator"),
        ("win32", "", {"version": "3.13.0 [MSC v.1941 64 bit (ARM64)]"}, "windows-arm64"),
        ("win32", "", {"version": "3.13.0 [MSC v.1941 32 bit (Intel)]"}, "windows-x86"),
    ],
)
def test_the_host_is_named_as_the_matrix_does(monkeypatch, system, machine, extra, expected):
    info = {"maxsize": 2**63, "implementation": SimpleNamespace(**extra), **extra}
    monkeypatch.setattr(host, "sys", SimpleNamespace(platform=system, **info))
    monkeypatch.setattr(host, "os", SimpleNamespace(uname=lambda: SimpleNamespace(machine=machine)))
    monkeypatch.setattr(host, "cpu_features", lambda _: frozenset())
    assert host.detect_host().platform == expected


def test_a_cpu_below_the_oldest_variant_is_told_what_it_lacks(natives):
    variants = catalog().variants("linux-s390x")
    _, plan = natives("linux-s390x", [f"libggml-cpu-{name}.so" for name in variants], variants)
    assert plan("vxe2").variant.name == "z15"
    assert "for z15 this CPU or its system lacks vxe2" in plan().error
    assert "use a newer CPU" in plan().error


@pytest.mark.parametrize("file", ["ggml-cpu.dll", "ggml-cpu-armv8.dll"])
def test_an_only_variant_needs_no_name_in_its_file(natives, file):
    folder, plan = natives("windows-arm64", [file], {"armv8": ()})
    assert (plan().variant.name, plan().variant.path) == ("armv8", folder / file)


def test_a_module_of_another_platforms_library_set_is_not_offered(natives):
    _, plan = natives("linux-x86_64", ["libggml-cpu-x64.so"], {"x64": ()})
    assert "no metal build exists for linux-x86_64" in plan(backends=frozenset(["metal"])).error


def test_on_ios_the_backends_are_linked_in_and_signed_anew(natives):
    folder, plan = natives("ios-arm64", ["libggml-cpu.dylib", "libggml-metal.dylib"], {"armv8": ()})
    with (folder / "libllama.dylib").open("ab") as file:
        file.write(b"a signature")
    assert (plan().error, plan().variant.path, plan().decisions) == ("", None, ())
    assert plan(require="gpu").error == ""
    (folder / "libggml-cpu.dylib").unlink()
    assert "libggml-cpu.dylib is missing" in plan().error


def test_on_ios_no_child_is_started_for_a_module(natives, monkeypatch):
    folder, plan = natives("ios-arm64", ["libggml-cpu.dylib", "libggml-vulkan.so"], {"arm64": ()})
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("it started a process"))
    assert [(d.module.path.parent, d.status) for d in plan().decisions] == [(folder, "unprobed")]


def test_on_a_mac_only_a_frozen_application_may_change_a_librarys_size(natives, monkeypatch):
    folder, plan = natives("macos-arm64", ["libggml-cpu-apple_m1.so"], {"apple_m1": ()})
    with (folder / "libllama.dylib").open("ab") as file:
        file.write(b"a signature")
    assert "bytes instead of" in plan().error
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert plan().error == ""


@pytest.mark.skipif(os.name == "nt", reason="needs paths without a colon")
@pytest.mark.parametrize("system", ["musllinux", "linux"])
def test_on_musl_another_ggml_on_the_library_path_is_refused(
    natives, tmp_path, monkeypatch, system
):
    folder, plan = natives(f"{system}-x86_64", ["libggml-cpu-x64.so"], {"x64": ()})
    (tmp_path / "other").mkdir()
    other = shutil.copy(folder / "libggml-base.so", tmp_path / "other")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{folder}:{tmp_path / 'other'}")
    assert plan().error == ""
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/nowhere:{tmp_path / 'other'}:{folder}")
    assert (f"musl would use {other}" in plan().error) == (system == "musllinux")


def test_a_model_of_the_other_byte_order_is_refused_before_a_tool_starts(tmp_path):
    other = {"little": "big", "big": "little"}[sys.byteorder]
    for order in (sys.byteorder, other):
        (tmp_path / order).write_bytes(b"GGUF" + (3).to_bytes(4, order) + bytes(16))
    check_arguments(["-m", str(tmp_path / sys.byteorder), "-p", "\0", str(tmp_path)])
    with pytest.raises(NativesError, match=f"is a {other}-endian model"):
        check_arguments(["-m", str(tmp_path / other)])
