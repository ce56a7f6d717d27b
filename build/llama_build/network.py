"""The one switch that every download passes, so that `--offline` can name what it lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from llama_build.cache import cache_root
from llama_build.errors import BuildError

_FETCH_COMMAND: ContextVar[str] = ContextVar("fetch_command", default="")


@contextmanager
def offline(fetch_command: str) -> Iterator[None]:
    token = _FETCH_COMMAND.set(fetch_command)
    try:
        yield
    finally:
        _FETCH_COMMAND.reset(token)


def is_offline() -> bool:
    return bool(_FETCH_COMMAND.get())


def require(thing: str) -> None:
    """Call this before downloading `thing`."""
    if is_offline():
        raise BuildError(
            f"--offline, and {thing} has not been fetched\n"
            f"  cache: {cache_root()}\n"
            "  fix:   run this where there is a network, and bring that machine's cache here:\n"
            f"         {_FETCH_COMMAND.get()}"
        )
