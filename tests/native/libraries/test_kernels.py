"""The patched kernels, on each variant that this CPU can run. Upstream's own tests of the
operations do not reach repacked weights."""

import shutil

import pytest

from llama_build.matrix.recipes import read_recipes
from llama_build.project import find_project
from llama_loader.system.host import detect_host
from support.environments import CHECKOUT, run

HOST = detect_host()
VARIANTS = read_recipes(find_project().root / "recipes").platforms[HOST.platform].variants
PROGRAMS = ["kernel_check", "attention_check"]
TOLERANCE = 1e-5


@pytest.fixture(scope="module")
def errors(cpu_environment, tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("needs cc")
    folder = cpu_environment.site_packages / "llama_natives_cpu"
    programs = tmp_path_factory.mktemp("kernels")
    flags = [f"-I{folder}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lggml", "-lggml-base"]
    for name in PROGRAMS:
        run("cc", "-O2", CHECKOUT / f"tests/support/{name}.c", "-o", programs / name, *flags, "-lm")

    def measure(name, variant, *factor):
        if missing := set(VARIANTS[variant]) - HOST.cpu_features:
            pytest.skip(f"needs a CPU with {', '.join(sorted(missing))}")
        library = folder / f"libggml-cpu-{variant}.so"
        lines = run(programs / name, library, *factor).stdout.splitlines()
        return [(case, float(error)) for case, error in (line.rsplit(" ", 1) for line in lines)]

    return measure


@pytest.mark.parametrize("variant", VARIANTS)
def test_products_are_right_to_the_rounding_of_a_float(errors, variant):
    found = errors("kernel_check", variant)
    assert [(case, error) for case, error in found if not error < TOLERANCE] == []
    assert "CPU q8_0 1280x136x70" in dict(found)
    if "avx2" in VARIANTS[variant]:
        assert "CPU_REPACK q4_K 1280x136x70" in dict(found)
        assert {"CPU_REPACK q4_0 strided 5", "CPU_REPACK q4_K transposed 19"} <= dict(found).keys()


@pytest.mark.parametrize("variant", VARIANTS)
def test_attention_is_right_to_the_rounding_of_a_float(errors, variant):
    found = errors("attention_check", variant)
    assert [(case, error) for case, error in found if not error < TOLERANCE] == []
    assert "64x72, 301 of 512 cells, 1 queries, options 7, 3 threads" in dict(found)


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_error_of_a_thousandth_would_be_seen(errors, program):
    found = errors(program, next(iter(VARIANTS)), "1.001")
    assert min(error for _, error in found) > TOLERANCE
