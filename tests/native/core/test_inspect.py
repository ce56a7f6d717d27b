"""`llama.inspect` and `llama info`."""

import json
import os
import sys

import pytest

import llama
from llama.__main__ import main
from llama._inspect import info as info_module
from llama._inspect.memory import linux_limits
from llama._synthetic.gguf_writer import F16, F32, Tensor, write_gguf
from support import tiny_models as tiny
from support.model_fixtures import run_with_model
from support.tool_runs import run_tool


def with_head(*labels):
    model = tiny.encoder()
    del model.metadata["bert.pooling_type"]
    model.metadata["bert.classifier.output_labels"] = list(labels)
    weights = bytes(4 * tiny.WIDTH * len(labels))
    model.tensors["cls.output.weight"] = Tensor((tiny.WIDTH, len(labels)), F32, weights)
    return model


def test_the_facts_of_a_real_model(smollm2):
    info = llama.inspect(smollm2)
    assert (info.architecture, info.kind, info.type) == ("llama", "chat", "F16")
    assert (info.parameters, info.size) == (134_515_008, smollm2.stat().st_size)
    assert (info.trained_context, info.context, info.fits, info.problem) == (8192, 4096, True, None)


@pytest.mark.parametrize(
    ("make", "kind", "labels"),
    [
        (tiny.mixture_of_experts, "chat", ()),
        (lambda: tiny.decoder(chat_template=None), "text", ()),
        (tiny.encoder_decoder, "text", ()),
        (tiny.encoder, "embedding", ()),
        (lambda: with_head("score"), "reranker", ()),
        (lambda: with_head("bad", "good"), "classifier", ("bad", "good")),
    ],
)
def test_each_kind_of_model(make, kind, labels, tmp_path):
    info = llama.inspect(make().write(tmp_path / "modèle 1.gguf"))
    assert (info.kind, info.labels, info.problem, info.fits) == (kind, labels, None, True)


@pytest.mark.parametrize(("stated", "kind"), [("adapter", "adapter"), ("mmproj", "projector")])
def test_a_file_that_adds_to_a_model_needs_its_weights(stated, kind, tmp_path):
    metadata = {"general.architecture": "llama", "general.type": stated}
    tensors = {"a": Tensor((32, 4), F16, bytes(256))}
    info = llama.inspect(write_gguf(tmp_path / "a.gguf", metadata.items(), tensors.items()))
    assert (info.kind, info.type, info.memory, info.context) == (kind, "F16", 256, None)


def test_any_part_of_a_split_model_stands_for_all(tiny_model, tmp_path):
    tiny.write_split(tiny.decoder(), tmp_path)
    whole, split = llama.inspect(tiny_model), llama.inspect(tmp_path / "model-00002-of-00003.gguf")
    assert (split.parameters, split.memory) == (whole.parameters, whole.memory)
    (tmp_path / "model-00003-of-00003.gguf").unlink()
    with pytest.raises(FileNotFoundError, match="00003-of-00003"):
        llama.inspect(tmp_path / "model-00001-of-00003.gguf")


def test_a_context_stops_at_the_learned_positions(tiny_encoder):
    assert llama.inspect(tiny_encoder, context=100_000).context == 2048
    with pytest.raises(ValueError, match="context"):
        llama.inspect(tiny_encoder, context=0)


def test_it_does_not_fit_in_less_than_it_needs(tiny_model, monkeypatch):
    needed = llama.inspect(tiny_model).memory
    monkeypatch.setattr(info_module, "available_memory", lambda _: needed)
    assert llama.inspect(tiny_model).fits
    assert not llama.inspect(tiny_model, context=2**20).fits


def test_settings_for_the_tools_change_nothing(tiny_model, monkeypatch):
    usual = llama.inspect(tiny_model).memory
    monkeypatch.setenv("LLAMA_ARG_CACHE_TYPE_K", "f32")
    assert llama.inspect(tiny_model).memory == usual


def test_a_containers_limit_counts(tmp_path):
    files = {
        "proc/meminfo": "MemTotal:  9 kB\nMemAvailable:    8 kB\n",
        "proc/self/cgroup": "0::/pod/app\n",
        "proc/self/mountinfo": "1 2 0:3 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
        "sys/fs/cgroup/pod/app/memory.max": "max\n",
        "sys/fs/cgroup/pod/memory.max": "4096\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(linux_limits(tmp_path)) == [8192, 4096]


def test_an_unknown_architecture_is_described_and_does_not_fit(tmp_path, capsys):
    model = tiny.decoder()
    model.metadata["general.architecture"] = "future"
    assert main(["info", str(model.write(tmp_path / "a.gguf"))]) == 1
    assert "cannot load it: unknown model architecture: 'future'" in capsys.readouterr().out
    info = llama.inspect(tmp_path / "a.gguf")
    assert (info.architecture, info.memory, info.fits) == ("future", None, False)


@pytest.mark.parametrize(
    ("kept", "words"), [(0, "it is empty"), (100, "header of"), (-100, "is cut short")]
)
def test_a_damaged_file_is_named(kept, words, tiny_model, tmp_path, capsys):
    (path := tmp_path / "cut.gguf").write_bytes(tiny_model.read_bytes()[:kept])
    assert main(["info", str(path)]) == 1
    assert words in capsys.readouterr().err


def test_the_command_prints_text_or_json(tiny_model, capsys):
    assert main(["info", str(tiny_model), "--context", "256"]) == 0
    assert "with a context of 256 tokens\nfits            yes" in capsys.readouterr().out
    assert main(["info", str(tiny_model), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["memory"] == llama.inspect(tiny_model).memory


def test_a_bare_llama_prints_its_help(capsys):
    with pytest.raises(SystemExit, match="0"):
        main([])
    assert "llama serve -m model.gguf" in capsys.readouterr().out


_PEAK = """
import llama, re
with Model(path, context={context}, threads=1, gpu_layers=0, mmap=False) as model:
    model.{call}
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
print(llama.inspect(path, {context}).memory / peak)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc")
@pytest.mark.parametrize(
    ("model", "quantized", "context", "call"),
    [
        ("smollm2", "", 4096, "generate([5] * 64, max_tokens=1)"),
        ("smollm2", "Q4_0", 1024, "generate([5] * 512, max_tokens=1)"),
        ("minilm", "", 512, "embed(['a ' * 500])"),
    ],
)
def test_memory_over_the_measured_peak(model, quantized, context, call, request, tmp_path):
    path = request.getfixturevalue(model)
    if quantized:
        run_tool("quantize", path, path := tmp_path / "small.gguf", quantized)
    ratio = float(run_with_model(os.fspath(path), _PEAK.format(context=context, call=call)))
    print(f"{model} {quantized or 'F16'}, context {context}: {ratio:.2f}")
    assert 0.9 <= ratio <= 1.2
