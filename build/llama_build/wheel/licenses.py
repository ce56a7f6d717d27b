"""The notices of everything that is linked into a wheel."""

import re
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import read_text

_SOURCE_SUFFIXES = (".c", ".cpp", ".cu", ".cuh", ".h", ".hpp")
_COMMENT = re.compile(r"/\*.*?\*/|(?:^[ \t]*//[^\n]*\n)+", re.DOTALL | re.MULTILINE)


def notice(path: Path) -> str:
    """A licence file whole; from a source file, the first comment that claims a copyright."""
    text = read_text(path, errors="replace")  # a vendor's file, which the user cannot save again
    if path.suffix not in _SOURCE_SUFFIXES:
        return text
    for comment in _COMMENT.finditer(text):
        if "copyright" in comment[0].lower():
            return comment[0].rstrip() + "\n"
    raise BuildError(f"{path} has no copyright comment. Correct the recipe's [licenses] table.")
