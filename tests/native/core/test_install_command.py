# ruff: noqa: F811
"""`llama install`, `install()` and `recommend()`, with real libraries and installers."""

import hashlib
import json
import re
import shutil

import pytest

from llama_build.index.listing import RowStatus
from support.directory_fixtures import named
from support.environments import backend, run
from support.how_to import CHAT, Reader, lend
from support.index_consumers import Consumer, blocks
from support.index_support import index, make_wheel, serve
from support.install_fixtures import (
    NEW_DRIVER,
    OLD_DRIVER,
    TAG,
    VERSION,
    contents,
    fetched,
    install,
    reasons,
)
from support.vulkan_device import lavapipe  # noqa: F401

RECOMMEND = "import llama; print(*llama.recommend())"


@pytest.fixture(scope="module")
def real_site(wheels, tmp_path_factory):
    """An index of the built wheels, unchanged."""
    site = tmp_path_factory.mktemp("real") / "site"
    index(wheels, site, allow_local=True)
    return site


def test_with_no_gpu_it_takes_the_cpu_and_then_has_nothing_to_do(core_only, fake_release):
    with serve(fake_release.site) as server:
        lines = core_only.llama("install", "--index", server.url).stdout.splitlines()
        (wheel,) = fake_release.wheels.glob("llama_natives_cpu-*")
        assert server.requests == ["/wheels.json", f"/files/{wheel.name}"]
    assert "Choosing cpu: this machine has no GPU" in lines
    assert f"Fetching {wheel.stat().st_size / 1e6:.1f} MB:" in lines
    assert lines[-1] == "Models will run on the CPU (variant x64)."
    (installer,) = core_only.site_packages.glob("llama_natives_cpu-*/INSTALLER")
    assert installer.read_text() == "llama\n"
    report = core_only.diagnose()
    assert (report["ok"], report["gpu"]) == (True, "this machine has no GPU")

    before = contents(core_only)
    again = install(core_only)
    assert (again["ok"], again["backends"], again["files"]) == (True, ["cpu"], [])
    assert contents(core_only) == before
    core_only.pip("uninstall", "--yes", "llama-natives-cpu")
    assert not list(core_only.site_packages.glob("*llama_natives*"))


def test_lavapipe_is_never_recommended_and_computes_when_named(
    core_only, real_site, lavapipe, tiny_model
):
    with serve(real_site) as server:
        env = lavapipe | {"LLAMA_NATIVES_INDEX": server.url}
        assert "software device" in reasons(install(core_only, "--dry-run", env=env))["vulkan"]
        result = install(core_only, "vulkan", env=env)
    assert (result["backends"], fetched(result)) == (["vulkan", "cpu"], ["cpu", "vulkan"])
    assert re.fullmatch(r"Models will run on llvmpipe .* \(vulkan\)\.", result["summary"])
    code = "import llama, sys; print(llama.Model(sys.argv[1], context=64, threads=1).devices)"
    assert "Vulkan0" in core_only.run(code, tiny_model, env=lavapipe).stdout


@pytest.mark.parametrize(
    ("described", "hidden", "expected"),
    [
        (NEW_DRIVER, {}, "cuda13 cpu"),
        ("535.104.05 12020 6 1", {}, "cuda12 cpu"),
        (NEW_DRIVER, {"CUDA_VISIBLE_DEVICES": ""}, "cpu"),
        ("crash", {}, "cpu"),
    ],
)
def test_recommend_asks_the_driver_in_a_child(
    plain_environment, fake_release, described, hidden, expected
):
    code = RECOMMEND + "; assert 'libcuda' not in open('/proc/self/maps').read()"
    assert (
        plain_environment.run(code, env=fake_release.gpu(described) | hidden).stdout
        == f"{expected}\n"
    )


