"""`matrix --check` holds the recipes to the source."""

import shutil

import pytest

from llama_build.errors import BuildError
from llama_build.matrix.load import Matrix
from llama_build.matrix.recipes import read_recipes
from llama_build.matrix.rows import Row, read_rows
from llama_build.project import Project
from llama_build.source.prepare import prepare_source
from llama_build.wheel.row_check import check_rows
from support.environments import CHECKOUT


@pytest.fixture
def edited(tmp_path):
    """The recipes with one replacement in one of them, and the rows that it touches."""

    def read(recipe, old, new):
        folder = shutil.copytree(CHECKOUT / "recipes", tmp_path / "recipes")
        text = (path := folder / f"{recipe}.toml").read_text()
        assert old in text
        path.write_text(text.replace(old, new, 1))
        recipes = read_recipes(folder)
        matrix = read_rows(CHECKOUT / "natives.csv", recipes)
        if path.stem in recipes.backends.keys() - {row.backend.name for row in matrix}:
            # A fork has deleted that backend's rows.
            matrix.append(
                Row(recipes.platforms["linux-x86_64"], recipes.backends[path.stem], False, 0)
            )
        rows = [row for row in matrix if path.stem in (row.platform.name, row.backend.name)]
        return recipes, rows or matrix[:1]

    return read


def check(recipes, matrix):
    check_rows(Matrix(Project(CHECKOUT), recipes, matrix), matrix, prepare_source(recipes))


@pytest.mark.parametrize(
    "option",
    [
        "GGML_VULCAN",
        "GMML_VULKAN",
        "ggml_vulkan",
        "LLAMA_CUBLAS",  # only named as deprecated
        "GGML_USE_HIP",  # a C macro
        "GGML_CPU_TAG_NAME",  # an internal variable
        "GGML_AVAILABLE_BACKENDS",  # an internal cache entry
        "NATIVES_LINK_LAST",  # read by a script that this row does not have
        "Boost_ROOT",  # of a package that nothing looks for
    ],
)
def test_an_option_that_would_do_nothing_is_refused(edited, option):
    with pytest.raises(BuildError, match=rf"no CMake option {option}\..*\n.* in: cuda12 on linux"):
        check(*edited("backends/cuda12", "GGML_CUDA = true", f"{option} = true"))


def test_options_that_the_source_cmake_or_a_package_reads_pass(edited):
    options = ["GGML_LTO", "GGML_CUDA_CCCL_VERSION", "MTMD_VIDEO", "CMAKE_UNITY_BUILD", "MKL_LINK"]
    lines = "".join(f"{option} = true\n" for option in options)
    recipes, matrix = edited("backends/cuda12", "[cmake]\n", f"[cmake]\n{lines}")
    check(recipes, matrix)
    assert set(options) < set(recipes.backends["cuda12"].common.settings.cmake)


@pytest.mark.parametrize(
    ("recipe", "old", "new", "message"),
    [
        ("upstream", "GGML_OPENMP", "GGML_OPENMPI", "GGML_OPENMPI. Did you mean GGML_OPENMP?"),
        ("backends/cann-910b", "USE_ACL_GRAPH", "USE_ACL", "no CMake option USE_ACL."),
        ("backends/rocm", '"GPU_TARGETS"', '"GPU_TARGET"', "Did you mean GPU_TARGETS?"),
        ("platforms/android-arm64", '"ANDROID_STL", ', "", "no CMake option ANDROID_STL"),
        ("backends/rocm", '["ggml-hip"]', '["ggml-rocm"]', "no target ggml-rocm"),
        ("platforms/macos-arm64", "apple_m4", "apple_m9", "no CPU variant apple_m9"),
        ("platforms/ios-arm64", "armv8 = []", "a = []\nb = []", "a platform has one CPU variant"),
        ("platforms/ios-arm64", '"macos-arm64"', '"macos-arm"', "unknown build host 'macos-arm'"),
        ("backends/cuda12", '"msvc"', '"msvs"', "unknown compiler 'msvs'. Did you mean msvc"),
        ("backends/cpu", 'without = ["ggml-rpc"', 'without = ["ggml-prc"', "licence ggml-prc"),
        ("backends/opencl", "kernels/rope.cl", "rope.cl", "no licence file ggml/src/ggml-opencl"),
        ("platforms/android-arm64", "{ndk}/build", "{sdk}/build", "unknown placeholder: 'sdk'"),
        ("platforms/linux-s390x", "{zig}/ziglang/zig ar", "{zag}", "unknown placeholder: 'zag'"),
    ],
)
def test_a_recipe_that_does_not_fit_the_source_is_refused(edited, recipe, old, new, message):
    with pytest.raises(BuildError) as raised:
        check(*edited(recipe, old, new))
    assert message in str(raised.value)


def test_kleidiai_is_one_switch_that_brings_its_download_and_licence(edited):
    def on_macos(recipes, matrix):
        row = next(r for r in matrix if r.platform.name == "macos-arm64")
        return Matrix(Project(CHECKOUT), recipes, matrix).settings(row)

    shipped = read_recipes(CHECKOUT / "recipes")
    assert (
        "kleidiai" not in on_macos(shipped, read_rows(CHECKOUT / "natives.csv", shipped)).downloads
    )
    switched = edited("backends/cpu", "GGML_CPU_KLEIDIAI = false", "GGML_CPU_KLEIDIAI = true")
    check(*switched)
    assert "kleidiai" in on_macos(*switched).downloads.keys() & on_macos(*switched).licenses.keys()
