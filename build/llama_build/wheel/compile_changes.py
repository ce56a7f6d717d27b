"""Compiles only the files that our patches change, and so the overlay that they include.

After a bump, these are the ones that fail. A whole build reaches them late, and stops at the first.
"""

import json
import re
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.job import Job
from llama_build.process import ProgramError, run
from llama_build.wheel.compile import expand, prepare

_ERROR = re.compile(r"^.*(?:error:|used but never defined).*", re.MULTILINE)


def compile_changes(job: Job) -> int:
    """Returns how many objects were compiled. The compiler's cache keeps them for the wheel."""
    changed = {path for change in (*job.overlay, *job.patches) for path in change.paths}
    with cache.scratch() as work:
        environment, source, build = prepare(job, work), work / "source", work / "build"
        defines = expand(job, job.cmake, {"work": work, "source": source})
        defines |= {"CMAKE_BUILD_TYPE": "Release", "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
        options = (f"-D{name}={value}" for name, value in defines.items())
        cmake = [environment["CMAKE_EXECUTABLE"], "-S", str(work / "project"), "-B", str(build)]
        run("configuring", [*cmake, *options], env=environment)

        commands = json.loads((build / "compile_commands.json").read_bytes())
        files = {source / path for path in changed}
        objects = [Path(build, c["output"]) for c in commands if Path(c["file"]) in files]
        if not objects:
            return 0
        jobs = environment["CMAKE_BUILD_PARALLEL_LEVEL"]
        ninja = [environment["CMAKE_MAKE_PROGRAM"], "-C", str(build), "-k0", f"-j{jobs}"]
        targets = [str(path.relative_to(build)) for path in objects]
        try:
            output = run("compiling the changed files", [*ninja, *targets], env=environment)
        except ProgramError as error:
            if not _ERROR.search(output := error.output):
                raise
    if errors := dict.fromkeys(_ERROR.findall(output)):
        lines = (re.sub(r"^\S*?/source/", "", line) for line in errors)
        raise BuildError("\n  ".join(["our changes do not compile:", *lines]))
    return len(objects)
