"""Keeps llama.cpp's logo out of the chat page. Its licence, CC BY-NC, is for non-commercial use.

The logo is in the pictures of the npm package `BRAND`, and among the glyphs of upstream's two
fonts. Our own icon replaces the pictures, and the page falls back on the system's fonts.
"""

import re
import shutil
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.files import files_under, read_text, write_text

BRAND = "node_modules/@ggml-org/llama-brand"
# The package's stylesheets have a licence of their own, which is MIT.
BRAND_STYLES = "css"

_FONTS = "lib/ui/src/lib/assets/fonts"
_FONT_STYLES = "lib/ui/src/lib/styles/fonts.css"
_INK, _INK_ON_DARK = "#111111", "#fafafa"
# A shorter outline, such as a square's, can be in any picture.
_OUTLINE = re.compile(rb'\sd="([^"]{40,})"')
_NON_COMMERCIAL = re.compile(r"CC[- ]BY-NC|Attribution-NonCommercial", re.IGNORECASE)


def remove(ui: Path, app: Path, icon: Path) -> set[bytes]:
    """Take it out of a copy of upstream's `ui`. Returns its outlines and fonts, for `check`."""
    removed = {font.read_bytes() for font in (ui / _FONTS).glob("*.woff2")}
    if removed:
        shutil.rmtree(ui / _FONTS)
        write_text(ui / _FONT_STYLES, "")
    for path in files_under(app / BRAND):
        name = path.relative_to(app / BRAND)
        if path.suffix == ".svg":
            removed.update(_OUTLINE.findall(path.read_bytes()))
            ink = _INK_ON_DARK if "-dark" in path.stem else _INK
            write_text(path, read_text(icon).replace(_INK, ink))
        elif name.parts[0] not in (BRAND_STYLES, "package.json"):
            path.unlink()
    return removed


def check(dist: Path, notices: str, removed: set[bytes]) -> None:
    """Refuse a built page that holds what `remove` took out, or anything else under CC BY-NC."""
    found = [
        f"{path.relative_to(dist).as_posix()} holds llama.cpp's logo"
        for path in files_under(dist)
        if any(map(path.read_bytes().__contains__, removed))
    ]
    _, *sections = re.split(r"^==== (.+) ====$", notices, flags=re.MULTILINE)
    found += [
        f"the notice of {title} names CC BY-NC"
        for title, text in zip(sections[::2], sections[1::2], strict=True)
        if _NON_COMMERCIAL.search(text)
    ]
    if found:
        raise BuildError(
            "the chat page would hold work that is for non-commercial use only:\n"
            + "".join(f"  {line}\n" for line in found)
            + f"  fix: leave it out in {Path(__file__).name}, or set LLAMA_BUILD_CHAT_PAGE=off"
        )
