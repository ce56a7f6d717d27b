"""Counts the time and the memory that one rendering of a template takes."""

from __future__ import annotations

import sys
import time
from collections.abc import (
    Callable,
    ItemsView,
    Iterator,
    KeysView,
    Mapping,
    Sequence,
    Sized,
    ValuesView,
)
from types import MethodType
from typing import Any

_MIB = 2**20
_WIDEST_INTEGER = 4096


class Exceeded(Exception):
    """A template went over one of its limits."""


class Budget:
    """Limits that grow with the conversation: on time, on one value, and on all values together.

    A value weighs what it would if written out, so a list that holds another twice counts it twice.
    That also bounds the time that it takes to print, compare or hash. `seconds` is the time for a
    short conversation. `interrupt` is called at every step, and may raise to stop the rendering.
    """

    def __init__(
        self, seconds: float, messages: Sequence[object], interrupt: Callable[[], None]
    ) -> None:
        self._interrupt = interrupt
        self._weights: dict[int, tuple[object, int]] = {}
        self._spent = 0
        size = self.weigh(messages)
        self._largest = _MIB + 16 * size
        # Some templates copy the prompt so far, once for each message.
        self._total = 64 * _MIB + (64 + 4 * len(messages)) * size
        # Others look through all the messages, once for each message.
        self._seconds = seconds * ((1 + len(messages) / 200) ** 2 + size / _MIB)
        self._deadline = time.thread_time() + self._seconds

    def check_time(self) -> None:
        self._interrupt()
        if time.thread_time() > self._deadline:
            raise Exceeded(f"it ran for more than {self._seconds:.1f} seconds")

    def reserve(self, size: int) -> None:
        """Refuse, before it is made, a value of `size` bytes that would be too large."""
        if size > self._largest or self._spent > self._total:
            raise Exceeded("it needs far more memory than the conversation does")
        self.check_time()

    def reserve_bits(self, bits: int) -> None:
        if bits > _WIDEST_INTEGER:
            raise Exceeded(f"it computes a number of more than {_WIDEST_INTEGER} bits")

    def charge(self, value: Any) -> Any:
        """Count a new value, or the items of an iterator as they come."""
        if value is None or isinstance(value, bool):  # most steps of a loop
            self.check_time()
            return value
        if isinstance(value, Iterator) and not isinstance(value, Sized):
            return (self.charge(item) for item in value)
        if isinstance(value, int):
            self.reserve_bits(value.bit_length())
        self.reserve(self.weigh(value))
        return value

    def charge_copy(self, value: Any) -> Any:
        """Count a value that is about to be copied into a text."""
        before = self._spent
        self._spent = before + self.weigh(value)
        self.reserve(0)
        return value

    def weigh(self, value: object) -> int:
        if known := self._weights.get(id(value)):
            return known[1]
        weight = sys.getsizeof(value)
        self._spent += weight
        if isinstance(value, str):
            return weight
        if isinstance(value, MethodType):
            return weight + self.weigh(value.__self__)
        if isinstance(value, Mapping):
            weight += sum(self.weigh(key) + self.weigh(item) for key, item in value.items())
        elif isinstance(value, list | tuple | set | ItemsView | KeysView | ValuesView):
            weight += sum(map(self.weigh, value))
        else:
            return weight
        self._weights[id(value)] = value, weight  # held, so that its id stays its own
        return weight
