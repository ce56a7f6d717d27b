"""Imports run one way, and the loader needs only the standard library."""

import ast
import sys

import pytest

from llama_build.project import PACKAGES
from support.environments import CHECKOUT, CORE_DEPENDENCIES

# The extras `hub` and `openai`, numpy for `embed_array`, and the hosts of our plugin and hooks.
ON_REQUEST = {"huggingface_hub", "numpy", "openai", "pytest", "PyInstaller"}
# Our own file, which sitecustomize.py imports from beside itself.
ON_REQUEST.add("_bind_llama_cpp")
# The extra `convert` with what it brings, and the converter in the library set.
ON_REQUEST |= {"conversion", "gguf", "safetensors", "torch", "tqdm", "transformers"}


def at_run_time(node):
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from at_run_time(child)


def imported_by(package):
    names = set()
    for path in (CHECKOUT / PACKAGES[package]).rglob("*.py"):
        for node in at_run_time(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module or package)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {package}


@pytest.mark.parametrize(
    ("package", "allowed"),
    [("llama_loader", set()), ("llama", {"llama_loader", *CORE_DEPENDENCIES, *ON_REQUEST})],
)
def test_what_users_import_needs_nothing_else(package, allowed):
    assert imported_by(package) <= allowed


def test_the_builder_uses_the_loader_and_not_the_core():
    assert imported_by("llama_build") & PACKAGES.keys() == {"llama_loader"}


def test_the_architecture_map_names_every_folder():
    page = (CHECKOUT / "docs/architecture.md").read_text()
    roots = [*PACKAGES.values(), "packages/core/llama/_model"]
    folders = {file.parent.name for root in roots for file in (CHECKOUT / root).glob("*/*.py")}
    assert [name for name in sorted(folders) if f"{name}/" not in page] == []
