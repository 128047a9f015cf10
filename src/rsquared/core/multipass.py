"""Calculations that take several passes over the rows, written without knowing how a pass is made."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
# Yields a function to run on every piece, is sent the merge of its results, and so on until it returns.
Passes = Generator[Callable[[Any], Any], Any, T]


def drive(passes: Passes[T], reduce: Callable[[Callable[[Any], Any]], Any]) -> T:
    """Make each pass that is asked for."""
    answer = None
    while True:
        try:
            question = passes.send(answer)
        except StopIteration as end:
            return end.value
        answer = reduce(question)


def together(calculations: Sequence[Passes[T]]) -> Passes[list[T]]:
    """Let several calculations share each pass."""
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(calculations)))
    while True:
        questions = {}
        for i, answer in answers.items():
            try:
                questions[i] = calculations[i].send(answer)
            except StopIteration as end:
                results[i] = end.value
        if not questions:
            return [results[i] for i in range(len(calculations))]
        answers = yield partial(_ask_each, questions)


def adapted(calculation: Passes[T], adapter: Callable[[Callable[[Any], Any], Any], Any]) -> Passes[T]:
    """Make the same calculation, with `adapter` to apply each of its functions to each piece."""
    answer = None
    while True:
        try:
            question = calculation.send(answer)
        except StopIteration as end:
            return end.value
        answer = yield partial(adapter, question)


def _ask_each(questions: dict[int, Callable[[Any], Any]], piece: Any) -> dict[int, Any]:
    return {i: question(piece) for i, question in questions.items()}
