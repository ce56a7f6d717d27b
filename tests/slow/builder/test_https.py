"""The tools of every emulated platform download from a local HTTPS server, if they trust it."""

import hashlib
import ssl
import struct
import zipfile

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from llama_build.matrix.recipes import read_recipes
from llama_loader.system.host import Host
from support.emulated import machines
from support.environments import CHECKOUT
from support.fake_hub import serving

REPO, FILE = "toy/toy-GGUF", "toy.Q4_K_M.gguf"
# wine fills the machine's store anew for each program.
_STORE = r"HKEY_CURRENT_USER\Software\Microsoft\SystemCertificates\Root\Certificates"


def trust_under_wine(machine, authority, request):
    """Writes the authority into the store, as Windows serialises it, until the test ends."""
    der = ssl.PEM_cert_to_DER_cert(authority.cert_pem.bytes().decode())
    key = rf"{_STORE}\{hashlib.sha1(der).hexdigest().upper()}"
    blob = struct.pack("<3I", 32, 1, len(der)) + der
    machine.run("trusting", "reg", "add", key, "/v", "Blob", "/t", "REG_BINARY", "/d", blob.hex())
    request.addfinalizer(lambda: machine.run("distrusting", "reg", "delete", key, "/f"))


def certificate_with_revocation_list(authority, machine, path):
    """wine refuses one whose revocation it cannot look up, and matches none to an IP address."""
    leaf, sha256 = authority.issue_cert("localhost"), hashes.SHA256()
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    old = x509.load_pem_x509_certificate(leaf.cert_chain_pems[0].bytes())
    dates = old.not_valid_before_utc, old.not_valid_after_utc
    revoked = x509.CertificateRevocationListBuilder(old.issuer, *dates).sign(key, sha256)
    path.write_bytes(revoked.public_bytes(serialization.Encoding.DER))
    address = x509.UniformResourceIdentifier(f"file:///{machine.drive}{path}")
    points = x509.CRLDistributionPoints([x509.DistributionPoint([address], None, None, None)])
    fields = old.issuer, old.subject, old.public_key(), old.serial_number, *dates
    builder = x509.CertificateBuilder(*fields, list(old.extensions)).add_extension(points, False)
    new = builder.sign(key, sha256).public_bytes(serialization.Encoding.PEM)
    return trustme.LeafCert(leaf.private_key_pem.bytes(), new, [])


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
    certificate = certificate_with_revocation_list(authority, machine, tmp_path / "revoked.crl")
    with serving(certificate, REPO, {FILE: content}) as hub:
        url = hub.url.replace("127.0.0.1", "localhost")
        env = {"MODEL_ENDPOINT": url, "LLAMA_CACHE": tmp_path / "home", "HF_TOKEN": ""}
        words = ("downloading", tool, "download", "-hf", REPO)
        refusal = machine.run(*words, env=env, check=False)
        assert "verification failed" in refusal.stderr
        assert hub.requests == []
        if machine.drive:
            trust_under_wine(machine, authority, request)
        # wine claims to have made the link to the downloaded file, which the tool then misses.
        env["SSL_CERT_FILE"] = tmp_path / "authority.pem"
        machine.run(*words, env=env, check=not machine.drive)
    assert [path.read_bytes() for path in tmp_path.glob("home/*/blobs/*")] == [content]
