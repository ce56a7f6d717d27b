"""The extra `convert`, and the refusal that names what is missing of it."""

from __future__ import annotations

import sys
from importlib import metadata

from packaging.requirements import Requirement

from llama._errors import ModelError
from llama_loader.internal import explain

# Before torch 2.6, a pickled checkpoint could run code even with `weights_only`.
REQUIREMENTS = ("protobuf>=4.21", "sentencepiece>=0.1.98", "torch>=2.6", "transformers>=4.57")


def check_packages() -> None:
    if getattr(sys, "frozen", False):
        headline = "A frozen application cannot convert: the converter runs in a Python."
        raise ModelError(explain(headline, fix="convert beforehand, and ship the GGUF file"))
    if missing := [each for each in REQUIREMENTS if not _is_installed(Requirement(each))]:
        fix = "pip install " + " ".join(f'"{each}"' for each in missing)
        raise ModelError(explain("Converting needs the packages of the extra `convert`.", fix=fix))


def _is_installed(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False
