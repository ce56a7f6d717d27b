"""What must hold for every row of natives.csv, most of which no test can build."""

import json
import re
from functools import cache

import pytest
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.tags import android_platforms, ios_platforms, mac_platforms

from llama_build.__main__ import main
from llama_build.errors import BuildError
from llama_build.job import plan_job
from llama_build.matrix.load import load_matrix
from llama_build.matrix.requirements import extras, vendor_requirements
from llama_build.matrix.rows import with_small_rows
from llama_build.project import Project
from llama_build.source.prepare import prepare_source
from llama_build.wheel.buildable import require_buildable, why_not_buildable
from llama_loader.system.host import Host
from support.environments import CHECKOUT

LOADED = load_matrix(Project(CHECKOUT))
RECIPES, MATRIX = LOADED.recipes, LOADED.rows
# What Python reports there, as sys_platform and platform_machine.
MACHINES = {
    "android-arm64": ("android", "aarch64"),
    "ios-arm64": ("ios", "iPhone13,2"),
    "linux-aarch64": ("linux", "aarch64"),
    "linux-s390x": ("linux", "s390x"),
    "linux-x86_64": ("linux", "x86_64"),
    "macos-arm64": ("darwin", "arm64"),
    "macos-x86_64": ("darwin", "x86_64"),
    "windows-arm64": ("win32", "ARM64"),
    "windows-x86_64": ("win32", "AMD64"),
}


@cache
def jobs():
    source = prepare_source(RECIPES)
    return {(row.platform.name, row.backend.name): plan_job(LOADED, row, source) for row in MATRIX}


def required_on(platform, requirements):
    values = dict(zip(("sys_platform", "platform_machine"), MACHINES[platform], strict=True))
    parts = (text.partition("; ") for text in requirements)
    return {name for name, _, marker in parts if not marker or Marker(marker).evaluate(values)}


@pytest.mark.parametrize("platform", MACHINES)
def test_an_extra_brings_its_module_exactly_where_there_is_one(platform):
    wheels = {row.name for row in with_small_rows(MATRIX) if row.platform.name == platform}
    for name, requirements in extras(Project(CHECKOUT), MATRIX).items():
        module = {f"llama-natives-{name}==1.0.0"} if name in wheels else set()
        assert required_on(platform, requirements) == {"llama-natives-cpu==1.0.0", *module}


def test_wheels_of_one_name_list_the_same_and_install_their_own_vendors_wheels():
    listed = {}
    for (platform, name), job in jobs().items():
        assert listed.setdefault(name, job.requirements) == job.requirements
        if job.row.backend.kind == "module":
            required = required_on(platform, job.requirements)
            assert required == {"llama-natives-cpu==1.0.0", *vendor_requirements(job.row)}
            assert len({Requirement(text).name for text in required}) == len(required)


def test_every_module_has_the_build_id_of_its_library_set():
    for (platform, _), job in jobs().items():
        assert job.build_id == jobs()[platform, "cpu"].build_id


def test_installers_know_the_tags_of_the_oldest_systems():
    def floor(platform):
        target = jobs()[platform, "cpu"].cmake["CMAKE_OSX_DEPLOYMENT_TARGET"]
        return tuple(map(int, target.split(".")))

    level = int(jobs()["android-arm64", "cpu"].cmake["ANDROID_PLATFORM"].partition("-")[2])
    newest = {
        "android-arm64": android_platforms(level, "arm64-v8a"),
        "ios-arm64": ios_platforms(floor("ios-arm64"), "arm64-iphoneos"),
        "macos-arm64": mac_platforms(floor("macos-arm64"), "arm64"),
        "macos-x86_64": mac_platforms(floor("macos-x86_64"), "x86_64"),
    }
    for platform, tags in newest.items():
        assert RECIPES.platforms[platform].tag == next(tags)


