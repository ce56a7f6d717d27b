"""Upstream's source: fetched, verified, patched, and kept in the cache."""

import os
import re
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from llama_build import cache
from llama_build.errors import BuildError, UsageError
from llama_build.files import digest_of
from llama_build.process import download_pinned, run
from llama_build.progress import say
from llama_build.recipes import Recipes, Upstream
from llama_loader.manifest import record_of

_GIT_SOURCE = re.compile(r"git\+(?P<url>.+)@(?P<commit>[0-9a-f]{40})")


@dataclass(frozen=True)
class Source:
    """A patched tree. `identity` is the commit, plus a hash where the files may differ from it."""

    tree: Path
    commit: str
    version: str
    identity: str
    patches: tuple[tuple[str, str], ...]

    @property
    def key(self) -> str:
        """Stands for the tree's content in the keys of what is made from it."""
        return self.tree.parent.name

    @property
    def abi(self) -> str:
        """Parsing the headers is slow, so the result is kept beside the tree."""
        from llama_build import headers

        def fill(folder: Path) -> None:
            (folder / "abi").write_text(headers.abi_fingerprint(self.tree), encoding="ascii")

        name = cache.key(self.key, record_of(Path(headers.__file__)).sha256)
        return (cache.entry(cache.cache_root() / "abi" / name, fill) / "abi").read_text("ascii")


def prepare_source(recipes: Recipes, origin: str = "", patches: Path | None = None) -> Source:
    """The pinned source, or `origin` (a folder or `git+URL@COMMIT`), with our patches applied and
    then those in the folder `patches`."""
    files = sorted((recipes.folder / "patches").glob("*.patch"))
    if patches is not None:
        own = sorted(path for path in patches.glob("*") if path.suffix in (".patch", ".diff"))
        if not own:
            raise UsageError(f"--patches: {patches} is not a folder with .patch or .diff files")
        files += own
    if not origin:
        pristine, commit = _from_sdist(recipes.upstream), recipes.upstream.commit
        identity = commit
    elif match := _GIT_SOURCE.fullmatch(origin):
        commit = identity = match["commit"]
        pristine = _from_git(match["url"], commit)
    else:
        pristine = Path(origin).expanduser().resolve()
        if not (pristine / "include/llama.h").is_file():
            raise UsageError(
                f"--source: {origin} is neither a llama.cpp tree (it has no include/llama.h) "
                "nor git+URL@COMMIT with the full commit"
            )
        commit = _commit_of(pristine)
        identity = f"{commit}+{digest_of(pristine, _own_files(pristine))}"
    hashes = tuple((path.name, record_of(path).sha256) for path in files)

    def fill(folder: Path) -> None:
        for path in _own_files(pristine):
            target = folder / "tree" / path.relative_to(pristine)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target)
        for patch in files:
            _apply(patch, folder / "tree")

    name = cache.key(identity, hashes, "" if origin else recipes.upstream.sdist_sha256)
    tree = cache.entry(cache.cache_root() / "sources" / name, fill) / "tree"
    version = _version_of(tree) if origin else recipes.upstream.version
    return Source(tree, commit, version, identity, hashes)


def _from_sdist(upstream: Upstream) -> Path:
    def fill(folder: Path) -> None:
        say(f"fetching llama.cpp {upstream.commit[:9]} ({upstream.sdist_requirement})")
        options = ("--no-binary", ":all:", "--no-build-isolation")
        archive = download_pinned(
            upstream.sdist_requirement, upstream.sdist_sha256, folder / "download", *options
        )
        commit = _extract(archive, PurePosixPath(upstream.sdist_path), folder / "tree")
        if commit != upstream.commit:
            raise BuildError(
                f"{archive.name} carries llama.cpp at commit {commit or 'unknown'}, but "
                f"recipes/upstream.toml says {upstream.commit}. Correct one of the two."
            )
        shutil.rmtree(archive.parent)

    name = cache.key(upstream.sdist_sha256, upstream.sdist_path, upstream.commit)
    return cache.entry(cache.cache_root() / "upstream" / name, fill) / "tree"


def _extract(archive: Path, subfolder: PurePosixPath, tree: Path) -> str:
    """Write the regular files of the submodule `subfolder`, and return its commit."""
    commit, head = "", ".git/modules" / subfolder / "HEAD"
    with tarfile.open(archive) as tar:
        for member in tar:
            path = PurePosixPath(*PurePosixPath(member.name).parts[1:])
            if path == head and (content := tar.extractfile(member)):
                commit = content.read().decode(errors="replace").strip()
            wanted = member.isfile() and subfolder in path.parents and ".." not in path.parts
            if wanted and (content := tar.extractfile(member)):
                target = tree / path.relative_to(subfolder)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content.read())
    if not tree.is_dir():
        raise BuildError(f"{archive.name} has no folder {subfolder}. Check recipes/upstream.toml.")
    return commit


def _from_git(url: str, commit: str) -> Path:
    def fill(folder: Path) -> None:
        title, git = f"fetching {commit[:9]} from {url}", ["git", "-C", str(folder / "tree")]
        say(title)
        run(title, ["git", "init", "--quiet", folder / "tree"])
        run(title, [*git, "fetch", "--depth=1", "--", url, commit])
        run(title, [*git, "-c", "core.autocrlf=false", "checkout", "--quiet", commit])

    return cache.entry(cache.cache_root() / "upstream" / commit, fill) / "tree"


def _own_files(tree: Path) -> list[Path]:
    """Without git's data, build folders, environments, downloaded models and our own output."""
    found: list[Path] = []
    own_cache = cache.cache_root()
    for folder, subfolders, names in os.walk(tree):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in (".git", "node_modules", "__pycache__")
            and not any(
                Path(folder, name, mark).exists() for mark in ("CMakeCache.txt", "pyvenv.cfg")
            )
            and Path(folder, name) != own_cache
        ]
        found += (
            Path(folder, name)
            for name in names
            if name != ".git"
            and (not name.endswith((".gguf", ".whl")) or name.startswith("ggml-vocab-"))
        )
    return sorted(path for path in found if path.is_file())


def _commit_of(tree: Path) -> str:
    """Without a .git of its own, git would answer for whichever repository holds the tree."""
    if not (tree / ".git").exists():
        return "unknown"
    try:
        return run("reading the commit", ["git", "-C", tree, "rev-parse", "HEAD"]).strip()
    except BuildError:
        return "unknown"


def _version_of(tree: Path) -> str:
    text = (tree / "CMakeLists.txt").read_text(encoding="utf-8")
    numbers = re.findall(r"set\(LLAMA_VERSION_(?:MAJOR|MINOR|PATCH) +(\d+)\)", text)
    return ".".join(numbers) + "-dev" if numbers else "unknown"


def _apply(patch: Path, tree: Path) -> None:
    """Hunks may have moved, and one line of context on each side is enough, so that the patches
    also fit neighbouring commits."""
    # Inside a repository, git would take the paths from that one's root and skip every file.
    outside = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    outside["GIT_CEILING_DIRECTORIES"] = str(tree.parent)
    git = ["git", "-c", "core.autocrlf=false", "apply", "-C1", "--whitespace=nowarn"]
    run(f"applying {patch}", [*git, patch.resolve()], cwd=tree, env=outside)
