"""The models that tests run on, and a way to use one in a child process."""

import subprocess
import sys
import textwrap
import threading

import pytest

import llama
from lib import bert_models
from llama_build.cache import cache_root
from llama_build.smoke import convert_model
from support import tiny_models as tiny
from support.how_to import lend

_PRELUDE = """
import ctypes, gc, logging, os, signal, sys, threading, time, warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from llama import Model, ModelError, capi
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
path = sys.argv[1]
"""


def cpu_model(path, **options):
    return llama.Model(path, **{"threads": 1, "gpu_layers": 0, **options})


def run_with_model(path, program, *, first=""):
    """What `program` prints. It must end with status 0 and write nothing to stderr.

    `first` runs before anything is imported.
    """
    command = [sys.executable, "-u", "-c", first + _PRELUDE + textwrap.dedent(program), path]
    child = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (child.returncode, child.stderr) == (0, ""), child.stdout
    return child.stdout


def cancel_at(monkeypatch, model, owner, name, call):
    """Have another thread cancel `model` as that call of a function begins."""
    function, calls = getattr(owner, name), []

    def wrapper(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            other = threading.Thread(target=model.cancel)
            other.start()
            other.join()
        return function(*arguments)

    monkeypatch.setattr(owner, name, wrapper)


@pytest.fixture
def computed(monkeypatch):
    """The tokens that go to upstream."""
    tokens, add = [], llama.capi.llama_batch_ext_add_token
    monkeypatch.setattr(
        llama.capi, "llama_batch_ext_add_token", lambda *args: tokens.append(args[2]) or add(*args)
    )
    return tokens


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The path of a random decoder with a chat template. Greedily, it never ends a text."""
    return tiny.decoder().write(tmp_path_factory.mktemp("models") / "tiny.gguf")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The path of a random BERT with 2,048 positions."""
    return tiny.encoder().write(tmp_path_factory.mktemp("models") / "encoder.gguf")


@pytest.fixture(scope="session")
def smollm2():
    """The path of SmolLM2-135M-Instruct in F16. It is downloaded once, into the build cache."""
    return convert_model.smollm2(cache_root() / "models")


@pytest.fixture(scope="session")
def minilm():
    """The path of the embedding model all-MiniLM-L6-v2 in F16, cached like `smollm2`."""
    return bert_models.converted("minilm")


@pytest.fixture(scope="session")
def reranker():
    """The path of ms-marco-MiniLM-L6-v2 in F16, cached like `smollm2`."""
    return bert_models.converted("reranker")


@pytest.fixture(scope="session")
def consumer(new_environment):
    """`llama[cpu]` among other people's packages. Shared: tests only ever `lend` it more."""
    return lend(new_environment("llama[cpu]"), "pip")


@pytest.fixture(scope="session")
def gpu_consumer(new_environment):
    """Like `consumer`, with the Vulkan module."""
    return lend(new_environment("llama[vulkan]"), "pip")
