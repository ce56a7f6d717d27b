"""What the built wheels hold."""

import email
import hashlib
import json
import re
import sys
import zipfile

import pytest
from elftools.elf.elffile import ELFFile
from packaging.metadata import Metadata

from llama_build.cache import cache_root
from llama_build.wheel.elf import is_elf
from llama_loader.formats.catalog import catalog
from support.environments import CHECKOUT, run

TAG = "py3-none-manylinux_2_28_x86_64"
API = re.compile(r"(_Z\d+)?(ggml|gguf|llama|mtmd|quantize|dequantize)_|LLAMA_[0-9a-f]+$")


def wheel_of(wheels, backend):
    return wheels / f"llama_natives_{backend}-1.0.0-{TAG}.whl"


@pytest.fixture(scope="module")
def unpacked(wheels, tmp_path_factory):
    root = tmp_path_factory.mktemp("unpacked")
    for backend in ("cpu", "vulkan"):
        with zipfile.ZipFile(wheel_of(wheels, backend)) as archive:
            archive.extractall(root)
    return root


@pytest.fixture(scope="module")
def binaries(unpacked):
    found = [path for path in unpacked.rglob("*") if path.is_file() and is_elf(path)]
    assert len(found) == 23
    return found


def manifest(unpacked, backend):
    return json.loads((unpacked / f"llama_natives_{backend}/natives.json").read_text())


def test_the_library_set_is_complete_and_small(wheels, unpacked):
    files = manifest(unpacked, "cpu")["files"]
    assert len([name for name in files if name.startswith("libggml-cpu-")]) == 14
    assert files.keys() >= {
        *("libggml-base.so", "libggml.so", "libllama.so", "libmtmd.so", "libggml-rpc.so"),
        *("llama", "ggml-rpc-server", "include/llama.h", "include/mtmd.h", "include/ggml.h"),
        *("licenses/llama.cpp.txt", "licenses/cpp-httplib.txt", "licenses/libstdc++.txt"),
        "licenses/chat-page.txt",
    }
    assert wheel_of(wheels, "cpu").stat().st_size <= 25_000_000


def test_a_module_holds_one_library_and_belongs_to_the_library_set(unpacked):
    module, library = manifest(unpacked, "vulkan"), manifest(unpacked, "cpu")
    assert [n for n in module["files"] if not n.startswith("licenses/")] == ["libggml-vulkan.so"]
    assert (module["kind"], module["build_id"]) == ("module", library["build_id"])
    assert module["loader"]["dependencies"][0]["library"] == "libvulkan.so.1"
    metadata = (unpacked / "llama_natives_vulkan-1.0.0.dist-info/METADATA").read_text()
    assert email.message_from_string(metadata).get_all("Requires-Dist") == [
        "llama-natives-cpu==1.0.0"
    ]


@pytest.mark.parametrize("backend", ["cpu", "vulkan"])
def test_the_manifest_lists_every_file_of_the_wheels_one_folder(wheels, unpacked, backend):
    folder = f"llama_natives_{backend}"
    with zipfile.ZipFile(wheel_of(wheels, backend)) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
        contents = {name: archive.read(name) for name in names if name != f"{folder}/natives.json"}
    listed = manifest(unpacked, backend)
    assert {f"{folder}/{name}": record for name, record in listed["files"].items()} == {
        name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in contents.items()
    }
    assert (listed["format"], listed["abi"]) == (1, catalog().abi)


def test_binaries_need_no_runtime_of_the_system_and_look_only_beside_themselves(binaries):
    for path in binaries:
        dynamic = run("readelf", "--dynamic", path).stdout
        assert re.findall(r"\((RPATH|RUNPATH)\).*\[(.*)\]", dynamic) == [("RPATH", "$ORIGIN")]
        assert not re.search("libstdc|libgomp|libssl|libcrypto", dynamic)
        assert str(cache_root()).encode() not in path.read_bytes()


def test_libraries_export_only_their_api(binaries):
    for path in (path for path in binaries if path.suffix == ".so"):
        with path.open("rb") as file:
            symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
            exported = [symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"]
        assert exported
        assert [name for name in exported if not API.match(name)] == []


def test_auditwheel_agrees_with_the_tag(wheels):
    shown = run(sys.executable, "-m", "auditwheel", "show", wheel_of(wheels, "cpu")).stdout
    assert int(re.search(r'platform\s+tag:\s+"manylinux_2_(\d+)_x86_64"', shown)[1]) <= 28


def test_the_libraries_and_the_tool_report_upstreams_commit(cpu_environment):
    commit = "f5e6915c28f10330885fcb9243a93ae98d3115ab"
    code = """
        import ctypes, llama
        print(ctypes.CFUNCTYPE(ctypes.c_char_p)(llama.load().symbol("ggml_commit"))().decode())
    """
    assert cpu_environment.run(code).stdout.strip() == commit
    assert commit in cpu_environment.llama("version").stdout


# Words of each licence's own terms, which a mere mention of it lacks.
TERMS = {
    "Apache-2.0": "Grant of Patent License",
    "BSD-2-Clause": "Redistributions in binary form must reproduce",
    "BSD-3-Clause": "may be used to endorse or promote",
    "GCC-exception-3.1": "Eligible Compilation Process",
    "GPL-3.0-or-later": "Conveying Non-Source Forms",
    "ISC": "Permission to use, copy, modify, and/or distribute",
    "LicenseRef-Public-Domain": "placed them in the public domain",
    "MIT": "Permission is hereby granted, free of charge",
    "MIT-0": "Permission is hereby granted, free of charge",
    "MPL-2.0": "Distribution of Executable Form",
    "OFL-1.1": "Reserved Font Name",
    "Unlicense": "free and unencumbered software",
}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("llama", {"MIT"}),
        ("llama_natives_cpu", TERMS.keys()),
        ("llama_natives_vulkan", {"MIT", "Apache-2.0", "GPL-3.0-or-later", "GCC-exception-3.1"}),
    ],
)
def test_every_wheel_states_the_licences_of_its_contents_and_holds_their_terms(
    wheels, name, expected
):
    (wheel,) = wheels.glob(f"{name}-1.0.0-*.whl")
    info = zipfile.Path(wheel, f"{name}-1.0.0.dist-info/")
    metadata = Metadata.from_email((info / "METADATA").read_bytes())
    named = set(re.findall(r"[\w.-]+", metadata.license_expression)) - {"AND", "OR", "WITH"}
    assert named == expected
    files = [(info / "licenses" / file).read_bytes().decode() for file in metadata.license_files]
    assert (CHECKOUT / "LICENSE").read_text() in files
    text = " ".join(" ".join(files).split())
    assert "The ggml authors" in text
    assert [licence for licence in named if TERMS[licence] not in text] == []
