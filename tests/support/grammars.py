"""A model that writes anything that a grammar allows, and a way to try a text on a grammar."""

from contextlib import contextmanager

import numpy as np
import pytest

import llama
from llama import capi
from llama._synthetic.random_model import TOKENS
from support import tiny_models as tiny
from support.tool_runs import served

IDS = {spelling: token for token, spelling in enumerate(TOKENS)}
# Every token may be drawn. Those that close a value are likelier, so that most answers end.
DICE = {
    "temperature": 1,
    "samplers": ["temperature"],
    "logit_bias": [[IDS[s], 4] for s in ('"', "]", "}", ",", "@", ":", "</s>")]
    + [[IDS[s], 2] for s in ("\\", "<|user|>")],
}


@pytest.fixture(scope="session")
def dice(tmp_path_factory):
    """The path of a model to which all tokens are about equally likely."""
    model = tiny.decoder(context=32768)
    output = model.tensors["output.weight"]
    faint = np.frombuffer(output.data, "<f2") / 128
    model.tensors["output.weight"] = output._replace(data=faint.tobytes())
    return model.write(tmp_path_factory.mktemp("models") / "dice.gguf")


@pytest.fixture(scope="module")
def post(dice):
    """Posts to a server of `dice` that has one slot."""
    with served(dice, "-c", 2048, "-np", 1) as post:
        yield post


@contextmanager
def vocabulary_of(path):
    llama.load()
    options = capi.llama_model_default_params()
    options.vocab_only = True
    model = capi.llama_model_load_from_file(bytes(path), options)
    try:
        yield capi.llama_model_get_vocab(model)
    finally:
        capi.llama_model_free(model)


def allows(sampler, token):
    one = (capi.llama_token_data * 1)((token, 0, 0))
    capi.llama_sampler_apply(sampler, capi.llama_token_data_array(one, 1, -1, False))
    return one[0].logit == 0


def matching(vocabulary, grammar, texts):
    """Those of `texts`, which are bytes or strings, that the grammar lets a model write."""
    start = capi.llama_sampler_init_grammar(vocabulary, grammar.encode(), b"root")
    assert start

    def matches(text):
        sampler = capi.llama_sampler_clone(start)
        data = text if isinstance(text, bytes) else text.encode()
        try:
            for token in [*(IDS[f"<0x{byte:02X}>"] for byte in data), IDS["</s>"]]:
                if not allows(sampler, token):
                    return False
                capi.llama_sampler_accept(sampler, token)
            return capi.llama_sampler_name(sampler) == b"grammar"
        finally:
            capi.llama_sampler_free(sampler)

    found = list(filter(matches, texts))
    capi.llama_sampler_free(start)
    return found
