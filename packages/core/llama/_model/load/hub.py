"""Fetches a model by name, through huggingface_hub."""

from __future__ import annotations

from pathlib import Path

from llama._model.check import arguments
from llama._model.check.split_files import split_parts


def download(repo: str, file: str, revision: str | None) -> Path:
    """The file in huggingface_hub's cache. Of a split model, all parts; it returns the first."""
    arguments.text("repo", repo)
    arguments.text("file", file)
    try:
        from huggingface_hub import hf_hub_download
    except ModuleNotFoundError as error:
        if error.name != "huggingface_hub":
            raise
        raise ModuleNotFoundError(
            "Model.from_pretrained needs huggingface_hub, which the extra `hub` brings.\n"
            "  fix: pip install huggingface-hub",
            name=error.name,
        ) from None
    first, *others = split_parts(file)
    path = Path(hf_hub_download(repo, first, revision=revision))
    # A branch may move between two downloads, and the parts must lie side by side.
    commit = path.parents[first.count("/")].name
    for name in others:
        hf_hub_download(repo, name, revision=commit)
    return path
