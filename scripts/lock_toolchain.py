"""Write recipes/toolchains/NAME-SUBDIR.lock from conda-forge: lock_toolchain.py NAME [SPEC...]

Without specs, those in the lock's first line are solved again.
"""

import argparse
import asyncio
import sys

from rattler import BuildString, GenericVirtualPackage, PackageName, Subdir, Version, solve

from llama_build.files import read_text, write_text
from llama_build.project import find_project

# The oldest system on which the toolchain must run, whatever this one is.
_SYSTEMS = {
    "linux": {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"},
    "osx": {"__osx": "13.3", "__unix": "0"},
    "win": {"__win": "10"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("specs", nargs="*")
    parser.add_argument("--subdir", default="linux-64")
    options = parser.parse_args()
    path = find_project().root / "recipes/toolchains" / f"{options.name}-{options.subdir}.lock"
    if not options.specs and not path.exists():
        parser.error(f"{path} does not exist yet, so name its packages")
    specs = options.specs or read_text(path).splitlines()[0].split()[1:]
    system = [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in _SYSTEMS[options.subdir.partition("-")[0]].items()
    ]
    subdirs = [Subdir(options.subdir), Subdir("noarch")]
    solving = solve(["conda-forge"], specs, platforms=subdirs, virtual_packages=system)
    try:
        records = asyncio.run(solving)
    except Exception as error:  # rattler's errors have no common base
        sys.exit(f"{path} is unchanged: {error}")
    lines = sorted(f"{r.subdir}/{r.file_name} {(r.sha256 or b'').hex()}" for r in records)
    write_text(path, "\n".join([f"# {' '.join(specs)}", *lines, ""]))
    print(path)


if __name__ == "__main__":
    main()
