"""What a frozen application needs of us."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from llama._commands import export
from llama_loader import NativesError
from llama_loader.internal import NotInstalledError


def lazy_modules() -> list[str]:
    commands = ("convert", "doctor", "export", "info", "install", "paths", "rehash", "tune")
    modules = (
        "capi",
        "_inspect.info",
        "_install.installation",
        "_model.model",
        "_server.server",
        "_llama_cpp.load",
        *(f"_commands.{name}" for name in commands),
    )
    return ["llama_loader", *(f"llama.{name}" for name in modules)]


def natives_files(stage: Path, warn: Callable[[str], object]) -> list[tuple[str, str]]:
    """Each file with its folder in the bundle, whose root is on the application's `sys.path`."""
    try:
        try:
            export.write(stage, vendor=True)
        except NotInstalledError:
            warn("llama: no natives are installed, so the application will need LLAMA_NATIVES_DIR.")
            return []
        except NativesError as error:
            # The runtime may come from the system, here and where the application will run.
            export.write(stage, vendor=False)
            warn(f"llama: no vendor's runtime is bundled. {error}")
    except NativesError as error:
        raise SystemExit(f"llama: {error}") from None
    files = [path for path in sorted(stage.glob("*/**/*")) if path.is_file()]
    return [(str(path), str(path.parent.relative_to(stage))) for path in files]
