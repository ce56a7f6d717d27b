"""1,000 sentences through all-MiniLM-L6-v2, with `Model.embed` and with ONNX Runtime."""

from __future__ import annotations

import itertools
import json
import sys
from collections import defaultdict
from typing import Any

from huggingface_hub import hf_hub_download

from lib import bert_models
from lib.bench.contestants import environment_with
from lib.bench.figures import Figure, figure, ratio
from lib.bench.rounds import Setup, output_of

_ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
_WORDS = (
    ("The keeper", "A pilot", "My neighbour's daughter", "The committee", "Nobody in the village"),
    ("counted", "described", "could not forget", "wrote a long letter about", "photographed"),
    ("the ships", "every storm", "the new harbour wall", "a broken lantern", "the winter tides"),
    ("at dawn", "before the ferry left", "twice", "for the first time in eleven years"),
    (".", ", although the fog had not lifted and the bell was still ringing."),
)
_TIMED = """
import json, sys, time
model, threads, texts = sys.argv[1], int(sys.argv[2]), json.load(open(sys.argv[3]))
{}
embed(texts[:32])
start = time.perf_counter()
vectors = embed(texts)
print(json.dumps([len(texts) / (time.perf_counter() - start), vectors[-1]]))
"""
_OURS = "import llama; embed = llama.Model(model, threads=threads, gpu_layers=0).embed"
# As sentence-transformers does it: batches of 32 texts of like length, mean pooling, length 1.
_THEIRS = """
import numpy as np, onnxruntime, tokenizers
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
session = onnxruntime.InferenceSession(model, options)
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[4])
tokenizer.enable_padding()
def embed(texts):
    order, vectors = sorted(range(len(texts)), key=lambda i: len(texts[i])), {}
    for first in range(0, len(order), 32):
        batch = tokenizer.encode_batch([texts[i] for i in order[first : first + 32]])
        ids, mask = (np.array([getattr(e, k) for e in batch]) for k in ("ids", "attention_mask"))
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums = (session.run(None, inputs)[0] * mask[..., None]).sum(1)
        vectors.update(zip(order[first:], (sums / np.linalg.norm(sums, axis=1)[:, None]).tolist()))
    return [vectors[i] for i in range(len(texts))]
"""


def against_onnx_runtime(setup: Setup) -> tuple[dict[str, Any], list[Figure]]:
    texts, threads = setup.scratch / "sentences.json", str(setup.threads)
    texts.write_text(json.dumps(["{} {} {} {}{}".format(*w) for w in itertools.product(*_WORDS)]))
    gguf = bert_models.converted("minilm")
    onnx, tokenizer = (
        hf_hub_download(_ONNX_MODEL, n) for n in ("onnx/model.onnx", "tokenizer.json")
    )
    peer = environment_with("onnxruntime==1.32.0", "tokenizers==0.23.3")
    commands = {
        "llama": (setup.ours.python, "-c", _TIMED.format(_OURS), gguf, threads, texts),
        "onnxruntime": (peer, "-c", _TIMED.format(_THEIRS), onnx, threads, texts, tokenizer),
    }
    rates, vectors = defaultdict(list), {}
    for turn in setup.turns(list(commands)):
        for name in turn:
            rate, vectors[name] = json.loads(output_of(*commands[name]))
            rates[name].append(rate)
    if sum(a * b for a, b in zip(*vectors.values(), strict=True)) < 0.999:
        sys.exit("The two engines give different vectors, so their speeds cannot be compared.")
    speed = ratio(rates["llama"], rates["onnxruntime"])
    return rates, [figure("over ONNX Runtime: 1,000 embeddings", *speed, least=1.1, held=False)]
