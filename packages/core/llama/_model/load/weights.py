"""Loads a GGUF file, and says why when it cannot."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import stat

from llama import capi
from llama._errors import ModelError, native_failure
from llama._model.check.byte_order import wrong_byte_order
from llama._model.check.split_files import split_parts
from llama._model.load import gguf_files
from llama._model.load.fitting import Placement
from llama._model.load.mapped_files import MappedFiles
from llama._model.load.vocabulary import Vocabulary
from llama._model.worker.abort import AbortFlag
from llama._model.worker.memory import check_headroom, is_about_memory
from llama_loader.internal import capture_errors

POSITION_TABLE = "position_embd.weight"

# GGUF files that only add to a model, by their `general.type`: what each is, and how it is used.
_ADDITIONS = {
    "mmproj": (
        "a multimodal projector",
        "open its model, or use llama.Server(model, mmproj=this file)",
    ),
    "adapter": (
        "an adapter",
        'open its model, as in llama.Model(model, adapters={"name": this file})',
    ),
    "imatrix": (
        "an importance matrix",
        "open its model; this file is for `llama quantize --imatrix`",
    ),
}


def check_file(path: str) -> None:
    """Raise the system's own error for a file that cannot be read, and ours if it is no GGUF."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ModelError(f"{path} is not a file.\n  fix: name a .gguf file")
    with open(path, "rb") as file:
        start = file.read(24)
    if not start.startswith(capi.GGUF_MAGIC):
        found = f"it starts with {start!r}" if start else "it is empty"
        raise ModelError(
            f"{path} is not a GGUF file: {found}.\n"
            "  fix: download the model in the GGUF format, or convert it"
        )
    if message := wrong_byte_order(path, start):
        raise ModelError(message)


class Weights:
    """Upstream's `llama_model`: the tensors, the metadata and the vocabulary."""

    def __init__(
        self,
        path: str,
        abort: AbortFlag,
        placement: Placement,
        *,
        mmap: bool,
        vocab_only: bool,
    ) -> None:
        self.path, self.placement, self.files = path, placement, MappedFiles()
        self.adapters: dict[str, ctypes._Pointer[capi.llama_adapter_lora]] = {}
        params = capi.llama_model_default_params()
        placement.apply(params)
        params.vocab_only = vocab_only
        params.progress_callback = capi.llama_progress_callback(lambda _done, _data: not abort)
        if not mmap:
            params.load_mode = capi.LLAMA_LOAD_MODE_NONE
            params.lazy_mode = capi.LLAMA_LAZY_MODE_OFF
        self._params = params  # the model keeps pointers into them
        check_headroom()
        with capture_errors() as reasons:
            self.pointer = capi.llama_model_load_from_file(os.fsencode(path), params)
        if not self.pointer:
            abort.check()
            raise _load_failure(path, reasons, placement)
        vocab = capi.llama_model_get_vocab(self.pointer)
        if capi.llama_vocab_type(vocab) == capi.LLAMA_VOCAB_TYPE_NONE:
            self.free()
            raise ModelError(f"{path} has no vocabulary.\n  fix: drive it through llama.capi")
        self.vocabulary = Vocabulary(path, vocab)
        try:
            self.files.watch(self._parts if mmap and not vocab_only else [])
        except OSError:
            self.free()
            raise

    def free(self) -> None:
        capi.llama_model_free(self.pointer)
        self.files.close()

    @property
    def layers(self) -> int:
        """As `gpu_layers` counts them: the output is one."""
        return capi.llama_model_n_layer(self.pointer) + 1

    @property
    def trained_context(self) -> int:
        return capi.llama_model_n_ctx_train(self.pointer)

    @property
    def embedding_width(self) -> int:
        return capi.llama_model_n_embd_out(self.pointer)

    @property
    def has_recurrent_state(self) -> bool:
        model = self.pointer
        return capi.llama_model_is_recurrent(model) or capi.llama_model_is_hybrid(model)

    @property
    def labels(self) -> list[str]:
        """The names of a classifier's outputs. Without any, those that transformers would give."""
        count = capi.llama_model_n_cls_out(self.pointer)
        names = (capi.llama_model_cls_label(self.pointer, n) for n in range(count))
        return [s.decode(errors="replace") if s else f"LABEL_{n}" for n, s in enumerate(names)]

    @property
    def head_gives_probabilities(self) -> bool:
        """Upstream ends the head of these with a softmax."""
        return self._architecture in ("qwen3", "qwen3vl")

    @property
    def pooling(self) -> int:
        """How the model makes one embedding of a text, if it was made for that."""
        value = self._metadata(f"{self._architecture}.pooling_type")
        return int(value) if value.isdecimal() else capi.LLAMA_POOLING_TYPE_NONE

    @property
    def chat_template(self) -> str | None:
        source = capi.llama_model_chat_template(self.pointer, None)
        return source.decode(errors="replace") if source else None

    def has_position_table(self) -> bool:
        """Whether positions are learned, so that there is none beyond the trained context."""
        return POSITION_TABLE in self._tensor_names()

    def is_reranker(self) -> bool:
        """Whether it gives scores. Converters often mark that only by the classifier's tensors."""
        if self.pooling == capi.LLAMA_POOLING_TYPE_RANK:
            return True
        # Reading the files again takes time, so only a model that may have a classifier does.
        if self.pooling and not capi.llama_model_cls_label(self.pointer, 0):
            return False
        # In other architectures, `cls` is a layer before the classifier, and may stand alone.
        last = "cls" if self._architecture == "jina-bert-v2" else "cls.output"
        return f"{last}.weight" in self._tensor_names()

    @property
    def _architecture(self) -> str:
        return self._metadata("general.architecture")

    @property
    def _parts(self) -> list[str]:
        is_split = self._metadata("split.count") not in ("", "0", "1")
        return split_parts(self.path) if is_split else [self.path]

    def _tensor_names(self) -> set[str]:
        return {name for part in self._parts for name in gguf_files.tensor_names(part)}

    def _metadata(self, key: str) -> str:
        value = ctypes.create_string_buffer(256)
        capi.llama_model_meta_val_str(self.pointer, key.encode(), value, len(value))
        return value.value.decode(errors="replace")


def _load_failure(path: str, reasons: list[str], placement: Placement) -> ModelError:
    with contextlib.suppress(OSError):
        is_clip = gguf_files.text_value(path, "general.architecture") == "clip"
        kind = "mmproj" if is_clip else gguf_files.text_value(path, "general.type")
        if kind in _ADDITIONS:
            what, fix = _ADDITIONS[kind]
            return native_failure(f"{path} is {what}, not a model.", reasons, fix)
    fix = "check that the file is complete and its architecture known to this llama.cpp"
    if os.strerror(errno.EMFILE) in str(reasons):
        fix = "close some files, or raise the limit on them (ulimit -n)"
    elif is_about_memory(str(reasons)):
        fix = "free some memory, raise the process's limit (ulimit -v, -d), or use a smaller model"
    if not all(gpu.is_remote for gpu in placement.gpus):
        fix += "; if the GPU is full, lower gpu_layers"
    if any(gpu.is_remote for gpu in placement.gpus):
        fix += "; if the workers are full, add one"
    return native_failure(f"{path} cannot be loaded.", reasons, fix)
