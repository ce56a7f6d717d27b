"""The releases of the replay, and what must hold after each: scenario.py FOLDER"""

import os
import subprocess
import sys
import tempfile
import threading
import venv
import zipfile
from email import message_from_bytes
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from lib.replay import github
from lib.replay.act import GITHUB, PAGES, PUBLIC_INDEX, release_run, user_environment
from lib.replay.hosted import REPOSITORY, assets, state
from lib.replay.repository import add_small_wheels, change_workflows, tag
from llama_build.project import find_project
from llama_build.smoke.reference import TOKENS, Reference
from llama_loader.internal import record_of

NAME = find_project().name
_GENERATE = f"""
import sys, llama
with llama.Model(sys.argv[1], context=256, threads=1) as model:
    print(model.generate(sys.argv[2], max_tokens={TOKENS}, temperature=0), end="")
"""


def main() -> None:
    with_sdk = {"TOY_SDK": str(state("repository"))}

    print("1. v1.0.0, whose optional row fails to build, and whose upload fails", flush=True)
    run = release_run(tag("1.0.0"))
    github.plan_faults({3: "bad gateway", 6: "busy", 9: "revoked"})
    run.attempt({})
    statuses = [write["status"] for write in github.writes()]
    expect("it goes on after a 502 and a rate limit", statuses[2::3] == [502, 403, 401])
    (draft,) = github.releases()
    expect("half of it stays, as a draft", draft["draft"] and not published())

    print("   The failed jobs run again, and the upload to PyPI fails", flush=True)
    log = run.attempt({"PYPI_DROPS_CONNECTION": "1"}, keep_start=True)
    expect_out("v1.0.0", log, "its build failed")
    kept = [asset for asset in draft["assets"] if ".whl" in asset["name"]]
    (release,) = github.releases()
    expect("no wheel went up twice", bool(kept) and all(a in release["assets"] for a in kept))
    expect("PyPI lacks the core", not list(state("pypi").glob(f"{NAME}-*")))

    print("   They run once more, and now the optional row builds", flush=True)
    before, writes = published(), github.writes()
    run.attempt(with_sdk, keep_start=True)
    expect("the release is not written to", github.writes() == writes)
    expect("no published or pinned file has changed", before.items() <= published().items())
    expect("PyPI has exactly the published wheels", is_on_pypi())
    expect("the library set has the licences of its contents", has_licences("v1.0.0"))
    expect("the notes give the library set's level", "| cpu | run |" in notes("v1.0.0"))
    expect("the notes explain the row that is off", "a runner labelled cann" in notes("v1.0.0"))
    expect("pip installs it and generates", installs("pip", "cpu", "1.0.0"))
    expect("uv installs it and generates", installs("uv", "cpu", "1.0.0"))
    expect("the absent row's extra does not resolve", not installs("pip", "toy", "1.0.0"))

    print("2. v1.1.0, with that row required", flush=True)
    before, site = published(), hashes(state("served/pages"))
    log = release_run(tag("1.1.0", toy="required")).attempt({})
    expect("assemble refuses it for that row", "(toy on linux-x86_64)" in log)
    expect("nothing is published", (published(), hashes(state("served/pages"))) == (before, site))
    expect("not even a draft", github.writes() == writes)

    print("3. v1.1.0 again, with the row optional: it builds, and fails its smoke", flush=True)
    log = release_run(tag("1.1.0")).attempt({**with_sdk, "TOY_ABORTS": "1"})
    expect_out("v1.1.0", log, "its smoke failed")
    expect("the index has both versions", offered() == {"1.0.0 cpu", "1.1.0 cpu"})
    expect("no published or pinned file has changed", before.items() <= published().items())

    print("4. The row is added to v1.0.0, after the workflows have changed", flush=True)
    before = published()
    change_workflows()
    run = release_run("v1.0.0", add="linux-x86_64/toy")
    run.attempt(with_sdk)
    expect("the index has it", offered() == {"1.0.0 cpu", "1.0.0 toy", "1.1.0 cpu"})
    expect("no published or pinned file has changed", before.items() <= published().items())
    pinned = state("served/pages/requirements/1.0.0/linux-x86_64-toy.txt").read_text()
    expect("its vendor's wheel is linked", f"{PUBLIC_INDEX}toy-runtime/toy_runtime-" in pinned)
    expect("and not copied", not any("toy_runtime" in path.name for path in published()))

    print("   All of its jobs run again", flush=True)
    before, writes = published(), github.writes()
    log = run.attempt(with_sdk)
    expect("no job fails", "Job failed" not in log and "Wait until the index" in log)
    expect("nothing is written", (published(), github.writes()) == (before, writes))

    print("5. v1.2.0, in which every row works, and one of two small wheels", flush=True)
    before = published()
    add_small_wheels()
    release_run(tag("1.2.0", toy="required")).attempt(with_sdk)
    everything = {"1.0.0 cpu", "1.0.0 toy", "1.1.0 cpu", "1.2.0 cpu", "1.2.0 toy"}
    everything.add("1.2.0 toy-good")
    expect("the index has it, and remembers the addition", offered() == everything)
    expect("no published or pinned file has changed", before.items() <= published().items())
    expect("pip installs the added row and generates", installs("pip", "toy", "1.0.0"))
    expect("uv installs the newest and generates", installs("uv", "toy", "1.2.0"))
    expect("pip installs the small wheel and generates", installs("pip", "toy-good", "1.2.0"))
    expect("the notes explain the other", "| toy-bad | its build failed" in notes("v1.2.0"))
    ours = {path.name for path in state("served").rglob(f"{NAME}*.whl")}
    archives = {path.name for path in state("served").rglob("*-source.tar.gz")}
    expect(
        "exactly what is published is attested",
        set(os.listdir(state("attested"))) == ours | archives,
    )
    expect("PyPI has exactly the published wheels", is_on_pypi())
    print("The replay passed.")


