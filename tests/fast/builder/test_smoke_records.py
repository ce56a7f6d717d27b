"""`llama-build smoke` where it compiles and runs nothing: records, their table, refusals."""

import json
import shutil

import pytest

from llama_build.__main__ import main
from llama_build.generate.evidence import Evidence
from llama_build.project import Project
from llama_build.smoke import levels
from support.checkouts import Checkout

ROW = ("--platform", "macos-x86_64")
RECORD = "docs/evidence/macos-x86_64.cpu.json"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    checkout = Checkout(tmp_path)
    shutil.rmtree(tmp_path / "docs/evidence", ignore_errors=True)
    (tmp_path / "natives.csv").write_text(
        "platform,backend,kind,optin\nlinux-x86_64,cpu,library,no\nmacos-x86_64,cpu,library,no\n"
    )
    monkeypatch.setattr("llama_build.project.find_project", lambda: Project(tmp_path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(levels, "fill_folder", lambda *_: pytest.fail("it would compile"))
    return checkout


def line(checkout):
    page = (
        (checkout.root / "docs/using/backends.md").read_text("utf-8").partition("begin evidence")[2]
    )
    return next(line for line in page.splitlines() if line.startswith("| macos-x86_64 | cpu |"))


def rewrite(checkout, **changes):
    path = checkout.root / RECORD
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path.read_text()


def test_without_a_backend_every_row_is_declared_and_none_compiled(checkout, monkeypatch, capsys):
    monkeypatch.setattr(levels, "is_cached", lambda _: False)
    assert main(["smoke"]) == 0
    assert capsys.readouterr().out == "linux-x86_64 cpu declared\nmacos-x86_64 cpu declared\n"
    record = json.loads((checkout.root / "docs/evidence/linux-x86_64.cpu.json").read_text())
    assert record["toolchain"][0].startswith("gcc_impl_linux-64 14.")
    assert "**declared**" in line(checkout)


def test_a_better_record_stays_and_is_stale_once_the_build_changes(checkout, capsys):
    assert main(["smoke", *ROW]) == 0
    better = rewrite(checkout, level="run", version="1.0.0", ran_on=["a Mac | mine"])
    assert main(["smoke", *ROW]) == 0
    assert (checkout.root / RECORD).read_text() == better
    assert "stays: it says run" in capsys.readouterr().err
    assert "**run**" in line(checkout)
    assert r"a Mac \| mine" in line(checkout)

    checkout.edit("recipes/upstream.toml", "abi_options = [", 'abi_options = ["GGML_RPC", ')
    assert main(["matrix", "--write"]) == 0
    assert "| run, stale |" in line(checkout)
    assert main(["smoke", *ROW]) == 0
    assert "of an earlier build, so it is stale" in capsys.readouterr().err
    assert (checkout.root / RECORD).read_text() == better


def test_a_record_without_a_recipe_id_stays_and_is_stale(checkout, capsys):
    (checkout.root / RECORD).parent.mkdir()
    (checkout.root / RECORD).write_text('{"level": "built", "build_id": "a", "toolchain": []}')
    assert main(["matrix", "--json"]) == 0
    assert [row["evidence"] for row in json.loads(capsys.readouterr().out)] == [
        {"level": "declared", "stale": False},
        {"level": "built", "stale": True},
    ]


def test_a_stale_record_gives_way_to_a_wheel_that_was_compiled():
    stale = Evidence("emulated", "id", (), "1.0.0", recipe_id="old")
    assert not stale.outranks(Evidence("built", "id", (), "1.0.0", recipe_id="new"))


def test_a_narrowed_wheel_does_not_replace_the_whole_one():
    whole, narrowed = (Evidence("built", "id", (), version) for version in ("1.0.0", "1.0.0+sm90"))
    assert (whole.outranks(narrowed), narrowed.outranks(whole)) == (True, False)
    assert narrowed.outranks(Evidence("declared", "id", ()))


def test_a_record_says_what_it_covers(checkout):
    assert main(["smoke", *ROW]) == 0
    covers = {"level": "emulated", "version": "1", "ran_on": ["Rosetta"], "ran_with": "tools"}
    rewrite(checkout, **covers, variants=["x64", "sse42"])
    assert main(["matrix", "--write"]) == 0
    assert "| only the variants x64, sse42 |" in line(checkout)
    assert "| by the tools alone: Rosetta |" in line(checkout)


def test_a_recipe_that_fails_its_check_is_not_declared(checkout, capsys):
    checkout.edit("recipes/backends/cpu.toml", "LLAMA_BUILD_APP =", "LLAMA_BUILD_AP =")
    assert main(["smoke", *ROW]) == 1
    assert "no CMake option LLAMA_BUILD_AP" in capsys.readouterr().err
    assert not (checkout.root / RECORD).exists()


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"level": "great"}', '{"level": "run", "build_id": "", "toolchain": []}']
)
def test_a_damaged_record_is_named(checkout, capsys, text):
    (checkout.root / RECORD).parent.mkdir(exist_ok=True)
    (checkout.root / RECORD).write_text(text)
    assert main(["smoke", *ROW]) == 1
    assert "macos-x86_64.cpu.json is not a record" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["cuda", *ROW], 2, "has no cuda row"),
        (["--platform", "linux-arm"], 2, "Did you mean"),
        (["--wheels", "nowhere"], 2, "is not a folder"),
        (["--model", __file__], 2, "is not a GGUF file"),
        (["cpu", *ROW, "--wheels", "."], 1, "has no llama-natives-cpu wheel"),
        ([*ROW, "--wheels", "."], 1, "has no wheel of any"),
        (["--dry-run"], 2, "goes with --stale"),
        (["--stale", "--wheels", "."], 2, "Leave out --wheels"),
        (["--stand-in"], 2, "say how to compile a BACKEND"),
        (["cpu", "--platform", "linux-x86_64", "--stand-in"], 2, "cpu has none"),
    ],
)
def test_bad_input_records_nothing(checkout, capsys, words, status, message):
    assert main(["smoke", *words]) == status
    assert message in capsys.readouterr().err
    assert not (checkout.root / RECORD).exists()


def test_a_small_wheel_gets_a_line_of_its_own_once_it_has_a_record(checkout, monkeypatch, capsys):
    with (checkout.root / "natives.csv").open("a") as rows:
        rows.write("linux-x86_64,cuda13,module,no\n")
    built = Evidence("built", "", (), "1.0.0", architectures=("90",))
    monkeypatch.setattr(levels.Smoke, "take", lambda *_: built)
    assert main(["smoke", "cuda13-sm90", "--platform", "linux-x86_64"]) == 0
    assert capsys.readouterr().out == "linux-x86_64 cuda13-sm90 built\n"
    page = (checkout.root / "docs/using/backends.md").read_text("utf-8")
    assert "| linux-x86_64 | cuda13-sm90 | built, stale | the small wheel for 90 |" in page
    assert "| linux-x86_64 | cuda13 | **declared** |" in page
    assert "| cuda13-sm75 |" not in page
