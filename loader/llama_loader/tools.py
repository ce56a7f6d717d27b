"""How to start one of upstream's tools so that it loads exactly what a plan lists."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from llama_loader.errors import NativesError
from llama_loader.plan import Plan
from llama_loader.text import explain


def tool_path(plan: Plan, stem: str) -> Path:
    library_set, _ = plan.chosen()
    name = plan.survey.host.program(stem)
    path, manifest = library_set.directory / name, library_set.manifest
    if manifest is None:
        raise NativesError(
            explain(
                "Tools run only from natives with a manifest: other builds would not follow the "
                "loader's plan.",
                directory=library_set.directory,
                fix="run that build's own tool directly, or use a directory from `llama export`",
            )
        )
    damage = library_set.damaged_extras.get(name) if name in manifest.files else f"it has no {name}"
    if damage:
        headline, fix = f"The tool cannot run: {damage}.", plan.survey.mend(manifest.name)
        raise NativesError(explain(headline, directory=library_set.directory, fix=fix))
    if not os.access(path, os.X_OK):
        headline = f"{path} is not executable. Some zip tools drop that permission."
        raise NativesError(explain(headline, fix=f"chmod +x {shlex.quote(str(path))}"))
    return path


def tool_environment(plan: Plan) -> dict[str, str]:
    """The variables that recipes/patches/0001-load-listed-backends.patch reads."""
    _, variant = plan.chosen()
    lists: dict[str, list[object]] = {
        "GGML_BACKEND_LIST": [*(decision.module.path for decision in plan.loaded), variant.path],
        "GGML_BACKEND_PRELOAD": [path for d in plan.loaded for path in d.module.vendor],
        "GGML_BACKEND_SKIP_DEVICES": [name for d in plan.loaded for name, _ in d.skipped],
    }
    for entry in (str(entry) for entries in lists.values() for entry in entries):
        if "\n" in entry:
            raise NativesError(f"Tools cannot run from a path with a line break: {entry!r}")
    return {name: "\n".join(map(str, entries)) for name, entries in lists.items()}
