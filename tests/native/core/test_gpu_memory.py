"""Models that are too large for a GPU: lavapipe, with a cap on what it hands out."""
# ruff: noqa: F811

import json
import re
import textwrap

import pytest

from llama._synthetic import random_model
from support import tiny_models as tiny
from support.environments import CHECKOUT, REFERENCE
from support.fake_modules import compile_library, rig  # noqa: F401
from support.vulkan_device import lavapipe  # noqa: F401

PRELUDE = """
import json, os, sys, warnings, llama
from pathlib import Path
path, said = sys.argv[1], []
warnings.simplefilter("always")
warnings.showwarning = lambda message, kind, *_: said.append(f"{kind.__name__}: {message}")

def cap(room, granted=None):
    '''In MiB. Upstream leaves 1,024 unused, and we hand out only 16 of those.'''
    granted = max(room + 16, 0) if granted is None else granted
    Path(os.environ["VULKAN_CAP"]).write_text(f"{(1024 + room) << 20} {granted << 20}")

def opened(kind=llama.Model, **options):
    return kind(path, **{"context": 256, "threads": 1, **options})

def text(model, prompt="Once"):
    return model.generate(prompt, max_tokens=4, temperature=0)

def error_of(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except llama.ModelError as error:
        return str(error)

def result(*values):
    print(json.dumps(values))
"""


@pytest.fixture
def capped(gpu_consumer, lavapipe, tmp_path):
    source = CHECKOUT / "tests/support/vulkan_cap.c"
    env = lavapipe | {"LLAMA_NATIVES_PROBE": "off", "VULKAN_CAP": tmp_path / "cap"}
    env["LD_PRELOAD"] = compile_library(tmp_path / "libcap.so", source, "-ldl")

    def run(path, program):
        source = PRELUDE + "cap(1024)\n" + textwrap.dedent(program)
        return json.loads(gpu_consumer.run(source, path, env=env).stdout)

    return run


@pytest.fixture(scope="module")
def eight_layers(tmp_path_factory):
    """Each has 3.5 MiB of weights."""
    model = random_model.decoder(layers=8, hidden=2048, embedding_gain=16)
    return model.write(tmp_path_factory.mktemp("models") / "eight.gguf")


def test_a_model_that_does_not_fit_gives_the_reference_text(capped, smollm2):
    program = f"""
        cap(100)
        refusal = error_of(opened, gpu_layers=-1)
        with opened() as model:
            answer = model.generate({REFERENCE[1]["prompt"]!r}, max_tokens=12, temperature=0)
            result(answer, model.gpu_layers, model.devices, said, refusal)
    """
    answer, layers, devices, (warning,), refusal = capped(smollm2, program)
    assert (answer, devices) == (REFERENCE[1]["text"], ["Vulkan0", "CPU"])
    assert 1 < layers < 31
    assert warning.startswith(f"NativesWarning: {smollm2} needs the CPU")
    assert f" {layers} of 31 layers fit" in warning
    assert f"why: {layers} of 31 layers fit" in refusal


def test_the_room_and_the_context_decide_how_many_layers_fit(capped, eight_layers):
    program = """
        outcomes = []
        for room, context in [(100, 256), (25, 256), (25, 4096), (-1000, 256)]:
            cap(room)
            said.clear()
            with opened(context=context) as model:
                outcomes.append([model.gpu_layers, model.devices, len(said)])
        result(*zip(*outcomes))
    """
    layers, devices, warnings = capped(eight_layers, program)
    assert 9 == layers[0] > layers[1] > layers[2] > layers[3] == 0
    assert devices == [["Vulkan0"], ["Vulkan0", "CPU"], ["Vulkan0", "CPU"], ["CPU"]]
    assert warnings == [0, 1, 1, 1]


def test_a_gpu_that_gets_no_layer_is_not_listed(capped, eight_layers):
    program = """
        os.environ["GGML_VK_VISIBLE_DEVICES"] = "0,0"
        outcomes = []
        for room in [100, 16, 11]:
            cap(room, 1024)
            with opened() as model:
                outcomes.append(" ".join(model.devices))
        result(*outcomes)
    """
    expected = ["Vulkan0 Vulkan1", "Vulkan0 Vulkan1 CPU", "Vulkan1 CPU"]
    assert capped(eight_layers, program) == expected


def test_experts_go_to_the_cpu_first(capped, tmp_path):
    program = """
        cap(20)
        with opened() as model, opened(gpu_layers=0) as other:
            result(model.gpu_layers, model.devices, text(model) == text(other), said)
    """
    path = tiny.mixture_of_experts(experts=16).write(tmp_path / "experts.gguf")
    *outcome, (warning,) = capped(path, program)
    assert outcome == [3, ["Vulkan0", "CPU"], True]
    assert re.search(r"3 of 3 layers fit .*, [12] of them with experts on the CPU", warning)


