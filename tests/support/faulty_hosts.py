"""Loopback servers for an index, with TLS, logins, redirects, proxying and faults."""

import base64
import select
import socket
import ssl
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import trustme

from support.environments import in_background

# It has no address. Only these servers, as proxies, know it.
REMOTE = "wheels.test"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hosts, path = self.server.hosts, unquote(urlsplit(self.path).path)
        hosts.requests.append((self.server.name, self.path, self.headers))
        _, first, rest = path.split("/", 2)
        file = hosts.folder / first / rest / ("index.html" if path.endswith("/") else "")
        if "://" in self.path and not self.has_login("Proxy-Authorization", hosts.proxy_login):
            return self.answer(407)
        if self.server.name != "other" and not self.has_login("Authorization", hosts.login):
            return self.answer(401, {"WWW-Authenticate": "Basic"})
        if first.startswith("to-"):
            return self.answer(302, {"Location": f"{hosts.urls[first[3:]]}/site/{rest}"})
        if not file.is_file():
            return self.answer(404)
        kind = "wheel" if file.suffix == ".whl" else "page" if "metadata" not in path else ""
        faults = hosts.faults.get(kind)
        return self.send_file(file, faults.pop(0) if faults else None)

    def send_file(self, file, fault):
        """A fault is a status, a word, or a function that writes the body."""
        if isinstance(fault, int):
            return self.answer(fault, {"Retry-After": 1} if fault == 429 else {})
        if fault in ("hang up", "silence"):
            return time.sleep(2 if fault == "silence" else 0)
        content, start = file.read_bytes(), 0
        headers = {"Content-Type": "text/html" if file.suffix == ".html" else "application/zip"}
        if "Range" in self.headers and fault != "no ranges":
            start = int(self.headers["Range"].removeprefix("bytes=").partition("-")[0])
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        body = content[start:]
        self.answer(206 if start else 200, headers, None if callable(fault) else len(body))
        if callable(fault):
            return fault(self.wfile, body)
        return self.wfile.write(body[: len(body) // 2] if fault == "drop" else body)

    def do_CONNECT(self):
        if not self.has_login("Proxy-Authorization", self.server.hosts.proxy_login):
            return self.answer(407)
        with socket.create_connection(self.server.hosts.servers["tls"].server_address) as far:
            self.answer(200, length=None)
            peers = {far: self.connection, self.connection: far}
            while ready := select.select(list(peers), [], [], 5)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    break
                peers[ready[0]].sendall(data)
        return None

    def has_login(self, header, login):
        return (
            not login
            or self.headers[header] == f"Basic {base64.b64encode(login.encode()).decode()}"
        )

    def answer(self, status, headers=(), length=0):
        self.send_response(status)
        sized = {} if length is None else {"Content-Length": length}
        for name, value in (dict(headers) | sized).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Hosts:
    """Each of `urls` serves `folder`, and is a proxy too. /to-NAME/X redirects to NAME's /site/X.

    All but `other` want `login`. `faults` lists those of the next "wheel" and "page" requests.
    """

    def __init__(self, folder):
        self.folder, self.servers, self.urls = folder, {}, {"remote": f"http://{REMOTE}"}
        self.expect()

    def expect(self, login="", proxy_login="", **faults):
        self.login, self.proxy_login, self.requests = login, proxy_login, []
        self.faults = {kind: list(each) for kind, each in faults.items()}

    def ranges(self):
        return [headers["Range"] for _, path, headers in self.requests if path.endswith(".whl")]


@contextmanager
def faulty_hosts(folder):
    """Writes ca.pem, which signed the servers' certificates, and client.pem into `folder`."""
    hosts, authority = Hosts(folder), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(folder / "client.pem")
    with ExitStack() as stack:
        for name in ("plain", "other", "tls", "mutual", "misnamed"):
            address = "127.0.0.2" if name == "other" else "127.0.0.1"
            server = stack.enter_context(ThreadingHTTPServer((address, 0), _Handler))
            server.name, server.hosts, server.handle_error = name, hosts, lambda *_: None
            if is_tls := name not in ("plain", "other"):
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                names = ["another.test"] if name == "misnamed" else [address, REMOTE]
                authority.issue_cert(*names).configure_cert(context)
                authority.configure_trust(context)
                context.verify_mode = ssl.CERT_REQUIRED if name == "mutual" else ssl.CERT_NONE
                server.socket = context.wrap_socket(server.socket, server_side=True)
            hosts.servers[name] = server
            hosts.urls[name] = f"http{'s' * is_tls}://{address}:{server.server_port}"
            stack.enter_context(in_background(server))
        yield hosts
