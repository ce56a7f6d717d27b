"""Gives a tool the token that huggingface_hub would send. Upstream reads only HF_TOKEN."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from llama_loader import NativesError
from llama_loader.internal import explain

_FLAGS = ("-hft", "--hf-token", "--hf_token")
_DEFAULT_HUB = "https://huggingface.co"


def take_token_option(arguments: Sequence[str]) -> tuple[list[str], str | None]:
    """The arguments without `--hf-token`, and its value.

    On a command line, every user of the machine sees it, and a router lists it in `GET /models`.
    """
    kept, token, rest = [], None, list(arguments)
    while rest:
        word = rest.pop(0)
        if word in _FLAGS and rest:
            token = rest.pop(0)
        else:
            kept.append(word)
    return kept, token


def find_token(environ: Mapping[str, str], *, downloads: bool) -> str:
    """The user's token, or an empty text. `downloads` allows asking the hub for a fresh one."""
    if environ.get("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").upper() in ("1", "ON", "YES", "TRUE"):
        return ""
    hub = environ.get("HF_ENDPOINT") or _DEFAULT_HUB
    # Upstream's own variable, which leads the tools to a site that huggingface_hub does not know.
    if (environ.get("MODEL_ENDPOINT") or hub).rstrip("/") != hub.rstrip("/"):
        return ""
    if downloads and find_spec("huggingface_hub"):
        return _from_huggingface_hub()
    given = environ.get("HF_TOKEN") or environ.get("HUGGING_FACE_HUB_TOKEN") or ""
    return given.strip() or _stored(environ)


def _from_huggingface_hub() -> str:
    """It also renews a browser login, and knows trusted publishing and Colab's secrets."""
    from huggingface_hub import get_token

    try:
        return get_token() or ""
    except Exception as error:
        fix = "run `hf auth login`, or set HF_HUB_DISABLE_IMPLICIT_TOKEN=1 to do without a token"
        raise NativesError(explain(f"huggingface_hub has no token: {error}", fix=fix)) from error


def _stored(environ: Mapping[str, str]) -> str:
    """What `hf auth login` wrote. A file that cannot be used must not stop a local model."""
    cache = environ.get("XDG_CACHE_HOME", "~/.cache")
    home = environ.get("HF_HOME", os.path.join(cache, "huggingface"))
    path = environ.get("HF_TOKEN_PATH", os.path.join(home, "token"))
    try:
        token = Path(os.path.expandvars(os.path.expanduser(path))).read_text("utf-8-sig").strip()
    except (OSError, ValueError):
        return ""
    return token if token.isprintable() else ""
