"""Vendor libraries that use each other without saying so, in the environment's lib folder.

That is how Intel's wheels install oneMKL.
"""
# ruff: noqa: F811

import pytest

from support.environments import backend, edit_manifest
from support.fake_modules import compile_library, prober, rig  # noqa: F401

# Each takes the address of the other's function, which no lazy binding can put off.
_SOURCE = "void {other}(void); void (*{own}_next)(void) = {other}; void {own}(void) {{}}\n"
_FUNCTIONS = {"core": ("acme_start", "acme_multiply"), "blas": ("acme_multiply", "acme_start")}
INFO = {
    "open_together": True,
    "dependencies": [
        {"library": f"libacme{name}.so.1", "folders": ["lib"], "requirement": f"acme-{name}"}
        for name in _FUNCTIONS
    ],
}


@pytest.fixture
def libraries(rig, tmp_path):
    site = tmp_path / "env dír/lib/python3.11/site-packages"
    paths = []
    for name, (own, other) in _FUNCTIONS.items():
        (source := tmp_path / f"{name}.c").write_text(_SOURCE.format(own=own, other=other))
        paths.append(compile_library(site.parents[1] / f"libacme{name}.so.1", source))
        (record := site / f"acme_{name}-1.dist-info").mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: acme-{name}\nVersion: 1\n")
        (record / "LICENSE").write_text("Acme's")
        (record / "RECORD").write_text(f"../../{paths[-1].name},,\n{record.name}/LICENSE,,\n")
    (site.parents[1] / "libstranger.so").touch()
    rig.add("fake", options=[*paths, "-DNEEDS=acme_multiply"], loader=INFO)
    rig.env |= {"PYTHONPATH": f"{rig.root}:{site}", "LLAMA_NATIVES_CACHE": tmp_path / "cache"}
    return paths


def test_they_open_together_and_not_one_by_one(rig, libraries, prober):
    result = rig.load()
    assert (result["devices"], result["warnings"]) == (["FAKE0", "CPU"], [])
    assert set(map(str, libraries)) < set(result["mapped"])
    edit_manifest(rig.root / "llama_natives_fake", loader=INFO | {"open_together": False})
    assert "undefined symbol: acme_" in rig.load()["warnings"][0]


def test_nothing_becomes_global_and_the_stack_stays_unexecutable(rig, libraries):
    code = """
        import ctypes, llama
        assert "fake" in llama.load().backends
        print(hasattr(ctypes.CDLL(None), "acme_multiply"))
        print(*(line.split()[1] for line in open("/proc/self/maps") if "[stack]" in line))
    """
    assert rig.environment.run(code, env=rig.env).stdout.split() == ["False", "rw-p"]


def test_the_tools_open_them_too(rig, libraries):
    assert "FAKE0" in rig.environment.llama("bench", "--list-devices", env=rig.env).stdout


def test_a_damaged_group_is_written_again_and_no_cache_is_needed(rig, libraries, tmp_path):
    assert rig.load()["devices"] == ["FAKE0", "CPU"]
    (group,) = tmp_path.glob("cache/groups/*")
    group.write_bytes(group.read_bytes()[:100])
    assert rig.load()["devices"] == ["FAKE0", "CPU"]

    (temporary := tmp_path / "temporary").mkdir()
    result = rig.load(LLAMA_NATIVES_CACHE=group / "no folder", TMPDIR=temporary)
    assert result["devices"] == ["FAKE0", "CPU"]
    assert [path for path in result["mapped"] if path.startswith(str(temporary))]
    assert list(temporary.iterdir()) == []


def test_a_missing_one_is_named_with_its_wheel(rig, libraries):
    libraries[0].unlink()
    entry = backend(rig.diagnose(), "fake")
    assert entry["reason"] == "libacmecore.so.1 was not found"
    assert "acme-core" in entry["fix"]


def test_an_export_takes_only_the_vendors_files_from_that_folder(rig, libraries, tmp_path):
    out = tmp_path / "out"
    rig.environment.llama("export", out, "--vendor", env=rig.env)
    assert {path.name for path in out.glob("lib/*")} == {path.name for path in libraries}
    assert (out / "acme_core-1.dist-info/LICENSE").exists()
    result = rig.load(PYTHONPATH="", LLAMA_NATIVES_DIR=out)
    assert result["devices"] == ["FAKE0", "CPU"]
    assert str(out / "lib" / libraries[0].name) in result["mapped"]

    (record,) = libraries[0].parent.glob("*/*/acme_core-1.dist-info/RECORD")
    record.unlink()
    refusal = rig.environment.llama("export", out, "--vendor", env=rig.env, status=1)
    assert "did not come with the wheel acme-core" in refusal.stderr
