"""A Windows Python with the library set, and real DLLs for modules, built from fake_module.c."""

import importlib.util
import json
import shutil
from pathlib import Path

import pytest

from llama_build.cache import cache_root
from llama_build.smoke.machine import Machine
from llama_loader.formats.manifest import folder_name, record_of
from support.emulated import Emulated, machines
from support.environments import copy_natives, run
from support.fake_modules import Fake

# Prints what a process got from load(), and with a model's path, what that generates.
LOAD = """
import json, os, sys, warnings
started, path = [], os.environ.get("PATH")
sys.addaudithook(lambda event, data: event == "subprocess.Popen" and started.append(str(data[1])))
import llama
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    try:
        natives = llama.load()
    except llama.NativesError as error:
        print(json.dumps({"error": str(error)}))
        sys.exit()
result = {
    "devices": [device.name for device in natives.devices],
    "warnings": [str(warning.message) for warning in caught],
    "started": list(started),
}
for name in sys.argv[1:]:
    with llama.Model(name, context=64, threads=1) as model:
        result |= {"text": model.generate("Once", max_tokens=8, temperature=0), "on": model.devices}
assert os.environ.get("PATH") == path
print(json.dumps(result))
"""
# Python source that waits for the process with the id `pid`, which must end by itself.
MUST_END = """
import ctypes
kernel = ctypes.WinDLL("kernel32")
handle = kernel.OpenProcess(0x100000, False, pid)
assert not handle or kernel.WaitForSingleObject(handle, 100_000) == 0
"""


@pytest.fixture(scope="session")
def windows(wheels, tmp_path_factory):
    """`llama[cpu]`, under a folder with spaces and other letters. Shared, so leave it as it is."""
    (machine,) = machines(wheels, "windows-x86_64")
    if machine.emulated:
        # Or wine would boot again for each process.
        server = Machine("", environment=machine.environment)
        server.run("", "wineserver", "--persistent=30", check=False)
    folder = tmp_path_factory.mktemp("windows") / "Zoë's Ünï 模型"
    folder.mkdir()
    return Emulated(machine, folder, wheels)


@pytest.fixture
def natives(windows, tmp_path):
    """A natives directory with a copy of the library set, for a test to break."""
    return copy_natives(windows.site_packages, tmp_path / "nätives 目录")


def compile_dll(path, source, *options):
    """`source` is a C file or its text."""
    spec = importlib.util.find_spec("ziglang")
    if spec is None:
        pytest.skip("needs the ziglang package")
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, str):
        path.with_suffix(".c").write_text(source)
        source = path.with_suffix(".c")
    command = [Path(spec.origin).with_name("zig"), "cc", "-target", "x86_64-windows-gnu", "-O2"]
    caches = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], cache_root() / "zig")
    implib = f"-Wl,--out-implib,{path.with_suffix('.lib')}"
    run(*command, "-s", "-shared", source, *options, implib, "-o", path, env=caches)
    return path


def vendor_dll(path, function, needs=None):
    """It exports `function`, which calls the function of the DLL `needs`, named after its file."""
    call, body = (f"void {needs.stem}(void);", f"{needs.stem}();") if needs else ("", "")
    source = f"{call} __declspec(dllexport) void {function}(void) {{ {body} }}"
    return compile_dll(path, source, *([needs.with_suffix(".lib")] if needs else []))


def canary(path):
    """A DLL that ends the process with status 42 as soon as it is opened."""
    body = "{ TerminateProcess(GetCurrentProcess(), 42); return 1; }"
    return compile_dll(path, f"#include <windows.h>\nint DllMain(void *a, DWORD b, void *c) {body}")


class Rig:
    """The environment, loading from a natives directory of its own."""

    def __init__(self, environment, root, source, folder):
        self.environment, self.root, self.source, self.folder = environment, root, source, folder
        self.library_set = root / "llama_natives_cpu"
        self.loader = {}
        self.env = {"LLAMA_NATIVES_DIR": root, "LLAMA_NATIVES_CACHE": folder / "verdicts"}

    def add(self, name, behaviour="work", *, needs=None, **manifest):
        path = self.root / folder_name(name) / f"ggml-{name}.dll"
        fake = Fake(path, self.folder / f"state-{name}")
        fake.state.mkdir()
        (fake.state / "opened").touch()
        fake.does(behaviour)
        fake.has(f"{name.upper()}0|The {name} GPU")
        options = [f"-I{self.source}/ggml/{folder}" for folder in ("include", "src")]
        options += [f'-DSTATE="{self.environment.machine.drive}{fake.state.as_posix()}"']
        options += [f"-DNEEDS={needs.stem}", needs.with_suffix(".lib")] if needs else []
        source, base = Path(__file__).with_name("fake_module.c"), self.library_set / "ggml-base.dll"
        built = compile_dll(fake.state / path.name, source, *options, base)
        path.parent.mkdir()
        shutil.copy(built, path)
        ours = json.loads((self.library_set / "natives.json").read_text())
        ours |= {"name": name, "kind": "module", "files": {path.name: vars(record_of(path))}}
        ours |= manifest
        ours["loader"] = ours.get("loader", {}) | self.loader
        path.with_name("natives.json").write_text(json.dumps(ours))
        return fake

    def load(self, *model, before="", cwd=None, **env):
        result = self.environment.run(before + LOAD, *model, env=self.env | env, cwd=cwd)
        return json.loads(result.stdout)

    def diagnose(self, **env):
        return self.environment.diagnose(env=self.env | env)


@pytest.fixture
def rig(windows, natives, upstream_source, tmp_path):
    return Rig(windows, natives, upstream_source, tmp_path)


@pytest.fixture(params=["llama-probe", "child.py"])
def prober(request, rig):
    """Runs a test with each of the two probes."""
    rig.loader = {"whole_models": request.param == "llama-probe"}
    return request.param
