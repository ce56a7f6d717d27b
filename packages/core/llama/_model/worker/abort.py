"""How one thread stops the native work of another."""

import ctypes
import sys

from llama import capi


class Cancelled(BaseException):
    """Unwinds work that was stopped. Like KeyboardInterrupt, it passes `except Exception`."""


class AbortFlag:
    """A flag that ggml reads after every operation without entering Python.

    It is a C string, empty or of one character, and ggml's abort callback is C's `strlen`.
    """

    def __init__(self) -> None:
        libc = ctypes.cdll.msvcrt if sys.platform == "win32" else ctypes.CDLL(None)
        self.callback = ctypes.cast(libc.strlen, capi.ggml_abort_callback)
        self._string = ctypes.create_string_buffer(2)
        self.address = ctypes.addressof(self._string)

    def __bool__(self) -> bool:
        return bool(self._string.value)

    def set(self, raised: bool) -> None:
        self._string[0] = b"!" if raised else b"\0"

    def check(self) -> None:
        """Raise `Cancelled` if the flag is set."""
        if self._string.value:
            raise Cancelled
