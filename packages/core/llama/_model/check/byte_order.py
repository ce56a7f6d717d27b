"""A GGUF file has one byte order, and llama.cpp reads only the machine's own."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import Literal

from llama_loader import NativesError
from llama_loader.internal import explain


def wrong_byte_order(path: str, start: bytes) -> str:
    """The error for a file with these first bytes, if it has the other order."""
    other: Literal["little", "big"] = "little" if sys.byteorder == "big" else "big"
    # The format's version follows the magic, and is small.
    if start[:4] != b"GGUF" or len(start) < 8 or not 0 < int.from_bytes(start[4:8], other) < 256:
        return ""
    return explain(
        f"{path} is a {other}-endian model, and this machine is {sys.byteorder}-endian.",
        fix=f"convert a copy: pip install gguf, then gguf-convert-endian COPY {sys.byteorder}",
    )


def check_arguments(arguments: Sequence[str]) -> None:
    """Refuse a command line that names such a file, whose version a tool would call too large."""
    for path in filter(os.path.isfile, arguments):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if message := wrong_byte_order(path, file.read(8)):
                raise NativesError(message)
