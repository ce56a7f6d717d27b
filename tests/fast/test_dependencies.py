import re
import sys
import zipfile

import pytest

from llama_build.dependencies import dependency_wheels
from llama_build.errors import BuildError
from llama_build.recipes import read_recipes
from support import CHECKOUT

PLATFORM = read_recipes(CHECKOUT / "recipes").platforms["linux-x86_64"]
RUNNING = "{}{}".format(*sys.version_info)
OTHER = "312" if RUNNING != "312" else "311"


def publish(index, python):
    name = f"part-1-cp{python}-cp{python}-manylinux2014_x86_64.whl"
    with zipfile.ZipFile(index / name, "w") as wheel:
        wheel.writestr("part-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: part\nVersion: 1")
        wheel.writestr("part-1.dist-info/WHEEL", "Wheel-Version: 1.0")
    return name


def test_a_wheel_that_could_not_be_had_is_asked_for_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))

    def fetched():
        return {wheel.name for wheel in dependency_wheels(["part"], PLATFORM, ">=3.10")}

    with pytest.raises(BuildError, match="No matching distribution"):
        fetched()
    ours = publish(tmp_path, RUNNING)
    assert fetched() == {ours}
    assert re.search(rf"no wheels of part for Python .*3\.{OTHER[1:]}", capsys.readouterr().err)
    other = publish(tmp_path, OTHER)
    assert fetched() == {ours, other}