def test_a_dry_run_lists_the_files_and_changes_nothing(core_only, fake_release):
    before = contents(core_only)
    result = install(
        core_only, "--dry-run", "--index", fake_release.site, env=fake_release.gpu(OLD_DRIVER)
    )
    assert result["backends"] == ["cuda12", "cpu"]
    assert reasons(result)["cuda13"] == "driver 570 is older than 580"
    assert fetched(result) == ["cpu", "cuda12"]
    for file in result["files"]:
        content = (fake_release.wheels / file["name"]).read_bytes()
        assert (file["size"], file["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    assert contents(core_only) == before


def test_doctor_gives_the_command_for_a_gpu_that_nothing_can_use(core_only, fake_release):
    env = fake_release.gpu() | {
        "LLAMA_NATIVES_INDEX": fake_release.wheels,
        "LLAMA_NATIVES_REQUIRE": "gpu",
    }
    assert re.search(r"fix: +llama install\n", core_only.diagnose(env=env)["problems"][0])
    install(core_only, "cpu", env=env)
    report = core_only.diagnose(env=env)
    assert report["gpu"] == "nothing installed can use NVIDIA Fake"
    assert "run `llama install`" in report["problems"][0]
    assert report["notes"] == [
        "cuda13 is not installed. It drives NVIDIA Fake.\n  fix: llama install"
    ]

    make_wheel(core_only.folder / "torch", "nvidia-cublas", "13.0", TAG)
    core_only.pip("install", "--no-index", *(core_only.folder / "torch").iterdir())
    assert fetched(install(core_only, env=env)) == ["cuda13", "nvidia_cuda_runtime"]
    assert (core_only.site_packages / "nvidia_cublas-13.0.dist-info").exists()
    report = core_only.diagnose(env=env)
    assert (report["ok"], report["gpu"], report["notes"]) == (True, "in use: NVIDIA Fake", [])


def test_a_vendors_wheel_that_another_package_needs_is_not_replaced(core_only, fake_release):
    for name, lines in {"nvidia_cublas": "", "torch": "Requires-Dist: nvidia-cublas==12.0"}.items():
        (folder := core_only.site_packages / f"{name}-12.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 12.0\n{lines}\n")
    result = install(core_only, "--dry-run", "--index", fake_release.site, env=fake_release.gpu())
    assert result["backends"] == ["cuda12", "cpu"]
    assert "torch 12.0 needs nvidia-cublas==12.0" in reasons(result)["cuda13"]


@pytest.mark.parametrize("sync", ["uv sync", "poetry sync --no-root"])
def test_natives_survive_the_sync_of_a_project(fake_release, tmp_path, sync):
    with serve(fake_release.site) as server:
        consumer = Consumer(tmp_path, server.url, f"{server.url}simple/")
        project = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.10"\n'
        consumer.project(f'{project}dependencies = ["llama"]\n')
        (consumer.site_packages / "pip").unlink()
        install = f"llama install --index {server.url}"
        said = consumer.sh(f"{sync}\n{install}\n{sync}\n{install}", env=fake_release.gpu())
    assert "Nothing to install" in said
    assert said.endswith("Models will run on NVIDIA Fake (cuda13).\n")
    assert (consumer.site_packages / "nvidia/cu13/lib/nvidia-cublas.txt").exists()


def test_a_vendors_data_and_scripts_go_where_pip_puts_them(core_only, fake_release, tmp_path):
    wheels = shutil.copytree(fake_release.wheels, tmp_path / "wheels")

    def release(version, library):
        entry = "[console_scripts]\nvendor-tool = platform:system\n"
        files = {f"nvidia_cublas-{version}.data/data/lib/{library}": ""}
        files[f"nvidia_cublas-{version}.dist-info/entry_points.txt"] = entry
        return make_wheel(wheels, "nvidia-cublas", version, TAG, files=files)

    core_only.pip("install", "--no-index", release("12.0", "libold.so"))
    release("13.9", "libnew.so")
    install(core_only, "cuda13", "--index", wheels, env=fake_release.gpu())
    assert [path.name for path in core_only.folder.glob("lib/*.so")] == ["libnew.so"]
    assert "Linux" in run(core_only.folder / "bin/vendor-tool", status=1).stderr
    core_only.pip("uninstall", "--yes", "nvidia-cublas")
    left = ("lib/*.so", "bin/vendor-tool", "lib/*/site-packages/nvidia_cublas*")
    assert not [path for pattern in left for path in core_only.folder.glob(pattern)]


def test_a_backend_that_miscomputes_gives_way_unless_it_is_named(core_only, fake_release):
    fake_release.fakes["cuda13"].does("miscompute")
    env = fake_release.gpu() | {"LLAMA_NATIVES_INDEX": fake_release.site}
    result = install(core_only, env=env)
    assert (result["backends"], fetched(result)) == (["cuda12", "cpu"], ["cpu", "cuda12"])
    assert "Skipping cuda13: CUDA0 (NVIDIA Fake) computed a transformer wrongly" in result["said"]
    assert result["said"].endswith("Models will run on NVIDIA Fake (cuda12).\n")
    assert not [*core_only.site_packages.glob("*cuda13*"), *core_only.site_packages.glob("nvidia*")]

    again = install(core_only, env=env)
    assert "Fetching" not in again["said"]
    assert "it failed here before" in reasons(again)["cuda13"]

    insisted = install(core_only, "cuda13", env=env, status=1)
    assert (insisted["ok"], insisted["backends"]) == (False, ["cuda13", "cpu"])
    assert "cuda13 is installed, but does not compute here" in insisted["error"]
    assert backend(core_only.diagnose(env=env), "cuda12")["status"] == "loaded"


def test_a_row_that_the_release_lacks(core_only, fake_release, tmp_path):
    shutil.copytree(
        fake_release.wheels, tmp_path / "wheels", ignore=shutil.ignore_patterns("*cuda13*")
    )
    absent = RowStatus(VERSION, "linux-x86_64", "cuda13", reason="its build failed")
    index(tmp_path / "wheels", tmp_path / "site", rows=[absent])
    env = fake_release.gpu() | {"LLAMA_NATIVES_INDEX": tmp_path / "site"}
    result = install(core_only, "--dry-run", env=env)
    assert result["backends"] == ["cuda12", "cpu"]
    words = f"has no llama-natives-cuda13 {VERSION} for linux-x86_64 (its build failed)"
    assert words in reasons(result)["cuda13"]
    assert words in install(core_only, "cuda13", env=env, status=1)["error"]
    assert not list(core_only.site_packages.glob("llama_natives_*"))


def test_outdated_and_damaged_natives_are_brought_level(core_only, fake_release):
    core_only.pip("install", "--no-index", "--no-deps", *fake_release.older.iterdir())
    assert "cuda13" in fetched(install(core_only, "--index", fake_release.wheels))
    versions = {
        path.name.split("-")[1] for path in core_only.site_packages.glob("llama_natives*-info")
    }
    assert versions == {f"{VERSION}.dist"}

    library = core_only.site_packages / "llama_natives_cpu/libllama.so"
    library.write_bytes(library.read_bytes()[:-1] + b"x")
    assert fetched(install(core_only, "--index", fake_release.wheels)) == ["cpu"]
    assert core_only.llama("doctor", "--verify").returncode == 0


def test_a_directory_needs_no_installer_and_works_elsewhere(
    plain_environment, fake_release, tmp_path
):
    code = """
        import json, sys, llama
        from concurrent.futures import ThreadPoolExecutor
        index, place, *names = sys.argv[1:]
        with ThreadPoolExecutor() as pool:
            call = pool.submit(llama.install, names, index=index, directory=place)
        print(json.dumps(call.result()))
    """

    def write(*backends):
        place = tmp_path / "new" / "natives"
        process = plain_environment.run(code, fake_release.site, place, *backends, env={"PATH": ""})
        return fetched(json.loads(process.stdout))

    assert write("cuda13") == ["cpu", "cuda13", "nvidia_cublas", "nvidia_cuda_runtime"]
    assert write("CUDA12") == ["cuda12"]
    assert write("cuda13", "cuda12") == []
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["natives"]
    moved = (tmp_path / "new/natives").rename(tmp_path / "moved")
    assert (moved / "nvidia/cu13/lib/nvidia-cublas.txt").exists()
    report = plain_environment.diagnose(env=named(moved))
    assert [each["status"] for each in report["backends"]] == ["loaded", "superseded"]
    assert not list(plain_environment.site_packages.glob("llama_natives_*"))


def test_the_manual_and_the_how_to(new_environment, real_site, smollm2, tmp_path):
    environment = lend(new_environment(), "pip")
    reader = Reader("any-gpu", environment, tmp_path, smollm2)
    library, application, bundle = reader.steps
    core, _ = blocks("install-command", "sh")[0].splitlines()
    env = {
        "HOME": tmp_path,
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_FIND_LINKS": "",
        "PIP_EXTRA_INDEX_URL": "",
    }
    with serve(real_site) as server:

        def here(text):
            return text.replace("https://example.org/wheels", server.url.rstrip("/"))

        (tmp_path / "app.py").write_text(here((tmp_path / "app.py").read_text()))
        reader.shell(here(core), env)
        assert "llama install" in reader.shell("python capital.py", env, status=1).stderr
        for commands in (application, bundle, library):
            assert reader.shell(here(commands), env).stdout.splitlines()[-1] == CHAT["text"]
