"""The commands that messages give for installing natives, or installing them again."""

from __future__ import annotations

from llama_loader.formats.catalog import Catalog
from llama_loader.settings import Settings


def install_command(catalog: Catalog, settings: Settings, backend: str = "") -> str:
    """`llama install`, for `backend` or for this machine. It names `--index` if none is set."""
    index = "" if settings.index or catalog.index else "--index URL_OR_FOLDER"
    return " ".join(filter(None, ["llama install", backend, index]))


def pip_command(catalog: Catalog, backend: str, force: bool = False) -> str:
    """The same with pip: pinned, and kept off the public index, where our names are not ours."""
    options = "--force-reinstall " if force else ""
    requirement = f"{catalog.prefix}[{backend}]=={catalog.version}"
    return f'pip install {options}--no-index --find-links WHEEL_DIR "{requirement}"'


def install_fix(catalog: Catalog, settings: Settings, platform: str) -> str:
    """How to get natives on a machine that has none."""
    if catalog.row(platform, "cpu"):
        return install_command(catalog, settings)
    return f"build llama.cpp at commit {catalog.commit[:9]} with BUILD_SHARED_LIBS=ON"


def reinstall_fix(catalog: Catalog, settings: Settings, backend: str) -> str:
    """How to get good natives in place of damaged or ill-fitting ones, or of a small wheel."""
    if catalog.backend_in(backend) != backend:
        fix = f"{install_command(catalog, settings)}, or {pip_command(catalog, backend, True)}"
    elif backend in catalog.backends:
        # A backend with no row of its own is part of the library set.
        name = backend if any(row["backend"] == backend for row in catalog.rows) else "cpu"
        fix = f"{install_command(catalog, settings, name)}, or {pip_command(catalog, name, True)}"
    else:
        fix = f"reinstall {catalog.prefix}-natives-{backend}, built for {catalog.version}"
    return f"{fix}, then `llama export` the directory again" if settings.directory else fix
