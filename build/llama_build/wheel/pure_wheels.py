"""Pure-Python wheels of dependencies that also work without their extension module.

One such wheel serves every platform and Python, in place of a compiled wheel for each.
"""

import base64
import csv
import hashlib
import io
import zipfile
from pathlib import Path

from packaging.specifiers import SpecifierSet

from llama_build import cache
from llama_build.matrix.targets import Target
from llama_build.wheel.package_index import ThirdPartyWheel, download, read_cached

# These fall back to Python code of their own when the import of their extension fails.
HAVE_FALLBACK = frozenset({"markupsafe"})
# Whose wheel the files are taken from. It is the same on every build machine.
_ORIGIN = Target("manylinux_2_28_x86_64", "3.10")
_TAG = "py3-none-any"


def pure_wheel(name: str, versions: SpecifierSet) -> ThirdPartyWheel:
    """Raises NoWheelError if the package index has no wheel to make it from."""
    published = download(name, versions, _ORIGIN).path
    assert published
    entry = published.parent.with_name(f"pure-{cache.key(published.name, _TAG)}")
    cache.entry(entry, lambda folder: _without_extensions(published, folder))
    return read_cached(*entry.glob("*.whl"))


def _without_extensions(published: Path, folder: Path) -> None:
    """The published wheel's other files, unchanged. Installers rank it below a compiled wheel."""
    name, version = published.name.split("-")[:2]
    with zipfile.ZipFile(published) as wheel:
        paths = [path for path in wheel.namelist() if not path.endswith(("/", ".so"))]
        files = {path: wheel.read(path) for path in paths}
    write_pure_wheel(folder, f"{name}-{version}", _TAG, files)


def write_pure_wheel(folder: Path, stem: str, tag: str, files: dict[str, bytes]) -> None:
    """Write `STEM-TAG.whl` with these files, which include METADATA, and a new WHEEL and RECORD."""
    (info,) = (path.removesuffix("METADATA") for path in files if path.endswith("-info/METADATA"))
    header = f"Wheel-Version: 1.0\nGenerator: llama-build\nRoot-Is-Purelib: true\nTag: {tag}\n"
    files = {path: data for path, data in files.items() if path != f"{info}RECORD"}
    files[f"{info}WHEEL"] = header.encode()
    files[f"{info}RECORD"] = _record(files, f"{info}RECORD")
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as wheel:
        for path, data in files.items():
            # Stored, with zip's earliest date: the same bytes on every machine.
            member = zipfile.ZipInfo(path)
            member.create_system, member.external_attr = 3, 0o100644 << 16
            wheel.writestr(member, data)


def _record(files: dict[str, bytes], own_path: str) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        writer.writerow([path, f"sha256={digest}", len(data)])
    writer.writerow([own_path, "", ""])
    return text.getvalue().encode()
