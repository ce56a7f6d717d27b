"""Other people's wheels, from a folder that stands in for the package index."""

import os
import socket
import sys
import zipfile

import pytest

from llama_build import network
from llama_build.errors import BuildError
from llama_build.matrix.recipes import read_recipes
from llama_build.matrix.targets import compatible_tags
from llama_build.wheel.dependencies import dependency_wheels
from support.environments import CHECKOUT, run
from support.index_support import make_wheel

PLATFORMS = read_recipes(CHECKOUT / "recipes").platforms
RUNNING = "{}.{}".format(*sys.version_info)
OTHER = "3.12" if RUNNING != "3.12" else "3.11"


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return tmp_path


def compiled(index, name, python, platform="manylinux2014_x86_64", **options):
    cpython = f"cp{python.replace('.', '')}"
    return make_wheel(index, name, "1", f"{cpython}-{cpython}-{platform}", **options).name


def fetched(requirement, platform, *pythons):
    unwanted = {f"3.{minor}" for minor in range(10, 30)} - set(pythons)
    allowed = ",".join(f"!={python}" for python in unwanted)
    return {w.name: w for w in dependency_wheels([requirement], PLATFORMS[platform], allowed)}


def test_a_wheel_that_could_not_be_had_is_asked_for_again(index, capsys):
    arguments = "part", "linux-x86_64", RUNNING, OTHER
    with pytest.raises(BuildError, match="No matching distribution"):
        fetched("part", "linux-x86_64", RUNNING)
    ours = compiled(index, "part", RUNNING)
    with network.offline("the command"), pytest.raises(BuildError, match="the command"):
        fetched("part", "linux-x86_64", OTHER)
    assert set(fetched(*arguments)) == {ours}
    with network.offline("the command"):
        assert set(fetched(*arguments)) == {ours}
    assert capsys.readouterr().err.count(f"no wheels of part for Python {OTHER} on") == 2
    other = compiled(index, "part", OTHER)
    assert set(fetched(*arguments)) == {ours, other}


def test_markers_are_those_of_the_target_and_a_gap_is_named(index, capsys):
    requires = [
        "here; sys_platform == 'linux'",
        f"now; python_version == '{RUNNING}'",
        "optional; extra == 'more'",
        f"there; os_name == 'nt' and platform_machine == 'AMD64' and python_version == '{OTHER}'",
        "absent>=2; platform_system == 'Windows'",
    ]
    top = make_wheel(index, "top", "1", requires=requires).name
    there = compiled(index, "there", OTHER, "win_amd64")
    assert set(fetched("top", "windows-x86_64", OTHER)) == {top, there}
    notes = capsys.readouterr().err
    assert notes.count("note:") == 1
    assert f"no wheels of absent>=2 for Python {OTHER} on windows-x86_64" in notes


def test_one_pure_wheel_of_markupsafe_serves_every_platform_and_python(index):
    files = {"markupsafe/__init__.py": "escape = str\n", "markupsafe/_speedups.cpython-310.so": ""}
    compiled(index, "markupsafe", "3.10", files=files)
    compiled(index, "markupsafe", "3.12", "manylinux2014_s390x")
    wheels = {}
    for platform in PLATFORMS:
        wheels |= fetched("MarkupSafe", platform, "3.11", "3.12", "3.15")
    assert list(wheels) == ["markupsafe-1-py3-none-any.whl"]
    (pure,) = wheels.values()
    with zipfile.ZipFile(pure) as wheel:
        assert [name for name in wheel.namelist() if "dist-info" not in name] == [min(files)]
    # Unpacking checks every file against RECORD.
    run(sys.executable, "-m", "wheel", "unpack", pure, "--dest", index / "unpacked")


def test_a_free_threaded_python_is_served(index):
    usual = compiled(index, "part", "3.14")
    threaded = make_wheel(index, "part", "1", "cp314-cp314t-manylinux2014_x86_64").name
    assert set(fetched("part", "linux-x86_64", "3.14")) == {usual, threaded}


def test_an_index_that_cannot_be_reached_is_not_a_missing_wheel(index, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/")
        monkeypatch.setenv("PIP_RETRIES", "1")
        with pytest.raises(BuildError, match="downloading part failed"):
            fetched("part", "windows-x86_64", OTHER)


def test_older_linux_tags_are_named_too():
    assert "musllinux_1_1_aarch64" in compatible_tags("musllinux_1_2_aarch64")
    tags = compatible_tags("manylinux_2_28_s390x")
    assert {"manylinux_2_17_s390x", "manylinux2014_s390x"} < set(tags)
    assert "manylinux_2_29_s390x" not in tags


def test_a_wide_range_is_not_served_before_a_narrow_one_beside_it(index):
    """As with oneDNN, which takes any later runtime, and oneMKL, which takes only its own."""
    tops = [
        make_wheel(index, "both", "1", requires=["wide", "narrow"]),
        make_wheel(index, "wide", "1", requires=["runtime>=1"]),
        make_wheel(index, "narrow", "1", requires=["runtime==1"]),
        make_wheel(index, "runtime", "1"),
    ]
    make_wheel(index, "runtime", "2")
    assert set(fetched("both", "linux-x86_64", RUNNING)) == {wheel.name for wheel in tops}
