"""The probe cannot import `capi`, so it has its own copy of a few of ggml's numbers."""

from llama import capi
from llama_loader.open import computations


def test_its_numbers_are_those_of_the_pinned_headers():
    names = [name for name in vars(computations) if name.startswith(("TYPE_", "PREC_"))]
    names.remove("TYPE_CHECKING")
    assert names
    for name in names:
        assert getattr(computations, name) == getattr(capi, f"GGML_{name}"), name
