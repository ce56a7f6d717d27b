"""As much of Hugging Face's API as downloading takes, over HTTPS on loopback."""

import hashlib
import json
import ssl
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.environments import in_background


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append((self.command, path))
        hub.tokens.add(token := self.headers["Authorization"])
        api, files = f"/api/models/{hub.repo}", f"/{hub.repo}/resolve/"
        revision, _, name = path.removeprefix(files).partition("/")
        if hub.token and token != f"Bearer {hub.token}":
            self.answer(401, b'{"error": "Invalid credentials"}')
        elif path.startswith(files) and hub.storage:
            self.answer(302, b"", {"Location": hub.storage.url + path})
        elif path == f"{api}/refs":
            branches = [{"name": "main", "targetCommit": hub.commit}]
            self.answer(200, json.dumps({"branches": branches}).encode())
        elif path.startswith(f"{api}/tree/"):
            listing = [
                {"type": "file", "path": name, "size": len(data), "lfs": {"oid": digest(data)}}
                for name, data in hub.files.items()
            ]
            self.answer(200, json.dumps(listing).encode())
        elif path.startswith(files) and revision in ("main", hub.commit) and name in hub.files:
            data = hub.files[name]
            self.answer(200, data, {"ETag": f'"{digest(data)}"', "X-Repo-Commit": hub.commit})
        else:
            self.answer(404, b"{}", {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, repo, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repo, self.files, self.requests = repo, files, []
        # Set `token` for a private repository, and `storage` to the hub that its files are at.
        self.token, self.storage, self.tokens = None, None, set()
        self.commit = digest(repo.encode())[:40]
        self.url = f"https://127.0.0.1:{self.server_port}"

    @property
    def downloads(self):
        return [path for verb, path in self.requests if verb == "GET" and "/resolve/" in path]

    def handle_error(self, *_):
        """A client that refuses the certificate hangs up."""


def digest(data):
    return hashlib.sha256(data).hexdigest()


@contextmanager
def serving(certificate, repo, files):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    with Hub(repo, files) as hub:
        hub.socket = context.wrap_socket(
            hub.socket, server_side=True, do_handshake_on_connect=False
        )
        with in_background(hub):
            yield hub
