"""Which files a tool's command line writes, and the refusal of one that is also an input."""

from __future__ import annotations

import glob
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from llama._model.check.split_files import split_parts
from llama_loader import NativesError
from llama_loader.internal import choices, explain

# A "model", its "parts", "logits" and "audio" are written once. A "cache" is read and then written,
# an "imatrix" is saved again and again, and a "log" is written while people read it.
Kind = Literal["model", "parts", "logits", "audio", "cache", "imatrix", "log"]

_OUTPUT_FLAGS = ("-o", "--output", "--output-file")
_FLAGS: dict[str, dict[str, Kind]] = {
    "perplexity": {"--save-all-logits": "logits", "--kl-divergence-base": "logits"},
    "completion": {"--prompt-cache": "cache"},
    "cli": dict.fromkeys(_OUTPUT_FLAGS, "log"),
    "imatrix": dict.fromkeys(_OUTPUT_FLAGS, "imatrix"),
    "tts": dict.fromkeys(_OUTPUT_FLAGS, "audio"),
    "serve": {"-lcd": "log", "--lookup-cache-dynamic": "log"},
}
# What a tool writes if no flag names it.
_DEFAULT_OUTPUTS = {"imatrix": "imatrix.gguf", "tts": "output.wav"}
_ALIASES = {"complete": "completion", "client": "cli", "server": "serve"}
# With one of these, the tool only reads the file.
_READ_ONLY = {
    "logits": "--kl-divergence",
    "cache": "--prompt-cache-ro",
    "imatrix": "--show-statistics",
}
_ONLY_PRINTING = {"-h", "--help", "--usage", "--version", "--list-devices"}
DELETE_PARTS = "--delete-splits"
_LOG_VARIABLE = "LLAMA_ARG_LOG_FILE"


class Output(NamedTuple):
    """The words `command[place]` name `path`. `files` are those that the tool writes for it.

    `place` is empty where the tool would choose the name, and `flag` would then precede one.
    `replaces` are the inputs that the user wants deleted once the output is whole.
    """

    kind: Kind
    place: slice
    path: str
    files: list[str]
    flag: tuple[str, ...] = ()
    replaces: Sequence[str] = ()


def checked_outputs(command: Sequence[str], environment: Mapping[str, str]) -> list[Output]:
    """What `llama TOOL ...` writes. Raises NativesError if that would destroy an input."""
    if command[1:2] == ["quantize"]:
        outputs = list(_quantized(command, environment))
    elif command[1:2] == ["gguf-split"]:
        outputs = list(_split_or_merged(command))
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
    elif kind not in ("model", "parts") and is_gguf(file) and not _is_imatrix_for(kind, file):
        why = "it is a GGUF file"
    else:
        return
    headline = f"The tool would write over {file}, so it was not started."
    raise NativesError(explain(headline, why=why, fix="give the output another name"))


def is_gguf(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"GGUF"


def _is_imatrix_for(kind: Kind, path: str) -> bool:
    """`llama imatrix` writes this as its first key: a string of 7 bytes, in either byte order."""
    with open(path, "rb") as file:
        start = file.read(80).replace(b"\0", b"")
    return kind == "imatrix" and b"general.type\x08\x07imatrix" in start


def _flagged(command: Sequence[str]) -> Iterator[Output]:
    tool = _ALIASES.get(command[1], command[1]) if command[1:] else ""
    kinds: dict[str, Kind] = {"--log-file": "log", **_FLAGS.get(tool, {})}
    flags = [word.replace("_", "-") for word in command]
    for n, path in enumerate(command[1:], 1):
        if (kind := kinds.get(flags[n - 1])) and _READ_ONLY.get(kind) not in flags:
            yield Output(kind, slice(n, n + 1), path, [path])
    if default := _DEFAULT_OUTPUTS.get(tool):
        reasons_not_to = {*_OUTPUT_FLAGS, *_ONLY_PRINTING, _READ_ONLY.get(kinds["-o"])}
        if reasons_not_to.isdisjoint(flags):
            yield Output(kinds["-o"], slice(2, 2), default, [default], flag=("-o",))


def _split_or_merged(command: Sequence[str]) -> Iterator[Output]:
    """Reads `[OPTION...] INPUT OUTPUT`. For a split, OUTPUT is the start of the parts' names."""
    flags = {word.replace("_", "-") for word in command[2:-2]}
    if len(command) < 4 or "--dry-run" in flags or not _ONLY_PRINTING.isdisjoint(command):
        return
    source, path, place = command[-2], command[-1], slice(len(command) - 1, len(command))
    if "--merge" not in flags:
        number = "[0-9]" * 5
        yield Output(
            "parts", place, path, glob.glob(f"{glob.escape(path)}-{number}-of-{number}.gguf")
        )
    elif not os.path.exists(path):  # the tool refuses one that does
        parts = split_parts(source) if DELETE_PARTS in flags else []
        yield Output("model", place, path, [path], replaces=parts)


def _quantized(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Output]:
    """Reads `[OPTION...] INPUT [OUTPUT] TYPE [THREADS]` with the tool's own list of options."""
    usage = subprocess.run(
        [*command[:2], "--help"], env=environment, stdin=subprocess.DEVNULL, capture_output=True
    ).stdout.decode(errors="replace")
    with_value = re.findall(r"^  (--[\w-]+) \S", usage, re.MULTILINE)
    types = re.findall(r"^ +(?:(\d+)  or  )?(\w+) *: ", usage, re.MULTILINE)
    # After an option that it does not know, the tool prints its usage and no reason.
    known = sorted({"--help", *re.findall(r"--[a-z][\w-]+", usage)})
    n, options = 2, []
    while n < len(command) and command[n].startswith("--"):
        if command[n] not in known:
            raise NativesError(f"quantize has no option {command[n]}. {choices(command[n], known)}")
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
