"""Forks and closed networks, with a toy upstream whose module compiles in a second.

tests/slow/builder/test_fork_natives.py does the same with the real library set.
"""

import os
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from llama_build.cache import cache_root
from llama_build.files import link_or_copy
from llama_build.matrix.load import load_matrix
from llama_build.matrix.recipes import read_recipes
from llama_build.source.prepare import prepare_source
from llama_build.source.write_archive import write_archive
from llama_build.toolchains.conda import read_toolchain
from support.environments import CHECKOUT, CORE_DEPENDENCIES, Environment, run
from support.index_support import make_native, make_wheel, serve
from support.toy_upstream import (
    WHEEL,
    builder_environment,
    llama_build,
    manifest_of,
    pinned_checkout,
    write_patch,
    write_tree,
)

NO_NETWORK = ("unshare", "--map-root-user", "--net")


@pytest.fixture(scope="module")
def release(wheels, tmp_path_factory):
    """A fork's release under the prefix `acme-ai`, and an environment that has only its core."""
    folder = tmp_path_factory.mktemp("fork")
    checkout = pinned_checkout(folder)
    checkout.edit("pyproject.toml", 'name = "llama"', 'name = "acme-ai"')
    (folder / "cache").mkdir()
    for name in ("conda", "dependencies", "toolchains"):
        (folder / "cache" / name).symlink_to(cache_root() / name)
    env = {"LLAMA_BUILD_CACHE": str(folder / "cache"), "PIP_FIND_LINKS": str(checkout.sdists)}
    checkout.env |= env | {"PIP_NO_INDEX": "1"}
    dist = folder / "dist"
    checkout.llama_build("wheel", "toy", "--out", dist)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLAMA_BUILD_CACHE", env["LLAMA_BUILD_CACHE"])
        source = prepare_source(read_recipes(checkout.root / "recipes"))
        archive = write_archive(load_matrix(checkout.project), source, folder)
    shutil.rmtree(checkout.root)
    builder = builder_environment(folder / "venv", dist, "acme-ai==1.0.0")
    toy = dist / WHEEL.format("acme_ai", "1.0.0")
    return SimpleNamespace(dist=dist, toy=toy, archive=archive, builder=builder, env=env)


def test_a_library_that_forwards_our_extras_installs_under_another_prefix(release, tmp_path):
    folder = shutil.copytree(release.dist, tmp_path / "wheels")
    make_native(folder, "1.0.0", "linux-x86_64", "cpu", "acme-ai")
    requires = ["acme-ai==1.0.0", "acme-ai[toy]==1.0.0; extra == 'toy'"]
    make_wheel(folder, "library", "1", requires=requires, headers=["Provides-Extra: toy"])
    llama_build(release.builder, "index", folder, "--out", tmp_path / "site", env=release.env)
    environment = Environment(tmp_path / "venv", None)
    with serve(tmp_path / "site") as server:
        options = "--no-compile", "--index-url", f"{server.url}simple/"
        env = {"PIP_CONFIG_FILE": os.devnull}
        environment.pip("--isolated", "install", *options, "library[toy]", env=env)
    installed = {p.name.split("-")[0].lower() for p in environment.site_packages.glob("*-info")}
    ours = {"acme_ai", "acme_ai_natives_cpu", "acme_ai_natives_toy"}
    assert installed == {*ours, "library", *CORE_DEPENDENCIES}

    environment.pip("uninstall", "--yes", "acme-ai-natives-cpu", "acme-ai-natives-toy")
    advice = environment.llama("doctor", status=1).stdout
    assert '"acme-ai[cpu]==1.0.0"' in advice
    assert "llama[" not in advice


