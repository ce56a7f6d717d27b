"""Narrows a description of the public interface to what the manual for users shows.

python public_interface.py ... | python documented.py CHECKOUT
"""

import json
import re
import sys
from pathlib import Path

_PAGES = ("README.md", "docs/building/*.md", "docs/shipping/*.md", "docs/using/*.md")
_CODE = re.compile(r"```.*?```|`[^`]+`|^    [^\n]+", re.DOTALL | re.MULTILINE)
_WORD = re.compile(r"[\w-]+")
# The parts of a fact that name nothing: a position, a default, a type, a signature.
_UNNAMED = re.compile(
    r"^(requires )?argument .*|^position \d+ is|^(command|extends|keyword|requires) | VALUE$"
    r"|[=(].*|: .*| \[.*|^__\w+|^runs$"
)


def documented(description, checkout):
    paths = [path for pattern in _PAGES for path in Path(checkout).glob(pattern)]
    pages = ["\n".join(_CODE.findall(path.read_text("utf-8"))) for path in paths]
    kept = {}
    for name, facts in description.items():
        # A command's flags count only on the pages that show the command.
        command = name.replace("upstream $ llama", "$").partition("$ ")[2]
        words = {word for page in pages if command in page for word in _WORD.findall(page)}
        # A page may show an object's attributes and never name its class.
        member = re.fullmatch(r"upstream capi\.(\w+)|[\w.]+\.([a-z_]+)", name)
        if not words or (member and (member[1] or member[2]) not in words):
            continue
        if name == "entry points" or name.startswith("upstream capi."):
            kept[name] = facts
        else:
            kept[name] = [f for f in facts if words >= set(_WORD.findall(_UNNAMED.sub("", f)))]
            # What a caller had to give is no addition later, whether or not a page names it.
            kept[name] = sorted({*kept[name], *(f for f in facts if f.startswith("requires "))})
    return kept


if __name__ == "__main__":
    entries = documented(json.load(sys.stdin), sys.argv[1]).items()
    print("{", ",\n".join(f"{json.dumps(n)}: {json.dumps(f)}" for n, f in entries), "}", sep="\n")
