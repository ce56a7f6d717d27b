"""imatrix, gguf-split, tokenize and tts: what they make, what they spare, and how tools fail."""

import json
import os
import shutil
import subprocess
import sys
import wave

import pytest

import llama
from support import tiny_audio
from support import tiny_models as tiny
from support.environments import run
from support.model_fixtures import cpu_model

FIRST = "part-00001-of-00003.gguf"
IMATRIX = "imatrix -m model.gguf -f text -c 32 -t 1 --chunks 2"
TTS = "tts -m speaker.gguf --mmproj voice.gguf -p Hello -n 16 -t 1"
SPLIT = "gguf-split --split-max-tensors 8 model.gguf part"


@pytest.fixture
def folder(tmp_path, tiny_model):
    shutil.copy(tiny_model, tmp_path / "model.gguf")
    for model, name in zip(tiny_audio.speaker(), ["speaker.gguf", "voice.gguf"], strict=True):
        model.write(tmp_path / name)
    (tmp_path / "text").write_text("word " * 40)
    return tmp_path


@pytest.fixture
def tool(folder):
    def run_line(line, *, blocks="unlimited", **options):
        limit = ["sh", "-c", f'ulimit -f {blocks} && exec "$@"', "sh"]
        return run(*limit, sys.executable, "-m", "llama", *line.split(), cwd=folder, **options)

    return run_line


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_imatrix_serves_quantize_and_is_replaced_only_by_a_whole_one(tool, folder):
    tool(IMATRIX)
    assert llama.inspect(folder / "imatrix.gguf").kind == "imatrix"
    tool("quantize --imatrix imatrix.gguf model.gguf small.gguf Q2_K_S")
    before = contents(folder)
    assert tool(IMATRIX, blocks=4, status=None).returncode
    assert contents(folder) == before
    tool(f"{IMATRIX} --chunks 3")
    assert {name for name, _ in contents(folder).items() - before.items()} == {"imatrix.gguf"}


def test_splitting_and_merging_keep_the_model(tool, folder):
    (folder / "part").mkdir()
    tool(SPLIT)
    (folder / "part").rmdir()
    before = contents(folder)
    merge = f"gguf-split --merge --delete-splits {FIRST} whole.gguf"
    # Upstream would by then have deleted the first part.
    assert tool(merge, blocks=len(before["model.gguf"]) // 700, status=None).returncode
    assert contents(folder) == before
    tool(merge)
    assert not list(folder.glob("part*"))
    with cpu_model(folder / "whole.gguf") as merged, cpu_model(folder / "model.gguf") as model:
        assert merged.score("Once", [" upon"]) == model.score("Once", [" upon"])


def test_tokenize_agrees_with_model(tool, tiny_model):
    with cpu_model(tiny_model, vocab_only=True) as model:
        expected = model.tokenize("héllo", add_special=True)
    assert json.loads(tool("tokenize -m model.gguf -p héllo --ids").stdout) == expected


def test_tts_writes_audio_and_replaces_it_only_by_a_whole_one(tool, folder):
    tool(TTS)
    with wave.open(str(folder / "output.wav")) as file:
        assert file.getnframes() > 1000
    before = contents(folder)
    assert tool(TTS, blocks=4, status=None).returncode
    assert contents(folder) == before


@pytest.mark.parametrize(
    "line",
    [
        f"{IMATRIX} -o model.gguf",
        f"{IMATRIX} -o speaker.gguf",
        f"{IMATRIX} --output-file text",
        f"{TTS} -o voice.gguf",
        f"{TTS} --tts-speaker-file output.wav",
        "gguf-split model-00001-of-00003.gguf model",
        "gguf-split --merge model-00001-of-00003.gguf model.gguf",
    ],
)
def test_an_output_that_would_destroy_a_file_is_refused(tool, folder, line):
    tiny.write_split(tiny.decoder(), folder)
    (folder / "output.wav").write_text("a voice")
    before = contents(folder)
    message = tool(line, status=1).stderr
    assert "would write over" in message or "already exists" in message
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("completion -m cut.gguf", "not within the file bounds"),
        ("serve -m cut.gguf --port 0", "not within the file bounds"),
        ("imatrix -m absent.gguf -f text", "No such file"),
        ("perplexity -m model.gguf -p short", "you need at least"),
        ("bench --nope", "--nope"),
        ("gguf-split --nope model.gguf part", "--nope"),
        ("quantize --pur model.gguf new.gguf Q8_0", "--pure"),
        (f"{IMATRIX} -o /dev/full", "failed to write"),
        (f"{IMATRIX} -o /dev/full --output-format dat", "No space left"),
        (f"{TTS} -o /dev/full", "failed to write /dev/full"),
    ],
)
def test_a_failure_ends_with_its_reason(folder, line, reason):
    os.truncate(shutil.copy(folder / "model.gguf", folder / "cut.gguf"), 100_000)
    command = [sys.executable, "-m", "llama", *line.split()]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run(command, cwd=folder, text=True, timeout=120, **streams)
    assert result.returncode == 1
    assert reason in result.stdout.strip().splitlines()[-1]
