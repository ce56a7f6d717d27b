"""The patched kernels, on each variant that this CPU can run. Upstream's own tests of the
operations do not reach repacked weights."""

import re

import pytest

from support.environments import CHECKOUT, run
from support.variants import VARIANTS, compile_against, library_of

PROGRAMS = ["kernel_check", "attention_check", "row_check"]
TOLERANCE = 1e-5
# Without VNNI, the inputs for values of 8 bits are scaled by the sums of neighbours. That can cost
# one bit, and does where all are alike.
ONE_BIT_LESS = re.compile(r"(q8_0|iq4_nl|iq4_xs) \S+ full")
# From 48 columns on, F16 weights are multiplied as integers. Upstream rounds the inputs to F16,
# which can cost 2**-11.
F16_COLUMNS, F16_TOLERANCE = re.compile(r" f16 \d+x\d+x(\d+)"), 2**-12


@pytest.fixture(scope="module")
def figures(cpu_environment, tmp_path_factory):
    """Runs a program on a variant, and gives the case and the figure of each line."""
    folder = cpu_environment.site_packages / "llama_natives_cpu"
    programs = tmp_path_factory.mktemp("kernels")
    for name in [*PROGRAMS, "scratch_check"]:
        compile_against(folder, programs / name, "cc", "-O2", CHECKOUT / f"tests/support/{name}.c")

    def measure(name, variant, *arguments):
        lines = run(programs / name, library_of(folder, variant), *arguments).stdout.splitlines()
        return [(case, float(figure)) for case, figure in (line.rsplit(" ", 1) for line in lines)]

    return measure


@pytest.mark.parametrize("variant", VARIANTS)
def test_products_are_right_to_the_rounding_of_a_float(figures, variant):
    found = figures("kernel_check", variant)
    has_lanes = "avx2" in VARIANTS[variant]
    may_round = has_lanes and not {"avx_vnni", "avx512_vnni"} & set(VARIANTS[variant])
    for case, error in found:
        f16 = F16_COLUMNS.search(case)
        bound = F16_TOLERANCE if has_lanes and f16 and int(f16[1]) >= 48 else TOLERANCE
        assert error < (1 / 126 if may_round and ONE_BIT_LESS.search(case) else bound), case
    assert "plain f16 256x64x49 sparse, 2 threads" in dict(found)
    assert "plain q8_0 1280x136x70, 2 threads" in dict(found)
    assert "plain q3_K 1280x40x23, 3 of 12 experts, 7 threads" in dict(found)
    if has_lanes:
        assert {
            "repacked q4_K 1280x136x70, 2 threads",
            "repacked mxfp4 256x72x150, 2 of 4 experts, 2 threads",
            "repacked q4_K 1024x1392x3, 3 of 3 experts, 2 threads",
            "repacked q4_0 256x32x5 strided, 2 threads",
            "repacked q4_K 256x32x19 transposed, 2 threads",
        } <= dict(found).keys()


@pytest.mark.parametrize("variant", VARIANTS)
def test_attention_is_right_to_the_rounding_of_a_float(figures, variant):
    found = figures("attention_check", variant)
    assert [(case, error) for case, error in found if not error < TOLERANCE] == []
    assert "64x72, 301 of 512 cells, 1 queries, options 7, 3 threads" in dict(found)


@pytest.mark.parametrize("variant", [name for name, needs in VARIANTS.items() if "avx2" in needs])
def test_gelu_norms_and_weighting_are_right_to_the_rounding_of_a_float(figures, variant):
    found = figures("row_check", variant)
    assert [(case, error) for case, error in found if not error < TOLERANCE] == []
    assert {"gelu 48", "geglu 48", "norm 432", "weight 16"} <= dict(found).keys()


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_error_of_a_thousandth_would_be_seen(figures, program):
    found = figures(program, next(iter(VARIANTS)), "1.001")
    assert min(error for _, error in found) > TOLERANCE


def test_scratch_memory_stays_small_with_many_threads(figures):
    few, many = (dict(figures("scratch_check", "haswell", count)) for count in (2, 64))
    assert max(many.values()) < 16 * 2**20
    # Each thread has only its cache line, and the inputs are shared.
    assert many["product"] - few["product"] <= 64 * 64
    assert many["experts"] - few["experts"] <= 64 * 64
