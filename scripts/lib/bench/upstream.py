"""Compiles `llama-bench` from the pinned llama.cpp, without our patches, for one GPU backend."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path

from llama_build import cache
from llama_build.job import plan_job
from llama_build.matrix.load import load_matrix
from llama_build.process import run
from llama_build.project import find_project
from llama_build.source.fetch import pinned_tree
from llama_build.source.prepare import prepare_source
from llama_build.wheel.compile import expand, prepare

# One file, which can be taken to another machine. Its CPU code only looks up the embeddings.
_PLAIN = {
    "CMAKE_BUILD_TYPE": "Release",
    "BUILD_SHARED_LIBS": "OFF",
    "GGML_BACKEND_DL": "OFF",
    "GGML_CCACHE": "OFF",  # the environment names the compiler cache
    "GGML_CPU": "ON",
    "GIT_EXE": "OFF",
    "LLAMA_BUILD_COMMON": "ON",
    "LLAMA_BUILD_TOOLS": "ON",
    "LLAMA_OPENSSL": "OFF",
    **{f"LLAMA_BUILD_{part}": "OFF" for part in ("APP", "EXAMPLES", "SERVER", "TESTS")},
}
_UNOPTIMISED = {f"CMAKE_{language}_FLAGS_RELEASE": "-O0 -DNDEBUG" for language in ("C", "CXX")}


def llama_bench(backend: str, *, optimised: bool) -> Path:
    """The program. It is built once, with the compilers and the backend's options of our wheel."""
    matrix = load_matrix(find_project())
    (row,) = matrix.select([backend])
    job = plan_job(matrix, row, prepare_source(matrix.recipes))
    unpatched = replace(job.source, tree=pinned_tree(matrix.recipes), patches=(), overlay=())
    job = replace(job, source=unpatched)
    defines = {name: value for name, value in job.cmake.items() if not name.startswith("NATIVES_")}
    defines |= _PLAIN | ({} if optimised else _UNOPTIMISED)
    key = cache.key(unpatched.identity, defines, [each.key for each in job.toolchains])
    # It outlives a failure, so that the next attempt goes on from there.
    work = cache.cache_root() / "work" / f"upstream-{backend}-{key}"

    def fill(folder: Path) -> None:
        env, source, build = prepare(job, work), work / "source", work / "build"
        del env["SOURCE_DATE_EPOCH"]  # with it, ggml would leave out AVX2
        values = expand(job, defines, {"work": work, "source": source})
        options, cmake = [f"-D{n}={v}" for n, v in values.items()], env["CMAKE_EXECUTABLE"]
        run("configuring upstream", [cmake, "-S", source, "-B", build, *options], env=env)
        run("compiling upstream", [cmake, "--build", build, "--target=llama-bench"], env=env)
        shutil.move(build / "bin/llama-bench", folder)
        shutil.rmtree(work)

    return cache.entry(cache.cache_root() / "peers" / work.name, fill) / "llama-bench"
