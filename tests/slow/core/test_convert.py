"""`llama convert`, beside transformers and PEFT. Each run imports torch, which takes seconds."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

import llama
from support import checkpoints
from support.checkpoints import (
    PROMPTS,
    SMOLLM2,
    TOKENS,
    convert,
    edited_copy,
    greedy_texts,
    opened,
    with_adapter,
)
from support.processes import alive, descendants, eventually
from support.tool_runs import served

pytestmark = [checkpoints.needs_torch, pytest.mark.filterwarnings("ignore")]


def our_texts(path, *options):
    with served(path, "-c", 256, "-ctk", "f32", "-ctv", "f32", "-fa", "off", *options) as post:
        settings = {"n_predict": TOKENS, "temperature": 0}
        return [post("/completion", prompt=each, **settings)[1]["content"] for each in PROMPTS]


def refused(folder, *arguments, **options):
    """The message. An earlier output must be as it was, with nothing beside it."""
    (out := folder / "out").mkdir()
    (out / "model.gguf").write_bytes(b"GGUF earlier")
    result = convert(*arguments, "--out", out / "model.gguf", status=1, **options)
    assert "Traceback" not in result.stderr
    assert {path.name: path.read_bytes() for path in out.iterdir()} == {
        "model.gguf": b"GGUF earlier"
    }
    return result.stderr.rpartition("llama: ")[2]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return checkpoints.small_llama(tmp_path_factory.mktemp("checkpoints") / "mon modèle")


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    assert (
        convert(SMOLLM2, "--type", "f16", cwd=folder).stdout == "SmolLM2-135M-Instruct-F16.gguf\n"
    )
    (path,) = folder.iterdir()
    return path


def test_measure_a_checkpoint_gives_the_text_of_transformers(converted):
    assert our_texts(converted) == greedy_texts(opened(SMOLLM2))
    assert llama.inspect(converted).name == "SmolLM2-135M-Instruct"


def test_measure_scores_are_those_of_transformers(converted):
    import torch
    from transformers import AutoTokenizer

    theirs, tokenizer = opened(SMOLLM2), AutoTokenizer.from_pretrained(SMOLLM2)
    questions = ["What is the capital of France?", "Name three colours.", "Why is the sky blue?"]
    endings = [" Paris", " I do not know.", " Red, green and blue, if you ask the keeper."]
    chats = [[{"role": "user", "content": each}] for each in questions]
    laid_out = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
    with llama.Model(converted, gpu_layers=0) as model:
        for prompt, text in zip(questions + chats, questions + laid_out, strict=True):
            for ending, ours in zip(endings, model.score(prompt, endings), strict=True):
                first, more = tokenizer.encode(text), tokenizer.encode(ending)
                rows = theirs(torch.tensor([first + more])).logits[0, len(first) - 1 : -1]
                expected = rows.log_softmax(-1)[range(len(more)), more].sum().item()
                assert ours == pytest.approx(expected, abs=0.05 * len(more))


def test_measure_an_adapter_gives_the_text_of_peft_alone_and_merged(converted, tmp_path):
    scales = {"use_rslora": True, "rank_pattern": {"v_proj": 8}, "alpha_pattern": {"up_proj": 2}}
    expected = greedy_texts(with_adapter(SMOLLM2, tmp_path / "tuned", **scales))
    assert expected != our_texts(converted)
    convert("tuned", cwd=tmp_path)
    assert llama.inspect(tmp_path / "tuned.gguf").kind == "adapter"
    assert our_texts(converted, "--lora", tmp_path / "tuned.gguf") == expected
    with llama.Model(converted, adapters={"tuned": tmp_path / "tuned.gguf"}) as model:
        options = {"max_tokens": TOKENS, "temperature": 0, "adapter": "tuned"}
        assert model.generate_many(PROMPTS, **options) == expected
    convert("tuned", "--merge", cwd=tmp_path)
    assert our_texts(tmp_path / "tuned-merged.gguf") == expected


@pytest.mark.parametrize("family", ["distilbert", "bert with unnamed labels"])
def test_measure_a_classifier_gives_the_probabilities_of_transformers(family, tmp_path):
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    source = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    if family != "distilbert":
        base, source = "sentence-transformers/all-MiniLM-L6-v2", tmp_path / "trained"
        torch.manual_seed(0)
        model = AutoModelForSequenceClassification.from_pretrained(base)
        torch.nn.init.normal_(model.classifier.weight)
        model.save_pretrained(source)
        AutoTokenizer.from_pretrained(base).save_pretrained(source)
    texts = ["A joy to watch.", "Dull and far too long.", "It has its moments, but few.", "A film."]
    model = AutoModelForSequenceClassification.from_pretrained(source)
    inputs = AutoTokenizer.from_pretrained(source)(texts, padding=True, return_tensors="pt")
    rows = model(inputs.input_ids, inputs.attention_mask).logits.softmax(-1).tolist()
    convert(source, "--out", path := tmp_path / "classifier.gguf")
    assert llama.inspect(path).kind == "classifier"
    with llama.Model(path) as ours:
        for got, row in zip(ours.classify(texts), rows, strict=True):
            expected = {model.config.id2label[n]: value for n, value in enumerate(row)}
            assert got == pytest.approx(expected, abs=0.01)


def test_a_merge_follows_gpt2s_layout_and_prefix(tmp_path):
    base = "openai-community/gpt2"
    expected = greedy_texts(with_adapter(base, tmp_path / "tuned", spread=0.05), base)
    assert expected != greedy_texts(opened(base), base)
    convert("tuned", "--merge", "--type", "F32", "--out", "merged.gguf", cwd=tmp_path)
    assert our_texts(tmp_path / "merged.gguf") == expected


def test_an_adapter_of_the_embeddings(small, tmp_path):
    layers = {"target_modules": ["embed_tokens", "lm_head"], "spread": 0.2}
    expected = greedy_texts(with_adapter(small, tmp_path / "tuned", **layers))
    assert expected != greedy_texts(opened(small))
    convert(small, "--type", "F32", "--out", "base.gguf", cwd=tmp_path)
    convert("tuned", cwd=tmp_path)
    assert our_texts(tmp_path / "base.gguf", "--lora", tmp_path / "tuned.gguf") == expected


def test_a_merge_takes_the_adapters_chat_template_and_quantizes(small, tmp_path):
    from gguf import GGUFReader
    from transformers import AutoTokenizer

    with_adapter(small, tmp_path / "tuned")
    tokenizer = AutoTokenizer.from_pretrained(small, chat_template="{{ 'tuned' }}")
    tokenizer.save_pretrained(tmp_path / "tuned")
    progress = convert("tuned", "--merge", "--type", "Q4_0", cwd=tmp_path).stderr
    assert "Writing: 100%" in progress
    assert "Quantizing to Q4_0: 100%" in progress
    path = tmp_path / "tuned-merged-Q4_0.gguf"
    assert sorted(tmp_path.iterdir()) == [tmp_path / "tuned", path]
    assert llama.inspect(path).type == "Q4_0"
    assert GGUFReader(path).fields["tokenizer.chat_template"].contents() == "{{ 'tuned' }}"


def test_a_vision_model_gets_its_projector(tmp_path):
    result = convert("HuggingFaceTB/SmolVLM-256M-Instruct", "--out", "eye.gguf", cwd=tmp_path)
    model, projector = (tmp_path / name for name in result.stdout.split())
    assert (projector.name, llama.inspect(projector).kind) == ("mmproj-eye.gguf", "projector")
    with llama.Server(model, mmproj=projector, context=512) as server:
        assert server.request("/props")["modalities"]["vision"]


def test_an_embedding_model_keeps_its_pooling(minilm, tmp_path):
    convert("sentence-transformers/all-MiniLM-L6-v2@main", "--out", tmp_path)
    with llama.Model(tmp_path / "all-MiniLM-L6-v2.gguf") as ours, llama.Model(minilm) as theirs:
        assert ours.embed(["A cat"])[0] == pytest.approx(theirs.embed(["A cat"])[0], abs=1e-3)


def test_a_checkpoints_code_runs_only_when_it_is_trusted(small, tmp_path):
    # Upstream opens this architecture's tokenizer with trust_remote_code=True.
    source = edited_copy(small, tmp_path / "source", architectures=["DreamModel"])
    settings = json.loads((source / "tokenizer_config.json").read_text())
    settings |= {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": [None, "own.Own"]}}
    (source / "tokenizer_config.json").write_text(json.dumps(settings))
    marker = tmp_path / "ran"
    code = f"open({str(marker)!r}, 'w').close()\nraise SystemExit(1)\n"
    for name in ("own.py", "torch.py"):
        (source / name).write_text(code)
    options = {"cwd": source, "env": {"HF_MODULES_CACHE": tmp_path / "modules"}, "status": None}
    convert(".", "--out", tmp_path / "a.gguf", **options)
    assert not marker.exists()
    (source / "torch.py").unlink()
    convert(".", "--out", tmp_path / "a.gguf", "--trust-remote-code", **options)
    assert marker.exists()


def test_an_architecture_that_upstream_lacks(small, tmp_path):
    source = edited_copy(small, tmp_path / "source", architectures=["BertForQuestionAnswering"])
    message = refused(tmp_path, source)
    assert "a BertForQuestionAnswering, an architecture that this llama.cpp lacks" in message
    assert "BertForSequenceClassification" in message


def test_a_checkpoint_that_lacks_a_layer(small, tmp_path):
    source = edited_copy(small, tmp_path / "source", num_hidden_layers=3)
    assert "blk.2.attn_norm.weight" in refused(tmp_path, source)


def test_weights_that_are_cut_short(small, tmp_path):
    source = shutil.copytree(small, tmp_path / "source")
    os.truncate(source / "model.safetensors", 1_000_000)
    assert "check that the checkpoint is complete" in refused(tmp_path, source)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"hidden_size": 128}, "has the shape"), ({"num_hidden_layers": 1}, "which the base lacks")],
)
def test_an_adapter_for_another_base(change, words, small, tmp_path):
    with_adapter(small, tmp_path / "tuned")
    other = edited_copy(small, tmp_path / "other", **change)
    message = refused(tmp_path, tmp_path / "tuned", "--base", other)
    assert "is an adapter for another base" in message
    assert words in message


def test_an_adapter_of_another_method(small, tmp_path):
    with_adapter(small, tmp_path / "tuned", use_dora=True)
    assert "use_dora" in refused(tmp_path, tmp_path / "tuned", "--merge")


def test_a_layer_that_would_be_left_out(small, tmp_path):
    source = shutil.copytree(small, tmp_path / "source")
    (source / "2_Dense").mkdir()
    (source / "2_Dense/config.json").write_text("{}")
    assert "no Dense layer" in refused(tmp_path, source)


@pytest.fixture
def small_disk(tmp_path):
    """The variables with which Python finds 10 MB free."""
    (tmp_path / "sitecustomize.py").write_text(
        "import shutil, types\nshutil.disk_usage = lambda _: types.SimpleNamespace(free=10**7)\n"
    )
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)}


def test_a_disk_without_room_is_found_before_the_download(small_disk, tmp_path):
    message = refused(tmp_path, SMOLLM2, env=small_disk | {"HF_HUB_CACHE": tmp_path / "hub"})
    assert "has no room for the weights" in message
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_disk_without_room_is_found_before_anything_is_written(small, small_disk, tmp_path):
    message = refused(tmp_path, small, "--type", "Q8_0", env=small_disk)
    assert "has no room for the conversion" in message
    assert "10.0 MB are free" in message


def test_a_disk_that_fills_up_meanwhile(small, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))

    assert "free some space" in refused(tmp_path, small, preexec_fn=limit)


def test_sigterm_leaves_no_file_and_no_process(tmp_path):
    command = [sys.executable, "-m", "llama", "convert", SMOLLM2, "--type", "Q4_K_M"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Quantizing" in line)
        family = descendants(process.pid)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    eventually(lambda: not alive(family))
    assert not list(tmp_path.iterdir())
