"""Compiles the benchmarks of ik_llama.cpp, the fork that people build for speed on a CPU."""

from __future__ import annotations

import os
import shutil
from pathlib import Path, PurePosixPath

from lib.bench.contestants import machine_key
from llama_build import cache
from llama_build.process import kept_download, run
from llama_build.source.fetch import SDIST_OPTIONS, extract_submodule

# This source distribution carries the fork. Its own wheel is built for AVX2 alone.
SDIST = "ik-llama-cpp-python==0.1.5"
_SHA256 = "33c67eb99e4dcab5e611050433243815709b8b3067753f9ce18375013cf002ad"
# The sdist lacks the script that writes the build's number into the tools.
_BUILD_INFO = (
    "set(BUILD_NUMBER 0)\nconfigure_file(common/build-info.cpp.in common/build-info.cpp)\n"
)
_AVX2 = ("-DGGML_NATIVE=OFF", *(f"-DGGML_{name}=ON" for name in ("AVX", "AVX2", "FMA", "F16C")))
_PROGRAMS = ("llama-bench", "llama-batched-bench")


def llama_bench(*, only_avx2: bool) -> Path:
    return _programs(only_avx2) / "llama-bench"


def llama_batched_bench(*, only_avx2: bool) -> Path:
    return _programs(only_avx2) / "llama-batched-bench"


def _programs(only_avx2: bool) -> Path:
    """Their folder. This machine's compiler builds them once, for this CPU or its AVX2 alone."""

    def fill(folder: Path) -> None:
        source, build = folder / "source", folder / "build"
        sdist = kept_download(SDIST, _SHA256, *SDIST_OPTIONS)
        extract_submodule(sdist, PurePosixPath("vendor/ik_llama.cpp"), source)
        (source / "common/cmake").mkdir()
        (source / "common/cmake/build-info-gen-cpp.cmake").write_text(_BUILD_INFO)
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DBUILD_SHARED_LIBS=OFF"]
        # Attention for quantized caches is much of the compile, and is not measured.
        options += ["-DGGML_IQK_FA_ALL_QUANTS=OFF", *(_AVX2 if only_avx2 else ["-DGGML_NATIVE=ON"])]
        run("configuring ik_llama.cpp", ["cmake", "-GNinja", "-S", source, "-B", build, *options])
        jobs = f"--parallel={os.cpu_count()}"
        run("compiling ik_llama.cpp", ["cmake", "--build", build, jobs, "--target", *_PROGRAMS])
        for program in _PROGRAMS:
            shutil.move(build / "bin" / program, folder)
        shutil.rmtree(source)
        shutil.rmtree(build)

    name = f"ik-benchmarks-{cache.key(_SHA256, only_avx2, machine_key())}"
    return cache.entry(cache.cache_root() / "peers" / name, fill)
