"""The examples of docs/using/routes.md."""

import wave

import pytest

from llama._synthetic.random_model import RandomModel
from support import tiny_audio
from support import tiny_models as tiny
from support.how_to import Reader, lend

STEPS = ["adapters", "slots", "router", "routing", "transcription", "speech"]


@pytest.fixture
def reader(consumer, tiny_model, tmp_path):
    reader = Reader("routes", lend(consumer, "openai"), tmp_path, tiny_model, ports=[8080])
    reader.steps = dict(zip(STEPS, reader.steps, strict=True))
    return reader


def printed(reader, step):
    return reader.python(reader.steps[step]).stdout.splitlines()


def write_pair(folder, name, pair):
    pair[0].write(folder / f"{name}.gguf")
    pair[1].write(folder / f"mmproj-{name}.gguf")


def test_adapters(reader):
    adapter = RandomModel("llama")
    adapter.metadata |= {"general.type": "adapter", "adapter.type": "lora"}
    for half, shape in {"a": (tiny.WIDTH, 32), "b": (32, tiny.WIDTH)}.items():
        adapter.add_matrix(half, *shape, gain=4)
        name = f"blk.0.attn_output.weight.lora_{half}"
        adapter.tensors[name] = adapter.tensors.pop(f"{half}.weight")
    adapter.write(reader.folder / "support.gguf")
    listing, differs = printed(reader, "adapters")
    assert "support.gguf" in listing
    assert differs == "True"


def test_a_slot_outlives_its_server(reader):
    saved, reused, erased = map(int, printed(reader, "slots"))
    assert 100 < saved - 2 <= reused < erased


def test_the_router(reader, tiny_model):
    (reader.folder / "models/large").mkdir(parents=True)
    (reader.folder / "models/small.gguf").symlink_to(tiny_model)
    tiny.write_split(tiny.decoder(), reader.folder / "models/large")
    env = {"LLAMA_CACHE": reader.folder / "cache"}
    with reader.server(reader.steps["router"], reader.ports[8080], env) as router:
        lines = printed(reader, "routing")
        router.terminate()
        router.wait(60)
    states = "{'large': 'unloaded', 'small': 'loaded'}"
    assert lines == ["small", states, "{'success': True}", "{'success': True}"]


def test_transcription(reader):
    write_pair(reader.folder, "listener", tiny_audio.listener(tiny.reciter("a", "b")))
    (reader.folder / "question.wav").write_bytes(tiny_audio.recording())
    assert printed(reader, "transcription") == ["ab" * 32]


def test_speech(reader):
    write_pair(reader.folder, "speaker", tiny_audio.speaker())
    printed(reader, "speech")
    with wave.open(str(reader.folder / "hello.wav")) as file:
        assert file.getframerate() == 32000
        assert len(set(file.readframes(32000))) > 1
