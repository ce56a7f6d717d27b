"""The smoke itself: install, `doctor`, `check` and generate, then from a natives directory."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from llama_build.errors import BuildError
from llama_build.job import Job
from llama_build.progress import say
from llama_build.smoke.machine import Machine, OutOfReach
from llama_build.smoke.reference import TOKENS, Reference
from llama_build.smoke.stub_driver import stub_driver
from llama_build.tables import Table

DIRECTORY = "natives dír 模型"

_GENERATE = """
import json, sys, llama
with open(sys.argv[2], encoding="ascii") as file:
    cases = json.load(file)
options = {"max_tokens": int(sys.argv[3]), "temperature": 0}
with llama.Model(sys.argv[1], context=256, threads=1, gpu_layers=int(sys.argv[4])) as model:
    texts = [
        model.chat([{"role": "user", "content": case["prompt"]}], **options)
        if case["kind"] == "chat"
        else model.generate(case["prompt"], **options)
        for case in cases
    ]
    devices = [d for d in llama.load().devices if d.name in model.devices and d.backend != "cpu"]
print(json.dumps({"texts": texts, "devices": [[d.backend, d.description] for d in devices]}))
"""


class NoDriver(OutOfReach):
    """The module was not opened: the machine lacks a library that no wheel brings."""


@dataclass(frozen=True)
class Pass:
    """Where the text came from."""

    place: str
    emulated: bool


class Installation:
    """A virtual environment of the machine's own Python, filled by pip running on that Python."""

    def __init__(self, machine: Machine, folder: Path, wheels: Path, requirement: str) -> None:
        self.folder = folder
        self.settings: dict[str, str | Path] = {"LLAMA_NATIVES_CACHE": folder / "verdicts"}
        venv = ("-I", "-m", "venv", "--without-pip", folder / "venv")
        machine.run("making a virtual environment", Path(machine.python), *venv)
        windows = folder / "venv/Scripts/python.exe"
        self.python = windows if windows.exists() else folder / "venv/bin/python"
        spec = find_spec("pip")
        if not (spec and spec.origin):
            raise ModuleNotFoundError(name="pip")
        # What `pip --python` starts, which cannot go through an emulator itself.
        pip = Path(spec.origin).with_name("__pip-runner__.py")
        options = ("--isolated", "--disable-pip-version-check", "--no-cache-dir", "--no-compile")
        source = ("--no-index", "--find-links", wheels)
        self.run(
            machine, f"installing {requirement}", pip, "install", *options, *source, requirement
        )

    def run(self, machine: Machine, title: str, *words: str | Path, check: bool = True) -> str:
        command, title = (self.python, "-I", *words), f"{title} on {machine.name}"
        result = machine.run(title, *command, cwd=self.folder, env=self.settings, check=check)
        return result.stdout if result.stdout or check else result.stderr


