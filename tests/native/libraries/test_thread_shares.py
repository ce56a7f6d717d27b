"""A product divides evenly among 8 to 64 threads. This is counted, with the kernels' own code."""

import shutil

import pytest

from support.environments import CHECKOUT, run

# Those of quantized weights with AVX-512, which has fewer units to divide than AVX2.
PANEL_ROWS, STRIP_ROWS, TILE_COLUMNS, TURNS = 32, 16, 6, 4
THREADS = range(8, 65)


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    """Gives the useful share of the threads' time, and how many jobs they took."""
    if not shutil.which("c++"):
        pytest.skip("needs c++")
    program = tmp_path_factory.mktemp("shares") / "shares_check"
    lanes = CHECKOUT / "recipes/overlay/ggml/src/ggml-cpu/lanes"
    run(
        "c++", "-std=c++17", "-I", lanes, CHECKOUT / "tests/support/shares_check.cpp", "-o", program
    )
    return lambda *numbers: tuple(map(float, run(program, *numbers).stdout.split()))


@pytest.mark.parametrize(
    ("rows", "columns", "least"),
    [(1024, 512, 0.75), (2048, 512, 0.8), (14336, 512, 0.9), (128 * 768, 16, 0.95)],
    ids=["keys", "width", "feed-forward", "experts"],
)
def test_a_prompt_keeps_the_threads_busy(play, rows, columns, least):
    tiles = -(-columns // TILE_COLUMNS)
    assert min(play(rows // PANEL_ROWS, tiles, TURNS, threads)[0] for threads in THREADS) > least


@pytest.mark.parametrize("rows", [2048, 4096, 8 * 768, 14336, 128256])
def test_one_token_is_as_even_as_whole_strips_allow_and_takes_few_jobs(play, rows):
    strips = rows // STRIP_ROWS
    for threads in THREADS:
        busy, jobs = play(strips, 0, strips, threads)
        assert busy == pytest.approx(strips / threads / -(-strips // threads), rel=1e-5)
        assert jobs <= 12 * threads
