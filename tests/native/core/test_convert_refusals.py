"""What `llama convert` does before it needs torch. tests/slow converts."""

import os
import zipfile

import pytest

from llama.__main__ import main
from llama._convert import conversion, packages
from llama_build.project import find_project
from llama_loader.internal import Launcher

pytestmark = pytest.mark.usefixtures("_in_an_empty_folder")


@pytest.fixture
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(conversion, "check_packages", lambda: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_the_library_set_has_the_patched_converter_and_what_it_reads(upstream_source):
    with zipfile.ZipFile(Launcher.from_settings().converter_path()) as archive:
        shipped = {name: archive.read(name) for name in archive.namelist()}
    assert all(data == (upstream_source / name).read_bytes() for name, data in shipped.items())
    assert shipped.keys() >= {
        "convert_hf_to_gguf.py",
        "convert_lora_to_gguf.py",
        "conversion/bert.py",
        "gguf-py/LICENSE",
        "gguf-py/gguf/constants.py",
        "models/ggml-vocab-gpt-neox.gguf",
        "models/ggml-vocab-llama-spm.gguf",
        "models/templates/llama-cpp-rwkv-world.jinja",
    }


def test_without_the_extra_it_names_each_package(cpu_environment):
    extra = find_project().metadata.table("optional-dependencies").texts("convert")
    assert list(packages.REQUIREMENTS) == list(extra)
    message = cpu_environment.llama("convert", "user/model", status=1).stderr
    assert "pip install " + " ".join(f'"{each}"' for each in extra) in message


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        ({"m.gguf": "GGUF"}, ["user/m"], "--out m.gguf replaces it"),
        ({"mmproj-m-Q8_0.gguf": "GGUF"}, ["user/m@v2", "--type", "q8_0"], "it exists"),
        ({"m/model.safetensors": "w"}, ["m", "--out", "m/model.safetensors"], "not a GGUF file"),
        ({}, ["user/m", "--out", "absent/m.gguf"], "cannot be written"),
        ({}, ["./absent"], "There is no folder ./absent"),
        ({}, ["user/absent"], "no folder here, and cannot be fetched from the hub"),
        ({"m.bin": "w"}, ["m.bin"], "is a file, not a checkpoint's folder"),
        ({"m/config.json": "{"}, ["m"], "config.json is not a JSON object"),
        ({"m/config.json": "{}"}, ["m", "--merge"], "is no PEFT adapter"),
        ({"m/adapter_config.json": "{}"}, ["m", "--type", "Q4_0"], "add --merge"),
    ],
)
def test_a_refusal_changes_nothing(files, arguments, words, tmp_path, capfd):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    before = sorted(os.listdir())
    assert main(["convert", *arguments]) == 1
    assert words in capfd.readouterr().err
    assert sorted(os.listdir()) == before
    assert {name: (tmp_path / name).read_text() for name in files} == files


@pytest.mark.parametrize("arguments", [["m", "--type", "Q9"], [""], ["m", "--out", ""]])
def test_wrong_usage(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["convert", *arguments])
