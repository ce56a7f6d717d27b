"""Checks of arguments bound for C. ctypes wraps a number that is out of range, silently."""

import contextlib
import json
import numbers
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from llama._errors import ModelError

INT32_MAX = 2**31 - 1


def integer(name: str, value: Any, low: int, high: int = INT32_MAX) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {number}")
    return number


def real(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")
    return float(value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Begin the error about one of many items with its name."""
    try:
        yield
    except (TypeError, ValueError, ModelError) as error:
        kind = next(each for each in (TypeError, ValueError, ModelError) if isinstance(error, each))
        raise kind(f"{name}: {error}") from None


def items(name: str, value: object, kind: str) -> list[Any]:
    """A list of `value`. Strings and mappings iterate too, but never as their caller meant."""
    if isinstance(value, str | bytes | bytearray | Mapping) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of {kind}, not {type(value).__name__}")
    return list(value)


def texts(name: str, value: object) -> list[str]:
    return [text(f"{name}[{n}]", each) for n, each in enumerate(items(name, value, "str"))]


def messages(value: object) -> list[Mapping[str, object]]:
    """A checked copy. Templates write a missing key as nothing, so a typo would go unnoticed."""
    listed = items("messages", value, "dicts")
    if not listed:
        raise ValueError("messages is empty: there is nothing to answer")
    for n, message in enumerate(listed):
        if not isinstance(message, Mapping):
            raise TypeError(f"messages[{n}] must be a dict, not {type(message).__name__}")
        for key in ("role", "content"):
            if key not in message:
                raise ValueError(f"messages[{n}] has no {key!r}; its keys are {list(message)}")
        text(f"messages[{n}]['role']", message["role"])
        listed[n] = {
            **message,
            "content": _content(f"messages[{n}]['content']", message["content"]),
        }
    return listed


def template_options(value: object) -> dict[str, Any]:
    """A copy that holds only data: a template is not trusted with an object's methods."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise TypeError(f"template_options must be a dict with str keys, not {value!r}")
    if "messages" in value:
        raise ValueError("template_options cannot hold 'messages', which is the first argument")
    with naming("template_options"):
        copy: dict[str, Any] = json.loads(json.dumps(dict(value), ensure_ascii=False).encode())
    return copy


def _content(name: str, value: object) -> str | list[dict[str, object]]:
    if isinstance(value, str):
        return value
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a str or a list of text parts, not {type(value).__name__}")
    for n, part in enumerate(value):
        if not isinstance(part, Mapping):
            raise TypeError(f"{name}[{n}] must be a dict, not {type(part).__name__}")
        if part.get("type") != "text":
            raise ValueError(
                f"{name}[{n}] has the type {part.get('type')!r}, and Model takes only 'text'.\n"
                "  fix: for images and audio, use llama.Server with mmproj"
            )
        text(f"{name}[{n}]['text']", part.get("text"))
    return [dict(part) for part in value] or ""