def expect(what: str, holds: bool) -> None:
    if not holds:
        sys.exit(f"   FAILED: {what}. With --keep, the logs stay in {state('logs')}.")
    print(f"   ok: {what}", flush=True)


def expect_out(release: str, log: str, reason: str) -> None:
    expect("it is published", bool(github.published(release)))
    expect("without the row's wheel", not list(assets(release).glob("*_toy-*")))
    expect("the notes say why", f"| toy | {reason}" in notes(release))
    expect("so does the job summary", f"| toy | {reason}" in log)
    expect("so does the index's page", reason in state("served/pages/index.html").read_text())


def notes(release: str) -> str:
    return str((github.published(release) or {})["body"])


def is_on_pypi() -> bool:
    def by_name(folder: Path, pattern: str) -> dict[str, str]:
        return {path.name: record_of(path).sha256 for path in folder.rglob(pattern)}

    return by_name(state("pypi"), "*") == by_name(state("served"), f"{NAME}*.whl")


def has_licences(release: str) -> bool:
    """OpenSSL stands for all that is linked in."""
    (wheel,) = assets(release).glob("*_cpu-*.whl")
    metadata = message_from_bytes(wheel.with_suffix(".whl.metadata").read_bytes())
    with zipfile.ZipFile(wheel) as archive:
        texts = [archive.read(name) for name in archive.namelist() if "-info/licenses/" in name]
    has_text = any(b"END OF TERMS AND CONDITIONS" in text and b"Apache" in text for text in texts)
    return has_text and "Apache-2.0" in metadata["License-Expression"]


def hashes(*folders: Path) -> dict[Path, str]:
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: record_of(path).sha256 for path in files}


def published() -> dict[Path, str]:
    """The files that may never change once they are there."""
    served = (REPOSITORY, "pages/requirements", "pages/snippets")
    return hashes(*(state("served", name) for name in served), state("pypi"))


def offered() -> set[str]:
    """The version and backend of each requirements file."""
    files = state("served/pages/requirements").glob("*/*.txt")
    return {f"{path.parent.name} {path.stem.removeprefix('linux-x86_64-')}" for path in files}


def installs(installer: str, extra: str, version: str) -> bool:
    """Whether the index alone serves that extra. If it does, the reference text must follow."""
    reference = Reference(None)
    case, model = reference.cases(few=True)[0], reference.model(sys.byteorder)
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, symlinks=True)
        python, wanted = f"{folder}/bin/python", f"{NAME}[{extra}]=={version}"
        pip = ["pip", f"--python={python}", "install", "--no-compile"]
        words = pip if installer == "pip" else ["uv", "pip", "install", f"--python={python}"]
        command = [sys.executable, "-m", *words, "--quiet", f"--index-url={PAGES}/simple/", wanted]
        environment = user_environment() | {"LLAMA_NATIVES_CACHE": f"{folder}/cache"}
        if subprocess.call(command, env=environment):
            return False
        generate = [python, "-I", "-Wignore", "-c", _GENERATE, str(model), case["prompt"]]
        text = subprocess.check_output(generate, env=environment, text=True)
    expect(f"{case['prompt']!r} goes on with {case['text']!r}", text == case["text"])
    return True


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def _serve(folder: Path, url: str) -> None:
    handler = partial(_QuietHandler, directory=str(folder))
    server = ThreadingHTTPServer(("127.0.0.1", urlsplit(url).port or 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


if __name__ == "__main__":
    os.environ |= {"REPLAY_STATE": f"{sys.argv[1]}/state", "HF_HUB_OFFLINE": "1"}
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    _serve(state("served"), GITHUB)
    _serve(state("public"), PUBLIC_INDEX)
    main()
