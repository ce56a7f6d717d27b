"""One table of cases runs both pip and `llama install` against the same loopback servers."""

import os
import shutil
import sys
import zipfile

import pytest

from support.environments import run
from support.faulty_hosts import REMOTE, faulty_hosts
from support.index_support import index, make_wheel
from support.install_fixtures import TAG, VERSION

BOTH, NEITHER, PIP_ALONE, WE_ALONE = (True, True), (False, False), (True, False), (False, True)
LOGIN, TYPED = "me:s3c/r@t", "me:s3c%2Fr%40t"
NETRC = {".netrc": "machine 127.0.0.1 login me password s3c/r@t"}
CA, PROXY = {"PIP_CERT": "{ca}"}, {"http_proxy": "{plain}", "https_proxy": "{plain}"}
ONE_TRY = {"PIP_RETRIES": "0"}


def case(who, url, words="", env=(), files=(), options=(), **server):
    """Who installs from `url`. Our output holds `words`. `files` lie in the home folder."""
    return who, url, words, dict(env), dict(files), options, server


def pip_conf(text, section="global"):
    return {".config/pip/pip.conf": f"[{section}]\n{text}\n"}


# fmt: off
CASES = {
    # Transport.
    "503 twice": case(BOTH, "{plain}/site", "again after: HTTP 503", page=[503], wheel=[503]),
    "429 with Retry-After": case(BOTH, "{plain}/site", wheel=[429]),
    "503 for good": case(NEITHER, "{plain}/site", "503", {"PIP_RETRIES": "1"}, page=[503] * 2),
    "404": case(NEITHER, "{plain}/absent", "HTTP 404"),
    "no answer": case(BOTH, "{plain}/site", page=["hang up"], wheel=["hang up"]),
    "silence": case(BOTH, "{plain}/site", "timed out", {"PIP_TIMEOUT": "0.5"}, wheel=["silence"]),
    "dropped twice": case(BOTH, "{plain}/site", wheel=["drop", "drop"]),
    "dropped, and no ranges": case(BOTH, "{plain}/site", wheel=["drop", "no ranges"]),
    "other bytes": case(NEITHER, "{plain}/changed", "wrong SHA-256"),
    "proxy": case(BOTH, f"https://{REMOTE}/site", env=PROXY | CA),
    "proxy in pip.conf, with a login": case(
        BOTH, f"https://{REMOTE}/site", files=pip_conf("proxy = {plain_login}\ncert = {ca}"),
        proxy_login=LOGIN,
    ),
    "proxy with no scheme": case(BOTH, f"https://{REMOTE}/site", env=CA | {"ALL_PROXY": "{bare}"}),
    "proxy with a wrong login": case(
        NEITHER, f"https://{REMOTE}/site", "407", {"HTTPS_PROXY": "{plain_login}"} | CA | ONE_TRY,
        proxy_login="me:another",
    ),
    "no_proxy as a network": case(
        BOTH, "{plain}/site", env=PROXY | {"no_proxy": "a.test, 127.0.0.0/8"}, proxy_login=LOGIN
    ),
    "plain HTTP": case(NEITHER, "{remote}/site", f"--trusted-host {REMOTE}", PROXY),
    "--trusted-host": case(BOTH, "{remote}/site", "", PROXY, options=["--trusted-host", REMOTE]),
    "plain HTTP, trusted in pip.conf": case(
        BOTH, "{remote}/site", "", PROXY, pip_conf(f"trusted-host =\n a.test\n {REMOTE}")
    ),
    "plain HTTP, another port trusted": case(
        NEITHER, "{remote}/site", "not encrypted", PROXY | {"PIP_TRUSTED_HOST": f"{REMOTE}:8080"}
    ),
    "redirect to plain HTTP": case(
        PIP_ALONE, "{tls}/to-remote", "not encrypted", CA | {"http_proxy": "{plain}"}
    ),
    # Certificates.
    "unknown CA": case(NEITHER, "{tls}/site", "PIP_CERT", ONE_TRY),
    "PIP_CERT": case(BOTH, "{tls}/site", env=CA),
    "REQUESTS_CA_BUNDLE": case(BOTH, "{tls}/site", env={"REQUESTS_CA_BUNDLE": "{ca}"}),
    "SSL_CERT_FILE": case(BOTH, "{tls}/site", env={"SSL_CERT_FILE": "{ca}"}),
    "a certificate file that is gone": case(NEITHER, "{tls}/site", "gone", {"PIP_CERT": "gone"}),
    "another host's certificate": case(NEITHER, "{misnamed}/site", "mismatch", CA | ONE_TRY),
    "a trusted host's": case(BOTH, "{misnamed}/site", env={"PIP_TRUSTED_HOST": "127.0.0.1"}),
    "client certificate": case(BOTH, "{mutual}/site", env=CA | {"PIP_CLIENT_CERT": "{client}"}),
    "no client certificate": case(NEITHER, "{mutual}/site", env=CA | ONE_TRY),
    # Credentials. The host `other` must never see them.
    "no login": case(NEITHER, "{plain}/site", ".netrc", login=LOGIN),
    "wrong login": case(NEITHER, "{plain_login}/site", "HTTP 401", login="me:another"),
    "token": case(BOTH, "http://s3c@{bare}/site", login="s3c:"),
    "login, and a redirect": case(BOTH, "{plain_login}/to-plain", login=LOGIN),
    "login, and a redirect away": case(BOTH, "{plain_login}/to-other", login=LOGIN),
    "login, and a base_url": case(BOTH, "{plain_login}/on-plain", login=LOGIN),
    "login, and a base_url away": case(BOTH, "{plain_login}/on-other", login=LOGIN),
    ".netrc, and a redirect away": case(BOTH, "{plain}/to-other", files=NETRC, login=LOGIN),
    "login in another index on that server": case(
        WE_ALONE, "{plain}/site", files=pip_conf("extra-index-url = {plain_login}"), login=LOGIN
    ),
    "a / in the password": case(NEITHER, "http://me:s3c/ret@{bare}/site", "%2F"),
    "no scheme": case(NEITHER, "me:s3cret@{bare}/site", "***@127.0.0.1"),
    # uv's variables, which pip does not read.
    "UV_INSECURE_HOST": case(WE_ALONE, "{remote}/site", env=PROXY | {"UV_INSECURE_HOST": REMOTE}),
    "SSL_CLIENT_CERT": case(
        WE_ALONE, "{mutual}/site", env=CA | ONE_TRY | {"SSL_CLIENT_CERT": "{client}"}
    ),
    "a named index of uv's": case(
        WE_ALONE, "{plain}/site", login=LOGIN,
        env={"UV_INDEX": "my-own={plain}/site/own/", "UV_INDEX_MY_OWN_USERNAME": "me",
             "UV_INDEX_MY_OWN_PASSWORD": "s3c/r@t"},
    ),
    # What a wheel may hold.
    "a file that RECORD lacks": case(PIP_ALONE, "{plain}/unrecorded", "not mentioned in RECORD"),
    "a file that the manifest lacks": case(PIP_ALONE, "{plain}/unlisted", "start.pth is not in"),
}
# fmt: on


