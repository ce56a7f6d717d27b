"""From a row and options to a job: versions, CMake options, requirements and build_id."""

from dataclasses import replace

import pytest
from packaging.markers import Marker

from llama_build.__main__ import main
from llama_build.job import Options, plan_job
from llama_build.matrix.build_settings import BuildSettings
from llama_build.matrix.load import load_matrix
from llama_build.project import Project
from llama_build.source.prepare import prepare_source
from llama_build.wheel.folder import outranking
from llama_loader.system.host import Host
from support.environments import CHECKOUT

MATRIX = load_matrix(Project(CHECKOUT))
RECIPES = MATRIX.recipes
ROWS = {row.backend.name: row for row in MATRIX.rows if row.platform.name == "linux-x86_64"}


def job(row, source=None, **options):
    source = source or prepare_source(RECIPES)
    return plan_job(MATRIX, row, source, Options(**options))


def with_cmake(row, **cmake):
    common = replace(
        row.backend.common, settings=row.backend.common.settings + BuildSettings(cmake=cmake)
    )
    return replace(row, backend=replace(row.backend, common=common))


def test_the_recipe_lists_upstreams_variants(upstream_source):
    text = (upstream_source / "ggml/src/CMakeLists.txt").read_text()
    x86 = text.partition("ggml_add_cpu_backend_variant(x64")[2].partition('STREQUAL "ARM"')[0]
    calls = [part.partition(")")[0].split() for part in x86.split("ggml_add_cpu_backend_variant(")]
    theirs = {"x64": set(), **{name: set(flags) for name, *flags in calls[1:]}}
    implied = {"AVX512CD", "AVX512VL", "AVX512DQ", "AVX512BW"}
    spelling = {"SSE4_2": "SSE42", "AVX512F": "AVX512", "AVX512VBMI": "AVX512_VBMI"}
    ours = {
        name: {spelling.get(need.upper(), need.upper()) for need in needs} - implied
        for name, needs in job(ROWS["cpu"]).variants.items()
    }
    assert ours == theirs
    assert len(ours) == 14


def test_host_only_keeps_the_baseline_and_the_best_variant(monkeypatch):
    host = Host("linux", "x86_64", "2.36", frozenset({"sse4_2", "avx", "avx2"}))
    monkeypatch.setattr("llama_build.job.detect_host", lambda: host)
    narrowed = job(ROWS["cpu"], host_only=True)
    assert narrowed.version == "1.0.0+host"
    assert narrowed.cmake["GGML_CPU_VARIANTS"] == "x64;sandybridge"


def test_cuda_has_real_code_for_each_architecture_and_ptx_of_90_alone():
    release = job(ROWS["cuda13"])
    assert release.version == "1.0.0"
    assert release.cmake["CMAKE_CUDA_ARCHITECTURES"] == (
        "75-real;80-real;86-real;89-real;90;100-real;120-real"
    )
    narrowed = job(ROWS["cuda13"], architectures=("90", "86"))
    assert narrowed.version == "1.0.0+sm86.sm90"
    assert narrowed.cmake["CMAKE_CUDA_ARCHITECTURES"] == "86-real;90"
    assert job(ROWS["cuda13"], architectures=("86",)).cmake["CMAKE_CUDA_ARCHITECTURES"] == "86"
    (arm,) = MATRIX.select(["cuda13"], "linux-aarch64")
    assert job(arm).cmake["CMAKE_CUDA_ARCHITECTURES"].endswith(";110-real;120-real;121-real")


def test_a_small_wheel_is_its_row_with_one_architectures_real_code():
    small, whole = job(*MATRIX.select(["cuda13-sm90"], "linux-x86_64")), job(ROWS["cuda13"])
    assert (small.distribution, small.version) == ("llama-natives-cuda13-sm90", "1.0.0")
    assert {key: value for key, value in small.cmake.items() if value != whole.cmake[key]} == {
        "CMAKE_CUDA_ARCHITECTURES": "90-real",
        "NATIVES_FOLDER": "llama_natives_cuda13_sm90",
    }
    assert (small.requirements, small.recipe_id) == (whole.requirements, whole.recipe_id)


def test_a_module_requires_the_library_set_and_the_vendors_wheels():
    def required_on(system, machine):
        environment = {"sys_platform": system, "platform_machine": machine}
        parts = [item.partition(";") for item in job(ROWS["cuda13"]).requirements]
        return [
            name for name, _, marker in parts if not marker or Marker(marker).evaluate(environment)
        ]

    assert required_on("linux", "x86_64") == [
        "llama-natives-cpu==1.0.0",
        "nvidia-cublas>=13,<14",
        "nvidia-cuda-runtime>=13,<14",
    ]
    assert required_on("win32", "ARM64")[1:] == [
        "nvidia-cublas>=13.10,<14",
        "nvidia-cuda-runtime>=13.5,<14",
    ]


def test_build_id_follows_only_what_changes_the_abi():
    cpu, source = ROWS["cpu"], prepare_source(RECIPES)
    same = [
        *map(job, ROWS.values()),
        job(cpu, host_only=True, local_version="mine"),
        job(with_cmake(cpu, GGML_LTO="ON")),
    ]
    different = [
        job(with_cmake(cpu, GGML_SCHED_MAX_COPIES="8")),
        job(cpu, replace(source, identity="0" * 40)),
        job(cpu, replace(source, patches=source.patches[2:])),
        job(replace(cpu, platform=RECIPES.platforms["linux-aarch64"])),
    ]
    assert len({each.build_id for each in same}) == 1
    assert len({each.build_id for each in same + different}) == 1 + len(different)


def test_a_wheel_that_pip_would_prefer_is_pointed_out(tmp_path):
    names = ["a-1.0.0", "a-1.0.0+host", "a-0.9", "a-copy", "a_b-2"]
    written, rival, *_ = wheels = [tmp_path / f"{name}-py3-none-any.whl" for name in names]
    for wheel in wheels:
        wheel.touch()
    assert list(outranking([written])) == [rival]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cuda", "Did you mean cuda1"),
        ("cpu --platform linux-x64", "Did you mean linux-x86_64"),
        ("cuda13 --architectures 91", "cuda13 has no architecture '91'"),
        ("cuda13-sm90 --architectures 86", "cuda13-sm90 has no architecture '86'"),
        ("cuda13-sm121 --platform linux-x86_64", "has no cuda13-sm121 row"),
        ("cpu --architectures 90", "none of these backends"),
        ("cpu --host-only --platform linux-s390x", "--host-only builds for this machine"),
        ("cpu --local-version a+b", "must be letters and digits"),
        ("cpu --source nowhere", "is not a llama.cpp tree"),
        ("cpu --patches nowhere", "not a folder with .patch"),
    ],
)
def test_wrong_usage_exits_2_before_any_work(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["wheel", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
