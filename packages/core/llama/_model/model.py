"""`Model`: checks its arguments on the caller's thread, and computes on its own."""

from __future__ import annotations

import functools
import os
import warnings
import weakref
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn, TypedDict, TypeVar

import llama_loader
from llama import capi
from llama._errors import shortfall_warning
from llama._model.check import arguments
from llama._model.check.devices import choose_gpus
from llama._model.check.endpoints import check_endpoints
from llama._model.check.threads import default_threads
from llama._model.compute.parallel import MOST_PARALLEL
from llama._model.engine import Engine, Opening
from llama._model.generate.results import Answer, Stream
from llama._model.generate.sampling import Sampling, SamplingOptions
from llama._model.load.adapters import adapter_paths
from llama._model.load.rpc_connections import check_rpc_is_loaded
from llama._model.load.weights import check_file
from llama._model.prompt.prompts import Chat, Raw, raw_or_chat
from llama._model.worker.abort import AbortFlag
from llama._model.worker.model_thread import ModelThread

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray
    from typing_extensions import Self, Unpack

# Upstream rounds the context up, and then counts it in 32 signed bits.
_LARGEST_CONTEXT = 2**30

_T = TypeVar("_T")


class ModelOptions(TypedDict, total=False):
    """The keyword arguments of `Model`."""

    context: int | None
    threads: int | None
    gpu_layers: int | None
    devices: Sequence[str] | None
    rpc: Sequence[str] | None
    mmap: bool
    vocab_only: bool
    adapters: Mapping[str, str | os.PathLike[str]] | None


