"""Which files a tool's command line writes, and the refusal of one that is also an input."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from llama._model.check.split_files import split_parts
from llama_loader import NativesError
from llama_loader.internal import explain

# "model" and "logits" are written once. A "cache" is read and then written, and a "log" is written
# while people read it.
Kind = Literal["model", "logits", "cache", "log"]

_FLAGS: dict[str, dict[str, Kind]] = {
    "perplexity": {"--save-all-logits": "logits", "--kl-divergence-base": "logits"},
    "completion": {"--prompt-cache": "cache"},
    "cli": {"-o": "log", "--output": "log", "--output-file": "log"},
    "serve": {"-lcd": "log", "--lookup-cache-dynamic": "log"},
}
_ALIASES = {"complete": "completion", "client": "cli", "server": "serve"}
# With one of these, the tool only reads the file.
_READ_ONLY = {"logits": "--kl-divergence", "cache": "--prompt-cache-ro"}
_LOG_VARIABLE = "LLAMA_ARG_LOG_FILE"


class Output(NamedTuple):
    """The words `command[place]` name `path`. `files` are those that the tool writes for it.

    `place` is empty where the tool would choose the name.
    """

    kind: Kind
    place: slice
    path: str
    files: list[str]


def checked_outputs(command: Sequence[str], environment: Mapping[str, str]) -> list[Output]:
    """What `llama TOOL ...` writes. Raises NativesError if that would destroy an input."""
    if command[1:2] == ["quantize"]:
        outputs = list(_quantized(command, environment))
    else:
        outputs = list(_flagged(command))
    places = {n for each in outputs for n in range(len(command))[each.place]}
    words = [word for n, word in enumerate(command) if n > 1 and n not in places]
    variables = {k: v for k, v in environment.items() if k.startswith("LLAMA_ARG_")}
    written = [(each.kind, file) for each in outputs for file in each.files]
    written.append(("log", variables.pop(_LOG_VARIABLE, "")))
    for kind, file in written:
        if os.path.isfile(file):
            _check(kind, file, [*words, *variables.values()])
    return outputs


def _check(kind: Kind, file: str, words: Sequence[str]) -> None:
    # An option may hold several files, each with a scale: --lora-scaled a.gguf:0.5,b.gguf:1
    names = {name for word in words for name in (word, *re.split(r"(?::[-\d.]+)?(?:,|$)", word))}
    inputs = (part for name in names if os.path.isfile(name) for part in split_parts(name))
    if same := [each for each in inputs if os.path.isfile(each) and os.path.samefile(each, file)]:
        why = f"it is the input {same[0]}"
    elif not os.access(file, os.W_OK):
        why = "it is read-only"
    elif kind != "model" and is_gguf(file):
        why = "it is a GGUF file"
    else:
        return
    headline = f"The tool would write over {file}, so it was not started."
    raise NativesError(explain(headline, why=why, fix="give the output another name"))


def is_gguf(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"GGUF"


def _flagged(command: Sequence[str]) -> Iterator[Output]:
    tool = _ALIASES.get(command[1], command[1]) if command[1:] else ""
    kinds: dict[str, Kind] = {"--log-file": "log", **_FLAGS.get(tool, {})}
    flags = [word.replace("_", "-") for word in command]
    for n, path in enumerate(command[1:], 1):
        if (kind := kinds.get(flags[n - 1])) and _READ_ONLY.get(kind) not in flags:
            yield Output(kind, slice(n, n + 1), path, [path])


def _quantized(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Output]:
    """Reads `[OPTION...] INPUT [OUTPUT] TYPE [THREADS]` with the tool's own list of options."""
    usage = subprocess.run(
        [*command[:2], "--help"], env=environment, stdin=subprocess.DEVNULL, capture_output=True
    ).stdout.decode(errors="replace")
    with_value = re.findall(r"^  (--[\w-]+) \S", usage, re.MULTILINE)
    types = re.findall(r"^ +(?:(\d+)  or  )?(\w+) *: ", usage, re.MULTILINE)
    n, options = 2, []
    while n < len(command) and command[n].startswith("--"):
        options.append(command[n])
        n += 2 if command[n] in with_value else 1
    if len(command) < n + 2 or "--dry-run" in options:
        return
    source, path, place = command[n], command[n + 1], slice(n + 1, n + 2)
    if named := [name for number, name in types if path and path.upper() in (number, name)]:
        path = os.path.join(os.path.dirname(source), f"ggml-model-{named[0]}.gguf")
        place = slice(n + 1, n + 1)
    files = [path]
    if "--keep-split" in options:
        stem, count = path.removesuffix(".gguf"), len(split_parts(source))
        path, files = f"{stem}.gguf", split_parts(f"{stem}-00001-of-{count:05}.gguf")
    yield Output("model", place, path, files)
