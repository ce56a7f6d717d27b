"""Vocabularies in GGUF files, each beside the same model's tokenizer in Hugging Face's library."""

import json

import gguf
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, decoders, models, normalizers, processors

from lib import bert_models
from llama._synthetic.gguf_writer import write_gguf
from support.environments import CHECKOUT

# Model-written sentences in 35 languages, and some texts that are no language.
TEXTS = json.loads((CHECKOUT / "tests/data/texts.json").read_bytes())
NAMES = ["minilm", "cased-bert", "gpt-2", "smollm2", "xlm-roberta", "llama-spm"]
_REVISIONS = {
    "google-bert/bert-base-multilingual-cased": "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}


def pair(name, request):
    """The path of the GGUF file, and the `Tokenizer` that it must agree with."""
    fixture = request.getfixturevalue
    upstream = fixture("upstream_source") / "models"
    match name:
        case "minilm":
            reference = Tokenizer.from_file(str(bert_models.original(name) / "tokenizer.json"))
            reference.no_padding()
            reference.no_truncation()
            return fixture(name), reference
        case "cased-bert":
            reference = _published("google-bert/bert-base-multilingual-cased")
            metadata = {"general.architecture": "bert"}
            metadata |= bert_models.tokenizer_metadata(reference.get_vocab())
            metadata["tokenizer.ggml.normalizer.lowercase"] = False
            return write_gguf(fixture("tmp_path") / "cased.gguf", metadata.items(), []), reference
        case "gpt-2":
            return upstream / "ggml-vocab-gpt-2.gguf", _published("openai-community/gpt2")
        case "smollm2":
            return fixture(name), _published("HuggingFaceTB/SmolLM2-135M-Instruct")
        case "xlm-roberta":
            path = upstream / "ggml-vocab-nomic-bert-moe.gguf"
            return path, _published("FacebookAI/xlm-roberta-base")
    path = upstream / f"ggml-vocab-{name}.gguf"
    return path, _sentencepiece_bpe(path)


def _published(repository):
    file = hf_hub_download(repository, "tokenizer.json", revision=_REVISIONS[repository])
    return Tokenizer.from_file(file)


def _sentencepiece_bpe(path):
    """Llama 2's tokenizer, whose own file needs an account: the best-scoring piece merges first."""
    fields = gguf.GGUFReader(path).fields
    pieces, scores = (fields[f"tokenizer.ggml.{key}"].contents() for key in ("tokens", "scores"))
    ids = {piece: index for index, piece in enumerate(pieces)}
    merges = [
        (piece[:cut], piece[cut:])
        for piece in sorted(pieces, key=lambda piece: -scores[ids[piece]])
        for cut in range(1, len(piece))
        if piece[:cut] in ids and piece[cut:] in ids
    ]
    tokenizer = Tokenizer(models.BPE(ids, merges, byte_fallback=True))
    tokenizer.add_special_tokens(["<s>"])
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", left=1)])
    return tokenizer
