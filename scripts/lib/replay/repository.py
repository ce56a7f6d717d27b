"""The replay's repository: a copy of the checkout with three rows, one of them a toy module."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from lib.environment import CHECKOUT
from lib.replay.hosted import state

_ROWS = """\
platform,backend,kind,optin,release
linux-x86_64,cpu,library,no,required
linux-x86_64,toy,module,no,{toy}
linux-x86_64,cann-910b,module,no,off
"""
# Its build fails on a runner without TOY_SDK, and its smoke on one with TOY_ABORTS.
_TOY_RECIPE = """\
summary = "A module that finds no device"
kind = "module"
targets = ["ggml-toy"]
foreign_options = ["TOY_ARCHITECTURES"]

[sdks.toy]
variable = "TOY_SDK"
files = ["natives.csv"]
fix = "set TOY_SDK"

[loader]
dependencies = [{ library = "libtoy.so", folders = ["toy_runtime"], requirement = "toy-runtime" }]
"""
# The build of the small wheel for "bad" always fails.
_TOY_ARCHITECTURES = """
[architectures]
option = "TOY_ARCHITECTURES"
supported = ["good", "bad"]
small_wheels = true
"""
_UPSTREAM = 'add_subdirectory("${NATIVES_SOURCE}" upstream EXCLUDE_FROM_ALL)'
_TOY_OR_UPSTREAM = f"""\
if(NATIVES_KIND STREQUAL "module")
  if("${{TOY_ARCHITECTURES}}" STREQUAL "bad")
    message(FATAL_ERROR "The toy cannot be built for this architecture alone")
  endif()
  file(WRITE "${{CMAKE_BINARY_DIR}}/toy.c" [[
    #include <stdlib.h>
    void * ggml_backend_init(void) {{ if (getenv("TOY_ABORTS")) abort(); return NULL; }}
  ]])
  add_library(ggml-toy MODULE "${{CMAKE_BINARY_DIR}}/toy.c")
else()
  {_UPSTREAM}
endif()"""


def git(*words: str, folder: Path | None = None) -> str:
    identity = ("-c", "user.name=Replay", "-c", "user.email=replay@example.invalid")
    unsigned = ("-c", "commit.gpgSign=false", "-c", "tag.gpgSign=false")
    command = ["git", *identity, *unsigned, "-C", str(folder or state("repository")), *words]
    return subprocess.check_output(command, text=True).strip()


def create() -> None:
    """The working tree's files, with the toy's recipe and only two of the CPU variants."""
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=CHECKOUT)
    for name in (name for name in listed.split("\0") if (CHECKOUT / name).is_file()):
        state("repository", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, state("repository", name))
    state("repository/recipes/backends/toy.toml").write_text(_TOY_RECIPE)
    _edit("packages/natives/CMakeLists.txt", re.escape(_UPSTREAM), _TOY_OR_UPSTREAM)
    _edit("recipes/platforms/linux-x86_64.toml", r'^(?!haswell)\w+ = \["sse4_2".*\n', "")
    git("init", "--quiet", "--initial-branch=main")


def tag(version: str, toy: str = "optional") -> str:
    """Commit that version with that `release` value for the toy, and put its tag there."""
    state("repository/natives.csv").write_text(_ROWS.format(toy=toy))
    _edit("pyproject.toml", r'^version = ".*"', f'version = "{version}"')
    path = os.pathsep.join(str(state("repository", name)) for name in ("build", "loader"))
    write = [sys.executable, "-m", "llama_build", "matrix", "--write"]
    subprocess.run(write, cwd=state(), env={**os.environ, "PYTHONPATH": path}, check=True)
    git("add", "--all")
    git("commit", "--quiet", f"--message=Release {version}")
    git("tag", "--force", f"v{version}")
    return f"v{version}"


def add_small_wheels() -> None:
    """From the next tag on, the toy has two architectures, each with a small wheel."""
    state("repository/recipes/backends/toy.toml").write_text(_TOY_RECIPE + _TOY_ARCHITECTURES)


def change_workflows() -> None:
    """Commit a change to a workflow, as Dependabot does between two releases."""
    _edit(".github/workflows/index.yml", r"\Z", "# A later change.\n")
    git("commit", "--quiet", "--all", "--message=Change a workflow")


def _edit(name: str, pattern: str, new: str) -> None:
    path = state("repository", name)
    text, count = re.subn(pattern, lambda _: new, path.read_text(), flags=re.MULTILINE)
    if not count:
        sys.exit(f"{name} has nothing that matches {pattern}. Correct {__file__}.")
    path.write_text(text)
