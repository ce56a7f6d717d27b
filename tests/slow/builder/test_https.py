"""The tools of every emulated platform download from a local HTTPS server, if they trust it."""

import hashlib
import ssl
import struct
import zipfile

import pytest

from llama_build.matrix.recipes import read_recipes
from llama_loader.system.host import Host
from support.emulated import machines
from support.environments import CHECKOUT
from support.fake_hub import serving

trustme = pytest.importorskip("trustme")
REPO, FILE = "toy/toy-GGUF", "toy.Q4_K_M.gguf"
_STORE = r"HKEY_LOCAL_MACHINE\Software\Microsoft\SystemCertificates\Root\Certificates"


def trust_under_wine(machine, authority, request):
    """Writes the authority into the store, as Windows serialises it, until the test ends."""
    der = ssl.PEM_cert_to_DER_cert(authority.cert_pem.bytes().decode())
    key = rf"{_STORE}\{hashlib.sha1(der).hexdigest().upper()}"
    blob = struct.pack("<3I", 32, 1, len(der)) + der
    machine.run("trusting", "reg", "add", key, "/v", "Blob", "/t", "REG_BINARY", "/d", blob.hex())
    request.addfinalizer(lambda: machine.run("distrusting", "reg", "delete", key, "/f"))


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "platform",
    ["linux-aarch64", "linux-s390x", "musllinux-x86_64", "windows-arm64", "windows-x86_64"],
)
def test_a_model_arrives_whole_from_a_trusted_server_alone(wheels, tmp_path, request, platform):
    machine = machines(wheels, platform)[0]
    tag = read_recipes(CHECKOUT / "recipes").platforms[platform].tag
    with zipfile.ZipFile(*wheels.glob(f"llama_natives_cpu-*{tag}*.whl")) as wheel:
        wheel.extractall(tmp_path)
    tool = tmp_path / "llama_natives_cpu" / Host.of(platform).program("llama")
    tool.chmod(0o755)
    authority, content = trustme.CA(), bytes(range(256)) * 4000
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with serving(authority.issue_cert("127.0.0.1"), REPO, {FILE: content}) as hub:
        env = {"MODEL_ENDPOINT": hub.url, "LLAMA_CACHE": tmp_path / "home", "HF_TOKEN": ""}
        words = ("downloading", tool, "download", "-hf", REPO)
        refusal = machine.run(*words, env=env, check=False)
        assert "verification failed" in refusal.stderr
        assert hub.requests == []
        if machine.drive:
            trust_under_wine(machine, authority, request)
        machine.run(*words, env=env | {"SSL_CERT_FILE": tmp_path / "authority.pem"})
    assert {path.read_bytes() for path in tmp_path.glob(f"home/**/{FILE}")} == {content}
