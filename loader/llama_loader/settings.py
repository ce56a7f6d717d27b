"""Reads the settings from `load()`'s arguments and the LLAMA_NATIVES_* variables."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from llama_loader.dataclass import Dataclass
from llama_loader.errors import NativesError
from llama_loader.formats.manifest import FILE_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SWITCH = {
    **dict.fromkeys(["1", "on", "true", "yes"], True),
    **dict.fromkeys(["0", "off", "false", "no"], False),
}


class Settings(Dataclass):
    directory: Path | None = None
    backends: frozenset[str] | None = None
    cpu: str | None = None
    unchecked: bool = False
    require: str | None = None
    probe: bool = True
    probe_timeout: float = 120.0
    cache: Path | None = None
    index: str | None = None


def _unquote(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) >= 2 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1].strip() if is_quoted else text


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("it must be text")
    return _unquote(value)


def _word(value: object) -> str:
    return _text(value).lower()


def _path(value: Any) -> Path:
    try:
        text = os.fsdecode(value)
    except TypeError:
        raise ValueError("it must be a path") from None
    if not text:
        raise ValueError("it is empty")
    if "\0" in text:
        raise ValueError("it holds a null character")
    # A name that really ends in a space or a quote wins over the tidied one.
    if not os.path.lexists(text):
        text = os.path.expanduser(_unquote(text))
    try:
        return Path(os.path.realpath(text))
    except OSError as error:
        raise ValueError(f"it cannot be resolved: {error.strerror}") from error


def _directory(value: object) -> Path:
    """The named folder. The path of a library or a manifest stands for the folder that holds it."""
    path = _path(value)
    is_inner_file = path.name == FILE_NAME or {".so", ".dll", ".dylib"} & set(path.suffixes)
    return path.parent if is_inner_file and os.path.isfile(path) else path


def _names(value: object) -> frozenset[str]:
    items = re.split(r"[,;\s]+", _word(value)) if isinstance(value, str) else value
    if not isinstance(items, Iterable):
        raise ValueError("it must be a list of backend names")
    return frozenset(_word(item).replace("_", "-") for item in items) - {"", "cpu"}


def _switch(value: object) -> bool:
    word = _word(str(value))
    if word not in _SWITCH:
        raise ValueError("it must be on or off (or 1 or 0)")
    return _SWITCH[word]


def _requirement(value: object) -> str:
    if _word(value) != "gpu":
        raise ValueError("its only value is gpu")
    return "gpu"


def _seconds(value: object) -> float:
    try:
        seconds = float(_word(value))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ValueError("it must be a positive number of seconds")
    return seconds


_FIELDS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "directory": ("LLAMA_NATIVES_DIR", _directory),
    "backends": ("LLAMA_NATIVES_BACKENDS", _names),
    "cpu": ("LLAMA_NATIVES_CPU", _word),
    "unchecked": ("LLAMA_NATIVES_UNCHECKED", _switch),
    "require": ("LLAMA_NATIVES_REQUIRE", _requirement),
    "probe": ("LLAMA_NATIVES_PROBE", _switch),
    "probe_timeout": ("LLAMA_NATIVES_PROBE_TIMEOUT", _seconds),
    "cache": ("LLAMA_NATIVES_CACHE", _path),
    "index": ("LLAMA_NATIVES_INDEX", _text),
}

VARIABLES = tuple(variable for variable, _ in _FIELDS.values())


def read_settings(**arguments: object) -> Settings:
    """The settings of this process: `load()`'s arguments, over the variables, over the defaults."""
    return Settings(**given_settings(arguments, os.environ))


def given_settings(arguments: Mapping[str, object], environ: Mapping[str, str]) -> dict[str, Any]:
    """The fields of `Settings` that are set. An argument beats its variable; empty means unset."""
    values = {}
    for name, (variable, parse) in _FIELDS.items():
        for label, value in ((name, arguments.get(name)), (variable, environ.get(variable))):
            if value is not None and not (isinstance(value, str) and not _unquote(value)):
                try:
                    values[name] = parse(value)
                except ValueError as error:
                    raise NativesError(f"{label}={value!r} is not valid: {error}.") from None
                break
    return values


def cache_folder(settings: Settings, environ: Mapping[str, str]) -> Path | None:
    """The loader's cache folder, or None if none is set and the user has no home folder."""
    if settings.cache:
        return settings.cache
    if sys.platform == "win32":
        base = environ.get("LOCALAPPDATA", "")
    elif sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Caches")
    else:
        base = environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base, "llama-natives") if os.path.isabs(base) else None


def tuning_folder(settings: Settings, environ: Mapping[str, str]) -> Path | None:
    cache = cache_folder(settings, environ)
    return cache and cache / "tuning"
