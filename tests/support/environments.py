"""What the tests of installed wheels share: environments, child processes and manifests."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
REFERENCE = json.loads((CHECKOUT / "build/llama_build/smoke/smollm2-greedy.json").read_text())[
    "cases"
]
# All that comes with the core.
CORE_DEPENDENCIES = {"certifi", "filelock", "installer", "jinja2", "markupsafe", "packaging"}
CORE_DEPENDENCIES |= {"platformdirs", "truststore", "urllib3"}

_LOAD = """
import json, sys, llama
try:
    natives = llama.load()
except llama.NativesError as error:
    print(json.dumps({"error": str(error)}))
    sys.exit(1)
print(json.dumps({
    "directory": str(natives.directory), "cpu_variant": natives.cpu_variant,
    "backends": natives.backends, "devices": [device.name for device in natives.devices],
}))
"""

_GENERATE = """
import json, sys, llama
with llama.Model(sys.argv[1], context=256, threads=1) as model:
    print(json.dumps([
        model.chat([{"role": "user", "content": case["prompt"]}], max_tokens=12, temperature=0)
        if case["kind"] == "chat"
        else model.generate(case["prompt"], max_tokens=12, temperature=0)
        for case in json.loads(sys.argv[2])
    ]))
"""


def manual_page(name):
    """The text of the manual's page `name`.md, whichever reader's folder it is in."""
    (path,) = (CHECKOUT / "docs").rglob(f"{name}.md")
    return path.read_text("utf-8")


def run(*command, env=None, status=0, timeout=300, **options):
    """Run a command with `env` added. It must exit with `status`, unless that is None."""
    added = {name: str(value) for name, value in (env or {}).items()}
    options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        [str(part) for part in command],
        env={**os.environ, **added},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        **options,
    )
    if status is not None:
        assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
    return result


@contextmanager
def in_background(server):
    """A `socketserver` answers on a thread until the block ends."""
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()


class Environment:
    """A fresh virtual environment. Its commands run from its own folder unless `cwd` is given."""

    def __init__(self, folder, wheels, python=sys.executable):
        run(python, "-m", "venv", "--without-pip", folder)
        self.folder, self.wheels, self.python = folder, wheels, folder / "bin/python"
        (self.site_packages,) = folder.glob("lib/python*/site-packages")

    def pip(self, *arguments, **options):
        return run(sys.executable, "-m", "pip", "--python", self.python, *arguments, **options)

    def install(self, *requirements, **options):
        source = ["--no-index", "--find-links", self.wheels]
        return self.pip("install", *source, *requirements, **options)

    def run(self, code, *arguments, prefix=(), **options):
        """Run Python source, after the command `prefix` if there is one."""
        command = [*prefix, self.python, "-c", textwrap.dedent(code), *arguments]
        return run(*command, **{"cwd": self.folder, **options})

    def llama(self, *arguments, prefix=(), **options):
        command = [*prefix, self.python, "-m", "llama", *arguments]
        return run(*command, **{"cwd": self.folder, **options})

    def diagnose(self, **options):
        """`load()` and then `doctor`, which must agree and end in no signal or traceback.

        Returns doctor's report, with load's result under "load" and its stderr under "stderr".
        """
        load = self.run(_LOAD, status=None, **options)
        doctor = self.llama("doctor", "--json", status=None, **options)
        for result in (load, doctor):
            assert result.returncode in (0, 1), result.stderr
            assert "Traceback" not in result.stderr, result.stderr
        report, loaded = json.loads(doctor.stdout), json.loads(load.stdout)
        assert doctor.returncode == load.returncode, (report["problems"], loaded)
        assert report["ok"] == (load.returncode == 0)
        return {**report, "load": loaded, "stderr": load.stderr}

    def assert_reference(self, smollm2, **options):
        """The model must give the reference generations. Returns the finished process."""
        result = self.run(_GENERATE, smollm2, json.dumps(REFERENCE), **options)
        assert json.loads(result.stdout) == [case["text"] for case in REFERENCE]
        return result


def backend(report, name):
    """The one entry of that name in a doctor's report."""
    (entry,) = [entry for entry in report["backends"] if entry["name"] == name]
    return entry


def copy_natives(source, target):
    for folder in source.glob("llama_natives_*"):
        if "." not in folder.name:
            shutil.copytree(folder, target / folder.name)
    return target


def edit_manifest(folder, **changes):
    path = folder / "natives.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))
