"""`llama-build release assemble`, on the real wheels."""

import hashlib
import json
import re
import shutil
import zipfile

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from llama_build.__main__ import main
from llama_build.project import find_project
from llama_build.release.plan import read_plan
from llama_build.release.steps import gather
from llama_build.source.prepare import prepare_source
from llama_build.wheel import dependencies
from llama_build.wheel.core import core_wheel
from support.checkouts import Checkout
from support.index_support import make_release, serve

PLAN = read_plan(find_project()).only("linux-x86_64", ["cpu", "vulkan"])
NATIVES = [PLAN.native_name(row) for row in PLAN.rows]
HOST = "http://127.0.0.1:9"


def assemble(built, out, *options):
    places = [f"--wheels={built}", f"--out={out}", f"--url={HOST}/", f"--base-url={HOST}/v1.0.0"]
    return main(["release", "assemble", "vulkan", *places, *options])


@pytest.fixture(scope="module", autouse=True)
def _only_the_cores_dependencies(wheels):
    """Asking the public index for every extra's wheels would take minutes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dependencies, "PYTHONS", ())
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(wheels))
        yield


@pytest.fixture(scope="module")
def built(wheels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    for name in (*NATIVES, PLAN.core_name):
        shutil.copy(wheels / name, folder)
    (folder / PLAN.archive_name).write_bytes(b"only its name and hash matter here")
    return folder


@pytest.fixture(scope="module")
def staged(built, tmp_path_factory):
    """As the release after one that had only the library set."""
    out, old = tmp_path_factory.mktemp("staged"), tmp_path_factory.mktemp("old")
    make_release(old, "0.9", rows=[("linux-x86_64", "cpu")], jinja2="3.1.0")
    assert main(["index", str(old), f"--out={old / 'site'}", f"--base-url={HOST}/v0.9"]) == 0
    assert assemble(built, out, f"--previous={old / 'site/wheels.json'}") == 0
    return out


def test_the_core_comes_after_all_that_it_needs(staged):
    order = [path.name for path in sorted(staged.glob("assets/*/*.whl"))]
    assert order[-3:] == [*NATIVES, PLAN.core_name]
    assert order[0].startswith("certifi-")


def test_the_index_refers_to_the_last_release_and_exactly_the_assets(staged):
    assets = {path.name: path for path in staged.glob("assets/*/*")}
    pages = [json.loads(path.read_text()) for path in staged.glob("site/simple/*/index.json")]
    listed = {file["filename"]: file for page in pages for file in page["files"]}
    earlier = {name for name, file in listed.items() if file["url"].startswith(f"{HOST}/v0.9/")}
    assert "llama-0.9-py3-none-any.whl" in earlier
    listed = {name: file for name, file in listed.items() if name not in earlier}
    assert listed.keys() == {name for name in assets if name.endswith(".whl")}
    for name, file in listed.items():
        assert file["url"].startswith(f"{HOST}/v1.0.0/")
        assert file["hashes"]["sha256"] == hashlib.sha256(assets[name].read_bytes()).hexdigest()
        assert f"{name}.metadata" in assets
    sums = dict(line.split()[::-1] for line in assets["SHA256SUMS"].read_text().splitlines())
    assert sums.keys() == {*NATIVES, PLAN.core_name, PLAN.archive_name}
    assert all(sums[n] == hashlib.sha256(assets[n].read_bytes()).hexdigest() for n in sums)


def test_a_version_is_released_once(built, staged, tmp_path, capsys):
    (record,) = staged.glob("assets/*/wheels.json")
    assert assemble(built, tmp_path / "out", f"--previous={record}") == 1
    assert "release a new version" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_folder_in_use_is_left_alone(built, tmp_path):
    (tmp_path / "notes.txt").touch()
    assert assemble(built, tmp_path) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("name", NATIVES)
def test_a_native_wheel_has_a_valid_sbom_that_covers_its_notices(wheels, name):
    with zipfile.ZipFile(wheels / name) as archive:
        (member,) = [
            path for path in archive.namelist() if ".dist-info/sboms/" in path and path[-1] != "/"
        ]
        text = archive.read(member).decode()
        notices = {p.partition("/licenses/")[2] for p in archive.namelist() if p.endswith(".txt")}
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    assert "llama.cpp.txt" in notices
    for name in (notice.removesuffix(".txt") for notice in notices - {""}):
        assert f'"name": "{name}"' in text or re.search(f'"expression": .*{re.escape(name)}', text)


def add(step, previous, *options, row="linux-x86_64/vulkan"):
    return main(["release", step, f"--add={row}", f"--previous={previous}", *map(str, options)])


@pytest.fixture
def without_vulkan(wheels, tmp_path):
    """The wheels.json of a release of this very checkout, which a loopback server serves."""
    built, staged = tmp_path / "first", tmp_path / "staged"
    built.mkdir()
    shutil.copy(wheels / NATIVES[0], built)
    shutil.copy(core_wheel(PLAN.matrix, prepare_source(PLAN.matrix.recipes)), built)
    (built / PLAN.archive_name).touch()
    with serve(staged) as server:
        places = [f"--wheels={built}", f"--out={staged}", f"--url={server.url}site"]
        assert main(["release", "assemble", "cpu", *places, f"--base-url={server.url}v1"]) == 0
        gather(list(staged.glob("assets/*/*")), staged / "v1")
        yield staged / "v1/wheels.json"


def test_an_addition_publishes_only_its_row(without_vulkan, wheels, tmp_path, capsys):
    built, out = tmp_path / "built", tmp_path / "out"
    assert add("start", without_vulkan, "--tag=v1.0.0", "--out", built) == 0
    assert {path.name for path in built.iterdir()} == {PLAN.core_name, NATIVES[0]}
    places = ["--wheels", built, "--out", out, f"--url={HOST}/", f"--base-url={HOST}/added"]
    assert add("assemble", without_vulkan, *places) == 1
    assert f"missing: {NATIVES[1]}" in capsys.readouterr().err

    shutil.copy(wheels / NATIVES[1], built)
    assert add("assemble", without_vulkan, *places) == 0
    assert [path.name for path in out.glob("assets/*/*.whl")] == [NATIVES[1]]
    assert "| linux-x86_64 | vulkan | built |" in (out / "notes.md").read_text()
    pinned = (out / "site/requirements/1.0.0/linux-x86_64-vulkan.txt").read_text()
    assert f"/added/{NATIVES[1]}" in pinned
    assert f"/v1/{NATIVES[0]}" in pinned

    for row, message in [
        ("linux-x86_64/vulkan", "already has linux-x86_64/vulkan"),
        ("linux-aarch64/vulkan", "add linux-aarch64/cpu with it"),
    ]:
        assert add("start", out / "site/wheels.json", "--out", built, row=row) == 1
        assert message in capsys.readouterr().err


def test_a_row_is_not_added_from_another_source(without_vulkan, tmp_path):
    checkout = Checkout(tmp_path / "checkout")
    checkout.append("recipes/backends/vulkan.toml", "# A change.\n")
    words = ["release", "start", "--add=linux-x86_64/vulkan"]
    message = checkout.llama_build(*words, "--previous", without_vulkan, status=1).stderr
    assert "llama_build/data/recipes/backends/vulkan.toml changed" in message
    assert "needs a new version" in message
    assert not list((checkout.root / "dist").iterdir())
    assert "1.0.0 is not published" in checkout.llama_build(*words, status=1).stderr
