"""Checkpoints and adapters for the slow tests, and what transformers and PEFT make of them."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.environments import run

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = ["The capital of France is", "def fibonacci(n):", "Once upon a time"]
TOKENS = 16

needs_torch = pytest.mark.skipif(
    not all(map(find_spec, ["torch", "transformers", "peft"])),
    reason="needs torch, transformers and peft: the dependency group `checkpoints`",
)


def convert(*arguments, **options):
    return run(sys.executable, "-m", "llama", "convert", *arguments, timeout=1200, **options)


def small_llama(folder, **settings):
    """A random Llama with SmolLM2's tokenizer."""
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    config = LlamaConfig(vocab_size=49152, initializer_range=0.2, **shape | heads | settings)
    LlamaForCausalLM(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMOLLM2).save_pretrained(folder)
    return folder


def edited_copy(source, target, file="config.json", **changes):
    shutil.copytree(source, target)
    path = Path(target, file)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes))
    return target


def opened(name):
    import torch
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()


def with_adapter(base, folder, *, spread=0.02, **settings):
    """PEFT's model with a random adapter, which is saved in `folder`."""
    import torch
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(0)
    config = LoraConfig(**{"r": 4, "lora_alpha": 8, "target_modules": "all-linear"} | settings)
    model = get_peft_model(opened(base), config)
    for name, weights in model.named_parameters():
        if "lora_B" in name or "lora_embedding_A" in name:
            torch.nn.init.normal_(weights, std=spread)
    model.save_pretrained(folder)
    return model.eval()


def greedy_texts(model, tokenizer=SMOLLM2):
    from transformers import AutoTokenizer

    tokenizer, texts = AutoTokenizer.from_pretrained(tokenizer), []
    for prompt in PROMPTS:
        inputs = tokenizer(prompt, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False)
        new = tokens[0, inputs.input_ids.shape[1] :]
        texts.append(tokenizer.decode(new, skip_special_tokens=True))
    return texts
