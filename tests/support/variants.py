"""The CPU variants of this platform, for programs that load one by its path."""

import shutil

import pytest

from llama_build.matrix.recipes import read_recipes
from llama_build.project import find_project
from llama_loader.system.host import detect_host
from support.environments import run

_HOST = detect_host()
VARIANTS = read_recipes(find_project().root / "recipes").platforms[_HOST.platform].variants


def library_of(folder, variant):
    if missing := set(VARIANTS[variant]) - _HOST.cpu_features:
        pytest.skip(f"needs a CPU with {', '.join(sorted(missing))}")
    return folder / f"libggml-cpu-{variant}.so"


def compile_against(folder, program, compiler, *arguments):
    """Compiles a program that uses the ggml of a library set's folder."""
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    flags = [f"-I{folder}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lggml", "-lggml-base"]
    run(compiler, *arguments, "-o", program, *flags, "-lm", "-ldl", "-pthread")
