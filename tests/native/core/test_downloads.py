"""Models by name, from a local HTTPS server: the tools' `-hf`, and `Model.from_pretrained`."""

import datetime
import json
import os
import socket
import subprocess
from pathlib import Path
from tempfile import mkdtemp

import gguf
import pytest

from llama_loader.internal.launcher import CERTIFICATE_FILES
from support.directory_fixtures import after_mounting
from support.environments import edit_manifest, run
from support.fake_hub import serving
from support.how_to import Reader, lend

trustme = pytest.importorskip("trustme")
REPO, FILE = "ggml-org/gemma-1.1-7b-it-Q4_K_M-GGUF", "gemma-1.1-7b-it.Q4_K_M.gguf"
AUTHORITY = trustme.CA()
GENERATE = '.generate("Once upon a time", max_tokens=16, temperature=0)'


@pytest.fixture
def reader(consumer, tiny_model, tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_", "SSL_CERT_", "MODEL_ENDPOINT", "LLAMA_CACHE")):
            monkeypatch.delenv(name)
    reader = Reader("download", lend(consumer, "huggingface-hub"), tmp_path, tiny_model)
    reader.env |= {"HF_HOME": tmp_path / "home", "HF_HUB_DISABLE_TELEMETRY": 1}
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")
    return reader


@pytest.fixture
def hub(reader, tiny_model):
    with serving(AUTHORITY.issue_cert("127.0.0.1"), REPO, {FILE: tiny_model.read_bytes()}) as hub:
        reader.env |= {"HF_ENDPOINT": hub.url, "SSL_CERT_FILE": reader.folder / "authority.pem"}
        yield hub


def local_text(reader):
    return reader.python(f"import llama; print(llama.Model('model.gguf'){GENERATE})").stdout


def test_from_pretrained_downloads_once_and_the_tools_share_its_cache(reader, hub, tiny_model):
    in_python, in_tools = reader.steps
    first = reader.python(in_python, {"TQDM_POSITION": -1})
    assert first.stdout == local_text(reader)
    assert "100%" in first.stderr
    assert reader.python(in_python).stdout == first.stdout
    assert Path(reader.shell(in_tools).stdout.strip()).read_bytes() == tiny_model.read_bytes()
    assert len(hub.downloads) == 1
    hub.requests.clear()
    assert reader.python(in_python, {"HF_HUB_OFFLINE": 1}).stdout == first.stdout
    assert hub.requests == []


def test_from_pretrained_fetches_every_part_of_a_split_model(reader, hub, tiny_model, tmp_path):
    source = gguf.GGUFReader(tiny_model)
    writer = gguf.GGUFWriter(tmp_path / "split.gguf", "llama", split_max_tensors=8)
    for name, field in source.fields.items():
        if not name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(name, field.contents(), *field.types)
    for tensor in source.tensors:
        writer.add_tensor(tensor.name, tensor.data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    hub.files = {f"f16/{path.name}": path.read_bytes() for path in tmp_path.glob("split-*")}
    opened = f"llama.Model.from_pretrained({REPO!r}, 'f16/split-00002-of-00003.gguf')"
    assert reader.python(f"import llama; print({opened}{GENERATE})").stdout == local_text(reader)
    assert len(hub.downloads) == 3


def test_from_pretrained_names_a_mistake(reader, hub, cpu_environment):
    program = f"""
        import llama
        for file, options in [({FILE!r}, {{"n_ctx": 1}}), (None, {{}}), ("absent.gguf", {{}})]:
            try:
                llama.Model.from_pretrained({REPO!r}, file, **options)
            except Exception as error:
                print(repr(error))
    """
    misspelled, untyped, absent = reader.python(program).stdout.splitlines()
    assert "unexpected keyword argument 'n_ctx'" in misspelled
    assert "file must be a str" in untyped
    assert "EntryNotFound" in absent
    assert "absent.gguf" in absent
    assert "pip install huggingface-hub" in cpu_environment.run(program, env=reader.env).stdout
    assert hub.downloads == []


def test_a_tool_runs_a_model_that_it_downloads_over_tls(reader, hub):
    command = f"llama completion -hf {REPO} -p 'Once upon a time' -n 16 --temp 0 -no-cnv"
    assert local_text(reader).strip() in reader.shell(command).stdout
    assert len(hub.downloads) == 1


@pytest.mark.parametrize(
    "certificate",
    [
        trustme.CA().issue_cert("127.0.0.1"),
        AUTHORITY.issue_cert("another.invalid"),
        AUTHORITY.issue_cert("127.0.0.1", not_after=datetime.datetime(2001, 1, 1)),
    ],
    ids=["unknown authority", "another host", "expired"],
)
def test_a_bad_certificate_is_refused(reader, hub, certificate):
    with serving(certificate, REPO, hub.files) as impostor:
        refusal = reader.shell(reader.steps[1], {"HF_ENDPOINT": impostor.url}, status=1)
    assert "verification failed" in refusal.stderr
    assert impostor.requests == []
    assert list(reader.folder.glob("home/**/*.gguf")) == []


def test_a_folder_of_certificates_is_respected(reader, hub, tmp_path):
    digest = run("openssl", "x509", "-hash", "-noout", "-in", tmp_path / "authority.pem").stdout
    (tmp_path / "authority.pem").rename(tmp_path / f"{digest.strip()}.0")
    del reader.env["SSL_CERT_FILE"]
    assert "verification failed" in reader.shell(reader.steps[1], status=1).stderr
    reader.shell(reader.steps[1], {"SSL_CERT_DIR": tmp_path})
    assert len(hub.downloads) == 1


@pytest.mark.parametrize("store", [*CERTIFICATE_FILES, None])
def test_the_systems_certificates_are_found_on_any_distribution(reader, hub, store):
    """Each run has a private /etc, with one distribution's store or with none."""
    authority = reader.env.pop("SSL_CERT_FILE")
    commands = [["mount", "-t", "tmpfs", "none", "/etc"]]
    commands += [["install", "-D", authority, store]] if store else []
    options = {"prefix": after_mounting(*commands), "env": reader.env, "status": 0 if store else 1}
    result = reader.environment.llama("download", "-hf", REPO, **options)
    assert len(hub.downloads) == bool(store)
    assert ("verification failed" in result.stderr) == (not store)
    assert ("has no certificates" in result.stderr) == (not store)


def test_a_tool_without_tls_says_what_to_do(reader, hub, natives_dir):
    folder = natives_dir / "llama_natives_cpu"
    files = json.loads((folder / "natives.json").read_text())["files"]
    del files["licenses/openssl.txt"]
    edit_manifest(folder, files=files)
    env = {"LLAMA_NATIVES_DIR": natives_dir}
    assert "have no TLS" in reader.shell(reader.steps[1], env).stderr
    assert "have no TLS" not in reader.shell(f"{reader.steps[1].strip()} --offline", env).stderr


def test_the_users_certificates_replace_the_systems(reader, hub, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "own.pem")
    store = ["install", "-D", reader.env["SSL_CERT_FILE"], CERTIFICATE_FILES[0]]
    prefix = after_mounting(["mount", "-t", "tmpfs", "none", "/etc"], store)
    env = reader.env | {"SSL_CERT_FILE": tmp_path / "own.pem"}
    result = reader.environment.llama("download", "-hf", REPO, prefix=prefix, env=env, status=1)
    assert "verification failed" in result.stderr


@pytest.mark.parametrize(
    ("token", "with_library"),
    [
        ("hf_" + "a" * 34, False),
        ("hf_" + "a" * 34, True),
        ("hf_oauth_a.b-c", True),
        ("mirror", False),
    ],
)
def test_a_stored_token_goes_to_the_hub_alone(reader, hub, cpu_environment, token, with_library):
    environment = reader.environment if with_library else cpu_environment

    def download(*words, **options):
        env = reader.env | options.pop("env", {}) | {"LLAMA_CACHE": mkdtemp(dir=reader.folder)}
        environment.llama("download", *words, env=env, **options)

    with serving(AUTHORITY.issue_cert("127.0.0.1"), REPO, hub.files) as other:
        hub.token, hub.storage = token, other
        download("-hf", REPO, status=1)
        download("-hf", REPO, "--hf-token", token)
        (reader.folder / "home").mkdir(exist_ok=True)
        (reader.folder / "home/token").write_text(f"{token}\n")
        download("-hf", REPO)
        download("-mu", f"{hub.url}/{REPO}/resolve/main/{FILE}")
        download("-mu", f"{other.url}/{REPO}/resolve/main/{FILE}")
        download("-hf", REPO, env={"MODEL_ENDPOINT": other.url, "HF_TOKEN": token})
    assert (len(other.downloads), other.tokens) == (5, {None})


def test_a_router_does_not_show_its_token_to_clients(cpu_environment, tiny_model, tmp_path):
    (tmp_path / "tiny.gguf").symlink_to(tiny_model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [cpu_environment.python, "-m", "llama", "serve", "--models-dir", tmp_path]
    with subprocess.Popen([*command, "--port", str(port), "--hf-token", "hunter2"]) as router:
        try:
            retry = ["--retry", "30", "--retry-delay", "1", "--retry-all-errors", "--noproxy", "*"]
            models = run("curl", "--fail", *retry, f"http://127.0.0.1:{port}/models").stdout
        finally:
            router.terminate()
    assert '"--model"' in models
    assert "hunter2" not in models
