"""recipes/emulators: how one platform's programs run on another."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from llama_build import cache
from llama_build.matrix.recipes import Platform, Recipes
from llama_build.progress import say
from llama_build.smoke.machine import Machine, OutOfReach, this_machine
from llama_build.tables import Table, read_table
from llama_build.toolchains import debian
from llama_build.toolchains.conda import read_toolchain
from llama_loader.internal import detect_host

_KEYS = (
    *("hosts", "install", "command", "version", "setup", "drive", "byte_order"),
    *("lock", "debian", "python", "environment", "cpus"),
)


def machines_for(recipes: Recipes, platform: Platform) -> list[Machine]:
    """This one if it is of that platform, else one for each CPU model that is emulated."""
    here = detect_host().platform
    if platform.name == here:
        return [this_machine()]
    path = recipes.folder / "emulators" / f"{platform.name}.toml"
    table = read_table(path) if path.exists() else Table(path, {})
    table.only(_KEYS)
    if here not in table.texts("hosts"):
        raise OutOfReach(f"{here} cannot run or emulate it")
    if not (table.texts("command") and table.texts("version")):
        raise table.error('"command" and "version" must each name a program')
    if table.text("byte_order", "little") not in ("little", "big"):
        raise table.error('"byte_order" must be "little" or "big"')
    program = table.texts("command")[0]
    if not shutil.which(program):
        raise OutOfReach(f"{program} is not installed ({table.text('install')})")
    return _emulated(table, _root(recipes, platform, table))


def _root(recipes: Recipes, platform: Platform, table: Table) -> Path | None:
    """The folder that holds the platform's Python."""
    if lock := table.text("lock", ""):
        # Python finds its own folder, and Windows's packages have no room for a long one.
        return replace(read_toolchain(recipes, lock, platform), linked=True).install()
    source = table.table("debian")
    source.only(("architecture", "packages"))
    if not source.data:
        return None
    if not all(map(shutil.which, debian.PROGRAMS)):
        raise OutOfReach(f"its Python is Debian's, which takes {' and '.join(debian.PROGRAMS)}")
    return debian.unpacked(source.text("architecture"), source.texts("packages"))


def _emulated(table: Table, root: Path | None) -> list[Machine]:
    setup, version = table.texts("setup"), _version(table)
    state = cache.cache_root() / "emulators" / f"{table.path.stem}-{cache.key(setup, version)}"

    def expand(text: str, cpu: str = "") -> str:
        try:
            return text.format(root=root, state=state, cpu=cpu)
        except (KeyError, IndexError, ValueError) as error:
            raise table.error(f"unknown placeholder {error}. Valid: root, state, cpu.") from error

    plain = Machine(
        version,
        python=expand(table.text("python", "")),
        emulated=True,
        environment={name: expand(text) for name, text in table.settings("environment").items()},
        drive=table.text("drive", ""),
        byte_order=table.text("byte_order", "little"),
    )

    def set_up(folder: Path) -> None:
        say(f"setting up {version}")
        plain.run(f"setting up {version}", *map(expand, setup), cwd=folder)

    if setup:
        cache.entry(state, set_up)
    return [
        replace(
            plain,
            name=f"{version} as {cpu.partition(',')[0]}" if cpu else version,
            prefix=tuple(expand(word, cpu) for word in table.texts("command")),
            variant=variant,
        )
        for cpu, variant in (table.settings("cpus") or {"": ""}).items()
    ]


def _version(table: Table) -> str:
    command = table.texts("version")
    result = Machine("").run("asking for the emulator's version", *command, check=False)
    number = re.search(r"\d+(\.\d+)+", result.stdout or result.stderr)
    return f"{Path(command[0]).name} {number[0] if number else 'of an unknown version'}"
