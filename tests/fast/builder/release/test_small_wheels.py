"""A recipe's small wheels: their jobs, their audit, and their place in a release."""

import json
import sys
import zipfile

import pytest

from llama_build.errors import BuildError
from llama_build.matrix.recipes import read_part
from llama_build.project import Project
from llama_build.release.outcome import row_statuses
from llama_build.release.plan import read_plan
from llama_build.tables import Table
from support.environments import CHECKOUT
from support.toy_backend import toy_checkout

PLAN = read_plan(Project(CHECKOUT))
ARCHITECTURES = """
foreign_options = ["TOY_FOR"]

[architectures]
option = "TOY_FOR"
supported = ["1", "2"]
label = "gen{}"
small_wheels = true
"""


def test_each_is_an_optional_job_after_the_whole_wheels_unless_its_row_is_off():
    small = [row for row in PLAN.attempted if row.small]
    assert small == PLAN.attempted[-len(small) :]
    assert {PLAN.release_of(row) for row in small} == {"optional"}
    labels = set(map(PLAN.label, small))
    assert {"linux-x86_64/cuda13-sm90", "linux-aarch64/cuda13-sm121"} <= labels
    assert not {"windows-x86_64/cuda13-sm110", "windows-arm64/cuda13-sm90"} & labels
    assert len(PLAN.attempted) <= 256  # the most jobs that GitHub makes from one matrix


def test_one_is_published_or_added_without_the_others(tmp_path):
    addition = PLAN.adding("linux-x86_64/cuda13-sm90").with_library_set()
    assert [row.name for row in addition.rows] == ["cpu", "cuda13-sm90"]
    for row in addition.rows:
        (tmp_path / PLAN.native_name(row)).touch()
    statuses = row_statuses(PLAN.only("linux-x86_64"), tmp_path, None).values()
    reasons = {status.backend: status.reason for status in statuses}
    assert [name for name, reason in reasons.items() if not reason] == ["cpu", "cuda13-sm90"]
    assert reasons["cuda13-sm86"] == "its build failed or did not finish"


@pytest.mark.parametrize("label", ["gen", "Gen{}", "{}:xnack+"])
def test_a_label_that_names_no_wheel_is_refused(tmp_path, label):
    table = {"option": "X", "supported": ["1", "2"], "label": label, "small_wheels": True}
    with pytest.raises(BuildError, match="a name of its own"):
        read_part(Table(tmp_path, {"architectures": table}))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_one_is_built_into_a_folder_of_its_own_and_audited(tmp_path):
    checkout = toy_checkout(tmp_path, text="code for ${TOY_FOR}.")
    checkout.append("recipes/backends/toy.toml", ARCHITECTURES)
    checkout.llama_build("release", "build", "toy-gen2", "--direct", "--cached")
    (wheel,) = (tmp_path / "dist").iterdir()
    assert wheel.name.startswith("llama_natives_toy_gen2-1.0.0-")
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert b"code for 2." in files["llama_natives_toy_gen2/libggml-toy.so"]
    manifest = json.loads(files[path := "llama_natives_toy_gen2/natives.json"])
    assert [manifest[key] for key in ("name", "small", "architectures")] == ["toy", "gen2", ["2"]]

    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in (files | {path: json.dumps(manifest | {"architectures": ["1"]})}).items():
            archive.writestr(name, data)
    refused = checkout.llama_build("audit", wheel, status=1)
    assert "must list the architecture 2, and no other" in refused.stdout + refused.stderr
