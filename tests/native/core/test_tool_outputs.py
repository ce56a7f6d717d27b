"""No tool destroys one of its inputs, or an earlier output when it fails."""

import os
import shutil
import signal
import subprocess

import pytest

from llama._server.staged_run import _has_all_logits
from support import tiny_models as tiny
from support.model_fixtures import cpu_model

FIRST, SECOND = "model-00001-of-00003.gguf", "model-00002-of-00003.gguf"
PERPLEXITY = "perplexity -m model.gguf -c 32 -t 1 --chunks 2 --save-all-logits old"
COMPLETION = (
    "completion -m model.gguf -c 256 -t 1 -n 1 -no-cnv --prompt-cache-all --prompt-cache old -p"
)


@pytest.fixture
def folder(tmp_path, tiny_model):
    shutil.copy(tiny_model, tmp_path / "model.gguf")
    tiny.write_split(tiny.decoder(), tmp_path)
    (tmp_path / "link.gguf").symlink_to("model.gguf")
    (tmp_path / "text").write_text("word " * 40)
    (tmp_path / "old").write_text("an earlier result")
    return tmp_path


@pytest.fixture
def tool(cpu_environment, folder):
    return lambda line, **options: cpu_environment.llama(*line.split(), cwd=folder, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        f"quantize --keep-split {FIRST} model.gguf Q8_0",
        f"quantize {FIRST} {SECOND} Q8_0",
        "quantize model.gguf link.gguf Q8_0",
        "quantize --imatrix old model.gguf old Q8_0",
        "perplexity -m model.gguf -f text --kl-divergence-base text",
        "client -m model.gguf -f text -o ./text",
        "completion -m model.gguf --log_file link.gguf",
        f"serve -m model.gguf --log-file {SECOND}",
    ],
)
def test_an_output_that_is_an_input_is_refused(tool, folder, line):
    before = contents(folder)
    assert "would write over" in tool(line, status=1, timeout=60).stderr
    assert contents(folder) == before


def with_small_disk(environment, line):
    limit = ["sh", "-c", 'ulimit -f 32 && exec "$@"', "sh"]
    return [*limit, environment.folder / "bin/llama", *line.split()]


@pytest.mark.parametrize("line", ["quantize model.gguf old Q8_0", f"{PERPLEXITY} -f text"])
def test_an_earlier_output_survives_a_failure(cpu_environment, folder, line):
    before = contents(folder)
    assert subprocess.call(with_small_disk(cpu_environment, line), cwd=folder) != 0
    assert contents(folder) == before


def test_logits_are_replaced_only_by_whole_ones(tool, folder):
    before = contents(folder)
    assert "you need at least" in tool(f"{PERPLEXITY} -p short", status=1).stderr
    assert contents(folder) == before
    tool(f"{PERPLEXITY} -f text")
    assert "KL Divergence" in tool(f"{PERPLEXITY} -f text --kl-divergence").stdout
    assert _has_all_logits(folder / "old")
    os.truncate(folder / "old", 5000)  # as a full disk leaves it, with status 0
    assert not _has_all_logits(folder / "old")


def test_a_prompt_cache_is_read_renewed_and_survives_a_failure(cpu_environment, tool, folder):
    (folder / "old").unlink()
    tool(f"{COMPLETION} abcdefgh")
    before = contents(folder)
    longer = f"{COMPLETION} abcd{'z' * 60}"
    assert subprocess.call(with_small_disk(cpu_environment, longer), cwd=folder) != 0
    assert contents(folder) == before
    assert "loaded a session" in tool(longer).stderr
    assert len(contents(folder)["old"]) > len(before["old"])


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("--output-tensor-type f16 model.gguf new.gguf Q4_0 1", ["new.gguf"]),
        ("model.gguf q4_0 1", ["ggml-model-Q4_0.gguf"]),
        ("--pure model.gguf 7", ["ggml-model-Q8_0.gguf"]),
        (f"--keep-split {FIRST} new Q8_0", [f"new-0000{n}-of-00003.gguf" for n in (1, 2, 3)]),
        ("--dry-run model.gguf new.gguf Q8_0", []),
        (f"model.gguf {os.devnull} Q8_0", []),
    ],
)
def test_quantize_writes_what_it_is_asked_for_and_nothing_else(tool, folder, line, written):
    before = set(contents(folder))
    tool(f"quantize {line}")
    assert sorted(set(contents(folder)) - before) == written
    for name in written[:1]:
        assert (folder / name).stat().st_size < (folder / "model.gguf").stat().st_size
        cpu_model(folder / name).close()


def test_an_output_keeps_its_link_and_its_permissions(tool, folder):
    (folder / "old").chmod(0o600)
    (folder / "to-old").symlink_to("old")
    tool("quantize model.gguf to-old Q8_0")
    assert (folder / "to-old").is_symlink()
    assert (contents(folder)["old"][:4], (folder / "old").stat().st_mode & 0o777) == (
        b"GGUF",
        0o600,
    )


def test_a_signal_reaches_the_tool_and_leaves_nothing_behind(cpu_environment, folder):
    before = contents(folder)
    os.mkfifo(pipe := folder / "pipe")
    command = [cpu_environment.folder / "bin/llama", *f"{PERPLEXITY} -f pipe".split()]
    # Opening the pipe waits until the tool reads it.
    with subprocess.Popen(command, cwd=folder) as process, pipe.open("w"):
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    pipe.unlink()
    assert contents(folder) == before
