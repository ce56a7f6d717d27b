"""The notices and the list of all that is bundled into the chat page."""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from llama_build.files import files_under, read_text, write_text
from llama_build.toolchains.chat_page_logo import BRAND, BRAND_STYLES

NOTICES = "notices.txt"
# A list of CycloneDX components.
COMPONENTS = "components.json"

_NOTICE = re.compile(r"(licen[cs]e|notice|copying|ofl)([._-].*)?", re.IGNORECASE)
_PACKAGE = re.compile(r"node_modules/(?:.*/node_modules/)?(?:@[^/]+/)?[^/]+")
_STYLE_IMPORT = re.compile(r"""@(?:import|plugin|use) ['"]([^'"]+)""")


def write(app: Path, source: Path, out: Path) -> None:
    """Write both files into `out`. `app` is the built application; `source`, the `ui/` it is in."""
    locked = json.loads(read_text(app / "package-lock.json"))["packages"]
    sections: dict[str, str] = {}
    components: dict[str, dict[str, Any]] = {}
    for path in _notices_under(source):
        sections[f"llama.cpp: ui/{path.relative_to(source).as_posix()}"] = read_text(path)
        if path.parent.parent.name == "vendors":
            components[path.parent.name] = {"type": "library", "name": path.parent.name}
    bundled = set(_bundled_packages(app)) & locked.keys()
    if BRAND in bundled:
        # Only its stylesheets are left. The package's own name and licence stand for the logo too.
        name = "llama-brand-css"
        components[name] = {"type": "library", "name": name, "licenses": [{"expression": "MIT"}]}
        sections[name] = _package_notice(app / BRAND / BRAND_STYLES)
    for place in sorted(bundled - {BRAND}):
        component = _component(place, locked[place])
        components[component["purl"]] = {"bom-ref": component["purl"], **component}
        sections[f"{component['name']} {component['version']}"] = _package_notice(app / place)
    text = "\n".join(f"==== {title} ====\n\n{body.rstrip()}\n" for title, body in sections.items())
    write_text(out / NOTICES, text)
    write_text(out / COMPONENTS, json.dumps(list(components.values())))


def _bundled_packages(app: Path) -> Iterator[str]:
    """Their keys in the lock. Vite lists the scripts and assets, but not what a style imports."""
    inputs = (app / "inputs.txt").read_text("utf-8").splitlines()
    # The bundler's own helpers have names such as "\0vite/preload-helper.js".
    inputs = [name.replace("\0", "node_modules/") for name in inputs]
    for style in (app / "src").rglob("*css"):
        inputs += (f"node_modules/{name}" for name in _STYLE_IMPORT.findall(read_text(style)))
    for name in inputs:
        if found := _PACKAGE.search(name.removeprefix(app.as_posix())):
            yield found[0]


def _component(place: str, locked: dict[str, Any]) -> dict[str, Any]:
    name, version = locked.get("name") or place.rpartition("node_modules/")[2], locked["version"]
    algorithm, _, digest = locked["integrity"].removeprefix("sha").partition("-")
    component = {
        "type": "library",
        "name": name,
        "version": version,
        "purl": f"pkg:npm/{quote(name)}@{quote(version)}",
        "hashes": [{"alg": f"SHA-{algorithm}", "content": base64.b64decode(digest).hex()}],
    }
    if "license" in locked:
        component["licenses"] = [{"expression": locked["license"]}]
    return component


def _package_notice(folder: Path) -> str:
    """Its licence files. A package that ships none still names its licence and its author."""
    if texts := [read_text(path) for path in _notices_under(folder)]:
        return "\n".join(dict.fromkeys(texts))
    package = json.loads(read_text(folder / "package.json"))
    return f"Licence: {package.get('license')}\nAuthor: {package.get('author')}"


def _notices_under(folder: Path) -> list[Path]:
    """Without those of the packages that are installed in it."""
    return [
        path
        for path in files_under(folder)
        if _NOTICE.fullmatch(path.name)
        and path.suffix.lower() in ("", ".md", ".txt")
        and "node_modules" not in path.relative_to(folder).parts
    ]
