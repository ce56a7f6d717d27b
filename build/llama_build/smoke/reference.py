"""The model that a smoke generates with, and the text that it must give."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from llama_build import cache
from llama_build.errors import BuildError
from llama_build.files import read_text
from llama_build.process import excerpt
from llama_build.progress import say
from llama_build.smoke.convert_model import smollm2
from llama_loader.internal import record_of

TEXTS = Path(__file__).with_name("smollm2-greedy.json")
TOKENS = 12
_CONVERT_FIX = "in the checkout, run: pip install --group convert"


@dataclass(frozen=True)
class Reference:
    """`named` is the user's copy of the model, if there is one."""

    named: Path | None

    def cases(self, few: bool) -> list[dict[str, str]]:
        """With `few`, only the raw prompts: a chat's template triples the tokens to compute."""
        cases = json.loads(read_text(TEXTS))["cases"]
        return [case for case in cases if case["kind"] == "text" or not few]

    def model(self, byte_order: str) -> Path:
        path = self.named or _converted()
        with path.open("rb") as file:
            is_big = file.read(8)[4:6] == b"\0\0"
        return path if is_big == (byte_order == "big") else _swapped(path, byte_order)


def _converted() -> Path:
    try:
        return smollm2(cache.cache_root() / "models")
    except ModuleNotFoundError as error:
        raise BuildError(
            "making the reference model needs packages that are not installed\n"
            f"  fix: {_CONVERT_FIX}; or name the model with --model"
        ) from error


def _swapped(path: Path, byte_order: str) -> Path:
    def fill(folder: Path) -> None:
        if not find_spec("gguf"):
            raise BuildError(f"a {byte_order}-endian model needs gguf\n  fix: {_CONVERT_FIX}")
        say(f"making a {byte_order}-endian copy of {path.name}")
        copy = shutil.copyfile(path, folder / "model.gguf")
        command = [sys.executable, "-m", "gguf.scripts.gguf_convert_endian", str(copy), byte_order]
        # The converter asks for a confirmation before it changes the file.
        result = subprocess.run(command, input=b"YES\n", capture_output=True, check=False)
        if result.returncode:
            lines = result.stderr.decode(errors="replace").splitlines()
            raise BuildError(f"converting {path} failed:\n{excerpt(lines[-3:])}")

    name = f"{byte_order}-endian-{record_of(path).sha256[:16]}"
    return cache.entry(cache.cache_root() / "models" / name, fill) / "model.gguf"
