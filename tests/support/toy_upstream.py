"""A llama.cpp of a few files, its sdists, and a checkout that pins the first of them."""

import difflib
import hashlib
import io
import json
import shutil
import sysconfig
import tarfile
import zipfile

import tomlkit

from llama_build.__main__ import _parser
from llama_build.project import Project
from llama_build.source.trees import files_sha256
from support.checkouts import Checkout
from support.environments import Environment, run

WHEEL = "{}_natives_toy-{}-py3-none-manylinux_2_28_x86_64.whl"
FILES = {
    "CMakeLists.txt": (
        "set(LLAMA_VERSION_MAJOR 3)\n"
        'option(GGML_OPENMP "" ON)\n'
        "add_library(ggml-toy MODULE toy.c)\n"
    ),
    "LICENSE": "Copyright nobody\n",
    "ggml/src/CMakeLists.txt": (
        "ggml_add_cpu_backend_variant(x64)\n"
        "ggml_add_cpu_backend_variant(sse42 SSE42)\n"
        "ggml_add_cpu_backend_variant(sandybridge SSE42 AVX)\n"
    ),
    "include/llama.h": (
        "#define LLAMA_VERSION 1\n"
        "enum llama_mode { LLAMA_FAST, LLAMA_SLOW };\n"
        "struct llama_params {\n  int size;\n  float ratio;\n};\n"
        "int llama_run(struct llama_params params);\n"
        "void llama_old(void);\n"
    ),
    "tools/mtmd/mtmd-helper.h": "\n",
    "tools/mtmd/mtmd.h": "\n",
    "toy.c": 'const char * ggml_backend_init(void) {\n  return "as upstream wrote it";\n}\n',
}
_BACKEND = """
import os
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(f"{folder}/carrier-VERSION.dist-info")
    with open(f"{folder}/carrier-VERSION.dist-info/METADATA", "w") as file:
        file.write("Metadata-Version: 2.1\\nName: carrier\\nVersion: VERSION\\n")
    return "carrier-VERSION.dist-info"
"""
_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def edited(*edits, files=FILES):
    """Each edit is a file, a text in it and its replacement."""
    files = dict(files)
    for name, old, new in edits:
        assert old in files[name]
        files[name] = files[name].replace(old, new)
    return files


def write_tree(folder, files=FILES):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def write_tar(path, files):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return path


def write_sdist(folder, version, files=FILES, commit=None, own_files=None):
    """Its commit is the version's digit, 40 times. Returns its hash."""
    members = {f"vendor/llama.cpp/{name}": text for name, text in files.items()}
    members[".git/modules/vendor/llama.cpp/HEAD"] = f"{commit or version * 40}\n"
    members |= {"pyproject.toml": _SYSTEM, "backend.py": _BACKEND.replace("VERSION", version)}
    members |= own_files or {}
    top = f"carrier-{version}"
    path = write_tar(folder / f"{top}.tar.gz", {f"{top}/{n}": t for n, t in members.items()})
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_patch(path, edit, files=FILES, kind=""):
    """A bare diff, or with a `kind`, one behind a message."""
    old, new = files[edit[0]], edited(edit, files=files)[edit[0]]
    diff = difflib.unified_diff(
        *(t.splitlines(True) for t in (old, new)), *(f"{side}/{edit[0]}" for side in "ab")
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"Subject: {path.stem}\n\nKind: {kind}\n---\n" * bool(kind) + "".join(diff))
    return path


def git(folder, *arguments, **options):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    return run("git", "-C", folder, *identity, *arguments, **options).stdout.strip()


OUR_EDIT = ("toy.c", "as upstream wrote it", "with our patch")
OVERLAY = {"ours/answer.h": "#define ANSWER 42\n"}


def pinned_checkout(folder):
    """It has a patch, an overlay file and a module `toy`. Its sdist is in `checkout.sdists`."""
    checkout = Checkout(folder / "checkout")
    checkout.project, checkout.sdists = Project(checkout.root), folder / "sdists"
    recipes = checkout.root / "recipes"
    pin = tomlkit.parse((recipes / "upstream.toml").read_text())
    pin.update(commit="1" * 40, version="3-dev")
    del pin["llama_cpp_python"], pin["repository"]
    pin["files_sha256"] = files_sha256(write_tree(folder / "first"))
    pin["sdist"].update(requirement="carrier==1", sha256=write_sdist(checkout.sdists, "1"))
    (recipes / "upstream.toml").write_text(tomlkit.dumps(pin))
    for patch in recipes.glob("patches/*.patch"):
        patch.unlink()
    write_patch(recipes / "patches/1-ours.patch", OUR_EDIT, kind="mend")
    shutil.rmtree(recipes / "overlay")
    write_tree(recipes / "overlay", OVERLAY)
    (recipes / "backends/toy.toml").write_text(
        'summary = "A toy"\nkind = "module"\ntargets = ["ggml-toy"]\n'
    )
    (checkout.root / "natives.csv").write_text(
        "platform,backend,kind,optin\nlinux-x86_64,cpu,library,no\nlinux-x86_64,toy,module,no\n"
    )
    return checkout


def builder_environment(folder, wheels, requirement="llama==1.0.0"):
    """Our core wheel from `wheels`, with the build tools of this environment and no checkout."""
    environment = Environment(folder, wheels)
    environment.install("--no-deps", "--no-compile", requirement)
    # A .pth file in the folder that this one names is not read, so no editable install shows.
    (environment.site_packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
    return environment


def llama_build(environment, *arguments, prefix=(), **options):
    command = [*prefix, environment.folder / "bin/llama-build", *arguments]
    # It may compile all of llama.cpp, so the test's own limit is the only one.
    result = run(*command, cwd=environment.folder, timeout=None, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def manifest_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/natives.json"))
        return json.loads(archive.read(name))


def call(project, *words):
    """A `llama-build` command in this process, which saves the start of one."""
    arguments = _parser(words[0]).parse_args([str(word) for word in words])
    arguments.run(project, arguments)
