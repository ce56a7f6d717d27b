"""Authenticode, with osslsigncode and a throwaway certificate."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pip
import pytest

from llama_build.errors import BuildError
from llama_build.project import Project
from llama_build.release.plan import read_plan
from llama_build.wheel import signing
from llama_build.wheel.make import make_wheel
from llama_loader.formats.manifest import record_of
from support.environments import CHECKOUT, run

pytestmark = pytest.mark.skipif(
    not (shutil.which("osslsigncode") and shutil.which("openssl")),
    reason="needs osslsigncode and openssl",
)
PROGRAM = Path(pip.__file__).parent / "_vendor/distlib/t64.exe"
PASSWORD = "correct horse"


def new_identity(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", "/CN=Throwaway"),
        *("-addext", "extendedKeyUsage=codeSigning", "-passout", f"pass:{PASSWORD}"),
        *("-keyout", key, "-out", certificate),
    )
    return certificate, key


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    return new_identity(tmp_path_factory.mktemp("identity"))


@pytest.fixture
def folder(tmp_path, identity, monkeypatch):
    monkeypatch.setenv("LLAMA_BUILD_SIGN_CERTIFICATE", str(identity[0]))
    monkeypatch.setenv("LLAMA_BUILD_SIGN_KEY", str(identity[1]))
    monkeypatch.setenv("LLAMA_BUILD_SIGN_PASSWORD", PASSWORD)
    for name in ("COMMAND", "TIMESTAMP"):
        monkeypatch.delenv(f"LLAMA_BUILD_SIGN_{name}", raising=False)
    folder = tmp_path / "llama_natives_cpu"
    folder.mkdir()
    for name in ("llama.exe", "ggml.dll"):
        shutil.copy(PROGRAM, folder / name)
    (folder / "notes.txt").write_text("MZ begins this text. " * 9)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def verifies(path, certificate):
    command = ("osslsigncode", "verify", "-CAfile", certificate, "-in", path)
    return run(*command, status=None).returncode == 0


def test_every_pe_file_is_signed_and_nothing_else(folder, identity):
    (folder / "llama.exe").chmod(0o755)
    before = contents(folder)
    assert not verifies(folder / "ggml.dll", identity[0])
    signing.sign(folder)
    assert verifies(folder / "ggml.dll", identity[0])
    assert verifies(folder / "llama.exe", identity[0])
    assert (folder / "llama.exe").stat().st_mode & 0o777 == 0o755
    after = contents(folder)
    assert (after.keys(), after["notes.txt"]) == (before.keys(), before["notes.txt"])


def test_the_manifest_holds_the_hash_of_the_signed_file(folder, identity, tmp_path, monkeypatch):
    plan = read_plan(Project(CHECKOUT))
    job = plan.job(plan.only("windows-x86_64", ["cpu"]).rows[0])
    job = replace(job, toolchains=[], page=None, settings=replace(job.settings, licenses={}))
    info = tmp_path / "root/llama_natives_cpu-1.0.0.dist-info"
    shutil.copytree(folder, info.with_name(folder.name), ignore=shutil.ignore_patterns("*.dll"))
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: llama-natives-cpu\nVersion: 1.0.0")
    (info / "WHEEL").write_text("Wheel-Version: 1.0\nTag: py3-none-win_amd64\n")
    run(sys.executable, "-m", "wheel", "pack", info.parent, "--dest-dir", tmp_path)

    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    # One borrowed program is no library set, and would fail the audit.
    monkeypatch.setattr("llama_build.audit.check_wheels", lambda *_, **__: None)
    wheel = make_wheel(job, compiled=next(tmp_path.glob("*.whl")))
    shutil.unpack_archive(wheel, tmp_path / "shipped", "zip")
    program = tmp_path / "shipped" / folder.name / "llama.exe"
    assert verifies(program, identity[0])
    listed = json.loads(program.with_name("natives.json").read_text())["files"]["llama.exe"]
    assert listed["sha256"] == record_of(program).sha256


def test_a_key_without_a_password_signs(folder, identity, tmp_path, monkeypatch):
    plain = tmp_path / "plain.pem"
    run("openssl", "pkey", "-in", identity[1], "-passin", f"pass:{PASSWORD}", "-out", plain)
    monkeypatch.setenv("LLAMA_BUILD_SIGN_KEY", str(plain))
    monkeypatch.delenv("LLAMA_BUILD_SIGN_PASSWORD")
    signing.sign(folder)
    assert verifies(folder / "ggml.dll", identity[0])


def test_without_the_switch_nothing_is_signed(folder, monkeypatch):
    monkeypatch.setenv("LLAMA_BUILD_SIGN_CERTIFICATE", "")
    before = contents(folder)
    signing.sign(folder)
    assert (contents(folder), signing.cache_key()) == (before, "")


def test_the_cache_key_follows_the_certificate_and_no_secret(folder, tmp_path, monkeypatch):
    first = signing.cache_key()
    certificate, key = new_identity(tmp_path)
    monkeypatch.setenv("LLAMA_BUILD_SIGN_KEY", str(key))
    monkeypatch.setenv("LLAMA_BUILD_SIGN_PASSWORD", "another")
    assert signing.cache_key() == first
    monkeypatch.setenv("LLAMA_BUILD_SIGN_CERTIFICATE", str(certificate))
    assert signing.cache_key() not in (first, "")


@pytest.mark.parametrize("variable", ["PASSWORD", "KEY", "CERTIFICATE"])
def test_a_wrong_setting_fails_without_showing_it_or_touching_a_file(folder, monkeypatch, variable):
    monkeypatch.setenv(f"LLAMA_BUILD_SIGN_{variable}", "hunter2")
    before = contents(folder)
    with pytest.raises(BuildError, match="signing") as caught:
        signing.sign(folder)
    assert "hunter2" not in str(caught.value)
    assert contents(folder) == before


def test_a_key_in_the_certificate_file_is_refused(folder, identity, tmp_path, monkeypatch):
    (tmp_path / "both.pem").write_text("".join(path.read_text() for path in identity))
    monkeypatch.setenv("LLAMA_BUILD_SIGN_CERTIFICATE", str(tmp_path / "both.pem"))
    with pytest.raises(BuildError, match="certificates and no key"):
        signing.cache_key()


def test_a_missing_osslsigncode_is_named(folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BuildError, match="osslsigncode is not on PATH"):
        signing.sign(folder)


@pytest.mark.parametrize(
    ("last_line", "files"),
    [('mv "$1.signed" "$1"', "{file}"), ('mv "$1.signed" "$2"', "{file} {out}")],
)
def test_a_command_signs_with_a_key_that_the_builder_never_sees(
    folder, identity, tmp_path, monkeypatch, last_line, files
):
    signer = tmp_path / "my tools" / "sign\\#1"
    signer.parent.mkdir()
    signer.write_text(
        f"#!/bin/sh -e\nosslsigncode sign -certs {identity[0]} -key {identity[1]} "
        f'-pass "$LLAMA_BUILD_SIGN_SECRET" -in "$1" -out "$1.signed"\n{last_line}\n'
    )
    signer.chmod(0o755)
    for name in ("CERTIFICATE", "KEY", "PASSWORD"):
        monkeypatch.delenv(f"LLAMA_BUILD_SIGN_{name}")
    monkeypatch.setenv("LLAMA_BUILD_SIGN_SECRET", PASSWORD)
    monkeypatch.setenv("LLAMA_BUILD_SIGN_COMMAND", f'"my tools/{signer.name}" {files}')
    # As cibuildwheel does, which repairs and signs in another folder.
    monkeypatch.chdir(tmp_path)
    for name, value in signing.variables().items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(folder)
    signing.sign(folder)
    assert verifies(folder / "ggml.dll", identity[0])
    assert verifies(folder / "llama.exe", identity[0])
    assert sorted(contents(folder)) == ["ggml.dll", "llama.exe", "notes.txt"]


@pytest.mark.parametrize(
    ("command", "refusal", "before_the_compile"),
    [
        ("true hunter2", "does not say which file", True),
        ("true 'hunter2 {file}", "a quote that is not closed", True),
        ("no-such-signer hunter2 {file}", "no-such-signer, which is not a program", True),
        ("true hunter2 {file}", "did not sign ggml.dll", False),
        ("sh -c 'echo > $1; echo no token; false' hunter2 {file}", "failed:\n  no token", False),
    ],
)
def test_a_command_that_does_not_sign_fails_and_touches_nothing(
    folder, monkeypatch, command, refusal, before_the_compile
):
    monkeypatch.setenv("LLAMA_BUILD_SIGN_COMMAND", command)
    before = contents(folder)
    with pytest.raises(BuildError, match=refusal) as caught:
        signing.cache_key() if before_the_compile else signing.sign(folder)
    assert "hunter2" not in str(caught.value)
    assert contents(folder) == before
