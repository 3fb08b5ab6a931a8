"""Declaring a task of the tape kind, and freezing its cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from layerlab.formats.pack import Case, Check, Traits
from layerlab.kinds.common.declaration import Declaration, as_array, rounding_floor, tensor
from layerlab.kinds.common.facts import fact
from layerlab.kinds.common.recipes import Recipe, describe
from layerlab.kinds.common.traits import later_if
from layerlab.kinds.tape.driver import ADD, DOT, MULTIPLY, Inputs, Pass

_FACTS = {
    "visits": ("one visit", "visited-again", "One backward pass calls a pullback more than once."),
    "constants": ("gradients", "constant-has-gradient", "A constant's .grad is no longer None."),
    "filled": ("precision", "zero-left-as-none", "A leaf's .grad is None after a gradient of 0."),
    "dtype": ("precision", "wrong-dtype", "A leaf's .grad does not have the dtype of its data."),
    "own memory": (
        "precision",
        "gradient-shares-memory",
        "A leaf's .grad shares its memory with another array, so a write to one changes both.",
    ),
}


@dataclass
class _Traced:
    """Stands in for a tensor, and writes down what is done with it."""

    index: int
    nodes: list[Any]

    def _combine(self, code: int, other: "_Traced") -> "_Traced":
        self.nodes.append((code, self.index, other.index))
        return _Traced(len(self.nodes) - 1, self.nodes)

    def __add__(self, other: "_Traced") -> "_Traced":
        return self._combine(ADD, other)

    def __mul__(self, other: "_Traced") -> "_Traced":
        return self._combine(MULTIPLY, other)

    def __matmul__(self, other: "_Traced") -> "_Traced":
        return self._combine(DOT, other)


class TapeTask(Declaration):
    """A case is `case(program, name=values, ...)`: a function of leaves, all of one shape.

    The program uses +, * and, for vectors, @, and its docstring labels the case. Run on torch's
    tensors it is the oracle; traced, it is the data from which the driver builds the graph. It
    returns a tensor to call backward on, or a tuple of them for passes that add up.

    The aspects are "gradients", "accumulation", "one visit" and "precision". A case that counts
    as one of the last two also checks the visits or the dtypes. In a case with zeros, the first
    pass must leave an array in `.grad` of every leaf that requires one.
    """

    driver = "tape"
    uses = ("within", "with_gradients", "constant")

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        (program,), families = recipe.values, recipe.arguments
        leaves = {name: np.asarray(family.draw(random)) for name, family in families.items()}
        constants = [name for name in leaves if "constant" in families[name].conditions]
        nodes: list[Any] = [None] * len(leaves)
        roots = _several(program(**{name: _Traced(i, nodes) for i, name in enumerate(leaves)}))
        tensors = {name: tensor(value, name not in constants) for name, value in leaves.items()}
        results = _several(program(**tensors))
        variables = {name: leaf for name, leaf in tensors.items() if leaf.requires_grad}
        order = list(range(len(roots)))
        passes, checks = [], []
        # Several passes are followed by one more, after the gradients have been zeroed.
        for index, which in enumerate([*order, 0] if len(order) > 1 else order):
            result, zero_first = results[which], index == len(order)
            given: Pass = {"root": roots[which].index, "zero first": zero_first}
            if result.ndim:
                drawn = recipe.upstream_of(tuple(result.shape)).draw(random)
                given["upstream"] = drawn.astype(as_array(result).dtype)
            passes.append(given)
            for leaf in variables.values() if zero_first else ():
                leaf.grad = None
            result.backward(tensor(given["upstream"]) if result.ndim else None, retain_graph=True)
            traits: Traits = {"conditions": later_if(index > 0)}
            if len(order) > 1:
                traits["moment"] = f"pass {index + 1}"
            if zero_first:
                traits["moment"] += ", after zero_grad"
            for name, leaf in variables.items():
                expected = as_array(leaf * 0 if leaf.grad is None else leaf.grad)
                check: Check = Check(f"{index} {name}", f"{name}.grad", "gradients", expected)
                check.options, check.traits = rounding_floor(leaves[name]), traits
                check.method, check.aspect = "backward", "accumulation" if index else ""
                checks.append(check)
        applies = {"constants": bool(constants), "filled": "zeros" in recipe.conditions}
        checks += [
            fact(name, aspect, mistake, message, "backward")
            for name, (aspect, mistake, message) in _FACTS.items()
            if applies.get(name, recipe.aspect == aspect)
        ]
        labels = [describe(name, value, families[name].note) for name, value in leaves.items()]
        operations = np.array(nodes[len(leaves) :], np.int32).reshape(-1, 3)
        inputs = Inputs(leaves=leaves, constants=constants, operations=operations, passes=passes)
        if recipe.realistic:
            inputs["uneven"] = True
        return Case(f"{program.__doc__}, with {', '.join(labels)}", inputs, checks)


def _several(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)
