"""A bump that has stopped at a conflict: its repository in the cache, and where it was going."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from llama_build import cache
from llama_build.errors import UsageError
from llama_build.files import read_text, write_text
from llama_build.matrix.recipes import SupportedRelease, Upstream
from llama_build.patching.repository import Repository
from llama_build.project import Project

_MOVED = ("commit", "version", "files_sha256", "git_url", "folder")
_SDIST = ("sdist_requirement", "sdist_sha256", "sdist_path")


@dataclass(frozen=True)
class Pending:
    """Each checkout has one place for it."""

    repository: Repository

    @classmethod
    def of(cls, project: Project) -> "Pending":
        return cls(Repository(cache.cache_root() / "bumps" / cache.key(str(project.root))))

    @property
    def _file(self) -> Path:
        return self.repository.folder / ".git/bump.json"

    def save(self, pin: Upstream, release: str) -> None:
        state = {
            "pin": {key: getattr(pin, key) for key in (*_MOVED, *_SDIST)},
            "supported": pin.llama_cpp_python and asdict(pin.llama_cpp_python),
            "release": release,
            "untouched": self._fingerprint(),
        }
        write_text(self._file, json.dumps(state))

    def load(self, old: Upstream) -> tuple[Upstream, str]:
        """The new pin, and the name of its release."""
        if not self._file.exists():
            raise UsageError("no bump of this checkout has stopped, so there is none to continue")
        state = json.loads(read_text(self._file))
        supported = state["supported"] and SupportedRelease(**state["supported"])
        return replace(old, **state["pin"], llama_cpp_python=supported), state["release"]

    def make_room(self) -> None:
        """Removes an earlier bump's repository, unless somebody has worked in it."""
        has_stopped = self._file.exists()
        if has_stopped and json.loads(read_text(self._file))["untouched"] != self._fingerprint():
            raise UsageError(
                f"an earlier bump is being mended in {self.repository.folder}\n"
                "  fix: finish it with `llama-build bump --continue`, or discard it with --abort"
            )
        self.discard()

    def discard(self) -> None:
        self._file.unlink(missing_ok=True)
        shutil.rmtree(self.repository.folder, ignore_errors=True)

    def _fingerprint(self) -> str:
        commands = (["rev-parse", "HEAD"], ["status", "--short"], ["diff", "HEAD"])
        outputs = b"".join(self.repository.git(*command) for command in commands)
        return hashlib.sha256(outputs).hexdigest()
