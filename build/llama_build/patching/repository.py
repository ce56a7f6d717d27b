"""The git repository in which patches are edited and rebased.

The tag `upstream` is the unpatched tree. After it come the overlay, and one commit for each patch.
"""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.files import digest_of, files_under
from llama_build.matrix.recipes import Recipes
from llama_build.process import ProgramError
from llama_build.source.overlay import overlay_folder
from llama_build.source.patches import our_patches
from llama_build.source.trees import own_names

UPSTREAM = "refs/tags/upstream"
# In a commit's message, this trailer keeps the name of the patch's file.
FILE_TRAILER = "Patch-File"
_NAME, _EMAIL = "llama", "llama@localhost"
_SETTINGS = {
    "core.autocrlf": "false",
    "core.fileMode": "false",
    "core.looseCompression": "1",
    "gc.auto": "0",
    "merge.conflictStyle": "diff3",
}


@dataclass(frozen=True)
class Repository:
    folder: Path

    def git(
        self, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        """git's output. The user's own settings, which change what it writes, do not count."""
        variables = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        for role in ("AUTHOR", "COMMITTER"):
            variables |= {f"GIT_{role}_NAME": _NAME, f"GIT_{role}_EMAIL": _EMAIL}
        variables |= {
            "GIT_CEILING_DIRECTORIES": str(self.folder.resolve().parent),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_EDITOR": "true",
            "GIT_LITERAL_PATHSPECS": "1",
            **(env or {}),
        }
        command: list[str | Path] = ["git", "-C", self.folder, *arguments]
        try:
            result = subprocess.run(command, input=stdin, capture_output=True, env=variables)
        except FileNotFoundError as error:
            raise BuildError("git is not installed\n  fix: install it, and try again") from error
        if result.returncode:
            output = os.fsdecode(result.stdout + result.stderr).strip()
            raise ProgramError(f"git {arguments[0]} failed in {self.folder}:\n{output}", output)
        return result.stdout

    def text(self, *arguments: str | Path) -> str:
        return os.fsdecode(self.git(*arguments)).strip()

    def paths(self, command: str, *arguments: str) -> list[str]:
        """The output of a command that lists files."""
        return os.fsdecode(self.git(command, "-z", *arguments)).split("\0")[:-1]

    def initialize(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--template=", "--initial-branch=patches")
        for setting in _SETTINGS.items():
            self.git("config", *setting)
        # Upstream's own attributes must not rewrite a file.
        (self.folder / ".git/info").mkdir()
        (self.folder / ".git/info/attributes").write_bytes(b"* -text -filter -ident\n")

    def commit_tree(self, tree: Path, subject: str, *parents: str) -> str:
        """Stores the files of another folder as a commit, which no branch holds yet."""
        git_folder = self.folder.resolve() / ".git"
        index = {"GIT_INDEX_FILE": str(git_folder / "other-index"), "GIT_DIR": str(git_folder)}
        names = b"".join(os.fsencode(name) + b"\0" for name in own_names(tree))
        Repository(tree).git("update-index", "--add", "-z", "--stdin", stdin=names, env=index)
        stored = self.git("write-tree", env=index).decode().strip()
        (git_folder / "other-index").unlink()
        return self.text("commit-tree", "-m", subject, *(f"-p{each}" for each in parents), stored)

    def message_of(self, commit: str) -> str:
        return self.text("show", "--no-patch", "--format=%B", commit)

    @property
    def is_rebasing(self) -> bool:
        return any((self.folder / ".git").glob("rebase-*"))

    def remember(self, recipes: Recipes) -> None:
        """Records the pin, the patches and the overlay that the repository now stands for."""
        self.git("config", "llama.recipes", _state_of(recipes))

    def require_made_from(self, recipes: Recipes, fix: str) -> None:
        """Writing it back would otherwise undo what has happened in the checkout since."""
        try:
            remembered = self.text("config", "--local", "llama.recipes")
        except ProgramError:
            raise BuildError(
                f"{self.folder} is not a repository that `llama-build patches checkout` made"
            ) from None
        if remembered != _state_of(recipes):
            raise BuildError(
                f"the pin, the patches or the overlay in {recipes.folder} have changed since "
                f"{self.folder} was made, and writing it back would undo that\n  fix: {fix}"
            )


def _state_of(recipes: Recipes) -> str:
    files = [*our_patches(recipes), *files_under(overlay_folder(recipes))]
    pin = recipes.upstream
    return cache.key(pin.commit, pin.files_sha256, digest_of(recipes.folder, files))
