"""The ways to a release wheel give one wheel."""

import json
import os
import shutil
import sys

import pytest

from llama_build.release.differences import differences
from support.environments import run
from support.toy_backend import LIBRARY, WHEEL, toy_checkout

# What cibuildwheel would do in its container, as cibuildwheel itself reads our settings.
_SETTINGS = """
import json, sys
from pathlib import Path
from cibuildwheel.options import CommandLineArguments, Options
from llama_build.cache import cache_root
from llama_build.project import find_project
from llama_build.release import cibw
from llama_build.release.plan import read_plan

plan = read_plan(find_project())
call = cibw.invocation(plan, plan.only(None, ["toy"]).rows[0], cache_root())
arguments = CommandLineArguments.defaults()
arguments.package_dir, arguments.config_file = call.folder, str(call.folder / "cibuildwheel.toml")
options = Options("linux", arguments, call.environment).build_options("cp312-manylinux_x86_64")
print(json.dumps({
    "folder": str(call.folder),
    "environment": options.environment.as_dictionary({"PATH": sys.argv[1]}),
    "before": options.before_build,
    "arguments": options.build_frontend.args,
    "repair": options.repair_command,
    "mounts": options.container_engine.create_args,
}))
"""


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    checkout = toy_checkout(tmp_path_factory.mktemp("toy"))
    checkout.llama_build("wheel", "toy", "--out", "local")
    return checkout


def test_a_release_build_ignores_the_cache_and_equals_a_local_build(toy):
    result = toy.llama_build("release", "build", "toy", "--direct", "--out", "release")
    assert "compiling toy for" in result.stderr
    assert differences(toy.root / "local" / WHEEL, toy.root / "release" / WHEEL) == []


def test_cibuildwheels_commands_give_the_wheel_of_a_local_build(toy, tmp_path):
    """They run here without the container, in an environment with nothing but what is passed."""
    pytest.importorskip("cibuildwheel")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    path = f"{tmp_path / 'venv/bin'}:{os.defpath}"
    settings = json.loads(run(sys.executable, "-c", _SETTINGS, path, env=toy.env).stdout)
    cache = settings["environment"]["LLAMA_BUILD_CACHE"]
    assert settings["mounts"] == [f"--volume={cache}:{cache}"]
    alone = ["env", "-i", *(f"{name}={value}" for name, value in settings["environment"].items())]
    here = {"cwd": settings["folder"]}

    # pip keeps this machine's settings, to reach its index.
    run("sh", "-c", f"{settings['before']} build", env={"PATH": path, "PYTHONPATH": ""}, **here)
    build = ["python", "-m", "build", ".", "--wheel", f"--outdir={tmp_path}"]
    run(*alone, *build, *settings["arguments"], **here)
    repair = settings["repair"].format(wheel=tmp_path / WHEEL, dest_dir=tmp_path / "out")
    run(*alone, "sh", "-c", repair, **here)
    shutil.rmtree(os.path.dirname(settings["folder"]))
    assert differences(toy.root / "local" / WHEEL, tmp_path / "out" / WHEEL) == []


def test_reproduce_catches_a_build_that_records_its_surroundings(tmp_path):
    leaky = toy_checkout(tmp_path, text="built in $ENV{TZ}")
    message = leaky.llama_build("reproduce", "toy", status=1).stderr
    for expected in (LIBRARY, "first:  'built in UTC0'", "second: 'built in LINT-14'"):
        assert expected in message
