import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from llama_build.matrix.recipes import read_recipes
from llama_build.project import find_project
from llama_build.source.prepare import prepare_source
from support.environments import Environment, copy_natives

pytest_plugins = [
    "support.grammars",
    "support.install_fixtures",
    "support.model_fixtures",
    "support.no_skips",
    "support.tiny_wheels",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    """No test sees the developer's settings or another test's verdicts."""
    for name in list(os.environ):
        if name.startswith(("LLAMA_NATIVES_", "GGML_")) or name.endswith("_VISIBLE_DEVICES"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LLAMA_NATIVES_CACHE", str(tmp_path_factory.mktemp("verdicts")))


@pytest.fixture(scope="session")
def upstream_source():
    """The pinned and patched llama.cpp tree."""
    return prepare_source(read_recipes(find_project().root / "recipes")).tree


@pytest.fixture(scope="session")
def wheels():
    """The folder that `llama-build wheel` wrote."""
    folder = os.environ.get("LLAMA_TEST_WHEELS")
    if not folder:
        pytest.skip("needs built wheels: run scripts/test, or set LLAMA_TEST_WHEELS")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def new_environment(wheels, tmp_path_factory):
    """Makes a virtual environment and installs requirements into it from `wheels` alone."""

    def make(*requirements, python=sys.executable):
        environment = Environment(tmp_path_factory.mktemp("venv"), wheels, python)
        if requirements:
            environment.install(*requirements)
        return environment

    return make


@pytest.fixture(scope="session")
def cpu_environment(new_environment):
    """`llama[cpu]` and nothing else. Shared, so leave it as it is."""
    return new_environment("llama[cpu]")


@pytest.fixture(scope="session")
def plain_environment(new_environment):
    """`llama` without natives. Shared, so leave it as it is."""
    return new_environment("llama")


@pytest.fixture
def natives_dir(cpu_environment, tmp_path):
    """A natives directory with a copy of the library set, for a test to break."""
    return copy_natives(cpu_environment.site_packages, tmp_path / "natives")
