"""`llama info`: what a GGUF file is, and whether it fits here."""

from __future__ import annotations

import argparse
import dataclasses
import json
from collections.abc import Iterator

from llama._inspect.info import Info, inspect
from llama._sizes import in_units
from llama_loader.internal import printable


def run(options: argparse.Namespace) -> int:
    info = inspect(options.file, options.context)
    if options.json:
        print(json.dumps(dataclasses.asdict(info), indent=2))
    else:
        for label, text in _rows(info):
            if text:
                print(f"{label:<16}{printable(text)}")
    return 1 if info.problem else 0


def _rows(info: Info) -> Iterator[tuple[str, str]]:
    yield "name", info.name
    yield "architecture", info.architecture
    yield "kind", info.kind
    yield "labels", ", ".join(info.labels)
    yield "parameters", f"{info.parameters:,}"
    yield "type", info.type
    yield "size", in_units(info.size)
    if info.trained_context:
        yield "trained context", f"{info.trained_context:,} tokens"
    if info.memory is None:
        yield "problem", f"this llama.cpp cannot load it: {info.problem}"
    else:
        use = f"with a context of {info.context:,} tokens" if info.context else "beside its model"
        yield "memory", f"{in_units(info.memory)} {use}"
        yield "fits", f"{'yes' if info.fits else 'no'}: {in_units(info.available)} are available"
