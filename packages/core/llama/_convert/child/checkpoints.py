"""A checkpoint in a folder, or on the hub, where only the files that are needed are fetched."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from llama._convert.outputs import name_of, require_room
from llama._errors import ModelError
from llama_loader.internal import explain

ADAPTER_CONFIG = "adapter_config.json"

_HUB_NAME = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(.+))?", re.ASCII)
# All but the weights: the configuration, the tokenizer and the model's card.
_SETTINGS = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "README.md"]
_OTHER_FORMATS = ["onnx/*", "openvino/*", "coreml/*", "original/*", "checkpoint-*/*", "runs/*"]
# The first format that a repository has is taken. sentence-transformers keeps layers in N_Dense.
_WEIGHTS = (
    ["model*.safetensors", "adapter_model.safetensors", "*_Dense/model.safetensors"],
    ["pytorch_model*.bin", "adapter_model.bin"],
)
_GIT_LFS_POINTER = b"version https://git-lfs"


class Checkpoint:
    """`folder` has the settings at once, and the weights after `fetch_weights`."""

    def __init__(self, name: str, *, with_code: bool) -> None:
        self.name, self.short_name, self.with_code = name, name_of(name), with_code
        self.repository = ""
        if os.path.isdir(name):
            self.folder = Path(os.path.abspath(name))
        elif os.path.exists(name):
            fix = "name the folder that holds config.json; for a GGUF file, see `llama quantize`"
            raise ModelError(explain(f"{name} is a file, not a checkpoint's folder.", fix=fix))
        elif match := _HUB_NAME.fullmatch(name):
            self.repository = match[1]
            self.folder = self._download(self._settings, match[2])
        else:
            fix = "name a folder, or a model on the hub as USER/NAME"
            raise ModelError(explain(f"There is no folder {name}.", fix=fix))
        self.is_adapter = (self.folder / ADAPTER_CONFIG).is_file()
        self.config = self._read(ADAPTER_CONFIG if self.is_adapter else "config.json")

    def fetch_weights(self) -> None:
        for patterns in _WEIGHTS:
            if self.repository:
                self._check_room(patterns)
                # The folder is named after the commit, which holds even if the branch has moved.
                self._download(patterns, self.folder.name)
            if files := [path for pattern in patterns for path in self.folder.glob(pattern)]:
                for path in filter(_is_pointer, files):
                    headline = f"{path} is a pointer of Git LFS, not the weights."
                    raise ModelError(explain(headline, fix="run `git lfs pull` in that folder"))
                return
        # Upstream also knows some speech models that transformers did not save.
        if self.is_adapter or "architectures" in self.config:
            fix = "save the model with save_pretrained(), which writes model.safetensors"
            raise ModelError(explain(f"{self.name} has no weights.", fix=fix))

    def copy_settings(self, target: Path) -> Path:
        """Copy all but the weights and their index into the folder `target`, and return it."""
        target.mkdir(exist_ok=True)
        for pattern in self._settings:
            for path in self.folder.glob(pattern):
                if not path.name.endswith(".index.json"):
                    shutil.copyfile(path, target / path.name)
        return target

    @property
    def _settings(self) -> list[str]:
        return [*_SETTINGS, "*.py"] if self.with_code else _SETTINGS

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except FileNotFoundError:
            return {}
        except (TypeError, ValueError) as error:
            headline = f"{self.folder / name} is not a JSON object."
            raise ModelError(explain(headline, why=error, fix="mend that file")) from None

    def _download(self, patterns: list[str], revision: str | None) -> Path:
        from huggingface_hub import snapshot_download

        try:
            folder = snapshot_download(
                self.repository,
                revision=revision,
                allow_patterns=patterns,
                ignore_patterns=_OTHER_FORMATS,
            )
        except OSError as error:
            raise ModelError(
                explain(
                    f"{self.name} is no folder here, and cannot be fetched from the hub.",
                    why=str(error).strip().partition("\n")[0],
                    fix="check the name and the network; a gated model needs `hf auth login`",
                )
            ) from error
        return Path(folder)

    def _check_room(self, patterns: list[str]) -> None:
        from huggingface_hub import list_repo_tree

        # Without the hub, the download takes what the cache has, or says why it cannot.
        files = []
        with contextlib.suppress(Exception):
            files = list(list_repo_tree(self.repository, revision=self.folder.name))
        size = sum(
            getattr(file, "size", 0)
            for file in files
            if any(fnmatch(file.path, pattern) for pattern in patterns)
            and not (self.folder / file.path).exists()
        )
        fix = "free some space, or set HF_HOME to a folder on another disk"
        require_room(self.folder, size, purpose=f"the weights of {self.name}", fix=fix)


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GIT_LFS_POINTER)) == _GIT_LFS_POINTER
