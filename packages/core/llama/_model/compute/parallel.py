"""Computes many sequences together, and starts the next as one ends."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from llama import capi
from llama._model.compute.contexts import BATCH, Decoder
from llama._model.compute.thread_pool import ThreadPool
from llama._model.load.weights import Weights
from llama._model.worker.abort import AbortFlag

# Upstream has 256 sequences, and the first holds the start that the others share.
MOST_PARALLEL = 255
# Each row of logits is as long as the vocabulary.
_ROWS = 64
# A task starts only if all could then grow by this many tokens, so that few have to make way.
_GROWTH = 32


class Task(Protocol):
    """A sequence that needs the logits of each of its tokens from the position `wanted` on."""

    tokens: list[int]

    @property
    def wanted(self) -> int: ...

    @property
    def is_done(self) -> bool: ...

    def take(self, decoder: Decoder, row: int) -> None:
        """Use the logits of the position `wanted`. It may add a token."""


_T = TypeVar("_T", bound=Task)


class _Running(Generic[_T]):
    """A task, and how many of its tokens the memory of its sequence holds."""

    def __init__(self, task: _T, sequence: int, computed: int) -> None:
        self.task, self.sequence, self.computed = task, sequence, computed


def default_parallel(weights: Weights) -> int:
    # A recurrent state is as large for a short text as for a long one.
    return 8 if weights.has_recurrent_state else 32


def shared_start(sequences: Sequence[Sequence[int]]) -> list[int]:
    """What all begin with. It leaves each its last token, whose logits are needed."""
    # All the others sort between these two. Tuples, since not every kind of sequence compares.
    first, last = min(map(tuple, sequences)), max(map(tuple, sequences))
    most = min(map(len, sequences)) - 1
    return list(first[: next((n for n in range(most) if first[n] != last[n]), most)])


def room_needed(start: int, longest: int, parallel: int) -> int:
    """For `parallel` sequences of up to `longest` tokens, which share the first `start`."""
    return start + parallel * (longest - start + _GROWTH)


class ParallelDecoder(Decoder):
    """A context in which up to `parallel` tasks share memory for `room` tokens."""

    def __init__(
        self, weights: Weights, pool: ThreadPool, abort: AbortFlag, room: int, parallel: int
    ) -> None:
        self.room, self.parallel = -(-room // BATCH) * BATCH, parallel
        self._rows = max(_ROWS, parallel + 1)
        super().__init__(weights, pool, abort, self.room)

    def _configure(self, params: capi.llama_context_params) -> None:
        params.n_seq_max, params.kv_unified = self.parallel + 1, True
        params.n_outputs_max = params.n_outputs_max_per_seq = self._rows
        # A cache of only the sliding window never gives back a token that sequences share.
        params.swa_full = True

    def run(self, start: list[int], tasks: Iterator[_T], room: int, parallel: int) -> Iterator[_T]:
        """Yield each task when it is done. All begin with `start`, and each alone fits `room`.

        When they outgrow the room, the youngest makes way, and is computed again later.
        """
        for sequence in range(1, self.parallel + 1):
            self._remove(sequence)  # left by a call that was stopped
        if start:
            self.evaluate(start)
        else:
            self.forget()
            capi.llama_memory_clear(self._memory, False)
        running: list[_Running[_T]] = []
        waiting: collections.deque[_T] = collections.deque()
        unused = list(range(parallel, 0, -1))

        def used() -> int:
            return len(start) + sum(len(each.task.tokens) - len(start) for each in running)

        while True:
            while used() > room:
                youngest = running.pop()
                unused.append(self._remove(youngest.sequence))
                waiting.appendleft(youngest.task)
            while unused and (task := waiting.popleft() if waiting else next(tasks, None)):
                more = len(task.tokens) - len(start) + _GROWTH * (len(running) + 1)
                if task.is_done:
                    yield task
                elif running and used() + more > room:
                    waiting.appendleft(task)
                    break
                else:
                    running.append(_Running(task, unused.pop(), len(start)))
                    capi.llama_memory_seq_cp(self._memory, 0, running[-1].sequence, -1, -1)
            if not running:
                return
            self._step(running)
            for each in [each for each in running if each.task.is_done]:
                running.remove(each)
                unused.append(self._remove(each.sequence))
                yield each.task

    def _step(self, running: Sequence[_Running[_T]]) -> None:
        """Compute one batch, oldest tasks first, and give each its logits."""
        rows: list[tuple[_T, int]] = []
        size = 0
        for each in running:
            task, first = each.task, each.computed
            end = min(len(task.tokens), first + BATCH - size, task.wanted + self._rows - len(rows))
            if end > first:
                self._add(task.tokens[first:end], each.sequence, first)
                rows += [(task, size + position - first) for position in range(task.wanted, end)]
                each.computed, size = end, size + end - first
        for _, row in rows:
            capi.llama_batch_ext_set_output_logits(self._batch, row, True)
        held, self._held = self._held, []  # stays empty if this fails
        self._process(capi.LLAMA_PROCESS_TYPE_DECODE)
        for task, row in rows:
            self._check_logits(row)
            task.take(self, row)
        self._held = held

    def _remove(self, sequence: int) -> int:
        capi.llama_memory_seq_rm(self._memory, sequence, -1, -1)
        return sequence
