"""The models that tests run on."""

import pytest

import convert_model
import tiny_model as tiny
from llama_build.cache import cache_root


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The path of a random decoder with a chat template. Greedily, it never ends a text."""
    return tiny.decoder(tmp_path_factory.mktemp("models") / "tiny.gguf")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The path of a random BERT with 2,048 positions."""
    return tiny.encoder(tmp_path_factory.mktemp("models") / "encoder.gguf")


@pytest.fixture(scope="session")
def smollm2():
    """The path of SmolLM2-135M-Instruct in F16. It is downloaded once, into the build cache."""
    return convert_model.smollm2(cache_root() / "models")
