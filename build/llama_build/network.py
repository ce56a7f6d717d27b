"""The one switch that every download passes, so that `--offline` can name what it lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from llama_build.cache import cache_root
from llama_build.errors import BuildError

_FETCH_COMMAND: ContextVar[str] = ContextVar("fetch_command", default="")


class NotFetchedError(BuildError):
    """An offline build needs things that are not in the cache."""

    def __init__(self, *things: str) -> None:
        self.things = things
        lines = [
            f"--offline, and the cache {cache_root()} lacks:",
            *(f"  {thing}" for thing in things),
            "  fix: where there is a network, run this, and bring that machine's cache here:",
            f"       {_FETCH_COMMAND.get()}",
        ]
        super().__init__("\n".join(lines))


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
        raise NotFetchedError(thing)
