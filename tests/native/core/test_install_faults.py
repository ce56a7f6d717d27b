"""Whatever goes wrong in `llama install`, it says so, and what worked before still works."""

import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from llama._install.wheels import unpack
from support.directory_fixtures import after_mounting
from support.environments import run
from support.faulty_hosts import faulty_hosts
from support.index_support import make_wheel
from support.install_fixtures import TAG, VERSION, contents, install


@pytest.fixture
def working(core_only, fake_release):
    """An environment with natives of an older version, which must come through unchanged."""
    unpack(next(fake_release.older.glob("*cpu*")), core_only.site_packages)
    before = contents(core_only)
    yield core_only
    assert contents(core_only) == before
    core_only.run("import llama; llama.load()")


@pytest.fixture
def hosts(fake_release, tmp_path, monkeypatch):
    """The index is at `url`."""
    monkeypatch.setenv("PIP_RETRIES", "0")
    (tmp_path / "site").symlink_to(fake_release.site)
    with faulty_hosts(tmp_path) as hosts:
        hosts.url = f"{hosts.urls['plain']}/site"
        yield hosts


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda stream, content: stream.write(content[:-1] + b"x"), "has the wrong SHA-256 hash"),
        (lambda stream, content: stream.write(content + b"x"), "a longer file"),
        (lambda stream, content: None, "ended early"),
        (404, "cannot be fetched"),
    ],
)
def test_a_bad_download(working, hosts, fault, words):
    hosts.expect(wheel=[fault] * 2)
    assert words in install(working, "--index", hosts.url, status=1)["error"]


def test_a_wheel_in_a_folder_must_match_its_own_manifest(working, fake_release, tmp_path):
    unpack(next(fake_release.wheels.glob("*cpu*")), tmp_path / "files")
    paths = (tmp_path / "files/llama_natives_cpu").iterdir()
    files = {f"llama_natives_cpu/{path.name}": path.read_bytes() for path in paths}
    files["llama_natives_cpu/libllama.so"] = files["llama_natives_cpu/libllama.so"][:-1] + b"x"
    wheel = make_wheel(tmp_path / "wheels", "llama-natives-cpu", VERSION, TAG, files=files)
    error = install(working, "--index", wheel.parent, status=1)["error"]
    assert "libllama.so does not have the SHA-256 that its manifest lists" in error
    wheel.write_bytes(wheel.read_bytes()[:5000])
    assert (
        f"{wheel.name} is damaged" in install(working, "--index", wheel.parent, status=1)["error"]
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_second_run_is_refused_and_the_next_continues_an_interrupted_one(
    core_only, hosts, number
):
    ended = threading.Event()

    def stall(stream, content):
        stream.write(content[:200_000])
        ended.wait(300)

    hosts.expect(wheel=[stall])
    # A shell that runs the tests in the background would leave SIGINT ignored.
    code = "import signal, sys; signal.signal(2, signal.default_int_handler)\n"
    code += "import llama.__main__; sys.exit(llama.__main__.main())"
    command = [core_only.python, "-c", code, "install", "--index", hosts.url]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=core_only.folder, **pipes) as first:
        try:
            while first.poll() is None and not any(
                path.stat().st_size for path in core_only.site_packages.glob(".*.part/*.whl")
            ):
                time.sleep(0.02)
            second = install(core_only, "--index", hosts.url, status=1)
        finally:
            first.send_signal(number)
            said = first.communicate()[1]
            ended.set()
    assert "Another `llama install` is at work" in second["error"]
    if number != signal.SIGKILL:
        assert (first.returncode, said[:19]) == (130, "llama: Interrupted.")
    install(core_only, "--index", hosts.url)
    assert [bool(each) for each in hosts.ranges()] == [False, True]
    assert not list(core_only.site_packages.glob(".*"))


# Upgrades the CPU and CUDA natives. At one of the swaps, it is killed or fails.
STOPPED = """
    import os, sys
    from llama.__main__ import main
    from llama._install import environment
    how, left, exchange = sys.argv[1], [int(sys.argv[2])], environment.exchange
    def stop(*paths):
        left[0] -= 1
        if left[0] == 0 and how == "fail":
            raise OSError(13, "Permission denied")
        exchange(*paths)
        if left[0] == 0:
            os.kill(os.getpid(), 9)
    environment.exchange = stop
    sys.exit(main(["install"]))
"""
SWAPS = 10


