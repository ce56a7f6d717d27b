"""Holds `Model`'s scores and adapters to transformers and PEFT, and times its batches.

Run it with a Python that has llama[cpu,build], torch, transformers, peft and sentencepiece. It uses
SmolLM2-135M-Instruct in F16 on the CPU, and exits with 1 if a target is missed.
"""

import argparse
import importlib
import json
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama
from lib.bench.figures import Figure, figure, is_regression, line, ratio
from lib.bench.rounds import output_of
from lib.bench.tool import positive
from llama_build.cache import cache_root
from llama_build.matrix.recipes import read_recipes
from llama_build.project import find_project
from llama_build.smoke.convert_model import smollm2
from llama_build.source.prepare import prepare_source

_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_QUESTIONS = ["What is the capital of France?", "Name three colours.", "Why is the sky blue?"]
_CONTINUATIONS = [" Paris", " I do not know.", " Red, green and blue, if you ask the keeper."]
_PROMPTS, _PROMPT_TOKENS, _NEW_TOKENS, _PARALLEL = 64, 16, 32, 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-r", "--rounds", type=positive, default=5, help="default: 5")
    parser.add_argument("--only", choices=["accuracy", "speed"], help="speed needs no torch")
    options = parser.parse_args()
    path, figures = smollm2(cache_root() / "models"), []
    if options.only != "speed":
        figures += accuracy(path)
    if options.only != "accuracy":
        figures += speed(path, options.rounds)
    print(*map(line, figures), sep="\n")
    sys.exit(any(map(is_regression, figures)))


def accuracy(path: Path) -> list[Figure]:
    torch, transformers, peft = map(importlib.import_module, ["torch", "transformers", "peft"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(_REPOSITORY)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(_REPOSITORY, dtype=torch.float32)
    torch.set_grad_enabled(False)
    chats = [[{"role": "user", "content": each}] for each in _QUESTIONS]
    laid_out = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)

    errors = []
    with llama.Model(path, gpu_layers=0) as model:
        prompts: list[Any] = [*_QUESTIONS, *chats]
        for prompt, text in zip(prompts, _QUESTIONS + laid_out, strict=True):
            for rest, ours in zip(_CONTINUATIONS, model.score(prompt, _CONTINUATIONS), strict=True):
                first, more = tokenizer.encode(text), tokenizer.encode(rest)
                rows = theirs(torch.tensor([first + more])).logits[0, len(first) - 1 : -1]
                expected = rows.log_softmax(-1)[range(len(more)), more].sum().item()
                errors.append(abs(ours - expected) / len(more))

    torch.manual_seed(0)
    lora = peft.LoraConfig(r=8, lora_alpha=4, target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(theirs, lora).eval()
    converter = prepare_source(read_recipes(find_project().root / "recipes")).tree
    same = []
    with tempfile.TemporaryDirectory() as folder:
        adapted.save_pretrained(folder)
        theirs.config.save_pretrained(folder)
        script, file = converter / "convert_lora_to_gguf.py", Path(folder, "adapter.gguf")
        output_of(sys.executable, "-B", script, folder, "--base", folder, "--outfile", file)
        with llama.Model(path, gpu_layers=0, adapters={"random": file}) as model:
            base = model.chat_many(chats, temperature=0, max_tokens=16)
            answers = model.chat_many(chats, temperature=0, max_tokens=16, adapter="random")
    if answers == base:
        sys.exit("The adapter changes no answer, so comparing its answers would show nothing.")
    for text, answer in zip(laid_out, answers, strict=True):
        ids = torch.tensor([tokenizer.encode(text)])
        new = adapted.generate(ids, do_sample=False, max_new_tokens=16)[0, ids.shape[1] :]
        same.append(float(answer == tokenizer.decode(new, skip_special_tokens=True)))
    return [
        figure(
            "score beside transformers: worst error for a token", max(errors), errors, most=0.05
        ),
        figure("adapter beside PEFT: share of equal texts", sum(same) / len(same), same, least=1),
    ]


def speed(path: Path, rounds: int) -> list[Figure]:
    # `llama batched-bench` goes on past the end of a text, so both must.
    llama.capi.llama_vocab_is_eog = lambda vocab, token: False
    seconds = defaultdict(list)
    with llama.Model(path, gpu_layers=0) as model:
        words, chance = model.tokenize(__doc__), random.Random(0)
        prompts = [chance.choices(words, k=_PROMPT_TOKENS) for _ in range(_PROMPTS)]
        options: Any = {"temperature": 0, "max_tokens": _NEW_TOKENS}

        def score(count: int) -> None:
            """With a new prompt each time, of which nothing is reused."""
            model.score(chance.choices(words, k=500), [words[n : n + 5] for n in range(count)])

        work: dict[str, Callable[[], object]] = {
            "loop": lambda: [model.generate(prompt, **options) for prompt in prompts],
            "many": lambda: model.generate_many(prompts, _PARALLEL, **options),
            "one": lambda: score(1),
            "four": lambda: score(4),
        }
        for _ in range(rounds):
            for name, call in work.items():
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)
            seconds["tool"].append(_batched_bench(path, model.threads))

    def over(label: str, above: str, below: str, **target: Any) -> Figure:
        return figure(label, *ratio(seconds[above], seconds[below]), **target)

    return [
        over("generate_many over a loop (speed)", "loop", "many", least=3),
        over("generate_many over llama batched-bench (speed)", "tool", "many", least=0.9),
        over("four continuations over one (time)", "four", "one", most=1.2),
    ]


def _batched_bench(path: Path, threads: int) -> float:
    """Its seconds for the same work. The last token of an answer is sampled, and not computed."""
    settings = {"-t": threads, "-ngl": 0, "-c": 8192, "-npl": _PARALLEL, "--output-format": "jsonl"}
    settings |= {"-npp": _PROMPT_TOKENS, "-ntg": _NEW_TOKENS - 1}
    arguments = [str(word) for pair in settings.items() for word in pair]
    output = output_of(sys.executable, "-m", "llama", "batched-bench", "-m", path, *arguments)
    (result,) = (json.loads(each) for each in output.splitlines() if each.startswith("{"))
    return float(result["t"]) * _PROMPTS / _PARALLEL


if __name__ == "__main__":
    main()
