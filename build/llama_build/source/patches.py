"""What a patch says of itself: its subject, its kind, and what it does to which files."""

import email
import email.policy
import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.matrix.recipes import Recipes
from llama_build.source.changes import Change
from llama_loader.internal import choices

# No build works without a needed patch. A mend corrects a fault. The rest change only the speed.
KINDS = ("needed", "mend", "speed")
# Added to the name of a speed patch that does not fit the pin, so that no build applies it.
SET_ASIDE = ".set-aside"

_DIFF_START = re.compile(rb"^(?:diff --git |--- .*\n\+\+\+ )", re.MULTILINE)
_SIGNATURE = re.compile(rb"(?<=\n)-- \n\d.*\n*\Z")
# The lines that name a file. A path there starts with a folder that git drops, such as `a/`.
_FILE_LINE = re.compile(
    r"^(?:(?:---|\+\+\+|diff --git \S+) [^/\s]+/|(?:rename|copy) (?:from|to) )([^\t\r\n]+)",
    re.MULTILINE,
)
_FILE_HEADER = re.compile(r"^--- .*\n\+\+\+ .*\n(?=@@)", re.MULTILINE)


@dataclass(frozen=True)
class Patch(Change):
    """`sha256` is of the diff alone. `lines` are those that it adds or removes."""

    subject: str = field(default="", compare=False)
    kind: str = field(default="needed", compare=False)
    lines: tuple[str, ...] = field(default=(), compare=False)

    def require_known_kind(self, where: object) -> None:
        if self.kind not in KINDS:
            raise BuildError(f"{where} has `Kind: {self.kind}`. {choices(self.kind, KINDS)}")


def our_patches(recipes: Recipes) -> list[Path]:
    return sorted((recipes.folder / "patches").glob("*.patch"), key=lambda path: path.name)


def set_aside_patches(recipes: Recipes) -> list[Path]:
    return sorted((recipes.folder / "patches").glob(f"*{SET_ASIDE}"))


def read_patch(file: Path) -> Patch:
    return parse_patch(file.name, file.read_bytes())


def parse_patch(name: str, content: bytes) -> Patch:
    start = found.start() if (found := _DIFF_START.search(content)) else 0
    message, diff = content[:start], _SIGNATURE.sub(b"", content[start:])
    text = diff.decode(errors="replace")
    paths = _FILE_LINE.findall(text)
    # git quotes and escapes an unusual name, which then cannot be taken as it stands.
    is_plain = not any(re.search(r'["\\]|\.\./|^/', path) for path in paths)
    subject = email.message_from_bytes(message, policy=email.policy.default).get("Subject", "")
    return Patch(
        name,
        hashlib.sha256(diff).hexdigest(),
        tuple(sorted(set(paths))) if is_plain else (),
        re.sub(r"^\[PATCH.*?\] ", "", subject),
        kind_in(message.decode(errors="replace")),
        tuple(re.findall(r"^[+-].*", _FILE_HEADER.sub("", text), re.MULTILINE)),
    )


def kind_in(message: str) -> str:
    """A patch that does not say is taken to be needed."""
    kinds: list[str] = re.findall(r"^Kind:[ \t]*(.*?)\s*$", message, re.MULTILINE | re.IGNORECASE)
    return kinds[-1].lower() if kinds else "needed"
