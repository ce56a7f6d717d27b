"""Real builds that fail, are killed or fill the disk.

They build a backend that a test adds with one row and one recipe: upstream's small RPC module.
"""

import os
import signal
import subprocess
import zipfile

import pytest

from llama_build.cache import cache_root
from support.checkouts import Checkout
from support.environments import run

RECIPE = """
summary = "A small module"
kind = "module"
targets = ["ggml-rpc"]
cmake = { GGML_CPU = false, GGML_RPC = true, GGML_RPC_RDMA = false }
loader = { library = "ggml-rpc" }
"""
BROKEN = """\
--- a/ggml/src/ggml-rpc/CMakeLists.txt
+++ b/ggml/src/ggml-rpc/CMakeLists.txt
@@ -1,1 +1,2 @@
+add_compile_options(-include not-a-header.h)
 message(STATUS "Using RPC backend")
"""
WHEEL = "llama_natives_toy-1.0.0-py3-none-manylinux_2_28_x86_64.whl"


@pytest.fixture
def checkout(wheels, tmp_path):
    """With a cache of its own, which borrows the downloads and the objects that built `wheels`."""
    checkout = Checkout(tmp_path / "checkout")
    checkout.append("recipes/backends/toy.toml", RECIPE)
    checkout.append("natives.csv", "linux-x86_64,toy,module,no\n")
    checkout.cache = tmp_path / "cache"
    checkout.cache.mkdir()
    for name in ("abi", "ccache", "dependencies", "toolchains", "upstream"):
        (checkout.cache / name).symlink_to(cache_root() / name)
    checkout.env["LLAMA_BUILD_CACHE"] = str(checkout.cache)
    return checkout


def native_wheels(*folders):
    return [path for folder in folders for path in folder.rglob("*llama_natives*.whl*")]


def test_a_killed_build_goes_on_and_a_full_disk_leaves_nothing(checkout, tmp_path):
    command = [*checkout.command, "wheel", "toy", "--out", tmp_path / "out"]
    environment = {**os.environ, **checkout.env}
    with subprocess.Popen(command, env=environment, start_new_session=True) as build:
        while not list(checkout.cache.glob("work/*/build/bin/libggml-base.so")):
            with pytest.raises(subprocess.TimeoutExpired):
                build.wait(0.02)
        os.killpg(build.pid, signal.SIGKILL)
    assert native_wheels(tmp_path / "out", checkout.cache) == []

    result = checkout.llama_build("wheel", "toy", "--out", tmp_path / "out")
    assert "a module needs the library set" in result.stderr
    with zipfile.ZipFile(tmp_path / "out" / WHEEL) as wheel:
        assert wheel.testzip() is None
        assert "llama_natives_toy/libggml-rpc.so" in wheel.namelist()
    (log,) = checkout.cache.glob("logs/toy-*.log")
    assert log.read_text().count("*** Configuring CMake") == 2
    assert log.read_text().count("ggml-base.dir/ggml.c.o") == 1

    # Nothing has changed, so nothing is compiled; but this folder is too small for the wheel.
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("a full disk needs `unshare -rm`")
    (tmp_path / "small").mkdir()
    script = (
        'mount -t tmpfs -o size=400k none "$0" && { "$@"; status=$?; ls -A "$0"; exit $status; }'
    )
    prefix = ["unshare", "-rm", "sh", "-c", script, tmp_path / "small"]
    result = checkout.llama_build(
        "wheel", "toy", "--out", tmp_path / "small", prefix=prefix, status=1
    )
    assert "No space left" in result.stderr
    assert "free some space" in result.stderr
    assert "compiling" not in result.stderr
    assert {name.rpartition(".")[2] for name in result.stdout.split()} == {"whl"}
    assert "llama" not in result.stdout


def test_a_compiler_error_is_shown_and_nothing_is_kept(checkout, tmp_path):
    (tmp_path / "patches").mkdir()
    (tmp_path / "patches/broken.patch").write_text(BROKEN)
    result = checkout.llama_build("wheel", "toy", "--patches", tmp_path / "patches", status=1)
    assert "fatal error: not-a-header.h: No such file" in result.stderr
    (log,) = checkout.cache.glob("logs/toy-*.log")
    assert f"The full log is {log}" in result.stderr
    assert native_wheels(checkout.root, checkout.cache) == []


def test_a_wheel_that_needs_the_systems_libstdcxx_is_refused(checkout):
    checkout.edit("recipes/platforms/linux-x86_64.toml", '"-static-libstdc++"', '""')
    # The second time, the wheel comes from the cache.
    for _ in range(2):
        error = checkout.llama_build("wheel", "toy", status=1).stderr
        assert "too-recent versioned symbols" in error or "needs libstdc++" in error
    assert native_wheels(checkout.root) == []
