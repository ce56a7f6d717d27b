"""The files that other projects copy: pinned requirements, and snippets for uv and Poetry."""

import re
from collections.abc import Iterable

import tomlkit
from packaging.markers import Marker
from packaging.utils import canonicalize_name

from llama_build.index.record import Offer, Record, address
from llama_build.index.simple import OWN_VIEW
from llama_build.index.wheels import backend_of

# How packaging writes the condition that a build backend adds for an extra.
_EXTRA = re.compile(r'(?:(?P<rest>.*) and )?extra == "(?P<name>[^"]*)"')


def requirements_path(record: Record, offer: Offer) -> str:
    return "requirements/{}/{}-{}.txt".format(*record.describe(offer))


def snippet_path(record: Record, offer: Offer, tool: str) -> str:
    version, _, extra = record.describe(offer)
    return f"snippets/{version}/{tool}-{extra}.toml"


def consumer_files(record: Record, site: str) -> dict[str, str]:
    files = {}
    for offer in record.offers:
        if offer.pins:
            files[requirements_path(record, offer)] = _requirements(record, offer, site)
        for tool, text in snippets(record, offer, site).items():
            files[snippet_path(record, offer, tool)] = text
    return files


def _requirements(record: Record, offer: Offer, site: str) -> str:
    """It sets no option, so that it can be part of a larger file."""
    version, platform, extra = record.describe(offer)
    lines = [f"# {record.prefix}[{extra}]=={version} on {platform}, Python {', '.join(offer.pins)}"]
    for filename in sorted(set().union(*offer.pins.values()), key=str.lower):
        wheel = record.wheels[filename]
        pythons = [python for python, chosen in offer.pins.items() if filename in chosen]
        marker = " or ".join(f'python_version == "{python}"' for python in pythons)
        is_general = len(pythons) == len(offer.pins) and wheel.suits_any_python
        # Without --hash, pip would accept a further dependency that has no hash.
        lines.append(
            f"{wheel.name} @ {address(wheel, site)}#sha256={wheel.sha256}"
            f"{'' if is_general else f' ; {marker}'} \\\n    --hash=sha256:{wheel.sha256}"
        )
    return "\n".join(lines) + "\n"


def snippets(record: Record, offer: Offer, site: str) -> dict[str, str]:
    """Both tools apply a source to direct dependencies only, so each native wheel is made one."""
    core, (version, _, extra) = record.wheels[offer.core], record.describe(offer)
    direct = {record.prefix: f"{record.prefix}[{extra}]=={version}"}
    for requirement in core.requirements:
        name, match = canonicalize_name(requirement.name), _EXTRA.fullmatch(str(requirement.marker))
        if backend_of(record.prefix, name) and match and canonicalize_name(match["name"]) == extra:
            marker = str(Marker(match["rest"])).replace('"', "'") if match["rest"] else ""
            direct[name] = f"{name}{requirement.specifier}" + (f"; {marker}" if marker else "")
    project = [
        "[project]",
        'name = "example"',
        'version = "0.1.0"',
        f"requires-python = {_string(core.requires_python)}",
        "# Keep every native wheel both here and among the sources: others come from elsewhere.",
        "dependencies = [",
        *(f"  {_string(requirement)}," for requirement in direct.values()),
        "]",
    ]
    source = [f'name = "{record.prefix}"', f"url = {_string(f'{site}{OWN_VIEW}/')}"]
    return {
        "uv": _tables(
            project,
            ["[[tool.uv.index]]", *source, "explicit = true"],
            ["[tool.uv.sources]", *(f'{n} = {{ index = "{record.prefix}" }}' for n in direct)],
        ),
        "poetry": _tables(
            project,
            ["[[tool.poetry.source]]", *source, 'priority = "explicit"'],
            [
                "[tool.poetry.dependencies]",
                *(f'{name} = {{ source = "{record.prefix}" }}' for name in direct),
            ],
        ),
    }


def _string(text: str) -> str:
    return tomlkit.string(text).as_string()


def _tables(*tables: Iterable[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in tables) + "\n"
