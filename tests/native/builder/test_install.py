"""The ways to install, each with real pip in an empty environment."""

import shutil
import sys
from pathlib import Path

import pytest

from support.checkouts import Checkout
from support.environments import CORE_DEPENDENCIES, run
from support.pythons import find_python


@pytest.mark.parametrize("version", ["3.10", "3.13", "3.14t"])
def test_the_same_wheels_give_the_reference_text(new_environment, smollm2, version):
    environment = new_environment("llama[cpu]", python=find_python(version))
    assert environment.site_packages.parent.name == f"python{version}"
    assert environment.assert_reference(smollm2).stderr == ""
    assert environment.diagnose()["problems"] == []


def test_plain_llama_imports_and_says_what_to_install(plain_environment):
    installed = {path.name.split("-")[0] for path in plain_environment.site_packages.glob("*-info")}
    assert installed == {"llama", *CORE_DEPENDENCIES}
    error = plain_environment.diagnose()["load"]["error"]
    assert 'pip install --no-index --find-links WHEEL_DIR "llama[cpu]==1.0.0"' in error


def test_the_cores_dependencies_are_one_pure_wheel_each(wheels):
    names = sorted(path.name for path in wheels.glob("*.whl"))
    found = [name for name in names if name.split("-")[0] in CORE_DEPENDENCIES]
    assert [name.split("-")[0] for name in found] == sorted(CORE_DEPENDENCIES)
    assert all(name.endswith("py3-none-any.whl") for name in found)


def test_loading_imports_no_dependency(cpu_environment):
    code = "import sys, llama; llama.load(); print(*sys.modules)"
    assert not CORE_DEPENDENCIES & set(cpu_environment.run(code).stdout.split())


def test_importing_opens_no_library(cpu_environment):
    code = "import llama, llama.capi; llama.Model; print(open('/proc/self/maps').read())"
    maps = cpu_environment.run(code).stdout
    assert "libc" in maps
    assert "llama_natives" not in maps


def test_the_builder_without_its_tools_names_the_extra(plain_environment):
    result = run(plain_environment.folder / "bin/llama-build", "wheel", "cpu", status=1)
    assert 'install the "build" extra' in result.stderr


def from_git(root, _scratch):
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *arguments)
    return f"git+{root.as_uri()}"


def from_sdist(root, scratch):
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", scratch, cwd=root)
    return (scratch / "llama-1.0.0.tar.gz").as_uri()


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("origin", [from_git, from_sdist])
def test_the_installed_builder_needs_no_checkout(new_environment, smollm2, tmp_path, origin):
    root = Checkout(tmp_path / "checkout").root
    environment = new_environment()
    environment.pip("install", f"llama[build] @ {origin(root, tmp_path)}")
    shutil.rmtree(root)

    builder = environment.folder / "bin/llama-build"
    run(builder, "wheel", "cpu", "--host-only", "--install", cwd=tmp_path, timeout=1500)
    assert not list(tmp_path.glob("dist/*.whl"))
    assert len(list(tmp_path.glob("dist/local/llama_natives_cpu-1.0.0+host-*.whl"))) == 1
    environment.assert_reference(smollm2)
    report = environment.diagnose()
    assert any("local build (1.0.0+host)" in note for note in report["notes"])
    variants = Path(report["library"]["directory"]).glob("libggml-cpu-*.so")
    assert {path.stem.split("-")[-1] for path in variants} == {
        "x64",
        report["library"]["cpu_variant"],
    }
    run(builder, "wheel", "vulkan", "--host-only", cwd=tmp_path, timeout=1500)
    assert not list(tmp_path.glob("dist/*.whl"))
    # The core wheel that it wrote and installed can write itself again.
    run(builder, "matrix", "--check", cwd=tmp_path)
