"""Authenticode signatures for the Windows binaries of a wheel: by a command, or from a key file."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.files import files_under, read_text, replacing
from llama_build.process import run

PREFIX = "LLAMA_BUILD_SIGN_"
# Either of these two switches signing on, and the command comes first.
COMMAND = f"{PREFIX}COMMAND"
# A PEM file with the public certificate and its chain.
CERTIFICATE = f"{PREFIX}CERTIFICATE"
_KEY = f"{PREFIX}KEY"
_PASSWORD = f"{PREFIX}PASSWORD"
_TIMESTAMP = f"{PREFIX}TIMESTAMP"
# Where the command runs. `variables` sets it, so that relative paths keep their meaning.
_FOLDER = f"{PREFIX}FOLDER"


def cache_key() -> str:
    """Empty while signing is off. Raises for a setting that cannot work. No secret enters it."""
    if _setting(COMMAND):
        _user_command()
        return cache.key(_setting(COMMAND))
    if not _setting(CERTIFICATE):
        return ""
    text = read_text(_file(CERTIFICATE))
    if "-BEGIN CERTIFICATE-" not in text or "PRIVATE KEY-" in text:
        raise BuildError(
            f"{CERTIFICATE}: {_setting(CERTIFICATE)} must hold PEM certificates and no key\n"
            f"  fix: put the private key into a file of its own, and name that in {_KEY}"
        )
    return cache.key(text, _setting(_TIMESTAMP))


def variables() -> dict[str, str]:
    """The signing variables, for a process that runs in another folder. Empty while it is off."""
    if not cache_key():
        return {}
    given = {name: text for name, text in os.environ.items() if name.startswith(PREFIX)}
    if _setting(COMMAND):
        return given | {_FOLDER: str(_folder())}
    return given | {name: str(_file(name)) for name in (CERTIFICATE, _KEY)}


def sign(folder: Path) -> None:
    """Sign every PE file under `folder` in place, if signing is on."""
    binaries = list(filter(_is_pe, files_under(folder))) if cache_key() else []
    if not binaries:
        return
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        command = _user_command() if _setting(COMMAND) else _osslsigncode(scratch / "password")
        for number, path in enumerate(binaries):
            _sign_file(command, path, scratch / str(number))


def _sign_file(command: list[str], path: Path, scratch: Path) -> None:
    """The command gets a copy, under the same name: signers tell a file's kind by its suffix."""
    (scratch / "out").mkdir(parents=True)
    copy, out = scratch / path.name, scratch / "out" / path.name
    shutil.copyfile(path, copy)
    words = [word.replace("{file}", str(copy)).replace("{out}", str(out)) for word in command]
    run(f"signing {path.name}", words, cwd=_folder())
    signed = out if out.exists() else copy
    if signed.read_bytes() == path.read_bytes():
        raise BuildError(
            f"{COMMAND} succeeded, and did not sign {path.name}\n"
            "  fix: have it sign {file} in place, or write the signed file to {out}"
        )
    with replacing(path) as new:
        shutil.copyfile(signed, new)
        shutil.copymode(path, new)


def _user_command() -> list[str]:
    """Its words. Quotes group them, and a backslash is no escape, for the sake of Windows paths."""
    lexer = shlex.shlex(_setting(COMMAND), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        program, *arguments = lexer
    except ValueError:
        raise BuildError(f"{COMMAND} has a quote that is not closed") from None
    if not any("{file}" in word for word in arguments):
        raise BuildError(
            f"{COMMAND} does not say which file to sign\n"
            "  fix: write {file} for its path, as in: signtool sign /a /fd sha256 {file}"
        )
    found = shutil.which(str(_folder() / program) if os.path.dirname(program) else program)
    if not found:
        raise BuildError(
            f"{COMMAND} starts with {program}, which is not a program\n"
            "  fix: install it, or give its whole path, in quotes if that has a space"
        )
    return [found, *arguments]


def _osslsigncode(password: Path) -> list[str]:
    """The command for a key file. It writes `password`, since every user sees a command line."""
    tool = shutil.which("osslsigncode")
    if not tool:
        raise BuildError(
            f"{CERTIFICATE} asks for signatures, and osslsigncode is not on PATH\n"
            "  fix: install it (Debian: osslsigncode), or unset the variable"
        )
    password.write_bytes(os.fsencode(os.environ.get(_PASSWORD) or "none"))
    command = [tool, "sign", "-h", "sha256", "-readpass", str(password)]
    command += ["-certs", str(_file(CERTIFICATE)), "-key", str(_file(_KEY))]
    if server := _setting(_TIMESTAMP):
        command += ["-ts", server]
    return [*command, "-in", "{file}", "-out", "{out}"]


def _folder() -> Path:
    return Path(_setting(_FOLDER)).absolute()


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _file(name: str) -> Path:
    """The value is not shown: it may be the key itself, set by mistake."""
    if not os.path.isfile(os.path.expanduser(_setting(name))):
        raise BuildError(
            f"signing is on, and {name} does not name a file\n"
            f"  fix: set it to the path of a PEM file, or unset {CERTIFICATE}"
        )
    return Path(_setting(name)).expanduser().resolve()


def _is_pe(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(64)
        if len(header) < 64 or header[:2] != b"MZ":
            return False
        file.seek(int.from_bytes(header[60:], "little"))
        return file.read(4) == b"PE\0\0"
