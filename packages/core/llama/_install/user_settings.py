"""What the user has already told pip and uv: in variables, in pip's files and in `.netrc`."""

import configparser
import netrc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

import platformdirs

from llama_loader import NativesError
from llama_loader.internal import explain

_UV_INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")


class UserSettings:
    """pip's options by name, as `pip install` reads them. A name in capitals is a variable's."""

    def __init__(self) -> None:
        files = configparser.RawConfigParser()
        try:
            for path in _pip_files():
                files.read(path)
        except (configparser.Error, UnicodeError):
            # The error's own text quotes the line, which may hold a password.
            fix = "mend it where `pip config list` says"
            raise NativesError(explain(f"pip's settings in {path} are invalid.", fix=fix)) from None
        pairs = [p for name in ("global", "install") if name in files for p in files.items(name)]
        pairs += [(name[4:], text) for name, text in os.environ.items() if name.startswith("PIP_")]
        self._pip = {name.lower().replace("_", "-").strip("-"): t for name, t in pairs if t}

    def all(self, *names: str) -> list[str]:
        """The values of those that are set."""
        values = (os.environ.get(n) if n.isupper() else self._pip.get(n) for n in names)
        return [os.path.expanduser(value.strip()) for value in values if value]

    def words(self, *names: str) -> list[str]:
        return " ".join(self.all(*names)).split()

    def number(self, *names: str, default: float) -> float:
        if not re.fullmatch(r"\d{1,9}(\.\d*)?", text := [*self.all(*names), str(default)][0]):
            raise NativesError(f"The setting {' or '.join(names)} is {text!r}, and not a number.")
        return float(text)

    def login(self, address: SplitResult, index: str) -> str:
        """USER:PASSWORD for the server of `address`, or "". `index` is the one that was named."""
        logins = list(self._logins(address, [address.geturl(), index]))
        for path in self.all("NETRC") or map(os.path.expanduser, ["~/.netrc", "~/_netrc"]):
            with suppress(OSError, UnicodeError, netrc.NetrcParseError):
                entry = netrc.netrc(path).authenticators(address.hostname or "")
                logins += [(entry[0] or entry[1] or "", entry[2])] if entry else []
        # The first with a password counts. A token in the place of the user needs none.
        user, password = min(filter(any, logins), key=lambda each: not each[1], default=("", ""))
        return f"{user}:{password}" if user or password else ""

    def _logins(self, address: SplitResult, named: list[str]) -> Iterator[tuple[str, str]]:
        """From the indexes on that server. uv's may read NAME=ADDRESS, with a login for NAME."""
        for word in named + self.words("index-url", "extra-index-url", "find-links", *_UV_INDEXES):
            name, url = word.split("=", 1) if re.match(r"[\w.-]+=", word) else ("", word)
            with suppress(ValueError):
                if _server(parts := urlsplit(url)) == _server(address):
                    yield unquote(parts.username or ""), unquote(parts.password or "")
                    stem = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
                    yield os.getenv(f"{stem}_USERNAME", ""), os.getenv(f"{stem}_PASSWORD", "")


def _server(address: SplitResult) -> tuple[str | None, int | None]:
    """The usual ports of HTTP and HTTPS count as one, so that a redirect to HTTPS stays here."""
    return address.hostname, None if address.port in (80, 443) else address.port


def _pip_files() -> list[str]:
    """The later override the earlier: https://pip.pypa.io/en/stable/topics/configuration/"""
    named, name = os.getenv("PIP_CONFIG_FILE", ""), "pip.ini" if os.name == "nt" else "pip.conf"
    known = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    user = ["~/pip" if os.name == "nt" else "~/.pip", "~/.config/pip", known.user_config_dir]
    folders = [*known.site_config_dir.split(os.pathsep), *["/etc"] * (os.name != "nt")]
    folders += [*([] if os.path.exists(named) else map(os.path.expanduser, user)), sys.prefix]
    return [] if named == os.devnull else [*(os.path.join(f, name) for f in folders), named]
