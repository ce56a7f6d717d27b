"""Many answers at once. Only those in the making are held as a `Generation`."""

from __future__ import annotations

import array
import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from llama._model.generate.generation import Generation
from llama._model.generate.results import Answer
from llama._model.generate.thoughts import Thoughts
from llama._model.worker.abort import Cancelled
from llama._model.worker.progress import Progress


class Checked(NamedTuple):
    """A prompt that is known to fit, in little memory."""

    tokens: array.array[int]
    thoughts: Thoughts


def answer_all(
    prompts: Sequence[Checked],
    begin: Callable[[Checked], Generation],
    run: Callable[[Iterator[Generation]], Iterator[Generation]],
    progress: Progress,
) -> list[Answer]:
    """The answers in the order of `prompts`. After `cancel`, each has the text that it had."""
    answers: dict[int, Answer] = {}
    unfinished: dict[Generation, int] = {}

    def begin_each() -> Iterator[Generation]:
        for index, prompt in enumerate(prompts):
            unfinished[generation := begin(prompt)] = index
            yield generation

    generations = begin_each()
    with contextlib.suppress(Cancelled), progress:
        for generation in run(generations):
            answers[unfinished.pop(generation)] = generation.answer()
            progress.advance()
    for generation in itertools.chain(list(unfinished), generations):
        answers[unfinished.pop(generation)] = generation.answer()
    return [answers[index] for index in range(len(prompts))]
