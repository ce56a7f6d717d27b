"""`inspect`, and the `Info` that it returns."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Literal

import llama_loader
from llama import capi
from llama._errors import ModelError
from llama._inspect.header import Header, read_header
from llama._inspect.memory import available_memory, needed_memory
from llama._model.check import arguments
from llama._model.engine import DEFAULT_CONTEXT
from llama._model.load.weights import check_file

Kind = Literal[
    "chat", "text", "embedding", "reranker", "classifier", "adapter", "projector", "imatrix"
]

# The files that only add to a model, by their `general.type`.
_ADDITIONS: dict[str, Kind] = {"adapter": "adapter", "mmproj": "projector", "imatrix": "imatrix"}
_LARGEST_CONTEXT = 2**30


@dataclass(frozen=True)
class Info:
    """What a GGUF file is. Sizes are in bytes.

    Attributes:
        type: How the weights are stored, such as "F16" or "Q4_K_M".
        size: Of the file, or of all parts of a split one.
        labels: Those of a classifier.
        context: The number of tokens that `memory` is for.
        memory: What a process needs to run the model. For an adapter or a projector, its weights.
        available: What is free here, in main memory and on the GPUs together.
        problem: Why these natives cannot load the model. `memory` is then None, and `fits` False.
    """

    __module__ = "llama"

    name: str
    architecture: str
    kind: Kind
    parameters: int
    type: str
    size: int
    labels: tuple[str, ...]
    trained_context: int | None
    context: int | None
    memory: int | None
    available: int
    fits: bool
    problem: str | None


def inspect(path: str | os.PathLike[str], context: int | None = None) -> Info:
    """Describe a GGUF file without reading its weights. The default `context` is `Model`'s.

    Raises ModelError for a file that is no GGUF file, or is damaged or cut short.
    """
    path = os.fsdecode(path)
    if context is not None:
        context = arguments.integer("context", context, 1, _LARGEST_CONTEXT)
    check_file(path)
    natives = llama_loader.current()
    header = read_header(path)
    kind, trained = _kind(header), header.hyperparameter("context_length")
    memory, problem = None, None
    if kind in _ADDITIONS.values():
        context, memory = None, header.bytes_by_type.total()
    else:
        context = context or min(trained or DEFAULT_CONTEXT, DEFAULT_CONTEXT)
        if trained and "position_embd.weight" in header.shapes:
            context = min(context, trained)  # no position beyond these was learned
        try:
            memory = needed_memory(header, context, generates=kind in ("chat", "text"))
        except ModelError as error:
            problem = str(error)
    available = available_memory(natives)
    return Info(
        name=header.texts.get("general.name", ""),
        architecture=header.architecture,
        kind=kind,
        parameters=header.parameters,
        type=_type(header),
        size=sum(map(os.path.getsize, header.files)),
        labels=header.labels if kind == "classifier" else (),
        trained_context=trained,
        context=context,
        memory=memory,
        available=available,
        fits=memory is not None and memory <= available,
        problem=problem,
    )


def _kind(header: Header) -> Kind:
    if header.architecture == "clip":
        return "projector"
    if addition := _ADDITIONS.get(header.texts.get("general.type", "")):
        return addition
    pooling = header.hyperparameter("pooling_type")
    # In other architectures, `cls` is a layer before the classifier, and may stand alone.
    head = "cls.weight" if header.architecture == "jina-bert-v2" else "cls.output.weight"
    if head in header.shapes or pooling == capi.LLAMA_POOLING_TYPE_RANK:
        # A language model that reranks does so by its odds for "yes" and "no".
        is_classifier = (
            len(header.labels) > 1 and "tokenizer.chat_template.rerank" not in header.texts
        )
        return "classifier" if is_classifier else "reranker"
    is_encoder = header.hyperparameter("attention.causal") == 0 and not any(
        key.startswith("diffusion.") for key in header.numbers
    )
    if pooling or is_encoder or header.architecture == "t5encoder":
        return "embedding"
    return "chat" if "tokenizer.chat_template" in header.texts else "text"


def _type(header: Header) -> str:
    """The name that `llama quantize` knows. For a file that states none, that of most weights."""
    stated = header.numbers.get("general.file_type")
    for name in dir(capi):
        is_type = name.startswith(("LLAMA_FTYPE_ALL_", "LLAMA_FTYPE_MOSTLY_"))
        if is_type and getattr(capi, name) == stated:
            return name.split("_", 3)[3]
    return next((name.upper() for name, _ in header.bytes_by_type.most_common(1)), "")
