"""The front page: one file that loads nothing else."""

import base64
import hashlib
from importlib.resources import files

import jinja2

from llama_build.index.consumers import requirements_path, snippets
from llama_build.index.record import Offer, Record
from llama_build.index.simple import FULL_VIEW, OWN_VIEW

# The page puts the index's address here: the one it was given, else the one it was loaded from.
_SITE = "<site>/"
_METHODS = {
    "pinned": ("pip, pinned", "Every file by address and hash. No configured index is asked."),
    "pip": ("pip", "Where pip has an extra-index-url configured, use the pinned command."),
    "uv": ("uv pip", "Where uv has a further index configured, use the pinned file."),
    "uv-project": ("uv project", "For pyproject.toml. It serves every platform."),
    "poetry-project": ("Poetry project", "For pyproject.toml. It serves every platform."),
    "offline": (
        "Offline folder",
        "Run the first line with a network, on the same platform and Python as the second.",
    ),
}


def front_page(record: Record, site: str) -> str:
    texts: dict[str, int] = {}
    offers = []
    for offer in sorted(record.offers, key=lambda offer: _order(record, offer)):
        version, platform, extra = record.describe(offer)
        native = record.wheels[offer.native]
        ways = _ways(record, offer)
        offers.append(
            {
                "version": str(version),
                "platform": platform,
                "backend": extra,
                "summary": native.summary,
                "size": native.size,
                "pythons": list(offer.pins),
                "ways": {method: texts.setdefault(ways[method], len(texts)) for method in ways},
                "file": requirements_path(record, offer) if offer.pins else "",
            }
        )
    template, script, style = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "js", "css")
    )
    environment = jinja2.Environment(
        autoescape=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(template).render(
        name=record.prefix,
        site=site,
        views={"full": FULL_VIEW, "own": OWN_VIEW},
        methods=_METHODS,
        data={"url": record.url, "mark": _SITE, "offers": offers, "texts": list(texts)},
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'",
    )


def _order(record: Record, offer: Offer) -> tuple[object, ...]:
    """The newest release first, and on each platform the library set."""
    version, platform, extra = record.describe(offer)
    age = sum(core.version > version for core in record.named(record.prefix))
    is_unusual = version.is_prerelease or bool(version.local)
    return is_unusual, age, platform, not record.wheels[offer.native].is_library, extra


def _ways(record: Record, offer: Offer) -> dict[str, str]:
    ways = {f"{tool}-project": text for tool, text in snippets(record, offer, _SITE).items()}
    if not offer.pins:
        return ways
    version, _, extra = record.describe(offer)
    wanted, file = (
        f'"{record.prefix}[{extra}]=={version}"',
        _SITE + requirements_path(record, offer),
    )
    return ways | {
        "pinned": f"pip install -r {file}",
        "pip": f"pip install --index-url {_SITE}{FULL_VIEW}/ {wanted}",
        "uv": f"uv pip install --default-index {_SITE}{FULL_VIEW}/ {wanted}",
        "offline": f"pip download --dest wheels -r {file}\n"
        f"pip install --no-index --find-links wheels {wanted}",
    }


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
