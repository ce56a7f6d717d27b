"""The names of the files of a split model."""

import re

_PART = re.compile(r"(.+)-\d{5}-of-(\d{5})\.gguf", re.DOTALL)


def split_parts(file: str) -> list[str]:
    """The names of all the files of a split model, from the name of one. Else `file` alone."""
    if not (match := _PART.fullmatch(file)):
        return [file]
    stem, count = match.groups()
    return [f"{stem}-{n:05}-of-{count}.gguf" for n in range(1, int(count) + 1)] or [file]
