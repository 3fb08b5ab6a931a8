"""A differentiable operation: a function of arrays that returns its output and a pullback.

A decorator around it, which records it in a graph, is taken off, so no graph need work.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypedDict

from layerlab.formats.codec import Array
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Arguments, Trial

Inputs = TypedDict(
    "Inputs",
    {
        "arguments": list[Any],
        "keywords": Arguments,
        "upstreams": list[Array],
        "other operands": list[Array],
    },
)


def forward(operation: Any, *arguments: Any, **keywords: Any) -> tuple[Any, Callable[..., Any]]:
    result = inspect.unwrap(operation)(*arguments, **keywords)
    if result is Ellipsis:
        raise NotImplementedError
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Refusal("pair")
    return result[0], result[1]


def backward(pullback: Any, upstream: Any, operands: int) -> Any:
    if pullback is Ellipsis:
        raise NotImplementedError
    if not callable(pullback):
        raise Refusal("pair")
    gradients = pullback(upstream)
    if gradients is None or gradients is Ellipsis:
        return [gradients] * operands
    if not isinstance(gradients, tuple | list) or len(gradients) != operands:
        raise Refusal("gradients")
    return gradients


def run(operation: Any, inputs: Inputs, trial: Trial) -> None:
    count = len(inputs["other operands"])
    arguments = [trial.lend(value, "arguments") for value in inputs["arguments"]]

    def pull_back(index: int) -> None:
        gradients = backward(pullback, trial.lend(inputs["upstreams"][index], "grad"), count)
        for name, gradient in zip(names(index), gradients, strict=True):
            trial.record(name, gradient)

    def names(index: int) -> list[str]:
        return [f"{index} gradient {operand}" for operand in range(count)]

    with trial.step("output"):
        output, pullback = forward(operation, *arguments, **inputs["keywords"])
        trial.record("output", output)
    if "output" not in trial.outputs:
        return trial.stop("output")
    with trial.step(*names(0)):
        pull_back(0)
    with trial.step(*names(1)):
        # Neither its own first call nor another use of the operation may disturb a pullback.
        others = [trial.lend(value, "arguments") for value in inputs["other operands"]]
        forward(operation, *others, *arguments[count:], **inputs["keywords"])
        pull_back(1)