@pytest.fixture(scope="module")
def hosts(_built_release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    (wheel,) = _built_release.wheels.glob("llama_natives_cpu-*")
    with zipfile.ZipFile(wheel) as archive:
        files = {n: archive.read(n) for n in archive.namelist() if ".dist-info/" not in n}

    def publish(name, more=(), unrecorded="", **options):
        wheels = shutil.copytree(_built_release.wheels, folder / "dist" / name)
        path = make_wheel(wheels, "llama-natives-cpu", VERSION, TAG, files=files | dict(more))
        with zipfile.ZipFile(path, "a") as archive:
            unrecorded and archive.writestr(path.name.split("-py3")[0] + unrecorded, "text")
        index(wheels, folder / name, **options)

    with faulty_hosts(folder) as hosts:
        publish("site")
        publish("unlisted", {"start.pth": ""})
        publish("unrecorded", unrecorded=".dist-info/more")
        for name in ("plain", "other"):
            publish(f"on-{name}", base_url=f"{hosts.urls[name]}/site/files")
        path = shutil.copytree(folder / "site", folder / "changed") / "files" / wheel.name
        path.write_bytes(path.read_bytes()[:-1] + b"x")
        yield hosts


@pytest.mark.parametrize("name", CASES)
def test_pip_and_we(plain_environment, hosts, tmp_path, monkeypatch, name):
    who, url, words, env, files, options, server = CASES[name]
    for variable in list(os.environ):
        if variable.upper().startswith(("PIP_", "UV_", "SSL_", "XDG_", "NETRC")) or (
            variable.upper().endswith(("_PROXY", "_CA_BUNDLE"))
        ):
            monkeypatch.delenv(variable)
    bare = hosts.urls["plain"].removeprefix("http://")
    places = hosts.urls | {"bare": bare, "plain_login": f"http://{TYPED}@{bare}"}
    places |= {stem: hosts.folder / f"{stem}.pem" for stem in ("ca", "client")}
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text.format(**places))
    env = {variable: value.format(**places) for variable, value in env.items()}
    env |= {"HOME": tmp_path, "XDG_CONFIG_DIRS": tmp_path, "LLAMA_NATIVES_PROBE": "off"}
    url, how = url.format(**places), {"env": env, "cwd": tmp_path, "status": None}

    hosts.expect(**server)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--no-input",
        "--no-cache-dir",
        "--disable-pip-version-check",
    ]
    pip += ["install", "--no-deps", "--target=by-pip", f"--index-url={url}/simple/", *options]
    theirs = run(*pip, f"llama-natives-cpu=={VERSION}", **how)
    hosts.expect(**server)
    ours = plain_environment.llama(
        "install", "cpu", "--dir=by-us", f"--index={url}", *options, **how
    )

    said = ours.stdout + ours.stderr
    installed = [(tmp_path / f"by-{each}/llama_natives_cpu").exists() for each in ("pip", "us")]
    assert tuple(installed) == who, f"{theirs.stdout}{theirs.stderr}\n{said}"
    assert ours.returncode == (0 if who[1] else 1)
    assert words in said
    assert not any(word in said for word in ("s3c", "Traceback", "Warning"))
    assert not any(hosts.faults.values()), "each fault was met"
    assert not any("Authorization" in sent for host, _, sent in hosts.requests if host == "other")
    if words in ("not encrypted", f"--trusted-host {REMOTE}"):
        assert not any(REMOTE in path for _, path, _ in hosts.requests)