def test_the_server_fits_and_says_so_in_the_same_words(capped, eight_layers):
    program = """
        for room in [100, 25, -1000]:
            cap(room)
            opened(llama.Server, args=["--no-warmup"]).close()
            opened().close()
        with opened(llama.Server) as server, opened() as model:
            body = {"prompt": "Once " * 10, "n_predict": 4, "temperature": 0}
            is_right = server.request("/completion", body)["content"] == text(model, body["prompt"])
        result(said[:4], is_right, error_of(opened, llama.Server, gpu_layers=-1))
    """
    (served, own, served_none, own_none), is_right, refusal = capped(eight_layers, program)
    assert (served, served_none, is_right) == (own, own_none, True)
    assert " 0 of 9 layers fit" in served_none
    assert "leave gpu_layers out" in refusal


def test_models_that_open_at_once_do_not_count_on_the_same_memory(capped, eight_layers):
    program = """
        from concurrent.futures import ThreadPoolExecutor
        cap(50)
        models = list(ThreadPoolExecutor(3).map(lambda _: opened(), range(3)))
        result(*sorted(model.gpu_layers for model in models))
    """
    least, middle, most = capped(eight_layers, program)
    assert least <= middle < most == 9


def test_any_cap_gives_an_answer_or_an_error(capped, tiny_model):
    program = """
        errors = []
        for granted in range(100):
            cap(1024, granted)
            try:
                with opened() as model:
                    result(text(model) == text(opened(gpu_layers=0)), errors)
                    break
            except llama.ModelError as error:
                errors.append(str(error))
    """
    is_right, errors = capped(tiny_model, program)
    assert is_right
    assert [error for error in errors if "cannot be loaded" in error]
    assert [error for error in errors if "cannot be given a context" in error]


def test_memory_that_runs_out_in_a_call_is_an_error_and_the_model_recovers(capped, tiny_model):
    program = """
        expected, long = text(opened(gpu_layers=0)), "Once " * 30
        with opened() as model:
            cap(1024, 0)
            errors = [error_of(text, model, long) for _ in range(2)]
            errors += [error_of(model.embed, ["a"]), error_of(model.score, "a", ["b"])]
            cap(1024)
            result(text(model) == expected, errors)
    """
    is_right, errors = capped(tiny_model, program)
    assert is_right
    assert "failed to compute" in errors[0]
    assert all("if memory is short" in error for error in errors)


def test_a_backend_that_aborts_in_mid_answer_as_cuda_does(rig, tiny_model):
    full = rig.add("fake").state / "full"
    program = f"""
with opened() as model:
    expected, stream = text(model), model.stream("Once", temperature=0)
    next(stream)
    Path({str(full)!r}).touch()
    errors = [error_of(list, stream), error_of(model.embed, ["a"])]
    errors.append(error_of(model.generate_many, ["a", "b"]))
    Path({str(full)!r}).unlink()
    result(text(model) == expected, errors)
"""
    output = rig.environment.run(PRELUDE + program, tiny_model, env=rig.env).stdout
    is_right, errors = json.loads(output)
    assert is_right
    assert all("why: CUDA error: out of memory" in error for error in errors)


def test_every_kind_of_model_opens_with_and_without_our_interface(capped, tmp_path):
    for kind in (tiny.encoder, tiny.encoder_decoder, tiny.recurrent):
        kind().write(tmp_path / f"{kind.__name__}.gguf")
    tiny.write_split(tiny.decoder(), tmp_path)
    (tmp_path / "cut.gguf").write_bytes((tmp_path / "encoder.gguf").read_bytes()[:20_000])
    program = """
        from llama._model.compute import contexts
        from llama._model.load import fitting
        folder = Path(path)
        files = [*folder.glob("[er]*r*.gguf"), *folder.glob("*-00001-of-*")]

        def devices(room):
            cap(room, 1024)
            return [llama.Model(file, threads=1, context=256).devices for file in files]

        outcomes = [devices(1024), devices(0), error_of(llama.Model, folder / "cut.gguf")]
        fitting._fit.__name__ = contexts._process_on_gpu.__name__ = "llama_private_absent"
        result(*outcomes, devices(0), bool(text(llama.Model(files[-1], threads=1, context=256))))
    """
    roomy, full, damaged, unpatched, answers = capped(tmp_path, program)
    assert (roomy, full) == ([["Vulkan0"]] * 4, [["CPU"]] * 4)
    assert "cut.gguf cannot be loaded" in damaged
    assert (unpatched, answers) == (roomy, True)
