"""The second tutorial, from wheels, in an empty folder."""

import csv

import pytest

from support.checkpoints import needs_torch
from support.how_to import Reader, lend

pytestmark = [needs_torch, pytest.mark.timeout(1800)]


def test_from_a_checkpoint_to_a_labelled_table(new_environment, tmp_path):
    # Lent, so that the page's `pip install` finds them and downloads nothing.
    packages = ["pip", "torch", "transformers", "sentencepiece", "protobuf"]
    reader = Reader("labelling", lend(new_environment(), *packages), tmp_path)
    reader.env["PYTHONPATH"] = ""
    install, convert, label = reader.steps
    (tmp_path / "dist").symlink_to(reader.environment.wheels)
    reader.shell(install)
    described = reader.shell(convert, timeout=1200).stdout.splitlines()
    assert described[-1].split()[:2] == ["fits", "yes:"]
    printed = reader.shell(label).stdout

    with (tmp_path / "labelled.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    right = sum(row["label"] == row["expected"] for row in rows)
    assert printed == f"accuracy: {right} of 12\n"
    assert right >= 10
    assert all(0.4 <= float(row["confidence"]) <= 1 for row in rows)
