"""The README's count of rows at each level is that of the records."""

import json
import re
from collections import Counter

from llama_build.generate.evidence import evidence_path
from llama_build.matrix.load import load_matrix
from llama_build.project import Project
from support.environments import CHECKOUT


def test_the_readme_counts_the_rows_as_the_records_do():
    # A small wheel may have a record too, and is no row.
    project = Project(CHECKOUT)
    records = (evidence_path(project, row) for row in load_matrix(project).rows)
    recorded = Counter(json.loads(path.read_text("utf-8"))["level"] for path in records)
    limits = (CHECKOUT / "README.md").read_text("utf-8").partition("## Limits")[2]
    claimed = re.findall(r"(?m)^  \| ([a-z-]+) \| (\d+) \|", limits)
    assert {level: int(count) for level, count in claimed} == recorded
    built = recorded["built"] + recorded["emulated"] + recorded["run"]
    assert f"Of {recorded.total()} rows, {built} are built or better" in limits
