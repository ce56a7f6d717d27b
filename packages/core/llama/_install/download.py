"""Fetches a file over HTTP as pip would: with its proxy, certificates, trusted hosts and logins."""

import os
import ssl
import sys
import time
import urllib.request
import warnings
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import BinaryIO
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

import certifi
import truststore
import urllib3
from urllib3.exceptions import HTTPError, InsecureRequestWarning, ProtocolError

from llama._install.user_settings import UserSettings
from llama_loader import NativesError
from llama_loader.internal import explain, without_passwords

_MOST_REDIRECTS, _LONGEST_PAUSE = 30, 60
_CHECK = "check the index's address, the connection and the proxy, and run the command again"
_LOG_IN = "put the user and password into the index's address, or into ~/.netrc"


class Download:
    """One file. `index` is the address that the user named, whose login is for that server only."""

    def __init__(self, url: str, index: str, trusted_hosts: Sequence[str]) -> None:
        self._url, self._index, self._settings = url, index, UserSettings()
        hosts = [*trusted_hosts, *self._settings.words("trusted-host", "UV_INSECURE_HOST")]
        self._trusted = {host.split("://")[-1].rstrip("/").lower() for host in hosts}

    def write(self, file: BinaryIO, size: int, is_wheel: bool) -> None:
        """Stops soon after `size` bytes. A wheel has just that many, and continues `file`."""
        retries = self._settings.number("retries", "UV_HTTP_RETRIES", default=5)
        failures, most = 0, file.tell()
        while True:
            self._asked_pause = 0.0
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", InsecureRequestWarning)
                    return self._transfer(file, size, is_wheel)
            except (HTTPError, ValueError) as error:
                why = _cause(error)
            # A try that brought new bytes does not count.
            failures, most = 0 if file.tell() > most else failures + 1, max(most, file.tell())
            if isinstance(why, ssl.SSLCertVerificationError):
                raise self._error(why, "name your organisation's certificate file in PIP_CERT")
            if failures > retries or isinstance(why, ValueError):
                raise self._error(why)
            print(without_passwords(f"  trying again after: {why}"), file=sys.stderr, flush=True)
            time.sleep(min(max(self._asked_pause, 2 ** min(failures, 9) / 8), _LONGEST_PAUSE))

    def _transfer(self, file: BinaryIO, size: int, is_wheel: bool) -> None:
        start = file.tell() if is_wheel else 0
        with self._open({"Range": f"bytes={start}-"} if start else {}) as response:
            status, words = response.status, f"HTTP {response.status} {response.reason}"
            if status in (200, 416):  # the server does not continue, so start anew
                file.truncate(file.seek(0))
            if status in (408, 416, 429) or status >= 500:
                self._asked_pause = urllib3.Retry().get_retry_after(response) or 0.0
                raise ProtocolError(words)
            if status != 200 and not (status == 206 and start):
                raise self._error(words, _LOG_IN if status in (401, 403) else _CHECK)
            while file.tell() <= size and (block := response.read1(1 << 16, not is_wheel)):
                file.write(block)
                if is_wheel:
                    _show_progress(self._url, file.tell() - len(block), file.tell(), size)
        if is_wheel and file.tell() < size:
            raise ProtocolError(f"it ended early, after {file.tell()} of {size} bytes")

    def _open(self, headers: dict[str, str]) -> urllib3.BaseHTTPResponse:
        """Follows redirects itself, since trust, the proxy and the login depend on each host."""
        url, get = self._url, {"retries": False, "preload_content": False}
        timeout = self._settings.number("default-timeout", "timeout", "UV_HTTP_TIMEOUT", default=30)
        for _ in range(_MOST_REDIRECTS):
            address = urlsplit(url)
            login = _as_sent(self._settings.login(address, self._index))
            sent = urllib3.make_headers(basic_auth=login) | headers
            address = address._replace(netloc=address.netloc.rpartition("@")[2].lower())
            pool, url = self._pool(address), address.geturl()
            response = pool.urlopen("GET", url, False, headers=sent, timeout=timeout or None, **get)
            if not (location := response.get_redirect_location()):
                return response
            response.close()
            url = urljoin(url, location)
        raise self._error(f"it redirects {_MOST_REDIRECTS} times")

    def _pool(self, address: SplitResult) -> urllib3.PoolManager:
        host, is_tls = address.hostname or "", address.scheme == "https"
        names = {host, f"[{host}]", address.netloc, f"{address.netloc}:{443 if is_tls else 80}"}
        is_trusted = bool(names & self._trusted)
        if not (is_tls or is_trusted or host == "localhost" or _is_in(host, "127.0.0.0/8,::1")):
            why = (
                f"{address.scheme}://{address.netloc} is not encrypted: others could swap the code"
            )
            raise self._error(why, f"use https, or accept that risk with --trusted-host {host}")
        proxies, proxy = urllib.request.getproxies(), "".join(self._settings.all("proxy"))
        if not (_is_in(host, proxies.get("no", "")) or urllib.request.proxy_bypass(address.netloc)):
            proxy = proxy or proxies.get(address.scheme) or proxies.get("all", "")
        context = self._context(is_trusted) if is_tls else None
        if not proxy:
            return urllib3.PoolManager(ssl_context=context)
        scheme, _, rest = proxy.rpartition("://")
        login, _, server = rest.rpartition("@")
        return urllib3.ProxyManager(
            f"{scheme or 'http'}://{server}",
            proxy_headers=urllib3.make_headers(proxy_basic_auth=_as_sent(unquote(login))),
            proxy_ssl_context=self._context(False) if scheme == "https" else None,
            ssl_context=context,
        )

    def _context(self, is_trusted: bool) -> ssl.SSLContext:
        """The system's certificates and certifi's, as in pip, and those that the user has named."""
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_default_verify_paths()
        named = self._settings.all("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "cert")
        try:
            for path in [certifi.where(), *named[:1], *filter(os.path.exists, named[1:])]:
                context.load_verify_locations(*(None, path) if os.path.isdir(path) else [path])
            for path in self._settings.all("client-cert", "SSL_CLIENT_CERT")[:1]:
                context.load_cert_chain(path)
        except OSError as error:
            raise self._error(f"{path}: {error}", "mend the setting that names that file") from None
        if is_trusted:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def _error(self, why: object, fix: str = _CHECK) -> NativesError:
        headline = f"{without_passwords(self._url, True)} cannot be fetched; nothing was installed."
        return NativesError(explain(headline, why=without_passwords(str(why)), fix=fix))


def _as_sent(login: str) -> str | None:
    """urllib3 encodes a login as Latin-1, and servers expect UTF-8."""
    return os.fsencode(login).decode("latin-1") or None


def _cause(error: BaseException) -> BaseException:
    """urllib3 wraps the system's error in one that names its own objects."""
    inner = error.__cause__ or next((e for e in error.args if isinstance(e, Exception)), None)
    return _cause(inner) if inner else error


def _is_in(host: str, networks: str) -> bool:
    for network in networks.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(network.strip(), strict=False):
                return True
    return False


def _show_progress(url: str, before: int, now: int, size: int) -> None:
    """On a terminal, one line that counts. In a log, a line for each 50 MB and at the end."""
    is_terminal, is_done = bool(sys.stderr and sys.stderr.isatty()), now >= size
    step = 200_000 if is_terminal else 50_000_000
    if is_done or before // step != now // step:
        line = f"  {min(100, 100 * now // max(size, 1)):3}% of {unquote(url.rpartition('/')[2])}"
        print(line, end="\r" if is_terminal and not is_done else "\n", file=sys.stderr, flush=True)
