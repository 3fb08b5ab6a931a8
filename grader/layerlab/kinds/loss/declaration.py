"""Declaring a task of the loss kind, and freezing its cases."""

from collections.abc import Callable
from typing import Any, Literal, Unpack

from numpy.random import Generator

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, TaskOptions
from layerlab.kinds.common.declaration import (
    Common,
    Declaration,
    as_array,
    call_by_name,
    rounding_floor,
    tensor,
)
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.common.subgradients import allow_kinks
from layerlab.kinds.common.traits import later_if, shape_traits
from layerlab.kinds.common.trial import Arguments
from layerlab.kinds.loss.driver import Call, Inputs

# Which draw of the case each call gets. A model asks for a gradient whether or not it has asked
# for the value, so neither method may count on the other, or on its own last call.
_CALLS = ((0, "value"), (0, "gradient"), (0, "gradient"), (1, "gradient"), (1, "value"))


class LossTask(Declaration):
    """The oracle is a torch function of the methods' arrays, and of the arguments that it names.

    The gradient is with respect to the last array: by autograd, or by the `gradient` oracle
    where the course defines it otherwise.
    """

    driver = "loss"
    uses = ("within", "after_steps")

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        gradient: Callable[..., Any] | None = None,
        subgradients: Literal["kinks"] | None = None,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.gradient = gradient
        self.subgradients = subgradients

    def options(self) -> TaskOptions:
        return {**super().options(), "passes": ("value", "gradient")}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        draws = [draw_all(recipe.values, random) for _ in range(2)]
        arguments = self.with_defaults(recipe.arguments)
        suffix = "_impl" if hasattr(self.reference, "value_impl") else ""
        calls, checks = [], []
        once = recipe.conditions or recipe.realistic
        for index, (draw, method) in enumerate(_CALLS[:2] if once else _CALLS):
            arrays = [array for array, _ in draws[draw]]
            conditions = [*recipe.conditions, *later_if(index > 1)]
            traits = shape_traits(arrays[-1], arguments, *conditions)
            if index > 1:
                traits["moment"] = "asked again" if draw == 0 else "asked again, with new data"
            check: Check = Check(str(index), method, method, method=method + suffix, traits=traits)
            check.options = rounding_floor(*arrays)
            self._expect(check, arrays, arguments)
            calls.append(Call(output=check.output, method=method, arrays=arrays))
            checks.append(check)
        names = ["y_gt", "y_pred"] if len(draws[0]) == 2 else ["array"] * len(draws[0])
        labels = [describe(name, *drawn) for name, drawn in zip(names, draws[0], strict=True)]
        labels += [describe(name, value) for name, value in recipe.arguments.items()]
        inputs = Inputs(arguments=recipe.arguments, calls=calls)
        if recipe.earlier_steps:
            inputs["earlier"] = recipe.earlier_steps
            labels.append(f"after {recipe.earlier_steps} steps")
        return Case(", ".join(labels), inputs, checks)

    def _expect(self, check: Check, arrays: list[Array], arguments: Arguments) -> None:
        fixed = [tensor(array) for array in arrays[:-1]]

        def gradient_at(point: Array) -> Array:
            if self.gradient:
                return as_array(call_by_name(self.gradient, *fixed, tensor(point), **arguments))
            leaf = tensor(point, True)
            call_by_name(self.oracle, *fixed, leaf, **arguments).backward()
            return as_array(leaf.grad)

        if check.role == "value":
            value = call_by_name(self.oracle, *fixed, tensor(arrays[-1]), **arguments)
            check.expected = as_array(value).reshape(())
            return
        check.expected = gradient_at(arrays[-1])
        if self.subgradients == "kinks":
            allow_kinks(check, gradient_at, arrays[-1])
