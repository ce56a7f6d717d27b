"""`natives.json`: the one definition of its format, for the loader and the builder."""

from __future__ import annotations

import json
import stat
from pathlib import Path

from llama_loader.dataclass import Dataclass
from llama_loader.errors import NativesError
from llama_loader.formats.backend_info import read_backend_info
from llama_loader.formats.json_fields import FieldError, expect, field, inside, objects, texts
from llama_loader.messages import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_NAME = "natives.json"
FORMAT = 1
FOLDER_PREFIX = "llama_natives_"
# In a uv or Poetry project, the folder in site-packages for the .dist-info folders of what
# `llama install` installed. Their `sync` does not look there, and so removes none of it.
OWN_RECORDS = ".llama-records"
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789_-")
_MAX_BYTES = 1_000_000
_MAX_DEPTH = 32
_ALL_BUT_BRACKETS = bytes(range(256)).translate(None, b"[]{}")


class ManifestError(NativesError):
    """A manifest cannot be used. `newer` is set when a later release would read it."""

    newer = False


class FileRecord(Dataclass):
    """The size and hash of a file, as in a wheel's RECORD."""

    size: int
    sha256: str


class Manifest(Dataclass):
    name: str
    kind: str
    version: str
    platform: str
    abi: str
    build_id: str
    commit: str
    upstream_version: str
    patches: tuple[tuple[str, str], ...]
    files: dict[str, FileRecord]
    # The other fields are optional. A missing one is taken from the catalog.
    loader: dict[str, Any]
    variants: dict[str, tuple[str, ...]]
    optin: bool | None = None
    glibc: str = ""
    isolated: bool = False
    architectures: tuple[str, ...] = ()
    recipe_id: str = ""
    # The label of a small wheel, such as sm90.
    small: str = ""

    @property
    def wheel(self) -> str:
        """What its wheel and its folder are named after, such as cuda13 or cuda13-sm90."""
        return f"{self.name}-{self.small}" if self.small else self.name

    def to_json(self) -> str:
        optional = {
            "recipe_id": self.recipe_id,
            "optin": self.optin,
            "glibc": self.glibc,
            "isolated": self.isolated,
            "architectures": self.architectures,
            "small": self.small,
            # A list, since their order matters and tools may sort an object's keys.
            "variants": tuple({"name": n, "needs": needs} for n, needs in self.variants.items()),
            "loader": self.loader,
        }
        document = {
            "format": FORMAT,
            "name": self.name,
            "kind": self.kind,
            "version": self.version,
            "platform": self.platform,
            "abi": self.abi,
            "build_id": self.build_id,
            "upstream": {"commit": self.commit, "version": self.upstream_version},
            "patches": [{"name": name, "sha256": sha256} for name, sha256 in self.patches],
            **{key: value for key, value in optional.items() if value not in (None, "", {}, ())},
            "files": {path: vars(record) for path, record in sorted(self.files.items())},
        }
        return json.dumps(document, indent=2) + "\n"


def is_backend_name(name: str) -> bool:
    return 0 < len(name) <= 64 and name[0] not in "_-" and _NAME_CHARACTERS.issuperset(name)


def folder_name(backend: str) -> str:
    return FOLDER_PREFIX + backend.replace("-", "_")


def record_of(path: Path) -> FileRecord:
    """The size and hash of the file as it is now."""
    import hashlib

    digest, size = hashlib.sha256(), 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
            size += len(block)
    return FileRecord(size, digest.hexdigest())


def read_manifest(path: Path) -> Manifest:
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise ManifestError(f"{path} is not a regular file")
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError as error:
        raise ManifestError(f"{path} is missing") from error
    except OSError as error:
        raise ManifestError(f"{path} cannot be read: {error.strerror}") from error
    return parse_manifest(data, str(path))


def parse_manifest(data: bytes, where: str) -> Manifest:
    try:
        document = _decode(data)
        number = field(document, "format", int)
        if number > FORMAT:
            newer = ManifestError(
                f"{where} has format {number}, newer than this loader's format {FORMAT}"
            )
            newer.newer = True
            raise newer
        if number < 1:
            raise FieldError(f"there is no format {number}")
        return _manifest(document)
    except ValueError as error:
        raise ManifestError(f"{where} is not a valid manifest: {printable(str(error))}") from error


def _decode(data: bytes) -> dict[str, Any]:
    if len(data) > _MAX_BYTES:
        raise FieldError("it is larger than 1 MB")
    try:
        text = data.decode(json.detect_encoding(data))
        if not text.strip():
            raise FieldError("it is empty")
        _check_depth(text)
        document = json.loads(text)
    except (json.JSONDecodeError, UnicodeError) as error:
        raise FieldError(f"it is not JSON ({error})") from error
    if not isinstance(document, dict):
        raise FieldError("it must be a JSON object")
    return document


def _check_depth(text: str) -> None:
    """json recurses in C, which can overflow a thread's stack before Python's limit is reached."""
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    outside_strings = "".join(unescaped.split('"')[::2]).encode()
    depth = 0
    for bracket in outside_strings.translate(None, _ALL_BUT_BRACKETS):
        depth += 1 if bracket in b"[{" else -1
        if depth > _MAX_DEPTH:
            raise FieldError(f"it is nested more than {_MAX_DEPTH} levels deep")


def _manifest(document: dict[str, Any]) -> Manifest:
    name, kind = field(document, "name", str), field(document, "kind", str)
    if not is_backend_name(name):
        raise FieldError(f'"name" must be a backend name, not {name[:80]!r}')
    if kind not in ("library", "module"):
        raise FieldError(f'"kind" must be "library" or "module", not {kind[:80]!r}')
    if (small := field(document, "small", str, "")) and not is_backend_name(small):
        raise FieldError(f'"small" must be a label such as sm90, not {small[:80]!r}')
    upstream = field(document, "upstream", dict)
    loader = field(document, "loader", dict, {})
    read_backend_info(name, loader)
    return Manifest(
        name=name,
        kind=kind,
        version=field(document, "version", str),
        platform=field(document, "platform", str),
        abi=field(document, "abi", str),
        build_id=field(document, "build_id", str),
        commit=field(upstream, "commit", str),
        upstream_version=field(upstream, "version", str),
        patches=tuple(
            (field(patch, "name", str), field(patch, "sha256", str))
            for patch in objects(document, "patches")
        ),
        files={
            inside(path): _file_record(expect(record, dict, path))
            for path, record in field(document, "files", dict).items()
        },
        loader=loader,
        variants={field(v, "name", str): texts(v, "needs") for v in objects(document, "variants")},
        optin=field(document, "optin", bool) if "optin" in document else None,
        glibc=field(document, "glibc", str, ""),
        isolated=field(document, "isolated", bool, False),
        architectures=texts(document, "architectures"),
        recipe_id=field(document, "recipe_id", str, ""),
        small=small,
    )


def _file_record(record: dict[str, Any]) -> FileRecord:
    size = field(record, "size", int)
    if not 0 <= size < 2**63:
        raise FieldError('"size" must be a number of bytes')
    return FileRecord(size, field(record, "sha256", str))
