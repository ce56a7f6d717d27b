import pytest

from llama_build.project import find_project
from llama_build.recipes import read_recipes
from llama_build.source import prepare_source

pytest_plugins = ["model_fixtures"]


@pytest.fixture(scope="session")
def upstream_source():
    """The pinned and patched llama.cpp tree."""
    return prepare_source(read_recipes(find_project().root / "recipes")).tree