def test_a_variant_needs_the_same_of_the_cpu_on_every_platform():
    seen = {}
    for platform in RECIPES.platforms.values():
        for name, features in platform.variants.items() if len(platform.variants) > 1 else ():
            assert seen.setdefault(name, set(features)) == set(features), (platform.name, name)


@pytest.mark.parametrize(
    ("platform", "pattern"),
    [("linux-aarch64", "armv"), ("android-arm64", "android_"), ("macos-arm64", "apple_")],
)
def test_the_arm_variants_are_upstreams(upstream_source, platform, pattern):
    text = (upstream_source / "ggml/src/CMakeLists.txt").read_text()
    calls = re.findall(rf"ggml_add_cpu_backend_variant\(({pattern}.*)\)", text)
    spelling = {"DOTPROD": "asimddp", "FP16_VECTOR_ARITHMETIC": "asimdhp", "MATMUL_INT8": "i8mm"}
    theirs = {
        name: {spelling.get(flag, flag.lower()) for flag in flags} - {"nosve"}
        for name, *flags in map(str.split, calls)
    }
    assert {name: set(needs) for name, needs in jobs()[platform, "cpu"].variants.items()} == theirs


def test_another_compiler_replaces_the_platforms_build_settings():
    cpu, cuda = jobs()["windows-x86_64", "cpu"], jobs()["windows-x86_64", "cuda13"]
    assert (cpu.settings.build_host, cuda.settings.build_host) == ("linux-x86_64", "windows-x86_64")
    assert "zig" in repr(cpu.settings)
    assert "zig" not in repr(cuda.settings)
    assert "CMAKE_SYSTEM_NAME" not in cuda.cmake
    assert (
        cuda.settings.system_libraries
        == jobs()["windows-x86_64", "vulkan"].settings.system_libraries
    )
    assert {each.platform.name for each in cuda.toolchains} == {"windows-x86_64"}


def test_metal_is_in_the_library_set_of_apples_own_processors():
    for (platform, _), job in jobs().items():
        has_metal = "ggml-metal" in job.cmake["NATIVES_TARGETS"].split(";")
        assert has_metal == job.settings.is_on("GGML_METAL")
        assert has_metal == (platform in ("macos-arm64", "ios-arm64"))


def test_ios_has_neither_programs_nor_modules():
    job = jobs()["ios-arm64", "cpu"]
    assert job.cmake["NATIVES_TARGETS"] == "ggml-base;ggml;llama;mtmd;ggml-metal;ggml-cpu"
    assert not job.settings.is_on("GGML_BACKEND_DL")
    assert job.row.backend.on(job.row.platform).bundled == {}


def test_every_row_has_runners_and_a_cross_build_is_smoked_on_its_platform(capsys):
    assert main(["matrix", "--json"]) == 0
    rows = {(row["platform"], row["backend"]): row for row in json.loads(capsys.readouterr().out)}
    assert all(row["runner"] and row["smoke_runner"] for row in rows.values())
    windows = rows["windows-x86_64", "cpu"]
    assert windows["runner"].startswith("ubuntu-")
    assert windows["smoke_runner"].startswith("windows-")
    assert rows["windows-x86_64", "cuda12"]["runner"].startswith("windows-")


@pytest.mark.parametrize("platform", ["linux-aarch64", "windows-x86_64", "musllinux-x86_64"])
def test_a_machine_that_cannot_run_its_own_toolchain_is_told_where_to_build(platform, monkeypatch):
    job = jobs()[platform, "cpu"]
    monkeypatch.setattr("llama_build.wheel.buildable.detect_host", lambda: Host("linux", "x86_64"))
    assert why_not_buildable(job) is None
    monkeypatch.setattr("llama_build.wheel.buildable.detect_host", lambda: Host.of(platform))
    with pytest.raises(BuildError, match=f"runs on linux-x86_64, and this machine is {platform}"):
        require_buildable(job)
    assert f"`llama-build wheel cpu --platform {platform}`" in why_not_buildable(job)
