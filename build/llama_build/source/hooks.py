"""Finds the hooks that a merge has lost.

Upstream's files call only those names of the overlay that start with `hook_`. The line above each
one's declaration says who does: `// Called from src/a.cpp, src/b.cpp (2 times)`.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_NAME = r"\bhook_\w+"
_DECLARATION = re.compile(rf"// Called from (.+)\n[^;({{]*?({_NAME})")
_CALLER = re.compile(r"([^\s,]+)(?: \((\d+) times\))?")
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")


def lost_hooks(tree: Path, overlay: Iterable[str], set_aside: Iterable[bytes] = ()) -> list[str]:
    """A sentence for each. `overlay` names our files in the patched `tree`.

    The hooks of the patches that are `set_aside` are known to be gone.
    """
    texts = {name: _text(tree / name) for name in overlay}
    excused = {name for text in set_aside for name in re.findall(_NAME, text.decode("latin-1"))}
    callers = {hook: who for text in texts.values() for who, hook in _DECLARATION.findall(text)}
    found = [
        f"{hook} in {name} has no `// Called from` line"
        for name, text in texts.items()
        for hook in sorted(set(re.findall(_NAME, text)) - callers.keys())
    ]
    for hook in sorted(callers.keys() - excused):
        found += _missing_calls(tree, hook, callers[hook])
    return found


def _missing_calls(tree: Path, hook: str, callers: str) -> Iterator[str]:
    for name, times in _CALLER.findall(callers):
        calls = len(re.findall(rf"\b{hook}\b", _COMMENT.sub("", _text(tree / name))))
        if calls != int(times or 1):
            yield f"{name} has {calls} uses of {hook}, and the overlay expects {times or 1}"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
