"""The extras, the catalog and the docs' table follow the matrix, in both directions."""

import json

import pytest
from packaging.requirements import Requirement

from llama_build.project import Project
from support.checkouts import Checkout
from support.environments import CHECKOUT

LINUX = {"sys_platform": "linux", "platform_machine": "x86_64"}
MAC = {"sys_platform": "darwin", "platform_machine": "arm64"}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def extra(root, name):
    return Project(root).metadata.table("optional-dependencies").texts(name)


def test_a_module_is_marked_for_its_platforms_and_the_library_set_is_not():
    library, module = map(Requirement, extra(CHECKOUT, "cuda13"))
    assert str(library) == "llama-natives-cpu==1.0.0"
    assert (module.name, str(module.specifier)) == ("llama-natives-cuda13", "==1.0.0")
    assert module.marker.evaluate(LINUX)
    assert not module.marker.evaluate(MAC)


def test_a_removed_row_is_found_everywhere_and_write_mends_it(checkout):
    checkout.edit("natives.csv", "linux-s390x,zdnn,module,no,off\n", "")
    findings = checkout.llama_build("matrix", "--check", status=1).stderr
    for finding in ("the extra zdnn has no row", "catalog.json is out", "backends.md is out"):
        assert finding in findings
    checkout.llama_build("matrix", "--write", "--check")
    assert extra(checkout.root, "zdnn") == ()


def test_a_new_backend_reaches_the_extras_and_the_catalog(checkout):
    recipe = 'summary = "s"\nkind = "module"\ntargets = ["ggml-blas"]\n[loader]\npriority = 7\n'
    checkout.append("recipes/backends/toy.toml", recipe)
    checkout.append("natives.csv", "linux-x86_64,toy,module,yes\n")
    assert (
        "the backend toy has no extra" in checkout.llama_build("matrix", "--check", status=1).stderr
    )
    checkout.llama_build("matrix", "--write")
    assert extra(checkout.root, "toy")[1].startswith("llama-natives-toy==1.0.0; ")
    catalog = json.loads((checkout.root / "loader/llama_loader/formats/catalog.json").read_text())
    assert catalog["backends"]["toy"] == {"priority": 7}
    assert [row["optin"] for row in catalog["rows"] if row["backend"] == "toy"] == [True]


def test_the_name_and_the_version_are_set_in_one_place(checkout):
    checkout.edit(
        "pyproject.toml", 'name = "llama"\nversion = "1.0.0"', 'name = "f"\nversion = "2"'
    )
    checkout.llama_build("matrix", "--write")
    assert extra(checkout.root, "cpu") == ("f-natives-cpu==2",)
    catalog = json.loads((checkout.root / "loader/llama_loader/formats/catalog.json").read_text())
    assert (catalog["prefix"], catalog["version"]) == ("f", "2")


def test_a_lock_without_a_hash_fails_the_check(checkout):
    checkout.append("recipes/toolchains/glslc-linux-64.lock", "linux-64/zlib-1.3-0.conda\n")
    assert "glslc-linux-64.lock, line" in checkout.llama_build("matrix", "--check", status=1).stderr


@pytest.mark.parametrize(
    ("recipe", "old", "new", "message"),
    [
        ("backends/vulkan", "{glslc}", "{glsl}", "unknown placeholder: 'glsl'"),
        ("upstream", "path =", "place =", 'unknown key "place"'),
        ("backends/vulkan", "GGML_VULKAN =", "GGML_VULCAN =", "Did you mean GGML_VULKAN?"),
        ("platforms/linux-x86_64", "x64 = []", "x64 = 1", "is a list of texts"),
    ],
)
def test_a_recipe_that_could_not_build_fails_the_check(checkout, recipe, old, new, message):
    checkout.edit(f"recipes/{recipe}.toml", old, new)
    assert message in checkout.llama_build("matrix", "--check", status=1).stderr


def test_a_builder_from_elsewhere_says_that_it_ignores_this_checkouts_edits(checkout):
    checkout.env = {}
    assert checkout.llama_build("matrix").stderr == ""
    checkout.append("natives.csv", "linux-x86_64,toy,module,no\n")
    assert f"not those in {checkout.root}" in checkout.llama_build("matrix").stderr


def test_a_core_with_a_local_version_builds_plain_versions(checkout):
    checkout.edit("pyproject.toml", 'version = "1.0.0"', 'version = "1.0.0+custom"')
    assert Project(checkout.root).version == "1.0.0"
