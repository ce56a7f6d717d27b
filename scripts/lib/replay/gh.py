"""A stand-in for `gh`, over the stand-in for GitHub. An unknown command or option is an error."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lib.replay import github
from lib.replay.hosted import assets, state

_OPTIONS = "dir header input jq json limit method pattern repo target"
_SWITCHES = "exclude-drafts include"


def write_program(folder: Path) -> None:
    """Write `folder/gh`, which runs this module."""
    path = f"PYTHONPATH={Path(__file__).parents[2]}"
    command = shlex.join(["env", path, sys.executable, "-S", "-m", "lib.replay.gh"])
    (folder / "gh").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "gh").chmod(0o755)


def main(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("gh", allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    for name in _OPTIONS.split():
        parser.add_argument(f"--{name}")
    for name in _SWITCHES.split():
        parser.add_argument(f"--{name}", action="store_true")
    options = parser.parse_intermixed_args(words)
    if not os.environ.get("GH_TOKEN"):
        sys.exit("gh: GH_TOKEN is not set")
    is_named = options.repo or os.environ.get("GH_REPO") or Path(".git").exists()
    match options.words:
        case ["api", address]:
            _api(address, options)
        case _ if not is_named:
            sys.exit("gh: no repository is named, and this is not a checkout")
        case ["release", "list"]:
            _list(options)
        case ["release", "download", tag]:
            _download(tag, options)
        case ["release", "create", tag, *files]:
            _create(tag, files, options)
        case ["workflow", "run", workflow]:
            state("dispatched", workflow).touch()
        case _:
            sys.exit(f"gh: no stand-in for {' '.join(words)}")


def _api(address: str, options: argparse.Namespace) -> None:
    content = b""
    if options.input:
        content = sys.stdin.buffer.read() if options.input == "-" else _read(options.input)
    answer = github.request(options.method or "GET", address, content)
    if options.include and answer.status:
        print(f"HTTP/2.0 {answer.status}")
        for name, value in {"Server": "stand-in", **answer.headers}.items():
            print(f"{name}: {value}", end="\r\n")
        print(end="\r\n")
    if answer.body is not None:
        print(json.dumps(answer.body), end="")
    _body(answer)


def _list(options: argparse.Namespace) -> None:
    listed = [
        {"tagName": release["tag_name"], "publishedAt": release["published_at"]}
        for release in github.releases()
        if not (release["draft"] and options.exclude_drafts)
    ]
    jq = ["jq", "--raw-output", options.jq or "."]
    subprocess.run(jq, input=json.dumps(listed), text=True, check=True)


def _download(tag: str, options: argparse.Namespace) -> None:
    if not (files := list(assets(tag).glob(options.pattern))):
        sys.exit("no assets match the file pattern")
    (folder := Path(options.dir or ".")).mkdir(exist_ok=True)
    for file in files:
        if (folder / file.name).exists():
            sys.exit(f"{folder / file.name} already exists")
        shutil.copy(file, folder)


def _create(tag: str, files: Sequence[str], options: argparse.Namespace) -> None:
    """Like the real one, this does not wait out a rate limit, and deletes its draft on failure."""
    fields = {"tag_name": tag, "draft": True}
    fields |= {"target_commitish": options.target} if options.target else {}
    draft = _body(github.request("POST", "releases", json.dumps(fields).encode()))
    address = f"releases/{draft['id']}"
    try:
        for file in files:
            _body(github.request("POST", f"{address}/assets?name={Path(file).name}", _read(file)))
        _body(github.request("PATCH", address, json.dumps(fields | {"draft": False}).encode()))
    except SystemExit:
        github.request("DELETE", address)
        raise


def _read(name: str) -> bytes:
    return Path(name).read_bytes()


def _body(answer: github.Answer) -> Any:
    if not answer.status:
        sys.exit("connection reset by peer")
    if answer.status >= 400:
        sys.exit(f"gh: {answer.body['message']} (HTTP {answer.status})")
    return answer.body


if __name__ == "__main__":
    main(sys.argv[1:])
