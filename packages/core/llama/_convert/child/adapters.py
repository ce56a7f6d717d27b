"""A PEFT adapter: its base, its form for upstream's script, and its merge into the base."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from unittest import mock

from llama._convert.child.checkpoints import ADAPTER_CONFIG, Checkpoint
from llama._errors import ModelError
from llama_loader.internal import explain

# PEFT's names for the two factors of a linear layer's change, and of an embedding's.
_FACTOR = re.compile(r"(?:base_model\.model\.)?(.+)\.lora_(?:([AB])\.weight|embedding_([AB]))")
# With one of these, a layer is no longer its weights plus the product of the factors.
_OTHER_METHODS = ("use_dora", "use_qalora", "lora_bias", "layer_replication", "target_parameters")
# These start by changing the base's weights, unless the adapter was saved as a plain LoRA.
_OTHER_STARTS = ("pissa", "olora", "corda", "loftq")
_MERGE_WITH_PEFT = "merge it with PEFT's merge_and_unload(), save that, and convert the folder"
_NAME_THE_BASE = "name the model that it was trained on with --base"


class Adapter:
    """`factors` holds A and B for each layer, so that B @ A is the whole change."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._config = checkpoint, checkpoint.config
        self._check_method()
        checkpoint.fetch_weights()
        self._embeddings: set[str] = set()
        found: dict[str, dict[str, Any]] = {}
        for name, tensor in self._tensors().items():
            if match := _FACTOR.fullmatch(name):
                found.setdefault(match[1], {})[match[2] or match[3]] = tensor.float()
                self._embeddings.update([match[1]] if match[3] else [])
            elif not name.endswith(".base_layer.weight"):  # a copy of the base's own
                raise self._unsupported(f"it also trains {name}")
        self.factors = {
            layer: self._scaled(layer, pair["A"], pair["B"]) for layer, pair in found.items()
        }

    def base(self, named: str | None) -> Checkpoint:
        recorded = self._config.get("base_model_name_or_path")
        if not (name := named or recorded):
            headline = f"{self._checkpoint.name} does not say what its base is."
            raise ModelError(explain(headline, fix=_NAME_THE_BASE))
        try:
            base = Checkpoint(name, with_code=self._checkpoint.with_code)
        except ModelError as error:
            if named:
                raise
            headline = f"The adapter's base, {name}, cannot be opened."
            why = str(error).partition("\n")[0]
            raise ModelError(explain(headline, why=why, fix=_NAME_THE_BASE)) from error
        if base.repository and recorded and recorded != base.repository:
            print(f"warning: the adapter was trained on {recorded}", file=sys.stderr)
        return base

    def check_base(self, base: Checkpoint) -> None:
        """Compare the shapes with those that the base's settings give. No weight is needed."""
        import torch
        import transformers

        name = next(iter(base.config.get("architectures") or []), "")
        if not (model_class := getattr(transformers, name, None)):
            return  # only the checkpoint's own code knows them
        with torch.device("meta"):
            model = model_class(model_class.config_class.from_pretrained(base.folder))
        # Versions of transformers differ in what stands before a block's number, and in experts.
        shapes: dict[str, list[tuple[int, ...]]] = {}
        for name, weights in model.named_parameters(remove_duplicate=False):
            shapes.setdefault(_from_block(name), []).append(tuple(weights.shape))
        blocks = {name.partition(".")[0] for name in shapes}
        for layer, (a, b) in self.factors.items():
            name = _from_block(f"{layer}.weight")
            if name in shapes:
                self._check_shape(base, layer, (len(b), a.shape[1]), shapes[name])
            elif "experts." not in name or name.partition(".")[0] not in blocks:
                raise self._another_base(base, f"it changes {layer}, which the base lacks")

    def write_plain(self, folder: Path) -> Path:
        """Write it with one scale for all layers, which is all that a GGUF adapter records."""
        from safetensors.torch import save_file

        alpha, tensors = self._config["lora_alpha"], dict[str, Any]()
        for layer, (a, b) in self.factors.items():
            b = b * len(a) / alpha  # llama.cpp multiplies by alpha over the rank
            if layer in self._embeddings:
                tensors |= {f"{layer}.lora_embedding_A": b.T, f"{layer}.lora_embedding_B": a.T}
            else:
                tensors |= {f"{layer}.lora_A.weight": a, f"{layer}.lora_B.weight": b}
        self._checkpoint.copy_settings(folder)
        (folder / ADAPTER_CONFIG).write_text(json.dumps(self._config), "utf-8")
        tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
        save_file(tensors, folder / "adapter_model.safetensors")
        return folder

    def merge_into(self, base: Checkpoint, scratch: Path) -> None:
        """From now on the converter reads the base as changed, one tensor at a time."""
        from conversion import ModelBase

        if "quantization_config" in base.config:
            fix = "name the model that it was made from with --base"
            raise ModelError(explain(f"{base.name} is quantized, so nothing merges.", fix=fix))
        if self._embeddings or self._config.get("alora_invocation_tokens"):
            raise self._unsupported("it changes the embeddings, or applies to part of a prompt")
        index = ModelBase.index_local_tensors
        # Some checkpoints store their tensors without the model's own prefix.
        layers = {f"{name.partition('.')[2]}.weight": name for name in self.factors}
        layers |= {f"{name}.weight": name for name in self.factors}

        def index_merged(model: Any, prefix: str) -> Any:
            keep, merged = model.filter_tensors, set[str]()

            def filter_merged(item: tuple[str, Callable[[], Any]]) -> Any:
                name, read = item
                if not (layer := layers.get(name)):
                    return keep(item)
                merged.add(layer)
                return keep((name, lambda: self._merged(base, layer, read())))

            with mock.patch.object(model, "filter_tensors", filter_merged):
                tensors = index(model, prefix)
            for layer in sorted(self.factors.keys() - merged):
                raise self._unsupported(f"the base stores no weights under the name {layer}")
            self._lend_tokenizer(model, base, scratch)
            return tensors

        mock.patch.object(ModelBase, "index_local_tensors", index_merged).start()

    def _merged(self, base: Checkpoint, layer: str, weights: Any) -> Any:
        from conversion.base import LazyTorchTensor

        a, b = self.factors[layer]
        self._check_shape(base, layer, (len(b), a.shape[1]), [tuple(weights.shape)])
        return weights.float() + LazyTorchTensor.from_eager(b) @ LazyTorchTensor.from_eager(a)

    def _lend_tokenizer(self, model: Any, base: Checkpoint, scratch: Path) -> None:
        """A fine-tune may have changed the chat template or the end token, and saves them."""
        has_tokenizer = (self._checkpoint.folder / "tokenizer_config.json").is_file()
        if not (has_tokenizer and hasattr(model, "set_vocab")):
            return
        base.copy_settings(scratch)
        self._checkpoint.copy_settings(scratch)
        (scratch / ADAPTER_CONFIG).unlink()
        set_vocabulary = model.set_vocab

        def from_scratch() -> None:
            with mock.patch.object(model, "dir_model", scratch):
                set_vocabulary()

        model.set_vocab = from_scratch

    def _tensors(self) -> dict[str, Any]:
        import torch
        from safetensors.torch import load_file

        if (path := self._checkpoint.folder / "adapter_model.safetensors").is_file():
            return dict(load_file(path))
        return dict(torch.load(path.with_suffix(".bin"), map_location="cpu", weights_only=True))

    def _scaled(self, layer: str, a: Any, b: Any) -> tuple[Any, Any]:
        patterns = (self._config.get("alpha_pattern") or {}).items()
        alphas = (alpha for key, alpha in patterns if re.fullmatch(rf"(.*\.)?({key})", layer))
        rank = math.sqrt(len(a)) if self._config.get("use_rslora") else len(a)
        b = b * next(alphas, self._config["lora_alpha"]) / rank
        # An embedding, and GPT-2's linear layers, store their weights the other way round.
        is_turned = self._config.get("fan_in_fan_out") and not layer.endswith("lm_head")
        return (b.T, a.T) if is_turned or layer in self._embeddings else (a, b)

    def _check_method(self) -> None:
        config = self._config
        if config.get("peft_type", "LORA") != "LORA":
            raise self._unsupported(f"its method is {config['peft_type']}")
        for option in filter(config.get, _OTHER_METHODS):
            raise self._unsupported(f"it was trained with {option}")
        if str(start := config.get("init_lora_weights")).startswith(_OTHER_STARTS):
            raise self._unsupported(f"it was started by {start}, which changes the base")

    def _check_shape(
        self, base: Checkpoint, layer: str, own: tuple[int, ...], theirs: Iterable[tuple[int, ...]]
    ) -> None:
        if own not in (shapes := list(theirs)):
            why = f"{layer} has the shape {own} in the adapter, and {shapes[-1]} in the base"
            raise self._another_base(base, why)

    def _another_base(self, base: Checkpoint, why: str) -> ModelError:
        headline = f"{self._checkpoint.name} is an adapter for another base than {base.name}."
        return ModelError(explain(headline, why=why, fix=_NAME_THE_BASE))

    def _unsupported(self, why: str) -> ModelError:
        headline = f"{self._checkpoint.name} is more than a plain LoRA adapter."
        return ModelError(explain(headline, why=why, fix=_MERGE_WITH_PEFT))


def _from_block(name: str) -> str:
    """A tensor's name from its block's number on. Outside a block, its layer's name."""
    match = re.search(r"\.(\d+\..+)", name)
    return match[1] if match else ".".join(name.split(".")[-2:])
