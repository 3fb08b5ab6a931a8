"""A tensor class with reverse-mode autograd, run on graphs of operations that are supplied here.

The class takes `data` and `requires_grad` for a leaf, or `parents` and `pullback` for a result.
"""

from collections import Counter
from collections.abc import Callable
from itertools import combinations, product
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.kinds.common.trial import Trial

ADD, MULTIPLY, DOT = range(3)
Pullback = Callable[[Array], tuple[Array, Array]]


Pass = TypedDict("Pass", {"root": int, "zero first": bool, "upstream": NotRequired[Array]})


class Inputs(TypedDict):
    leaves: dict[str, Array]
    constants: list[str]
    operations: Array
    """A row for each: its code, and the two nodes that it combines."""
    passes: list[Pass]
    uneven: NotRequired[bool]
    """A tensor that is both operands gets two different shares, as in a matrix product."""


def _apply(code: int, a: Array, b: Array) -> tuple[Array, Pullback]:
    if code == ADD:
        return a + b, lambda grad: (grad, grad)  # One array for both, as a real addition has it.
    return a * b if code == MULTIPLY else a @ b, lambda grad: (grad * b, grad * a)


def _uneven(pullback: Pullback) -> Pullback:
    def shifted(grad: Array) -> tuple[Array, Array]:
        first, second = pullback(grad)
        return first + second / 2, second / 2

    return shifted


def run(kind: Any, inputs: Inputs, trial: Trial) -> None:
    visits = Counter[int]()

    def counted(node: int, pullback: Pullback) -> Pullback:
        def count(grad: Array) -> tuple[Array, Array]:
            visits[node] += 1
            return pullback(grad)

        return count

    constants = inputs["constants"]
    values = [trial.lend(value, "data") for value in inputs["leaves"].values()]
    leaves = {
        name: kind(value, requires_grad=name not in constants)
        for name, value in zip(inputs["leaves"], values, strict=True)
    }
    nodes = list(leaves.values())
    for code, a, b in inputs["operations"].tolist():
        value, pullback = _apply(code, values[a], values[b])
        values.append(value)
        if a == b and inputs.get("uneven"):
            pullback = _uneven(pullback)
        pullback = counted(len(nodes), pullback)
        nodes.append(kind(value, parents=(nodes[a], nodes[b]), pullback=pullback))

    dtypes_kept = True
    for index, given in enumerate(inputs["passes"]):
        visits.clear()
        for leaf in leaves.values() if given["zero first"] else ():
            leaf.zero_grad()
        upstream = [trial.lend(given["upstream"], "grad")] if "upstream" in given else []
        names = {f"{index} {name}": name for name in leaves if name not in constants}
        with trial.step(*names):
            if nodes[given["root"]].backward(*upstream) is Ellipsis:
                raise NotImplementedError
        if failed := names.keys() & trial.faults.keys():
            return trial.stop(min(failed))
        for output, name in names.items():
            leaf = leaves[name]
            gradient = np.zeros_like(leaf.data) if leaf.grad is None else leaf.grad
            trial.record(output, gradient, reusable=True)
        dtypes_kept = dtypes_kept and all(
            getattr(leaves[name].grad, "dtype", None) == inputs["leaves"][name].dtype
            for name in names.values()
        )
        trial.record("dtype", dtypes_kept)
        if index == 0:
            trial.record("visits", max(visits.values(), default=0) <= 1)
            trial.record("constants", all(leaves[name].grad is None for name in constants))
            trial.record("filled", all(leaves[name].grad is not None for name in names.values()))
            gradients = [leaves[name].grad for name in names.values()]
            trial.record("own memory", not _overlap(gradients, [*upstream, *values[: len(leaves)]]))


def _overlap(gradients: list[Any], others: list[Array]) -> bool:
    """Whether a write into one of the gradients would change another of these arrays."""
    arrays = [gradient for gradient in gradients if isinstance(gradient, np.ndarray)]
    pairs = [*combinations(arrays, 2), *product(arrays, others)]
    return any(np.shares_memory(first, second) for first, second in pairs)
