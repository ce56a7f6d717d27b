"""What is left of a smoke where a platform has no Python: upstream's tool generates the text."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from llama_build.errors import BuildError
from llama_build.job import Job
from llama_build.process import pip
from llama_build.progress import say
from llama_build.smoke.machine import Machine, OutOfReach
from llama_build.smoke.reference import TOKENS, Reference
from llama_build.smoke.trial import DIRECTORY, Pass, compare
from llama_build.tables import Table
from llama_loader.internal import Host, detect_host, folder_name


@dataclass(frozen=True)
class ToolTrial:
    """`software` is the backend's table of recipes/software-devices.toml."""

    job: Job
    reference: Reference
    software: Table
    machine: Machine
    folder: Path

    def run(self, wheels: Path) -> Pass:
        """`wheels` is a folder whose only natives are the row's and its library set."""
        job, machine, site = self.job, self.machine, self.folder / "site"
        natives = wheels.glob(f"{job.project.distribution('*').replace('-', '_')}.whl")
        options = ("--no-index", "--no-deps", f"--platform={job.row.platform.tag}")
        pip(f"installing {job.distribution}", "install", *options, "--target", site, *natives)
        variant, cpu = self._variant(site)
        backends, device, place = [cpu], "none", f"{machine.name} ({variant})"
        if job.row.backend.kind == "module":
            stem = job.row.backend.info_on(job.row.platform).library
            backends.insert(0, Path(job.folder, self._target.module(stem)))
            device, description = self._probe(site, cpu, backends[0])
            place = machine.place_of(description)
        for root in (site, shutil.copytree(site, self.folder / DIRECTORY)):
            say(f"generating on {place}, from {root}")
            self._generate(root, backends, device)
        return Pass(place, emulated=True)

    @property
    def _target(self) -> Host:
        return Host.of(self.job.row.platform.name)

    def _variant(self, site: Path) -> tuple[str, Path]:
        """The name of the best CPU variant for the machine, and its file within `site`."""
        variants, features = self.job.row.platform.variants, detect_host().cpu_features
        usable = [name for name, needs in variants.items() if features.issuperset(needs)]
        for name in [self.machine.variant] if self.machine.variant else reversed(usable):
            for stem in (f"ggml-cpu-{name}", "ggml-cpu"):
                if (site / (file := Path(folder_name("cpu"), self._target.module(stem)))).exists():
                    return name, file
        raise BuildError(f"the library set has no CPU variant for {self.machine.name}")

    def _probe(self, site: Path, cpu: Path, module: Path) -> tuple[str, str]:
        """The name and the description of the module's first device, which must compute right."""
        machine, probe = self.machine, site / cpu.parent / self._target.program("llama-probe")
        words = (probe, site / cpu, site / module)
        output = machine.run("probing", *words, env=self.software.settings("environment")).stdout
        lines = [line.split("\t") for line in output.splitlines()]
        records = {line[1]: line[2:] for line in reversed(lines) if line[0] == "llama-probe"}
        if "unloadable" in records:
            raise BuildError(
                f"on {machine.name}, the module does not open: {records['unloadable'][0]}"
            )
        if "device" not in records:
            raise OutOfReach(f"it opened, and found no device on {machine.name}")
        name, description, *_, outcome = records["device"]
        if outcome != "ok":
            raise BuildError(f"the probe of {description} on {machine.name} says: {outcome}")
        return name, description

    def _generate(self, root: Path, backends: list[Path], device: str) -> None:
        machine = self.machine
        tool = root / folder_name("cpu") / self._target.program("llama")
        listed = "\n".join(machine.path(root / backend) for backend in backends)
        variables = {"GGML_BACKEND_LIST": listed, **self.software.settings("environment")}
        for case in self.reference.cases(few=True):
            result = machine.run(
                f"upstream's tool on {machine.name}",
                *(tool, "completion", "-no-cnv", "--no-display-prompt", "--device", device),
                *("-m", self.reference.model(machine.byte_order), "-p", case["prompt"]),
                *("-n", str(TOKENS), "-c", "256", "-t", "1", "--temp", "0", "--no-warmup"),
                *("--gpu-layers", str(machine.gpu_layers)),
                cwd=self.folder,
                env=variables,
            )
            # On Windows, the tool ends its lines as that system does.
            compare(machine, case, result.stdout.replace("\r\n", "\n").rstrip("\n"))