def test_an_own_tree_gets_natives_and_a_core_that_match(release, tmp_path):
    edit = "include/llama.h", "  float ratio;\n", "  float ratio;\n  int mine;\n"
    patches = write_patch(tmp_path / "patches/field.patch", edit).parent
    arguments = "--source", write_tree(tmp_path / "tree"), "--patches", patches
    arguments += "--local-version", "Mine-2", "--out", tmp_path / "out"
    llama_build(release.builder, "wheel", "toy", *arguments, env=release.env)
    manifest = manifest_of(tmp_path / "out" / WHEEL.format("acme_ai", "1.0.0+mine.2"))
    assert [patch["name"] for patch in manifest["patches"]] == ["1-ours.patch", "field.patch"]
    assert manifest["abi"] != manifest_of(release.toy)["abi"]

    code = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from llama import capi
        from llama_loader.formats.catalog import catalog
        print(capi.ABI, catalog().abi, capi.llama_params(mine=7).mine)
    """
    with zipfile.ZipFile(tmp_path / "out/acme_ai-1.0.0+mine.2-py3-none-any.whl") as core:
        core.extractall(tmp_path / "core")
    found = release.builder.run(code, tmp_path / "core").stdout.split()
    assert found == [manifest["abi"], manifest["abi"], "7"]


def test_a_fetched_cache_builds_the_same_bytes_elsewhere_with_no_network(release, tmp_path):
    if run(*NO_NETWORK, "true", status=None).returncode:
        pytest.skip("a machine without a network needs `unshare -rn`")
    cache = tmp_path / "connected"
    arguments = "wheel", "toy", "--offline", "--out", tmp_path / "out"

    def offline(*more, status=0):
        env = {"LLAMA_BUILD_CACHE": cache}
        command = *arguments, *more
        return llama_build(release.builder, *command, prefix=NO_NETWORK, env=env, status=status)

    error = offline(status=1).stderr
    assert "llama.cpp 111111111 (carrier==1) has not been fetched" in error
    assert "llama-build fetch toy --platform linux-x86_64" in error
    error = offline("--source", release.archive, status=1).stderr
    assert "the toolchain package" in error

    # To save time, all but one package are borrowed.
    borrow(cache_root(), cache, leave="ninja-")
    env = {**release.env, "LLAMA_BUILD_CACHE": cache}
    llama_build(release.builder, "fetch", "toy", env=env)
    assert list(cache.glob("conda/ninja-*/bin/ninja"))
    cache = cache.rename(tmp_path / "closed")
    offline()
    assert (tmp_path / "out" / release.toy.name).read_bytes() == release.toy.read_bytes()

    # With the release's archive in place of the source, nothing is built again.
    for name in ("upstream", "sources"):
        shutil.rmtree(cache / name)
    result = offline("--source", release.archive)
    assert release.toy.name in result.stdout
    assert "compiling" not in result.stderr

    make_native(tmp_path / "out", "1.0.0", "linux-x86_64", "cpu", "acme-ai")
    environment = Environment(tmp_path / "venv", tmp_path / "out")
    pip = release.builder.python, "-m", "pip", "--python", environment.python, "install"
    options = "--no-compile", "--no-index", "--find-links", tmp_path / "out"
    run(*NO_NETWORK, *pip, *options, "acme-ai[toy]==1.0.0")
    assert (environment.site_packages / "llama_natives_toy/libggml-toy.so").is_file()


def borrow(source, cache, leave):
    """The packages of the linux-x86_64 compiler, and the dependencies' wheels."""
    (cache / "conda").mkdir(exist_ok=True)
    shutil.copytree(source / "dependencies", cache / "dependencies", copy_function=link_or_copy)
    recipes = read_recipes(CHECKOUT / "recipes")
    for line in read_toolchain(recipes, "gcc", recipes.platforms["linux-x86_64"]).lines:
        name = line.split()[0].split("/")[1].removesuffix(".conda").removesuffix(".tar.bz2")
        origin, target = source / "conda" / name, cache / "conda" / name
        if origin.is_dir() and not name.startswith(leave):
            shutil.copytree(origin, target, symlinks=True, copy_function=link_or_copy)
            shutil.copy(f"{origin}.lock", f"{target}.lock")
