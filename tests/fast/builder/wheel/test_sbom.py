"""The bill of materials, against the CycloneDX schema and upstream's tree."""

import json
from dataclasses import replace

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from llama_build.project import Project
from llama_build.release.plan import read_plan
from llama_build.source.patches import read_patch
from llama_build.wheel import sbom
from llama_loader.formats.manifest import record_of
from llama_loader.system.host import detect_host
from support.environments import CHECKOUT

pytestmark = pytest.mark.skipif(
    detect_host().platform != "linux-x86_64", reason="needs the linux-x86_64 toolchain"
)
PLAN = read_plan(Project(CHECKOUT))
VALIDATOR = JsonStrictValidator(SchemaVersion.V1_6)


def job_of(platform, backend):
    """Without the chat page, which would have to be built. tests/native checks its part."""
    return replace(PLAN.job(PLAN.only(platform, [backend]).rows[0]), page=None)


def write(job, folder):
    sbom.write_sbom(job, folder)
    (path,) = folder.glob("sboms/*.cdx.json")
    return path.read_text()


def components(text):
    return {component["name"]: component for component in json.loads(text)["components"]}


@pytest.fixture(scope="module")
def job():
    job = job_of("linux-x86_64", "cpu")
    for toolchain in job.toolchains:
        toolchain.install()
    return job


def test_it_is_valid_cyclonedx_and_the_same_every_time(job, tmp_path):
    text = write(job, tmp_path / "one")
    assert VALIDATOR.validate_str(text) is None
    assert VALIDATOR.validate_str(text.replace('"unofficial"', '"ours"'))
    assert text == write(job, tmp_path / "other")


def test_it_names_the_commit_and_every_patch_but_those_of_other_backends(job, tmp_path):
    upstream = components(write(job, tmp_path))["llama.cpp"]
    assert upstream["purl"].endswith(f"@{PLAN.matrix.recipes.upstream.commit}")
    patches = sorted((CHECKOUT / "recipes/patches").glob("*.patch"))
    for name in ("0032-sycl-without-gpu", "0081-sycl-dense-inputs", "0082-openvino-exact-weights"):
        patches.remove(CHECKOUT / f"recipes/patches/{name}.patch")
    assert [p["diff"]["url"] for p in upstream["pedigree"]["patches"]] == [p.name for p in patches]
    values = {entry["value"] for entry in upstream["properties"]}
    assert {f"sha256:{read_patch(patch).sha256}" for patch in patches} <= values
    assert (
        f"sha256:{record_of(CHECKOUT / 'recipes/overlay/src/hooks/wordpiece.h').sha256}" in values
    )


def test_somebodys_own_tree_is_not_passed_off_as_upstreams(job, tmp_path):
    source = replace(job.source, identity=f"{job.source.commit}+edited")
    text = write(replace(job, source=source, version="1.0.0+custom"), tmp_path)
    assert VALIDATOR.validate_str(text) is None
    assert "purl" not in components(text)["llama.cpp"]


def test_it_lists_all_that_upstream_vendors(job, tmp_path):
    """After a bump, this asks for a new library's entry in recipes/components.toml."""
    listed = components(write(job, tmp_path))
    vendor = job.source.tree / "vendor"
    folders = {path.name for path in [*vendor.iterdir(), *vendor.glob("hash/*")] if path.is_dir()}
    spelled = {"nlohmann": "nlohmann-json", "sheredom": "subprocess.h", "stb": "stb_image"}
    assert {spelled.get(name, name) for name in folders - {"hash"}} <= listed.keys()
    for name in ("cpp-httplib", "miniaudio", "nlohmann-json", "stb_image", "xxhash"):
        assert listed[name]["version"].replace(".", "").isdigit()


def test_a_toolchains_library_has_the_version_that_is_linked(job, tmp_path):
    listed = components(write(job, tmp_path))
    prefixes = {toolchain.name: toolchain.prefix for toolchain in job.toolchains}
    # The notice of libstdc++ comes from a newer package than its archive does.
    (archive,) = prefixes["gcc"].glob("lib/gcc/*/*/libstdc++.a")
    assert listed["libstdc++"]["version"] == archive.parent.name
    header = (prefixes["openssl"] / "include/openssl/opensslv.h").read_text()
    assert f'OPENSSL_VERSION_STR "{listed["openssl"]["version"]}"' in header
    assert "libopenssl-static" in listed
    assert "libgomp" not in listed


def test_a_runtime_from_a_compilers_wheel_does_not_take_its_version(tmp_path):
    job = job_of("windows-x86_64", "cpu")
    zig = [toolchain for toolchain in job.toolchains if toolchain.name == "zig"]
    text = write(replace(job, toolchains=zig), tmp_path)
    assert VALIDATOR.validate_str(text) is None
    runtime = components(text)["libc++"]
    assert "version" not in runtime
    assert runtime["pedigree"]["ancestors"][0]["name"] == "ziglang"


def test_a_vendors_archive_is_named_with_its_pin(tmp_path):
    job = job_of("linux-x86_64", "rocm")
    pins = {"https://vendor.invalid/sdk.tar.gz": record_of(CHECKOUT / "natives.csv").sha256}
    settings = replace(job.settings, downloads={"rocm": pins})
    text = write(replace(job, settings=settings, toolchains=[]), tmp_path)
    assert VALIDATOR.validate_str(text) is None
    (archive,) = components(text)["hip"]["externalReferences"]
    assert {archive["url"]: archive["hashes"][0]["content"]} == pins
