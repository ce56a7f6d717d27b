"""Each release, built from git's history: its natives load, and what is stored of it is true."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from support import released
from support.documented import documented
from support.environments import CHECKOUT, Environment, backend, run


@pytest.fixture(scope="module", params=released.RELEASES)
def release(request, tmp_path_factory):
    """Its source, an environment with its wheels, and the natives directory that it exports."""
    commit = request.param
    folder = tmp_path_factory.mktemp(commit)
    source, wheels = folder / "source", folder / "wheels"
    if run("git", "cat-file", "-e", commit, cwd=CHECKOUT, status=None).returncode:
        pytest.skip(f"needs a clone whose history has {commit}")
    run("git", "clone", "--no-checkout", CHECKOUT, source)
    run("git", "checkout", commit, cwd=source)
    env = {"PYTHONPATH": os.pathsep.join(str(source / name) for name in ("build", "loader"))}
    build = "llama_build", "wheel", "cpu", "--out", wheels
    run(sys.executable, "-m", *build, cwd=source, env=env, timeout=None)
    environment = Environment(folder / "venv", wheels)
    environment.install("llama[cpu]")
    environment.llama("export", folder / "natives")
    return SimpleNamespace(
        commit=commit, source=source, environment=environment, natives=folder / "natives"
    )


def test_its_exported_directory_loads_while_the_pin_stays(
    release, plain_environment, smollm2, tiny_model
):
    env = {"LLAMA_NATIVES_DIR": release.natives}
    report = plain_environment.diagnose(env=env)
    if not released.has_same_pin(release.commit):
        assert "abi" in report["load"]["error"].lower()
        return
    assert (report["problems"], backend(report, "rpc")["status"]) == ([], "loaded")
    plain_environment.assert_reference(smollm2, env=env)
    plain_environment.llama("doctor", "--verify", env=env)
    options = "-no-cnv", "--no-display-prompt", "-p", "Once", "-n", "4", "-t", "1", "--temp", "0"
    assert plain_environment.llama("completion", "-m", tiny_model, *options, env=env).stdout.strip()
    code = """
        import sys, llama
        with llama.Server(sys.argv[1], context=64, threads=1) as server:
            request = {"prompt": "Once", "n_predict": 4, "temperature": 0}
            print(server.request("/completion", request)["tokens_predicted"])
    """
    assert plain_environment.run(code, tiny_model, env=env).stdout == "4\n"


def test_what_is_stored_of_it_is_what_it_gives(release):
    stored = released.folder(release.commit)
    for path in (stored / "natives").glob("*/natives.json"):
        real = release.natives / path.relative_to(stored / "natives")
        assert json.loads(real.read_text()) == json.loads(path.read_text())
    assert (release.source / "natives.csv").read_text() == (stored / "natives.csv").read_text()
    if release.commit != released.LATEST:
        return
    python = release.environment.python
    natives = released.describe("natives", python=python)
    assert documented(natives, release.source) == released.stored("natives.json")
    (wheel,) = release.environment.wheels.glob("llama-*.whl")
    release.environment.pip("install", "--no-compile", f"{wheel}[build]", "pytest")
    core = released.describe("core", release.source, python=python)
    assert documented(core, release.source) == released.stored("core.json")
