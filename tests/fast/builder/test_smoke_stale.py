"""`llama-build smoke --stale`: which steps it takes, in which order, and how it goes on."""

import json
import shutil
from dataclasses import replace

import pytest

from llama_build.__main__ import main
from llama_build.errors import BuildError
from llama_build.generate.evidence import Evidence
from llama_build.job import Options, plan_job
from llama_build.matrix.load import load_matrix
from llama_build.project import Project, find_project
from llama_build.smoke.levels import Smoke
from llama_build.smoke.stale import Step, due_steps
from llama_build.smoke.stand_ins import read_stand_in, stand_in_path
from llama_build.source.prepare import prepare_source
from support.checkouts import Checkout

_ROWS = """platform,backend,kind,optin
linux-x86_64,cpu,library,no
linux-x86_64,cuda13,module,no
linux-x86_64,vulkan,module,no
macos-x86_64,cpu,library,no
"""
_SMOKES = """
linux-x86_64.cpu = { minutes = 50 }
linux-x86_64.cuda13 = { minutes = 90, architectures = ["90", "75"] }
linux-x86_64.vulkan = { minutes = 15 }
macos-x86_64.cpu = { minutes = 20, stand_in = true }
"""
STEPS = [
    "macos-x86_64 cpu stand-in",
    "linux-x86_64 cpu",
    "linux-x86_64 vulkan",
    "linux-x86_64 cuda13 90",
    "linux-x86_64 cuda13 75",
]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Its smokes compile nothing. They are listed in `taken`, and raise what `faults` holds."""
    checkout = Checkout(tmp_path)
    checkout.taken, checkout.faults = [], {}
    shutil.rmtree(tmp_path / "docs/evidence")
    (tmp_path / "natives.csv").write_text(_ROWS)
    (tmp_path / "recipes/smokes.toml").write_text(_SMOKES)

    def take(smoke, row, _scratch):
        job, architectures = smoke.job(row), smoke.options.architectures
        checkout.taken.append(step := str(Step(row, 0, "".join(architectures), smoke.stand_in)))
        if fault := checkout.faults.pop(step, None):
            raise fault
        record = Evidence("stand-in" if smoke.stand_in else "built", job.build_id, (), "1+part")
        return replace(record, recipe_id=job.recipe_id, architectures=architectures)

    monkeypatch.setattr(Smoke, "take", take)
    monkeypatch.setattr("llama_build.project.find_project", lambda: Project(tmp_path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return checkout


def test_the_cheapest_comes_first_and_no_module_before_its_library_set(checkout, capsys):
    assert main(["smoke", "--stale", "--dry-run"]) == 0
    assert [line[5:] for line in capsys.readouterr().out.splitlines()] == STEPS
    assert checkout.taken == []


def test_it_goes_on_where_it_was_interrupted(checkout):
    checkout.faults[STEPS[-1]] = KeyboardInterrupt()
    assert main(["smoke", "--stale"]) != 0
    assert main(["smoke", "--stale"]) == 0
    assert main(["smoke", "--stale"]) == 0
    assert checkout.taken == [*STEPS, STEPS[-1]]
    record = json.loads((checkout.root / "docs/evidence/linux-x86_64.cuda13.json").read_text())
    assert record["architectures"] == ["75", "90"]
    page = (checkout.root / "docs/using/backends.md").read_text("utf-8")
    assert "| cuda13 | **built** | only the architectures 75, 90 |" in page


def test_a_failure_stops_no_other_step(checkout, capsys):
    checkout.faults[STEPS[2]] = BuildError("no luck")
    assert main(["smoke", "--stale"]) == 1
    assert checkout.taken == STEPS
    assert f"changed no record, for: {STEPS[2]}\n" in capsys.readouterr().err


def test_a_changed_recipe_brings_back_only_its_own_rows(checkout):
    assert main(["smoke", "--stale"]) == 0
    checkout.edit("recipes/backends/cuda13.toml", "NCCL = false", "NCCL = true")
    checkout.faults[STEPS[-1]] = BuildError("no luck")
    assert main(["smoke", "--stale"]) == 1
    assert checkout.taken == [*STEPS, *STEPS[-2:]]
    record = json.loads((checkout.root / "docs/evidence/linux-x86_64.cuda13.json").read_text())
    assert record["architectures"] == ["90"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("minutes = 15", "minutes = 0", '"minutes" must be a whole number above 0'),
        ("minutes = 15", "minute = 15", 'unknown key "minute"'),
        ('"75"', '"35"', "cuda13 has no architecture '35'"),
        (".vulkan", ".vulcan", "Did you mean vulkan"),
        ("macos-x86_64", "macos-x64", "Did you mean macos-x86_64"),
    ],
)
def test_a_mistake_in_the_list_is_named_before_any_step(checkout, capsys, old, new, message):
    checkout.edit("recipes/smokes.toml", old, new)
    assert main(["smoke", "--stale"]) == 1
    assert message in capsys.readouterr().err
    assert checkout.taken == []


def test_our_own_stand_ins_build_here_and_could_not_be_published():
    matrix = load_matrix(find_project())
    source = prepare_source(matrix.recipes)
    rows = [row for row in matrix.rows if stand_in_path(matrix.recipes, row).exists()]
    assert rows
    assert all(step.stand_in == (step.row in rows) for step in due_steps(matrix, source))
    for row in rows:
        job = plan_job(matrix, row, source)
        other = read_stand_in(job, Options()).job
        assert (other.settings.build_host, other.build_id) == ("linux-x86_64", job.build_id)
        assert other.recipe_id != job.recipe_id
        assert "standin" in other.version.partition("+")[2]
