"""A pytest plugin. Every pytest run imports it, so the rest is imported only when it is used."""

from __future__ import annotations

from pathlib import Path

import pytest


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "llama_backend(*names): skip unless llama.load() would use these backends"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    for mark in item.iter_markers("llama_backend"):
        if not mark.args or mark.kwargs:
            pytest.fail('llama_backend takes names, as in llama_backend("vulkan")', pytrace=False)
        for name in mark.args:
            if reason := _obstacle(str(name)):
                pytest.skip(f"needs llama's {name} backend: {reason}")


@pytest.fixture(scope="session")
def llama_tiny_model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The path of a 3 MB GGUF model with random weights and a chat template."""
    from llama._synthetic import random_model

    return random_model.decoder().write(tmp_path_factory.mktemp("llama") / "tiny.gguf")


def _obstacle(name: str) -> str:
    """From the loader's plan. Nothing is opened, so the test may still choose what to load."""
    from llama_loader.internal import why_unused

    try:
        return why_unused(name)
    except LookupError as error:
        message = str(error)
    # A misspelled name would skip its test for ever.
    pytest.fail(message, pytrace=False)
