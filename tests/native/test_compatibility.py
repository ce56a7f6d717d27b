"""What was released keeps working: the part that shows only with natives installed."""

import shutil

from support import released
from support.directory_fixtures import named, stored_directory


def test_doctors_keys_the_cmake_package_and_the_tools_flags_are_only_added_to(cpu_environment):
    current = released.describe("natives", python=cpu_environment.python)
    assert released.breaks(released.stored("natives.json"), current) == []


def test_an_export_replaces_the_directory_that_a_release_wrote(cpu_environment, tmp_path):
    stored = released.folder(released.LATEST)
    directory = stored_directory(tmp_path / "natives", stored / "natives")
    assert "no export wrote" in cpu_environment.llama("export", directory, status=1).stderr
    shutil.copy(stored / "export.json", directory)
    cpu_environment.llama("export", directory)
    cpu_environment.llama("doctor", "--verify", env=named(directory))
