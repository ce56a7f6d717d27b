"""Reads and writes the loader's cache entries: small JSON files, named by a hash of their key."""

from __future__ import annotations

import errno
import json
import os
import sys
from pathlib import Path

try:
    # hashlib has the same function, but loads OpenSSL first.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# json recurses in C, and a probe result is a few hundred bytes for each device.
_MAX_BYTES, _MAX_BRACKETS = 1 << 20, 400


def entry_name(identity: object) -> str:
    return blake2b(ascii(identity).encode(), digest_size=16).hexdigest()


def read_entry(file: Path) -> dict[str, Any]:
    """The JSON object in `file`. Raises OSError or ValueError if it is absent or unusable."""
    # Opening a pipe would wait for ever.
    if not file.is_file():
        raise FileNotFoundError(file)
    with file.open("rb") as stream:
        text = stream.read(_MAX_BYTES)
    is_shallow = text.count(b"[") + text.count(b"{") <= _MAX_BRACKETS
    data = json.loads(text) if is_shallow else None
    if not isinstance(data, dict):
        raise ValueError(f"{file} holds no entry")
    return data


def write_entry(file: Path, text: str) -> None:
    write_bytes(file, text.encode("ascii"))


def write_bytes(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    scratch = file.with_suffix(f".{os.urandom(6).hex()}.part")
    try:
        scratch.write_bytes(content)
        scratch.replace(file)
    finally:
        scratch.unlink(missing_ok=True)


def try_lock(descriptor: int) -> bool:
    """Lock an open file, unless another process has. Raises OSError if there are no locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # wine names no reason. Windows says EINVAL for a file system without locks.
        is_vague = sys.platform == "win32" and error.errno != errno.EINVAL
        if is_vague or isinstance(error, (BlockingIOError, PermissionError)):
            return False
        raise
    return True
