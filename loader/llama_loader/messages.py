"""Formats the loader's messages: a headline, then details such as the fix."""

from __future__ import annotations

from collections.abc import Iterable


def printable(text: str, keep: str = "") -> str:
    """`text` with control codes spelled out, since manifests and drivers write part of it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def without_passwords(text: str, whole: bool = False) -> str:
    """`text` with the logins of its addresses starred out. `whole` says that it is one address.

    A login ends at the last `@`, since people leave a `/`, an `@` or a space in it unescaped.
    """
    import re

    login = r"(?s)^([a-zA-Z]+://)?.*@" if whole else r"(?<!\S)([a-zA-Z]+://)?\S*@"
    return re.sub(login, r"\1***@", text)


def explain(headline: str, /, **details: object) -> str:
    """A headline, then one aligned line for each detail that is not empty."""
    rows = {f"{label}:": str(value) for label, value in details.items() if value}
    width = max(map(len, rows), default=0)
    lines = [f"  {label:<{width}} {printable(value)}" for label, value in rows.items()]
    return "\n".join([printable(headline, keep="\n"), *lines])


def choices(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that lists the `valid` values, and suggests the one nearest to `wrong`."""
    import difflib

    names = list(valid)
    nearest = difflib.get_close_matches(wrong, names, n=1, cutoff=0.4)
    guess = f"Did you mean {nearest[0]}? " if nearest else ""
    return f"{guess}Valid: {', '.join(names)}."
