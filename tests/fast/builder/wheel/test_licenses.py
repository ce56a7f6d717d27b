"""A native wheel's licence expression and files, from the recipes."""

import re
from dataclasses import replace

import pytest
from packaging.metadata import Metadata

from llama_build.errors import BuildError
from llama_build.project import Project
from llama_build.release.plan import read_plan
from llama_build.wheel import sbom
from llama_build.wheel.licenses import write_licenses
from support.checkouts import Checkout
from support.environments import CHECKOUT

PLAN = read_plan(Project(CHECKOUT))
METADATA = """\
Metadata-Version: 2.4
Name: toy
Version: 1
License-Expression: MIT
License-File: LICENSE

License-File: a line of the description
"""


def stamped(folder, row, plan=PLAN, more=()):
    """The metadata of the row's wheel. One file stands for the notices that are in toolchains."""
    job = plan.job(row)
    notices = dict.fromkeys([*job.settings.licenses, *more], "{source}/LICENSE")
    job = replace(job, toolchains=[], page=None, settings=replace(job.settings, licenses=notices))
    (folder / "info/licenses").mkdir(parents=True)
    (folder / "info/licenses/LICENSE").write_text("ours")
    (folder / "info/METADATA").write_text(METADATA)
    write_licenses(job, folder, folder / "info")
    return Metadata.from_email((folder / "info/METADATA").read_text())


def row_of(label, plan=PLAN):
    platform, backend = label.split()
    return plan.only(platform, [backend]).rows[0]


def test_every_row_names_a_known_licence_for_all_that_it_holds(tmp_path):
    # These come whole in the components' own notices, or as one choice of several.
    in_notices = {"MIT", "MIT-0", "BSD-2-Clause", "GCC-exception-3.1", "ZPL-2.1"}
    for row in PLAN.matrix.rows:
        metadata = stamped(folder := tmp_path / PLAN.label(row), row)
        named = set(re.findall(r"[\w.-]+", metadata.license_expression)) - {"AND", "OR", "WITH"}
        assert {f"{name}.txt" for name in named - in_notices} <= set(metadata.license_files), row
        for place, ours in (("info/licenses", []), ("licenses", ["LICENSE"])):
            present = [path.name for path in (folder / place).iterdir()]
            assert sorted(present + ours) == metadata.license_files
        assert metadata.description == "License-File: a line of the description\n"


@pytest.mark.parametrize(
    ("row", "expression"),
    [
        (
            "linux-x86_64 vulkan",
            "MIT AND (Apache-2.0 OR MIT) AND GPL-3.0-or-later WITH GCC-exception-3.1",
        ),
        (
            "windows-x86_64 cuda13",
            "MIT AND Apache-2.0 AND Apache-2.0 WITH LLVM-exception AND BSD-3-Clause "
            "AND LicenseRef-NVIDIA-CUDA",
        ),
    ],
)
def test_the_expression_has_each_licence_once_and_keeps_a_choice(tmp_path, row, expression):
    assert stamped(tmp_path, row_of(row)).license_expression == expression


def test_code_of_unknown_licence_does_not_pass_as_mit(tmp_path):
    metadata = stamped(tmp_path, row_of("linux-x86_64 vulkan"), more=["acme_c++"])
    assert "AND LicenseRef-acme-c-" in metadata.license_expression
    assert "acme_c++.txt" in metadata.license_files


def test_a_misspelled_licence_is_refused(tmp_path):
    checkout = Checkout(tmp_path / "checkout")
    checkout.edit(sbom.COMPONENTS, '"Apache-2.0 OR MIT"', '"Apache 2"')
    plan = read_plan(Project(checkout.root))
    with pytest.raises(BuildError, match="the licence of vulkan-hpp is not an SPDX expression"):
        stamped(tmp_path / "wheel", row_of("linux-x86_64 vulkan", plan), plan)


def test_the_core_has_upstreams_notice_whatever_its_years():
    paths = (
        CHECKOUT / "recipes/licenses/llama.cpp.txt",
        PLAN.job(PLAN.rows[0]).source.tree / "LICENSE",
    )
    ours, upstreams = (re.sub(r"\d{4}", "", path.read_text()) for path in paths)
    assert ours == upstreams
