"""What was released keeps working. tests/native/test_compatibility.py has the rest."""

import csv
import json
import re
import shutil
import sys

import pytest

from llama_loader.choose.plan import make_plan
from llama_loader.find import search
from llama_loader.internal import Host
from llama_loader.settings import Settings
from support import released
from support.checkouts import Checkout
from support.directory_fixtures import stored_directory
from support.environments import CHECKOUT, run
from support.index_support import index, make_release

# File, old text and new text. Then what is said of that. "new" is an addition.
EDITS = [
    (
        "packages/core/llama/__init__.py",
        '    "load_llama_cpp",\n',
        "",
        "llama lost: load_llama_cpp",
        "llama.load_llama_cpp is gone",
    ),
    (
        "packages/core/llama/_model/model.py",
        "normalize: bool = True",
        "normalize: bool = False, new: int = 0",
        "llama.Model.embed lost: normalize=True",
    ),
    (
        "packages/core/llama/_model/model.py",
        "skip_special: bool = False",
        "skip_special: bool = False, new: int",
        "llama.Model.detokenize now requires new",
    ),
    (
        "packages/core/llama/_pytest_plugin.py",
        "def llama_tiny_model",
        "def llama_small_model",
        "pytest --fixtures lost: llama_tiny_model [session scope]",
    ),
    (
        "build/llama_build/commands/wheel.py",
        'add("--offline"',
        'add("--new")\n    add("--no-network"',
        "$ llama-build wheel lost: --offline",
    ),
    (
        "loader/llama_loader/settings.py",
        '"LLAMA_NATIVES_PROBE_TIMEOUT"',
        '"LLAMA_NATIVES_TIMEOUT"',
        "variables lost: LLAMA_NATIVES_PROBE_TIMEOUT",
    ),
    (
        "packages/core/llama/capi.py",
        '_Function("llama_decode", _c.c_int32',
        '_Function("llama_decode", _c.c_bool',
        "upstream capi.llama_decode lost: int(llama_context*, llama_batch)",
    ),
]


def test_names_signatures_commands_and_variables_are_only_added_to():
    assert released.breaks(released.stored("core.json"), released.describe("core", CHECKOUT)) == []


def test_each_kind_of_break_is_noticed_and_no_addition(tmp_path):
    checkout = Checkout(tmp_path)
    for name, old, new, *_ in EDITS:
        checkout.edit(name, old, new)
    path = f"{checkout.env['PYTHONPATH']}:{tmp_path / 'packages/core'}"
    current = released.describe("core", CHECKOUT, env={"PYTHONPATH": path})
    expected = filter(released.is_held, (line for edit in EDITS for line in edit[3:]))
    assert released.breaks(released.stored("core.json"), current) == sorted(expected)


@pytest.mark.parametrize("release", released.RELEASES)
def test_a_releases_natives_csv_is_read_whole(release):
    path = released.folder(release) / "natives.csv"
    listing = run(sys.executable, "-m", "llama_build", "matrix", "--json", "--file", path).stdout
    read = [row | {"optin": "yes" if row["optin"] else "no"} for row in json.loads(listing)]
    rows = [{"release": "required"} | row for row in csv.DictReader(path.read_text().splitlines())]
    assert len(read) == len(rows)
    assert all(any(row.items() <= each.items() for each in read) for row in rows)


@pytest.mark.parametrize("release", released.RELEASES)
def test_a_new_release_keeps_all_that_its_wheels_json_lists(tmp_path, release):
    (site := tmp_path / "site").mkdir()
    shutil.copy(released.folder(release) / "wheels.json", site)
    folder = make_release(tmp_path / "dist", "1.0.1")
    for wheel in folder.glob("[jM]*.whl"):
        wheel.unlink()
    index(folder, site, base_url="https://example.org/1.0.1/")
    old = released.stored("wheels.json", release)
    new = json.loads((site / "wheels.json").read_text())
    assert (new["format"], new["url"]) == (old["format"], old["url"])
    for key in ("wheels", "offers"):
        assert len(new[key]) > len(old[key]) > 0
        for entry in old[key]:
            assert any(entry.items() <= each.items() for each in new[key]), entry
    pinned = "".join(path.read_text() for path in site.glob("requirements/**/*.txt"))
    assert {wheel["sha256"] for wheel in old["wheels"] if wheel["platform"]} <= set(
        re.findall("[0-9a-f]{64}", pinned)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize("release", released.RELEASES)
def test_a_releases_manifests_fit_this_core_while_the_pin_stays(tmp_path, monkeypatch, release):
    """With stand-ins for the binaries; tests/slow/test_released_binaries.py has the real ones."""
    host = Host("linux", "x86_64", "2.28", frozenset({"sse4_2", "avx"}))
    monkeypatch.setattr(search, "detect_host", lambda: host)
    directory = stored_directory(tmp_path / "natives", released.folder(release) / "natives")
    plan = make_plan(search.find_natives(Settings(directory)), {})
    if released.has_same_pin(release):
        assert (plan.error, plan.warnings) == ("", ())
        assert {decision.module.name for decision in plan.loaded} == {"rpc"}
    else:
        manifest = released.stored("natives/llama_natives_cpu/natives.json", release)
        assert manifest["abi"] in plan.error
