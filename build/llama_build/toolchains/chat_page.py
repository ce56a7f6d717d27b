"""Builds the chat page that `llama serve` embeds: once for all platforms, with a pinned Node."""

import functools
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llama_build import cache, network
from llama_build.errors import BuildError
from llama_build.files import digest_of, files_under, read_text, write_text
from llama_build.matrix.recipes import Recipes
from llama_build.matrix.rows import Row
from llama_build.process import run
from llama_build.progress import say
from llama_build.toolchains import chat_page_licenses, chat_page_logo
from llama_build.toolchains.conda import Toolchain, read_toolchain
from llama_loader.internal import detect_host, record_of

# "off", or the folder that `llama-build chat-page` wrote on another machine.
VARIABLE = "LLAMA_BUILD_CHAT_PAGE"
# The platform of Node's lock.
BUILD_HOST = "linux-x86_64"
_APP = "ui/apps/chat"
_CONFIG = "vite.listing.config.js"
# The user's own settings would change the page without changing its key.
_FOREIGN_PREFIXES = ("LLAMA_", "VITE_", "PUBLIC_", "NODE_ENV", "NODE_OPTIONS", "NODE_PATH")


@dataclass(frozen=True)
class ChatPage:
    """The page of the llama.cpp source `tree`."""

    recipes: Recipes
    tree: Path

    @property
    def key(self) -> str:
        """Stands for its content. No platform enters it."""
        files = (__file__, chat_page_licenses.__file__, chat_page_logo.__file__)
        code = [record_of(Path(file)).sha256 for file in files]
        return cache.key(_source_digest(self.tree / "ui"), recipe_digest(self.recipes), code)

    def folder(self) -> Path:
        """The built page in the cache: `dist/`, and the files of `chat_page_licenses`."""
        fill = self._copy_given if _setting() else self._build
        return cache.entry(cache.cache_root() / "chat-page" / self.key, fill)

    def add_to(self, tree: Path) -> None:
        """Put it where upstream's CMake takes it from, in the place of running npm."""
        shutil.rmtree(tree / _APP / "dist", ignore_errors=True)
        shutil.copytree(self.folder() / "dist", tree / _APP / "dist")

    def notices(self) -> bytes:
        """The licences of all that it bundles, as one text."""
        return (self.folder() / chat_page_licenses.NOTICES).read_bytes()

    def components(self) -> list[dict[str, Any]]:
        """All that it bundles, as CycloneDX components."""
        return list(json.loads((self.folder() / chat_page_licenses.COMPONENTS).read_bytes()))

    def _copy_given(self, out: Path) -> None:
        given = Path(_setting(), self.key).expanduser()
        if not (given / "dist/index.html").is_file():
            raise BuildError(
                f"{VARIABLE} is {given.parent}, which has no chat page of this source and builder\n"
                f"  fix: on {BUILD_HOST}, in the same checkout: llama-build chat-page --out DIR"
            )
        shutil.copytree(given, out, dirs_exist_ok=True)

    def _build(self, out: Path) -> None:
        network.require("the chat page")
        node = _node(self.recipes).install() / "bin"
        say("building the chat page")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN_PREFIXES)}
        environment = inherited | {
            "PATH": f"{node}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "LLAMA_UI_VERSION": self.key,
            "npm_config_cache": str(cache.cache_root() / "npm"),
            "npm_config_update_notifier": "false",
        }
        with cache.scratch() as work:
            # Tailwind leaves out what any .gitignore up to the root of a repository names.
            (work / ".git").mkdir()
            shutil.copytree(self.tree / "ui", work / "ui")
            app, ours = work / _APP, self.recipes.folder / "chat-page"
            shutil.copyfile(ours / _CONFIG, app / _CONFIG)
            npm = functools.partial(run, cwd=app, env=environment)
            # The lock has a hash for every package.
            options = ["--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
            npm("fetching the chat page's packages", [node / "npm", "ci", *options])
            logo = chat_page_logo.remove(work / "ui", app, ours / "icon.svg")
            npm("building the chat page", [node / "npm", "run", "build", "--", "--config", _CONFIG])
            chat_page_licenses.write(app, work / "ui", out)
            chat_page_logo.check(app / "dist", read_text(out / chat_page_licenses.NOTICES), logo)
            shutil.copytree(app / "dist", out / "dist")


def has_server(row: Row) -> bool:
    return "llama-app" in row.backend.on(row.platform).targets


def find_page(recipes: Recipes, tree: Path) -> ChatPage | None:
    """None if the source has no page."""
    return ChatPage(recipes, tree) if (tree / _APP / "package-lock.json").is_file() else None


def is_available() -> bool:
    """Whether this machine builds the page or was given it, and the user has not turned it off."""
    return _setting().lower() != "off" and bool(_setting() or detect_host().platform == BUILD_HOST)


def export(recipes: Recipes, tree: Path, out: Path) -> None:
    """Write the folder that `VARIABLE` names on another machine."""
    if not is_available():
        raise BuildError(f"the chat page is built on {BUILD_HOST}, and not while {VARIABLE} is off")
    if page := find_page(recipes, tree):
        # Without the cache's own mark, which would make half a copy look complete.
        hidden = shutil.ignore_patterns(".*")
        shutil.copytree(page.folder(), out / page.key, ignore=hidden, dirs_exist_ok=True)
    # So that the folder exists, and can be passed on, even for a source that has no page.
    write_text(out / "README.txt", f"Set {VARIABLE} to this folder.\n")


def recipe_digest(recipes: Recipes) -> str:
    """A hash of what the recipes add to upstream's source: Node, Vite's settings, the icon."""
    folder = recipes.folder / "chat-page"
    return cache.key(_node(recipes).key, digest_of(folder, files_under(folder)))


def _setting() -> str:
    return os.environ.get(VARIABLE, "").strip()


def _node(recipes: Recipes) -> Toolchain:
    return read_toolchain(recipes, "node", recipes.platforms[BUILD_HOST])


@functools.cache
def _source_digest(folder: Path) -> str:
    """A prepared tree never changes."""
    return digest_of(folder, files_under(folder))
