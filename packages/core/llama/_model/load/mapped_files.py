"""Notices that a mapped model file was written to, before ggml reads it and dies of SIGBUS."""

from __future__ import annotations

import os
from collections.abc import Iterable

from llama._errors import ModelError, native_failure


class MappedFiles:
    """Holds each file open: it is the one that is mapped, whatever its name later leads to."""

    def __init__(self) -> None:
        self._files: dict[int, tuple[str, tuple[int, int]]] = {}

    def watch(self, paths: Iterable[str]) -> None:
        for path in paths:
            descriptor = os.open(path, os.O_RDONLY)
            self._files[descriptor] = path, _stamp(descriptor)

    def check(self) -> None:
        """Raise ModelError if one of them has changed."""
        for descriptor, (path, stamp) in self._files.items():
            if _stamp(descriptor) != stamp:
                raise _overwritten(path)

    def close(self) -> None:
        while self._files:
            os.close(self._files.popitem()[0])


def _stamp(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_size, status.st_mtime_ns


def _overwritten(path: str) -> ModelError:
    return native_failure(
        f"{path} has changed since the model was opened.",
        ["its weights are read from that file while it computes"],
        "open the model again. To update a file that is in use, write a new one and rename it",
    )
