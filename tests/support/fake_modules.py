"""Installations with modules that are real shared libraries, built from fake_module.c."""

import json
import shutil
import time
import zipfile
from pathlib import Path

import pytest

from llama_loader.formats.catalog import catalog
from llama_loader.formats.manifest import folder_name, record_of
from support.environments import run

NVIDIA = "NVIDIA H100|0000:01:00.0"
SECOND_NVIDIA = "NVIDIA H100|0000:02:00.0"
AMD = "AMD Radeon RX 7900|0000:03:00.0"

# Prints what a process got from load(), and with a model's path, what that generates.
LOAD = """
import json, sys, warnings
started = []
sys.addaudithook(lambda event, data: event == "subprocess.Popen" and started.append(str(data[0])))
import llama
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    try:
        natives = llama.load()
    except llama.NativesError as error:
        print(json.dumps({"error": str(error)}))
        sys.exit()
capi = llama.capi
handles = map(capi.ggml_backend_dev_get, range(capi.ggml_backend_dev_count()))
registered = [capi.ggml_backend_dev_name(handle).decode() for handle in handles]
assert registered == [device.name for device in natives.devices], registered
result = {
    "backends": [name for name in natives.backends if name != "rpc"],
    "devices": registered,
    "warnings": [str(warning.message) for warning in caught],
    "started": list(started),
    "mapped": sorted({line.split(None, 5)[-1].strip() for line in open("/proc/self/maps")}),
}
for path in sys.argv[1:]:
    with llama.Model(path, context=64, threads=1) as model:
        result |= {"text": model.generate("Once", max_tokens=8, temperature=0), "on": model.devices}
print(json.dumps(result))
"""


def load(environment, *model, before="", **options):
    """`before` is Python source that runs first."""
    return json.loads(environment.run(before + LOAD, *model, **options).stdout)


def compile_library(path, source, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-xc", source, "-xnone", f"-Wl,-soname,{path.name}"]
    run(*command, "-Wl,--no-as-needed", *options, "-o", path)
    return path


def vendor_library(path, *needs, function="vendor_function"):
    path.parent.mkdir(parents=True, exist_ok=True)
    source = path.with_name("source.c")
    source.write_text(f"void {function}(void) {{}}\n")
    return compile_library(path, source, *needs)


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def is_alive(pid):
    """A zombie is dead: in a container, nothing may be there to collect it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Fake:
    """Its behaviour and devices are kept outside its folder, where no cache key depends on them."""

    def __init__(self, path, state):
        self.path, self.state = path, state

    def does(self, behaviour):
        (self.state / "behaviour").write_text(behaviour)

    def has(self, *devices):
        (self.state / "devices").write_text("".join(f"{device}\n" for device in devices))

    def wheel(self, folder):
        name, version = self.path.parent.name, catalog().version
        texts = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
            "RECORD": "",
        }
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path in self.path.parent.iterdir():
                wheel.write(path, f"{name}/{path.name}")
            for file, text in texts.items():
                wheel.writestr(f"{name}-{version}.dist-info/{file}", text)
            return wheel.filename

    @property
    def opened(self):
        """The process id and the program of each process that has opened it."""
        return [line.split() for line in (self.state / "opened").read_text().splitlines()]

    @property
    def touched(self):
        """The devices that any process has started."""
        return set((self.state / "touched").read_text().split())

    @property
    def probes(self):
        return [program for _, program in self.opened if program in ("llama-probe", "child.py")]


class Rig:
    """`llama` without natives, and on its PYTHONPATH a folder with the library set."""

    def __init__(self, environment, library_set, source, folder):
        self.environment, self.source, self.folder = environment, source, folder
        self.root = folder / "site"
        self.library_set = self.root / library_set.name
        self.library_set.mkdir(parents=True)
        for path in library_set.iterdir():
            (self.library_set / path.name).symlink_to(path)
        self.helper = self.library_set / "llama-probe"
        self.helper.unlink()
        shutil.copy(library_set / self.helper.name, self.helper)
        self.loader = {}
        self.env = {"PYTHONPATH": self.root}

    def add(self, name, behaviour="work", devices=None, *, options=(), root=None, **manifest):
        """Install a module. Under a known backend's name, it has that backend's recipe."""
        library = catalog().backend_info(name, "linux-x86_64").library
        path = (root or self.root) / folder_name(name) / f"lib{library}.so"
        fake = Fake(path, self.folder / f"state-{(root or self.root).name}-{name}")
        fake.state.mkdir()
        (fake.state / "opened").touch()
        (fake.state / "touched").touch()
        fake.does(behaviour)
        fake.has(*devices or [f"{name.upper()}0|The {name} GPU"])
        headers = [f"-I{self.source}/ggml/{folder}" for folder in ("include", "src")]
        base, state = self.library_set / "libggml-base.so", f'-DSTATE="{fake.state}"'
        source = Path(__file__).with_name("fake_module.c")
        compile_library(path, source, *headers, state, base, "-ldl", *options)
        ours = json.loads((self.library_set / "natives.json").read_text())
        ours |= {"name": name, "kind": "module", "files": {path.name: vars(record_of(path))}}
        ours |= manifest
        ours["loader"] = ours.get("loader", {}) | self.loader
        path.with_name("natives.json").write_text(json.dumps(ours))
        return fake

    def load(self, *model, before="", cwd=None, **env):
        place = {"cwd": cwd} if cwd else {}
        return load(self.environment, *model, before=before, env=self.env | env, **place)

    def diagnose(self, **env):
        return self.environment.diagnose(env=self.env | env)


@pytest.fixture
def rig(plain_environment, cpu_environment, upstream_source, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler, cc")
    library_set = cpu_environment.site_packages / "llama_natives_cpu"
    return Rig(plain_environment, library_set, upstream_source, tmp_path)


@pytest.fixture(params=["llama-probe", "child.py"])
def prober(request, rig):
    """Runs a test with each of the two probes."""
    rig.loader = {"whole_models": request.param == "llama-probe"}
    return request.param
