"""The addresses of RPC workers, and whether one answers.

ggml's own client waits for ever on a busy worker or a silent host, and its tools go on without a
worker that they cannot reach.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence

from llama_loader.internal import explain

SECONDS = 10.0

# A command, then a size and that many bytes of capabilities: none. The answer has a size too.
_HELLO = struct.pack("=BQ24x", 14, 24)
_ANSWER = struct.Struct("=Q28x")


def check_endpoints(name: str, endpoints: Sequence[str]) -> None:
    for endpoint in endpoints:
        match = re.fullmatch(r"[\w.-]+:(\d{1,5})", endpoint, re.ASCII)
        if not (match and 0 < int(match[1]) < 2**16):
            raise ValueError(
                f"{name} takes workers as 'host:port', with a name or an IPv4 address, "
                f"not {endpoint!r}"
            )
        if endpoints.count(endpoint) > 1:
            raise ValueError(f"{name} names {endpoint} twice")


def check_reachable(endpoint: str) -> None:
    """Raise ConnectionError unless a worker is there, and free."""
    import socket  # 5 ms, which a model without workers should not pay

    host, _, port = endpoint.partition(":")
    start = f"start `llama rpc-server --port {port}` there; only --host opens it to other machines"
    with socket.socket(socket.AF_INET) as connection:
        connection.settimeout(SECONDS)
        try:
            connection.connect((host, int(port)))
        except (OSError, UnicodeError) as error:
            why = getattr(error, "strerror", None) or error
            raise _failure(endpoint, f"cannot be reached: {why}", start) from None
        try:
            connection.sendall(_HELLO)
            with connection.makefile("rb") as stream:
                answer = stream.read(_ANSWER.size)
        except TimeoutError:
            fix = "a worker serves one client at a time: end the other one, and check the port"
            raise _failure(endpoint, f"did not answer in {SECONDS:g} s", fix) from None
        except OSError:
            answer = b""
    if len(answer) != _ANSWER.size or _ANSWER.unpack(answer) != (_ANSWER.size - 8,):
        fix = "check the port, and run the same version of llama on both machines"
        raise _failure(endpoint, "does not speak this version of ggml's protocol", fix)


def _failure(endpoint: str, what: str, fix: str) -> ConnectionError:
    return ConnectionError(explain(f"The RPC worker {endpoint} {what}.", fix=fix))