class Trial:
    """`software` is the backend's table of recipes/software-devices.toml."""

    def __init__(
        self, job: Job, reference: Reference, software: Table, place: Installation
    ) -> None:
        self._job, self._reference, self._software, self._place = job, reference, software, place
        self._module = job.row.backend.name if job.row.backend.kind == "module" else ""
        self._is_emulated = False

    def run(self, machines: Sequence[Machine]) -> list[Pass]:
        """Emulation is slow, so each further CPU model generates once, from the directory."""
        place, first = self._place, machines[0]
        place.settings["LLAMA_NATIVES_PROBE_TIMEOUT"] = "600"
        if self._module or first.has_virtual_gpu:
            place.settings["LLAMA_NATIVES_BACKENDS"] = self._module or "cpu"
        report = self._first_report(first)
        # Under an emulator the level is settled, and `llama check` could start no child.
        self._is_emulated = first.emulated or self._checked_level(first) == "emulated"
        passes = [self._generate(first, report)]
        directory = place.folder / DIRECTORY
        place.run(first, "llama export", "-m", "llama", "export", directory)
        place.settings["LLAMA_NATIVES_DIR"] = directory
        for machine in machines[1:] or machines:
            passes.append(self._generate(machine, self._doctor(machine, "directory")))
        return passes

    def _first_report(self, machine: Machine) -> dict[str, Any]:
        """doctor's report. Without a device or a driver, it tries what can stand in for one."""
        settings, venv = self._place.settings, machine.path(self._place.folder / "venv")
        software = {
            name: value.replace("{venv}", venv)
            for name, value in self._software.settings("environment").items()
        }
        try:
            return self._doctor(machine, "sys.path", "--verify")
        except NoDriver:
            if not (stub := stub_driver(self._job, self._software, self._place.folder)):
                raise
            settings["LD_LIBRARY_PATH"] = stub
        except OutOfReach:
            if not software:
                raise
            settings |= software
            return self._doctor(machine, "sys.path", "--verify")
        try:
            return self._doctor(machine, "sys.path", "--verify")
        except NoDriver as error:
            raise BuildError(f"even with the toolkit's stub driver, {error}") from error
        except OutOfReach as limit:
            raise OutOfReach(f"with the toolkit's stub driver, {limit}") from limit

    def _doctor(self, machine: Machine, origin: str, *options: str) -> dict[str, Any]:
        words = ("-m", "llama", "doctor", "--json", *options)
        report = _parse(self._place.run(machine, "llama doctor", *words, check=False), "doctor")
        if origin == "sys.path":
            self._check_reach(machine, report["backends"])
        if not report["ok"]:
            raise BuildError("\n".join([f"doctor fails on {machine.name}:", *report["problems"]]))
        library = report["library"]
        expected = {"origin": origin, "build_id": self._job.build_id}
        if machine.variant in self._job.variants:
            expected["cpu_variant"] = machine.variant
        elif machine.variant and self._job.variants:
            raise BuildError(f"{machine.name} should get {machine.variant}, which is no variant")
        for key, value in expected.items():
            if library[key] != value:
                raise BuildError(f"on {machine.name}, the {key} is {library[key]} and not {value}")
        return report

    def _checked_level(self, machine: Machine) -> str:
        say(f"running llama check on {machine.name}")
        words = ("-m", "llama", "check", "--json")
        report = _parse(self._place.run(machine, "llama check", *words, check=False), "llama check")
        if not report["ok"]:
            headline = f"llama check fails on {machine.name}:"
            raise BuildError("\n".join([headline, *report["problems"]]))
        row = self._job.row
        record = report["evidence"][f"{row.platform.name}.{row.backend.name}"]
        if record["level"] == "built":
            raise BuildError(f"on {machine.name}, {record['limit']}")
        return str(record["level"])

    def _check_reach(self, machine: Machine, backends: Sequence[Mapping[str, Any]]) -> None:
        """A machine may lack the device or its driver. Whatever else is missing is a failure."""
        info = self._job.row.backend.info_on(self._job.row.platform)
        absences = [
            f"{d.library} was not found".lower() for d in info.dependencies if not d.requirement
        ]
        for entry in (entry for entry in backends if entry["name"] == self._module):
            if entry["status"] == "no-device":
                raise OutOfReach(f"it opened, and found no device on {machine.name}")
            if entry["status"] == "missing-dependency" and entry["reason"].lower() in absences:
                raise NoDriver(f"it installed, and {entry['reason']} on {machine.name}")
            if entry["status"] == "unprobed" and machine.emulated:
                raise OutOfReach(f"it installed, and {machine.name} could start no probe")

    def _generate(self, machine: Machine, report: Mapping[str, Any]) -> Pass:
        cases = self._reference.cases(few=self._is_emulated)
        script, prompts = (self._place.folder / name for name in ("generate.py", "cases.json"))
        script.write_text(_GENERATE, encoding="ascii")
        prompts.write_text(json.dumps(cases), encoding="ascii")
        model, variant = self._reference.model(machine.byte_order), report["library"]["cpu_variant"]
        say(f"generating on {machine.name} with {variant}, from {report['library']['directory']}")
        words = (script, model, prompts, str(TOKENS), str(machine.gpu_layers))
        output = self._place.run(machine, "generating", *words)
        result = _parse(output, "generating")
        for case, text in zip(cases, result["texts"], strict=True):
            compare(machine, case, text)
        devices = [description for _, description in result["devices"]]
        if self._module and self._module not in (backend for backend, _ in result["devices"]):
            raise BuildError(
                f"{self._module} loaded on {machine.name}, and the model did not use it"
            )
        if self._module:
            return Pass(machine.place_of(", ".join(devices)), self._is_emulated)
        return Pass(f"{machine.name} ({', '.join([variant, *devices])})", self._is_emulated)


def compare(machine: Machine, case: Mapping[str, str], text: str) -> None:
    if text != case["text"]:
        raise BuildError(
            f"on {machine.name}, the text is not the reference\n"
            f"  prompt:    {case['prompt']!r}\n"
            f"  expected:  {case['text']!r}\n"
            f"  generated: {text!r}\n"
            "  fix: if you gave --model, it must be SmolLM2-135M-Instruct in F16"
        )


def _parse(output: str, title: str) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(output)
    except ValueError:
        raise BuildError(f"{title} gave no result:\n{output[-2000:]}") from None
    return document
