"""Tiny models with one key or tensor changed, and what `Model` and the tools make of each.

Run as a program, it tries the changes that its arguments name and prints a line for each.
"""

import json
import math
import re
import sys
from functools import cache
from pathlib import Path

from gguf import GGML_QUANT_SIZES, GGMLQuantizationType

from llama import Model, ModelError
from llama._synthetic.gguf_writer import Number, Tensor, write_gguf
from support import tiny_models as tiny
from support.environments import CHECKOUT, run

KINDS = ["decoder", "encoder", "mixture_of_experts"]
MISSING, TWICE = object(), object()
# Keys that llama.cpp reads and the tiny models leave out, by their type. A dot stands for the
# name of the architecture.
OPTIONAL_KEYS = {
    int: """general.alignment split.count .vocab_size .embedding_length_out .pooling_type
        .nextn_predict_layers .expert_count .expert_used_count .expert_group_count
        .expert_group_used_count .attention.head_count_kv .attention.key_length
        .attention.value_length .rope.dimension_count .rope.scaling.original_context_length
        tokenizer.ggml.bos_token_id tokenizer.ggml.eos_token_id tokenizer.ggml.unknown_token_id""",
    float: ".rope.freq_base .rope.scaling.factor .rope.scaling.attn_factor",
    str: ".rope.scaling.type .classifier.activation tokenizer.ggml.pre",
    bool: ".attention.causal tokenizer.ggml.add_bos_token tokenizer.ggml.add_eos_token",
}
VALUES = {
    int: [0, 1, 3, 4, 1000, 2**24, 2**31, 2**32 - 1],
    float: [0.0, -1.0, 3e38, math.inf, math.nan],
    str: ["", "dynamic"],
    bool: [False, True],
}
OTHER_TYPES = {"text": "1", "i32": Number("i", -1), "u64": Number("Q", 2**40), "list": [1, 2]}
TOKENIZERS = ["none", "llama", "bert", "gpt2", "t5", "rwkv", "plamo2"]
TENSOR_TYPES = ["F32", "F16", "BF16", "F64", "I8", "I32", "Q8_0", "Q8_1", "Q8_K"]
# A key, a tensor, or the same in other words.
_CAUSE = re.compile(
    r"\b(general|split|llama|bert|rope|tokenizer)\.(?!cpp)[a-z]|tensor (name )?'\w|NaN"
    r"|embedding_length_out|token type count|Byte token|reranker|decoder-only|no embeddings"
    r"|classifier\.activation"
)
# For these the error is the check that fails further on, which does not name the key.
_INDIRECT = (
    "general.alignment",
    "bert.attention.key_length",
    "llama.expert_used_count: list",
    "tokenizer.ggml.model: 'rwkv'",
)


@cache
def sound(kind):
    return getattr(tiny, kind)()


@cache
def changes(kind):
    """Maps "NAME: HOW" to the new value of the key or tensor."""
    model, found = sound(kind), {}
    keys = {
        model.architecture + key if key[0] == "." else key: usual()
        for usual, names in OPTIONAL_KEYS.items()
        for key in names.split()
    }
    for name, value in (keys | model.metadata | model.tensors).items():
        ways = _of_tensor(value) if name in model.tensors else _of_key(name, value)
        if name in model.metadata | model.tensors:
            ways |= {"missing": MISSING, "twice": TWICE}
        found |= {f"{name}: {how}": new for how, new in ways.items()}
    return found


def _of_key(key, value):
    if not isinstance(value, list):
        more = TOKENIZERS if key == "tokenizer.ggml.model" else []
        return OTHER_TYPES | {repr(each): each for each in [*VALUES[type(value)], *more]}
    ways = {"empty": [], "short": value[:-1], "repeated item": [*value[:-1], value[-2]]}
    if key.endswith("token_type"):
        ways |= {f"all {kind}": [Number("i", kind)] * len(value) for kind in (0, 3, 6, 99)}
    return OTHER_TYPES | ways | {"floats": [math.nan] * len(value), "long": [*value, value[0]]}


def _of_tensor(tensor):
    def filled(shape, kind, byte=1):
        block, size = GGML_QUANT_SIZES[kind]
        return Tensor(shape, kind, bytes([byte]) * (math.prod(shape) // block * size))

    shape, kind, _ = tensor
    return {name: filled(shape, GGMLQuantizationType[name], 0x30) for name in TENSOR_TYPES} | {
        "zeros": filled(shape, kind, 0),
        "huge values": filled(shape, kind, 0x7B),
        "no rows": filled((*shape[:-1], 0), kind),
        "more rows": filled((*shape[:-1], shape[-1] + 1), kind),
        "another axis": filled((*shape, 2), kind),
        "huge shape": tensor._replace(shape=(*shape[:-1], 2**40)),
    }


def write(kind, change, path):
    model, name, new = sound(kind), change.partition(":")[0], changes(kind)[change]
    metadata, tensors = list(model.metadata.items()), list(model.tensors.items())
    pairs = tensors if name in model.tensors else metadata
    if new is TWICE:
        pairs.append((name, dict(pairs)[name]))
    else:
        pairs[:] = [pair for pair in (dict(pairs) | {name: new}).items() if pair[1] is not MISSING]
    return write_gguf(path, metadata, tensors)


def errors_in_model(kind, chosen, folder):
    """The text of each change's `ModelError`, "" if it ran, or None if the process ended."""
    errors = {}
    while rest := [change for change in chosen if change not in errors]:
        command = [sys.executable, "-u", "-m", __name__, kind, folder / "wrong.gguf", *rest]
        child = run(*command, status=None, cwd=CHECKOUT / "tests", timeout=3000)
        assert "Traceback" not in child.stderr, child.stderr
        results = list(map(json.loads, child.stdout.splitlines()))
        errors |= dict(zip(rest, [*results, None], strict=False))
    return errors


def reasons(error):
    """llama.cpp's own words in an error."""
    return re.findall(r"why: (.*)", error)


def unexplained(errors):
    """Those that ended the process, or whose error names no cause."""
    return {
        change: error
        for change, error in errors.items()
        if error is None or (error and not (_CAUSE.search(error) or change.startswith(_INDIRECT)))
    }


def _try(kind, path):
    try:
        with Model(path, threads=1, gpu_layers=0, context=64) as model:
            if kind != "encoder":
                model.generate("a é\n", max_tokens=2, temperature=0)
            model.embed(["a é\n"])
    except ModelError as error:
        return str(error)
    except ValueError as error:  # a context of a token or two
        if "context" not in str(error):
            raise
    return ""


if __name__ == "__main__":
    _, kind, path, *chosen = sys.argv
    for change in chosen:
        print(json.dumps(_try(kind, write(kind, change, Path(path)))))
