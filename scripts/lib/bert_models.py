"""Converts two small BERTs to F16 GGUF files as upstream's converter does, but without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from llama._synthetic.gguf_writer import F16, F32, Number, Tensor, write_gguf
from llama._synthetic.random_model import CONTROL, NORMAL
from llama_build import cache

# Each model's repository and commit, and the metadata that it alone has.
MODELS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "minilm": (
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        {"bert.pooling_type": 1},
    ),
    "reranker": (
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        {"bert.classifier.output_labels": ["LABEL_0"], "tokenizer.ggml.clean_spaces": True},
    ),
}
_CONVERSION = 2  # in the cache's key: raise it when the files' contents change
_FILES = ["*.json", "vocab.txt", "model.safetensors"]
_SPECIAL = {"bos": "[CLS]", "eos": "[SEP]", "unknown": "[UNK]", "seperator": "[SEP]"}
_SPECIAL |= {"padding": "[PAD]", "mask": "[MASK]"}


def original(name: str) -> Path:
    """The folder of the model as its authors published it, with its `tokenizer.json`."""
    from huggingface_hub import snapshot_download

    repository, commit, _ = MODELS[name]
    return Path(snapshot_download(repository, revision=commit, allow_patterns=_FILES))


def converted(name: str) -> Path:
    """The GGUF file, which is made once and kept in the build cache."""
    repository, commit, _ = MODELS[name]
    file = f"{repository.partition('/')[2]}-F16.gguf"
    folder = cache.cache_root() / "models" / f"{name}-{commit[:12]}-{_CONVERSION}"

    def convert(out: Path) -> None:
        metadata, tensors = contents(name)
        write_gguf(out / file, metadata.items(), list(tensors.items()))

    return cache.entry(folder, convert) / file


def contents(name: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The metadata and the tensors of the GGUF file."""
    folder, (repository, _, own_metadata) = original(name), MODELS[name]
    config = json.loads((folder / "config.json").read_bytes())
    metadata = {
        "general.architecture": "bert",
        "general.type": "model",
        "general.name": repository.partition("/")[2],
        "general.file_type": 1,
        "general.quantization_version": 2,
        "bert.block_count": config["num_hidden_layers"],
        "bert.context_length": config["max_position_embeddings"],
        "bert.embedding_length": config["hidden_size"],
        "bert.feed_forward_length": config["intermediate_size"],
        "bert.attention.head_count": config["num_attention_heads"],
        "bert.attention.layer_norm_epsilon": config["layer_norm_eps"],
        "bert.attention.causal": False,
        "tokenizer.ggml.token_type_count": config["type_vocab_size"],
        **tokenizer_metadata(
            json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
        ),
        **own_metadata,
    }
    return metadata, dict(_tensors(folder, config["num_hidden_layers"]))


def tokenizer_metadata(ids: dict[str, int]) -> dict[str, Any]:
    """The GGUF keys of a lower-casing WordPiece vocabulary."""

    def spelling(token: str) -> str:
        """llama.cpp marks the start of a word, where WordPiece marks its continuation."""
        if token in _SPECIAL.values():
            return token
        return token[2:] if token.startswith("##") else f"▁{token}"

    tokens = sorted(ids, key=ids.__getitem__)
    values = {
        "model": "bert",
        "pre": "jina-v2-en",
        "tokens": list(map(spelling, tokens)),
        "token_type": [Number("i", CONTROL if t in _SPECIAL.values() else NORMAL) for t in tokens],
        **{f"{role}_token_id": ids[token] for role, token in _SPECIAL.items()},
        "add_bos_token": True,
        "add_eos_token": True,
        "add_sep_token": False,
        "normalizer.lowercase": True,
    }
    return {f"tokenizer.ggml.{key}": value for key, value in values.items()}


def _tensors(folder: Path, layers: int) -> Iterator[tuple[str, Tensor]]:
    import gguf
    from safetensors.numpy import load_file

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, layers)
    weights = load_file(folder / "model.safetensors")
    head = (
        {"pooler.dense": "cls", "classifier": "cls.output"}
        if "classifier.weight" in weights
        else {}
    )
    for source, values in weights.items():
        stem, _, suffix = source.removeprefix("bert.").rpartition(".")
        if stem in ("embeddings", "pooler.dense") and stem not in head:  # upstream leaves these out
            continue
        name = head.get(stem) or names[stem]
        half = values.ndim == 2 and name not in ("position_embd", "token_types")
        data = values.astype("<f2" if half else "<f4").tobytes()
        yield f"{name}.{suffix}", Tensor(values.shape[::-1], F16 if half else F32, data)
