"""`llama-build smoke` on this machine's own wheels."""
# ruff: noqa: F811

import json
import zipfile

import pytest

from support.smoke_fixtures import smoke_checkout  # noqa: F401

RECORD = "docs/evidence/linux-x86_64.{}.json"


def smoke(checkout, backend, wheels, model, **options):
    return checkout.llama_build("smoke", backend, "--wheels", wheels, "--model", model, **options)


def test_the_library_set_runs_and_a_wrong_text_takes_nothing_away(
    smoke_checkout, wheels, smollm2, tiny_model
):
    result = smoke(smoke_checkout, "cpu", wheels, smollm2)
    assert result.stdout == "linux-x86_64 cpu run\n"
    assert "site-packages/llama_natives_cpu" in result.stderr
    assert "natives dír 模型/llama_natives_cpu" in result.stderr
    path = smoke_checkout.root / RECORD.format("cpu")
    record, page = path.read_text(), (smoke_checkout.root / "docs/using/backends.md").read_text()
    compiler = json.loads(record)["toolchain"][0]
    assert f"| linux-x86_64 | cpu | **run** | every variant | {compiler}," in page

    failure = smoke(smoke_checkout, "cpu", wheels, tiny_model, status=1)
    assert "the text is not the reference" in failure.stderr
    assert (failure.stdout, path.read_text()) == ("", record)


def test_a_module_without_a_device_is_only_built(smoke_checkout, wheels, smollm2):
    smoke_checkout.env |= dict.fromkeys(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"], "/nowhere.json")
    assert smoke(smoke_checkout, "vulkan", wheels, smollm2).stdout == "linux-x86_64 vulkan built\n"
    record = json.loads((smoke_checkout.root / RECORD.format("vulkan")).read_text())
    assert record["ran_on"] == []
    assert "no device" in record["limit"] or "libvulkan.so.1 was not found" in record["limit"]


def test_a_wheel_of_another_build_proves_nothing(smoke_checkout, wheels, smollm2):
    smoke_checkout.edit("recipes/upstream.toml", "abi_options = [", 'abi_options = ["GGML_RPC", ')
    result = smoke(smoke_checkout, "cpu", wheels, smollm2, status=1)
    assert "says nothing about this row: its build_id" in result.stderr


def test_a_wheel_of_another_recipe_proves_nothing(smoke_checkout, wheels, smollm2):
    smoke_checkout.edit(
        "recipes/backends/cpu.toml", "GGML_RPC_RDMA = false", "GGML_RPC_RDMA = true"
    )
    result = smoke(smoke_checkout, "cpu", wheels, smollm2, status=1)
    assert "says nothing about this row: its recipe_id" in result.stderr


@pytest.mark.parametrize(("damage", "expected"), [("extra", "stowaway"), ("cut", "is damaged")])
def test_a_bad_wheel_is_not_built(smoke_checkout, wheels, smollm2, tmp_path, damage, expected):
    (folder := tmp_path / "wheels").mkdir()
    (wheel,) = wheels.glob("llama_natives_cpu-*manylinux*x86_64.whl")
    content = wheel.read_bytes()
    (folder / wheel.name).write_bytes(content[:9000] if damage == "cut" else content)
    if damage == "extra":
        with zipfile.ZipFile(folder / wheel.name, "a") as archive:
            archive.writestr("llama_natives_cpu/stowaway.txt", "")
    assert expected in smoke(smoke_checkout, "cpu", folder, smollm2, status=1).stderr
    assert not (smoke_checkout.root / RECORD.format("cpu")).exists()
