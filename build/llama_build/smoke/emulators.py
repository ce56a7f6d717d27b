"""recipes/emulators: how one platform's programs run on another."""

import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from llama_build import cache
from llama_build.files import read_text
from llama_build.matrix.recipes import Platform, Recipes
from llama_build.progress import say
from llama_build.smoke.machine import Machine, OutOfReach, this_machine
from llama_build.tables import Table, read_table
from llama_build.toolchains import debian
from llama_build.toolchains.conda import read_toolchain
from llama_loader.internal import detect_host

_KEYS = (
    *("hosts", "needs", "install", "command", "version", "setup", "drive", "byte_order"),
    *("lock", "debian", "python", "environment", "cpus", "native", "name", "gpu_layers"),
)


def machines_for(recipes: Recipes, platform: Platform, backend: str = "") -> list[Machine]:
    """This one if it is of that platform, else one for each CPU model that is emulated.

    A backend that needs a driver there may have a file of its own.
    """
    here = detect_host().platform
    if platform.name == here:
        return [this_machine()]
    path = recipes.folder / "emulators" / f"{platform.name}.{backend}.toml"
    path = path if path.exists() else path.with_name(f"{platform.name}.toml")
    table = read_table(path) if path.exists() else Table(path, {})
    table.only(_KEYS)
    if here not in table.texts("hosts"):
        raise OutOfReach(f"{here} cannot run or emulate it")
    if not table.texts("version"):
        raise table.error('"version" must name a program')
    if table.text("byte_order", "little") not in ("little", "big"):
        raise table.error('"byte_order" must be "little" or "big"')
    if "gpu_layers" in table.data and not (type(n := table.data["gpu_layers"]) is int and n > 0):
        raise table.error('"gpu_layers" must be a whole number above 0')
    for program in (*table.texts("needs"), table.texts("version")[0], *table.texts("command")[:1]):
        if "{" not in program and not shutil.which(program):
            raise OutOfReach(f"{program} is not installed ({table.text('install')})")
    return _emulated(table, _root(recipes, platform, table))


def _root(recipes: Recipes, platform: Platform, table: Table) -> Path | None:
    """The folder that holds the platform's Python and libraries, or their sources."""
    if lock := table.text("lock", ""):
        # Python finds its own folder, and Windows's packages have no room for a long one.
        return replace(read_toolchain(recipes, lock, platform), linked=True).install()
    source = table.table("debian")
    source.only(("release", "architecture", "packages", "sources"))
    if not source.data:
        return None
    release = source.text("release", "")
    if problem := debian.obstacle(release):
        raise OutOfReach(problem)
    if names := source.texts("sources"):
        folder = cache.cache_root() / "emulators" / f"sources-{cache.key(release, names)}"
        return cache.entry(folder, partial(debian.upstream_archives, release, names))
    return debian.unpacked(source.text("architecture"), source.texts("packages"), release)


def _emulated(table: Table, root: Path | None) -> list[Machine]:
    setup, version, here = table.texts("setup"), _version(table), table.path.parent
    scripts = [read_text(here / word.removeprefix("{here}/")) for word in setup if "{here}" in word]
    name = f"{table.path.stem}-{cache.key(setup, version, scripts, root and root.name)}"
    places = {"root": root, "state": cache.cache_root() / "emulators" / name, "here": here}
    is_native = "native" in table.data and table.flag("native")

    def expand(text: str, cpu: str = "") -> str:
        try:
            return text.format(**places, version=version, cpu=cpu)
        except (KeyError, IndexError, ValueError) as error:
            valid = ", ".join([*places, "version", "cpu"])
            raise table.error(f"unknown placeholder {error}. Valid: {valid}.") from error

    title = expand(table.text("name", "{version}"))
    plain = Machine(
        f"{title} on {this_machine().name}" if is_native else title,
        python=expand(table.text("python", "")),
        emulated=not is_native,
        environment={name: expand(text) for name, text in table.settings("environment").items()},
        drive=table.text("drive", ""),
        byte_order=table.text("byte_order", "little"),
        gpu_layers=table.data.get("gpu_layers", -1),
    )

    def set_up(folder: Path) -> None:
        say(f"setting up {title}")
        plain.run(f"setting up {title}", *map(expand, setup), cwd=folder)

    if setup:
        cache.entry(cache.cache_root() / "emulators" / name, set_up, movable=False)
    return [
        replace(
            plain,
            name=f"{title} as {cpu.partition(',')[0]}" if cpu else plain.name,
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
