"""The children of `llama check` and `llama convert` import nothing from the working directory."""

import subprocess
import sys

import pytest

from llama._python_child import python_child


@pytest.mark.parametrize("spelling", ["", ".", "absolute"])
def test_it_has_our_path_without_the_working_directory(tmp_path, monkeypatch, spelling):
    checkpoint, ours, first = folders = [tmp_path / name for name in ("here", "it's: é", "first")]
    for number, folder in enumerate(folders):
        folder.mkdir()
        (folder / "errand.py").write_text(f"def main(word): print({number}, word)")
    monkeypatch.chdir(checkpoint)
    entry = str(checkpoint) if spelling == "absolute" else spelling
    monkeypatch.setattr(sys, "path", [entry, str(ours), *sys.path])
    for options, expected in (({}, "1 -x\n"), ({"first_on_path": first}, "2 -x\n")):
        command = python_child("errand", "-x", **options)
        assert subprocess.check_output(command, text=True) == expected