@pytest.mark.parametrize("swap", [1, 6, SWAPS - 1, SWAPS])
def test_a_killed_upgrade_loads_and_the_next_run_finishes_it(core_only, fake_release, swap):
    site = core_only.site_packages
    for wheel in fake_release.older.iterdir():
        unpack(wheel, site)
    (site / "~lama_natives_cpu").mkdir()
    env = fake_release.gpu() | {"LLAMA_NATIVES_INDEX": fake_release.site}
    core_only.run(STOPPED, "kill", swap, env=env, status=-9)
    core_only.run("import llama; llama.load()", env=env)

    assert install(core_only, env=env)["summary"] == "Models will run on NVIDIA Fake (cuda13)."
    assert not [*site.glob(".*"), *site.glob("~*"), *site.glob("*-0.0.1*")]
    assert len([*site.glob("llama_natives_*-info"), *site.glob("nvidia*-info")]) == 4
    assert len(list(site.glob("nvidia/cu13/lib/*"))) == 2


def test_a_swap_that_fails_undoes_those_before_it(working, fake_release):
    env = fake_release.gpu() | {"LLAMA_NATIVES_INDEX": fake_release.site}
    said = working.run(STOPPED, "fail", SWAPS - 1, env=env, status=1).stderr
    assert f"Nothing was installed into {working.site_packages}: Permission denied." in said


def test_a_full_disk(plain_environment, fake_release, tmp_path):
    """The file system has room for the older natives, and not for the new ones beside them."""
    (older,) = fake_release.older.glob("*cpu*")
    unpack(older, old := tmp_path / "old")
    files = [str(path.relative_to(old)) for path in old.rglob("*") if path.is_file()]
    (old / "export.json").write_text(json.dumps({"writer": "llama export", "files": files}))
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={older.stat().st_size * 3 // 2}", "none", disk]
    script = f"""
        "$0" -m llama install --index {fake_release.site} --dir {disk}/natives; echo "status $?"
        ls -A {disk}; LLAMA_NATIVES_DIR={disk}/natives "$0" -m llama doctor --verify
    """
    prefix = after_mounting(mount, ["cp", "-r", old, disk / "natives"])
    result = run(*prefix, "sh", "-c", script, plain_environment.python, cwd=tmp_path)
    assert "status 1\nnatives\ncore" in result.stdout
    assert f"Nothing was installed into {disk}/natives: No space left on device." in result.stderr


def test_an_externally_managed_python(plain_environment, fake_release, tmp_path):
    """Python runs outside any environment, with its folders redirected to one with the marker."""
    (tmp_path / "EXTERNALLY-MANAGED").write_text("[externally-managed]\n")
    code = f"""
import sys, sysconfig, llama.__main__
paths = dict.fromkeys(["stdlib", "platlib"], {str(tmp_path)!r})
sysconfig.get_path = lambda name, *_: paths[name]
sys.exit(llama.__main__.main(["install", "--index", {str(fake_release.site)!r}]))
"""
    env = {"PYTHONPATH": plain_environment.site_packages, "PIP_BREAK_SYSTEM_PACKAGES": ""}
    result = run(sys._base_executable, "-S", "-c", code, env=env, cwd=tmp_path, status=1)
    assert "This Python is externally managed" in result.stderr
    assert "--dir DIR" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["EXTERNALLY-MANAGED"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--index"),
        (["--index", "absent"], "is neither a folder nor an http or https address"),
        (["--index", "http://[oops"], "is neither a folder nor an http or https address"),
        (["vulcan"], "Did you mean vulkan?"),
        (["opencl"], "no opencl build exists for linux-x86_64"),
        (["--index", "{site}", "--dir", "{site}"], "holds files that no export wrote"),
    ],
)
def test_what_cannot_work_is_refused_before_any_download(
    plain_environment, fake_release, arguments, words
):
    arguments = [argument.format(site=fake_release.site) for argument in arguments]
    result = install(plain_environment, *arguments, status=1)
    assert (result["ok"], "Fetching" in result["said"]) == (False, False)
    assert words in result["error"]
