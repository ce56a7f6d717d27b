"""What was released, as stored in tests/data, and what would break its users.

Each release wrote its own files; tests/slow/test_released_binaries.py builds it and compares.
"""

import functools
import json
import sys

from llama_loader.internal import catalog
from support.environments import CHECKOUT, run

RELEASES = ("c8519c5", "ff33831")
# The files of every release keep opening. The names are those that this one's manual shows.
LATEST = RELEASES[-1]
# What CHANGELOG.md tells its users to replace, and by what.
REPLACED = {"$ scripts/gpu-check": "$ llama check"}


def folder(release):
    return CHECKOUT / "tests/data" / release


def stored(name, release=LATEST):
    return json.loads((folder(release) / name).read_text())


@functools.cache
def has_same_pin(release=LATEST):
    """Whether llama.cpp is still the commit that the release was built from."""
    manifest = stored("natives/llama_natives_cpu/natives.json", release)
    return manifest["upstream"]["commit"] == catalog().commit


def is_held(name):
    """What follows upstream may change with the pin."""
    return not name.startswith("upstream ") or has_same_pin()


def describe(*arguments, python=sys.executable, **options):
    script = CHECKOUT / "tests/support/public_interface.py"
    return json.loads(run(python, script, *arguments, **options).stdout)


def breaks(released, current):
    """What a program that was written for `released` could miss in `current`."""
    found = []
    for name, facts in released.items():
        if not is_held(name) or REPLACED.get(name) in current:
            continue
        if name not in current:
            found.append(f"{name} is gone")
            continue
        lost, added = set(facts) - set(current[name]), set(current[name]) - set(facts)
        found += [f"{name} lost: {fact}" for fact in lost if not fact.startswith("requires ")]
        found += [f"{name} now {fact}" for fact in added if fact.startswith("requires ")]
    return sorted(found)
