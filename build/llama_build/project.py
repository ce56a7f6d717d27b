"""Finds the project's own files, in a checkout or inside the installed core wheel."""

from dataclasses import dataclass
from pathlib import Path

from llama_build.errors import UsageError
from llama_build.files import digest_of, files_under
from llama_build.tables import Table, read_table

# Where each import package of the core wheel lives in a checkout.
PACKAGES = {
    "llama": "packages/core/llama",
    "llama_loader": "loader/llama_loader",
    "llama_build": "build/llama_build",
}


@dataclass(frozen=True)
class Project:
    """`root` holds pyproject.toml, natives.csv, recipes/ and packages/natives/."""

    root: Path

    @property
    def is_checkout(self) -> bool:
        return (self.root / PACKAGES["llama_build"]).is_dir()

    def require_checkout(self, command: str) -> None:
        if not self.is_checkout:
            raise UsageError(
                f"{command} changes a checkout, and this llama-build is not part of one\n"
                '  fix: in the checkout, run: pip install -e ".[build]"'
            )

    @property
    def metadata(self) -> Table:
        return read_table(self.root / "pyproject.toml").table("project")

    @property
    def name(self) -> str:
        return self.metadata.text("name")

    @property
    def version(self) -> str:
        """Without the local part that a core wheel for somebody's own source carries."""
        return self.metadata.text("version").partition("+")[0]

    @property
    def index(self) -> str:
        """The address from which `llama install` fetches by default. Empty if there is none."""
        tool = read_table(self.root / "pyproject.toml").table("tool")
        return tool.table("llama").text("index", "")

    def distribution(self, backend: str) -> str:
        return f"{self.name}-natives-{backend}"

    def package(self, name: str) -> Path:
        return self.root / PACKAGES[name] if self.is_checkout else self.root.parents[1] / name


def find_project() -> Project:
    """The checkout comes first: an editable install does not see the wheel's copy of the data.

    That is the checkout which holds this file. The working directory plays no part.
    """
    here = Path(__file__).resolve().parent
    checkout = Project(here.parents[1])
    if checkout.is_checkout and (checkout.root / "natives.csv").exists():
        return checkout
    return Project(here / "data")


def overlooked_checkout(project: Project) -> Path | None:
    """The working directory, if it is a checkout with another matrix or other recipes."""
    nearby = Project(Path.cwd())

    def content(root: Path) -> str:
        return digest_of(root, [root / "natives.csv", *files_under(root / "recipes")])

    is_checkout = nearby.is_checkout and (nearby.root / "natives.csv").is_file()
    return nearby.root if is_checkout and content(nearby.root) != content(project.root) else None
