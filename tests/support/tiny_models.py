"""Tiny models of several architectures. Each may be altered before `.write(path)`."""

import copy

import numpy as np

from llama._synthetic import random_model
from llama._synthetic.gguf_writer import F32, Number, Tensor, write_gguf
from llama._synthetic.random_model import CONTROL, HEAD_WIDTH, NORMAL, TOKENS, RandomModel

WIDTH, HIDDEN, LAYERS = 256, 512, 2
HEADS = WIDTH // HEAD_WIDTH
BLOCKS = [f"blk.{layer}" for layer in range(LAYERS)]


def decoder(*, context=4096, chat_template=random_model.CHAT_TEMPLATE, sliding_window=None):
    """A Llama whose tokenizer takes any text. At temperature 0 it never ends a text itself.

    With `sliding_window` it is a Gemma 3, whose attention forgets all but that many tokens.
    """
    model = random_model.decoder(
        architecture="gemma3" if sliding_window else "llama",
        kv_heads=HEADS // 2,
        context=context,
        vocabulary=370,
        embedding_gain=WIDTH**0.5,
    )
    model.metadata["tokenizer.chat_template"] = chat_template
    if chat_template is None:
        del model.metadata["tokenizer.chat_template"]
    if sliding_window:
        model.add_hyperparameters({"attention.sliding_window": sliding_window})
        for block in BLOCKS:
            model.add_norm(f"{block}.post_attention_norm", WIDTH)
            model.add_norm(f"{block}.post_ffw_norm", WIDTH)
            model.add_norm(f"{block}.attn_q_norm", HEAD_WIDTH)
            model.add_norm(f"{block}.attn_k_norm", HEAD_WIDTH)
    return model


def with_tokens(model, kinds):
    """`model`, with these spellings and types in place of its last tokens."""
    model.metadata["tokenizer.ggml.tokens"][-len(kinds) :] = kinds
    model.metadata["tokenizer.ggml.token_type"][-len(kinds) :] = [
        Number("i", kind) for kind in kinds.values()
    ]
    return model


def reciter(*spellings, model=None):
    """A decoder that answers any prompt with these tokens, over and over. Name each only once."""
    model = model or decoder()
    tokens = model.metadata["tokenizer.ggml.tokens"]
    embeddings, output = np.zeros((2, len(tokens), WIDTH), "<f2")
    embeddings[:, 0] = 1
    for place, token in enumerate(map(tokens.index, spellings)):
        output[token, place] = 1
        embeddings[token] = np.eye(WIDTH)[(place + 1) % len(spellings)]
    contents = {"token_embd.weight": embeddings.tobytes(), "output.weight": output.tobytes()}
    for name, tensor in model.tensors.items():
        if name.startswith("blk."):
            contents[name] = bytes(len(tensor.data))
    model.tensors |= {n: model.tensors[n]._replace(data=data) for n, data in contents.items()}
    return model


def mixture_of_experts(*, experts=4, used=2):
    """`decoder` as a Mixtral."""
    model = decoder()
    model.add_hyperparameters({"expert_count": experts, "expert_used_count": used})
    for block in BLOCKS:
        model.add_matrix(f"{block}.ffn_gate_inp", WIDTH, experts)
        for name in (f"{block}.ffn_{part}" for part in ("gate", "up", "down")):
            model.add_matrix(f"{name}_exps", *model.tensors.pop(f"{name}.weight").shape, experts)
    return model


def recurrent():
    """A Mamba, whose memory is one state for each sequence."""
    model, inner, state, rank = _shaped("mamba", 4096, LAYERS), 2 * WIDTH, 16, 32
    model.add_hyperparameters(
        {"attention.head_count": 0, "attention.layer_norm_rms_epsilon": 1e-5}
        | {"ssm.conv_kernel": 4, "ssm.inner_size": inner}
        | {"ssm.state_size": state, "ssm.time_step_rank": rank}
    )
    model.add_tokenizer("llama", TOKENS)
    model.add_matrix("token_embd", WIDTH, len(TOKENS))
    model.add_matrix("output", WIDTH, len(TOKENS), zero_rows=list(TOKENS).index("▁"))
    model.add_norm("output_norm", WIDTH)
    for block in BLOCKS:
        model.add_norm(f"{block}.attn_norm", WIDTH)
        model.add_matrix(f"{block}.ssm_in", WIDTH, 2 * inner)
        model.tensors[f"{block}.ssm_conv1d.weight"] = _tensor(np.full((inner, 4), 0.5))
        model.add_matrix(f"{block}.ssm_x", inner, rank + 2 * state, gain=0.2)
        model.add_matrix(f"{block}.ssm_dt", rank, inner)
        model.add_matrix(f"{block}.ssm_out", inner, WIDTH)
        model.tensors[f"{block}.ssm_a"] = _tensor(np.full((inner, state), -0.05))
        for name in ("ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"):
            model.tensors[f"{block}.{name}"] = _tensor(np.zeros(inner))
    return model