class Model:
    """A GGUF model that generates, chats, scores, embeds and tokenizes. Threads take turns.

    Args:
        path: The GGUF file; of a split model, the first one.
        context: How many tokens a prompt and its answer may have together. The default is 4096,
            or what the model was trained on if that is less.
        threads: The default is one for each physical core that the process may use.
        gpu_layers: How many layers go on the GPU; -1 is all. The default is as many as fit, with
            a warning if some do not.
        devices: The GPUs to use, by their names in `llama.load().devices`. The default is all.
        rpc: Workers that run `llama rpc-server`, each as "host:port". They count as GPUs.
        mmap: False reads the file into memory, so that it may change while the model is open.
        vocab_only: Load the tokenizer alone.
        adapters: LoRA files by name. A call that names none as its `adapter` gets the base model.

    The methods that generate take `max_tokens`, `temperature`, `top_k`, `top_p`, `min_p`,
    `repeat_penalty`, `frequency_penalty`, `presence_penalty`, `seed`, `stop`, `adapter` and
    `schema`. Their results have a `finish_reason` and a `usage`, and with a schema `parsed`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        context: int | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        devices: Sequence[str] | None = None,
        rpc: Sequence[str] | None = None,
        mmap: bool = True,
        vocab_only: bool = False,
        adapters: Mapping[str, str | os.PathLike[str]] | None = None,
    ) -> None:
        self._path = os.fsdecode(path)
        if context is not None:
            context = arguments.integer("context", context, 1, _LARGEST_CONTEXT)
        if threads is None:
            threads = min(default_threads(), capi.GGML_MAX_N_THREADS)
        self._threads = threads = arguments.integer("threads", threads, 1, capi.GGML_MAX_N_THREADS)
        wanted = None if gpu_layers is None else arguments.integer("gpu_layers", gpu_layers, -1)
        names = None if devices is None else arguments.texts("devices", devices)
        endpoints = [] if rpc is None else arguments.texts("rpc", rpc)
        check_endpoints("rpc", endpoints)
        check_file(self._path)
        adapter_files = {} if adapters is None else adapter_paths(adapters)

        natives = llama_loader.current()
        offloads = wanted != 0 and not vocab_only
        gpus = choose_gpus(natives, names, wanted=offloads)
        if endpoints := endpoints if offloads else []:
            check_rpc_is_loaded(natives)
        abort = AbortFlag()
        engine = self._engine = Engine(self._path, abort, endpoints)
        options = Opening(context, threads, bool(mmap), bool(vocab_only), adapter_files)

        def load() -> int:
            engine.open(gpus, wanted, options)
            return 0 if vocab_only else engine.weights.layers

        self._thread = ModelThread(self._path, abort, engine.release)
        weakref.finalize(self, self._thread.stop).atexit = False
        try:
            layers = self._compute(load)
            placement = engine.weights.placement
            if placement.shortfall:
                message = shortfall_warning(self._path, placement.shortfall)
                warnings.warn(message, llama_loader.NativesWarning, stacklevel=2)
            if 0 < engine.threads < threads:
                self._threads = engine.threads
                warnings.warn(
                    f"{self._path} runs on {engine.threads} of {threads} threads: the system "
                    "refused the rest.\n  fix: raise the limit on processes (ulimit -u, a "
                    "container's pids.max) or on memory (ulimit -v), or ask for fewer threads",
                    llama_loader.NativesWarning,
                    stacklevel=2,
                )
        except BaseException:
            # Not close(): Ctrl-C should not wait for a read that cannot be interrupted.
            self._thread.stop()
            raise
        self._devices = placement.device_names(layers)
        self._gpu_layers = placement.layers_on_gpus(layers)

    @classmethod
    def from_pretrained(
        cls, repo: str, file: str, *, revision: str | None = None, **options: Unpack[ModelOptions]
    ) -> Self:
        """Open `file` of the Hugging Face repository `repo`, downloading it unless it is cached.

        It needs huggingface_hub, whose settings and errors apply. `options` are those of `Model`.
        """
        from llama._model.load.hub import download

        # A misspelt option or missing natives should fail before a long download.
        if unknown := sorted(options.keys() - ModelOptions.__annotations__.keys()):
            raise TypeError(f"from_pretrained() got an unexpected keyword argument {unknown[0]!r}")
        llama_loader.current()
        return cls(download(repo, file, revision), **options)

    @property
    def context(self) -> int:
        """How many tokens a prompt and its answer may have together; 0 with `vocab_only`."""
        return self._engine.context_size

    @property
    def threads(self) -> int:
        """How many threads compute on the CPU."""
        return self._threads

    @property
    def devices(self) -> tuple[str, ...]:
        """Where the model runs: its RPC workers, its GPUs, then "CPU" if that has a part too."""
        return self._devices

    @property
    def gpu_layers(self) -> int:
        """How many layers are on a GPU. The output counts as one."""
        return self._gpu_layers

    def generate(
        self,
        prompt: str | Sequence[int],
        *,
        parse_special: bool = True,
        **options: Unpack[SamplingOptions],
    ) -> Answer:
        """Continue `prompt`, a text or token ids, and return the new text.

        Unless `parse_special` is false, the spelling of a special token in it is that token.
        """
        return self._answer(Raw.checked(prompt, parse_special), options)

    def stream(
        self,
        prompt: str | Sequence[int],
        *,
        parse_special: bool = True,
        **options: Unpack[SamplingOptions],
    ) -> Stream:
        """Like `generate`, in pieces of whole characters. It computes only while it is read."""
        return self._stream(Raw.checked(prompt, parse_special), options)

    def generate_many(
        self,
        prompts: Iterable[str | Sequence[int]],
        parallel: int | None = None,
        progress: bool = False,
        *,
        parse_special: bool = True,
        **options: Unpack[SamplingOptions],
    ) -> list[Answer]:
        """Like `generate` for each prompt, in their order, but computed together.

        At most `parallel` run at once, as far as they fit the context together. `progress` counts
        them on stderr.
        """
        check = functools.partial(Raw.checked, parse_special=parse_special)
        return self._answer_many("prompts", prompts, check, parallel, progress, options)

    def chat(
        self,
        messages: Iterable[Mapping[str, object]],
        *,
        parse_special: bool = False,
        template_options: Mapping[str, object] | None = None,
        **options: Unpack[SamplingOptions],
    ) -> Answer:
        """The assistant's answer to `messages`, which the model's own template lays out.

        The messages stay text. With `parse_special`, the spelling of a special token in one, such
        as `<|im_end|>`, is that token. `template_options` are variables for the template, such as
        `enable_thinking`. A thinking model's thoughts are the answer's `reasoning`.
        """
        return self._answer(Chat.checked(messages, parse_special, template_options), options)

    def stream_chat(
        self,
        messages: Iterable[Mapping[str, object]],
        *,
        parse_special: bool = False,
        template_options: Mapping[str, object] | None = None,
        **options: Unpack[SamplingOptions],
    ) -> Stream:
        """Like `chat`, in pieces of whole characters. It computes only while it is read."""
        return self._stream(Chat.checked(messages, parse_special, template_options), options)

    def chat_many(
        self,
        conversations: Iterable[Iterable[Mapping[str, object]]],
        parallel: int | None = None,
        progress: bool = False,
        *,
        parse_special: bool = False,
        template_options: Mapping[str, object] | None = None,
        **options: Unpack[SamplingOptions],
    ) -> list[Answer]:
        """Like `chat` for each list of messages, computed together as in `generate_many`."""
        shared = arguments.template_options(template_options)

        def check(messages: object) -> Chat:
            return Chat(arguments.messages(messages), bool(parse_special), shared)

        return self._answer_many("conversations", conversations, check, parallel, progress, options)

    def count_tokens(
        self,
        text_or_messages: str | Sequence[int] | Iterable[Mapping[str, object]],
        *,
        parse_special: bool | None = None,
        template_options: Mapping[str, object] | None = None,
    ) -> int:
        """What `usage.prompt_tokens` would be in `generate` or `chat`, whether it fits or not."""
        prompt = raw_or_chat(text_or_messages, parse_special, template_options)
        return self._thread.run(lambda: len(self._engine.prompts.read(prompt)[1]))

    def score(
        self,
        text_or_messages: str | Sequence[int] | Iterable[Mapping[str, object]],
        continuations: Iterable[str | Sequence[int]],
        *,
        parse_special: bool | None = None,
        template_options: Mapping[str, object] | None = None,
        adapter: str | None = None,
    ) -> list[float]:
        """For each continuation, the sum of the natural logarithms of its tokens' probabilities.

        One that follows messages is the start of the assistant's answer.
        """
        prompt = raw_or_chat(text_or_messages, parse_special, template_options)
        listed = arguments.items("continuations", continuations, "str")
        return self._compute(lambda: self._engine.score(prompt, listed, adapter))

    def classify(
        self,
        texts: Iterable[str],
        *,
        truncate: bool = False,
        progress: bool = False,
        adapter: str | None = None,
    ) -> list[dict[str, float]]:
        """For each text, the probability of each label. The file must have a classifier's head."""
        listed, shown = arguments.texts("texts", texts), arguments.flag("progress", progress)
        return self._compute(lambda: self._engine.classify(listed, truncate, shown, adapter))

    def embed(
        self,
        texts: Iterable[str],
        *,
        normalize: bool = True,
        truncate: bool = False,
        progress: bool = False,
        adapter: str | None = None,
    ) -> list[list[float]]:
        """One vector for each text, of length 1 unless `normalize` is false.

        With `truncate`, a text that is longer than the context loses its end, and is not refused.
        """
        listed, shown = arguments.texts("texts", texts), arguments.flag("progress", progress)
        embed = self._engine.embed
        return self._compute(lambda: list(embed(listed, normalize, truncate, shown, adapter)))

    def embed_array(
        self,
        texts: Iterable[str],
        *,
        normalize: bool = True,
        truncate: bool = False,
        progress: bool = False,
        adapter: str | None = None,
    ) -> NDArray[numpy.float32]:
        """Like `embed`, as a numpy array of float32 with one row for each text."""
        try:
            import numpy
        except ModuleNotFoundError as error:
            message = "Model.embed_array needs numpy.\n  fix: pip install numpy, or use embed()"
            raise ModuleNotFoundError(message, name="numpy") from error
        listed, shown = arguments.texts("texts", texts), arguments.flag("progress", progress)

        def fill() -> NDArray[numpy.float32]:
            vectors = self._engine.embed(listed, normalize, truncate, shown, adapter)
            rows = numpy.empty((len(listed), self._engine.weights.embedding_width), numpy.float32)
            for index, vector in enumerate(vectors):
                rows[index] = vector
            return rows

        return self._compute(fill)

    def tokenize(
        self, text: str, *, add_special: bool = False, parse_special: bool = False
    ) -> list[int]:
        """The token ids of `text`.

        `add_special` adds the tokens that the model expects around a text. `parse_special` reads
        the spelling of a special token, such as `<s>`, as that token.
        """
        arguments.text("text", text)
        return self._thread.run(
            lambda: self._engine.weights.vocabulary.tokenize(
                text, add_special=bool(add_special), parse_special=bool(parse_special)
            )
        )

    def detokenize(self, tokens: Iterable[int], *, skip_special: bool = False) -> str:
        """The text of `tokens`. Bytes that make no whole character become U+FFFD."""
        vocabulary = self._engine.weights.vocabulary
        ids = vocabulary.checked("tokens", tokens)
        data = self._thread.run(lambda: vocabulary.detokenize(ids, special=not skip_special))
        return data.decode(errors="replace")

    def cancel(self) -> None:
        """Stop every call that has begun, and every unfinished stream. Any thread may call it.

        They end with the text that they have, and "cancelled" as their `finish_reason`. A call that
        makes no text raises ModelError instead. Later calls are not affected.
        """
        self._thread.cancel()

    def close(self) -> None:
        """Stop any work and free the model. Any thread may call it, any number of times."""
        self._thread.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self._thread.closed else f"on {', '.join(self._devices)}"
        return f"<llama.Model {self._path!r} {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Model cannot be copied or pickled: pass its path, and open it again")

    def _compute(self, function: Callable[[], _T], cancellations: int | None = None) -> _T:
        rpc = self._engine.rpc
        return self._thread.run(lambda: rpc.run(function), cancellations)

    def _answer(self, prompt: Raw | Chat, options: SamplingOptions) -> Answer:
        sampling = Sampling.from_options(options)
        return self._compute(lambda: self._engine.answer(prompt, sampling))

    def _answer_many(
        self,
        name: str,
        given: object,
        check: Callable[[object], Raw | Chat],
        parallel: int | None,
        progress: bool,
        options: SamplingOptions,
    ) -> list[Answer]:
        cancellations = self._thread.cancellations  # reading `given` may take a while
        sampling, shown = Sampling.from_options(options), arguments.flag("progress", progress)
        if parallel is not None:
            parallel = arguments.integer("parallel", parallel, 1, MOST_PARALLEL)
        prompts = []
        for index, each in enumerate(arguments.items(name, given, name)):
            with arguments.naming(f"{name}[{index}]"):
                prompts.append(check(each))
        answer = self._engine.answer_many
        return self._compute(
            lambda: answer(name, prompts, sampling, parallel, shown), cancellations
        )

    def _stream(self, prompt: Raw | Chat, options: SamplingOptions) -> Stream:
        sampling, cancellations = Sampling.from_options(options), self._thread.cancellations
        begin = self._engine.begin
        generation, pieces = self._compute(lambda: begin(prompt, sampling), cancellations)

        def pull() -> Generator[str, None, None]:
            while (piece := self._compute(lambda: next(pieces, None), cancellations)) is not None:
                yield piece

        return Stream(pull(), generation.outcome)