def adapter(model, *, seed=0):
    """A LoRA for `model`, and a copy of `model` into which it is merged."""
    lora, merged, rank = RandomModel(model.architecture), copy.deepcopy(model), 4
    lora.metadata |= {"general.type": "adapter", "adapter.type": "lora"}
    lora.metadata["adapter.lora.alpha"] = 2.0 * rank
    random = np.random.default_rng(seed)
    for name in (f"{block}.attn_v.weight" for block in BLOCKS):
        columns, rows = model.tensors[name].shape
        a, b = random.normal(0, 0.2, (rank, columns)), random.normal(0, 0.2, (rows, rank))
        lora.tensors |= {f"{name}.lora_a": _tensor(a), f"{name}.lora_b": _tensor(b)}
        weights = np.frombuffer(model.tensors[name].data, "<f2").reshape(rows, columns)
        merged.tensors[name] = _tensor(weights + 2 * b @ a)
    return lora, merged


def classifier(labels, weights):
    """`encoder`, with a head whose matrix is `weights`, on its first token."""
    model = encoder(context=64)
    model.add_hyperparameters({"classifier.output_labels": labels, "pooling_type": 2})
    model.tensors["cls.output.weight"] = _tensor(weights)
    return model


def encoder(*, context=2048):
    """A BERT that pools by the mean. Each letter of a word is one token."""
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    characters = [start + chr(code) for start in ("", "▁") for code in range(33, 127)]
    tokens = dict.fromkeys(special, CONTROL) | dict.fromkeys(characters, NORMAL)
    model = _shaped("bert", context, LAYERS)
    model.add_hyperparameters(
        {"attention.layer_norm_epsilon": 1e-12, "attention.causal": False, "pooling_type": 1}
    )
    model.add_tokenizer("bert", tokens)
    model.metadata["tokenizer.ggml.token_type_count"] = 2
    for token, name in enumerate(["padding", "unknown", "bos", "seperator", "mask"]):
        model.metadata[f"tokenizer.ggml.{name}_token_id"] = token
    _add_table(model, "token_embd", WIDTH, len(tokens))
    _add_table(model, "token_types", WIDTH, 2)
    _add_table(model, "position_embd", WIDTH, context)
    _add_layer_norm(model, "token_embd_norm")
    for block in BLOCKS:
        for part in ("q", "k", "v", "output"):
            model.add_matrix(f"{block}.attn_{part}", WIDTH, WIDTH)
        _add_layer_norm(model, f"{block}.attn_output_norm")
        model.add_matrix(f"{block}.ffn_up", WIDTH, HIDDEN)
        model.add_matrix(f"{block}.ffn_down", HIDDEN, WIDTH)
        _add_layer_norm(model, f"{block}.layer_output_norm")
    return model


def encoder_decoder():
    """A T5 with one layer on each side."""
    model = _shaped("t5", 1024, 1)
    model.add_hyperparameters(
        {"attention.layer_norm_rms_epsilon": 1e-5, "attention.relative_buckets_count": 32}
    )
    model.add_tokenizer("llama", TOKENS)
    _add_table(model, "token_embd", WIDTH, len(TOKENS))
    for attention in ("enc.blk.0.attn", "dec.blk.0.attn", "dec.blk.0.cross_attn"):
        model.add_norm(f"{attention}_norm", WIDTH)
        for part in "qkvo":
            model.add_matrix(f"{attention}_{part}", WIDTH, WIDTH, gain=0.5)
    for side in ("enc", "dec"):
        _add_table(model, f"{side}.blk.0.attn_rel_b", HEADS, 32)
        model.add_norm(f"{side}.blk.0.ffn_norm", WIDTH)
        model.add_matrix(f"{side}.blk.0.ffn_up", WIDTH, HIDDEN)
        model.add_matrix(f"{side}.blk.0.ffn_down", HIDDEN, WIDTH)
        model.add_norm(f"{side}.output_norm", WIDTH)
    return model


def write_split(model, folder):
    """Write `model` as three files, and return the first, which holds no tensor."""
    tensors = list(model.tensors.items())
    for number, part in enumerate([[], tensors[1::2], tensors[::2]]):
        keys = {"no": Number("H", number), "count": Number("H", 3)}
        keys["tensors.count"] = Number("i", len(tensors))
        metadata = {f"split.{key}": value for key, value in keys.items()}
        metadata = metadata if number else model.metadata | metadata
        write_gguf(folder / f"model-{number + 1:05}-of-00003.gguf", metadata.items(), part)
    return folder / "model-00001-of-00003.gguf"


def _shaped(architecture, context, layers):
    model = RandomModel(architecture)
    model.add_hyperparameters(
        {
            "context_length": context,
            "embedding_length": WIDTH,
            "feed_forward_length": HIDDEN,
            "block_count": layers,
            "attention.head_count": HEADS,
        }
    )
    return model


def _tensor(values):
    return Tensor(values.shape[::-1], F32, values.astype("<f4").tobytes())


def _add_table(model, name, columns, rows):
    """In F32, as the converter writes the tables that are added to other values."""
    model.add_matrix(name, columns, rows, gain=columns**0.5)
    halves = np.frombuffer(model.tensors[f"{name}.weight"].data, "<f2")
    model.tensors[f"{name}.weight"] = Tensor((columns, rows), F32, halves.astype("<f4").tobytes())


def _add_layer_norm(model, name):
    model.add_norm(name, WIDTH)
    model.tensors[f"{name}.bias"] = Tensor((WIDTH,), F32, bytes(4 * WIDTH))
