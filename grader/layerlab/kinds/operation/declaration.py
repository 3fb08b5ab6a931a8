"""Declaring a task of the operation kind, and freezing its cases."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, TaskOptions, Traits
from layerlab.kinds.common.declaration import (
    Common,
    Declaration,
    as_array,
    call_by_name,
    parameters_of,
    rounding_floor,
    tensor,
)
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.common.subgradients import allow_kinks
from layerlab.kinds.common.trial import Arguments
from layerlab.kinds.operation.driver import Inputs

REFUSALS = {
    "pair": "It must return two things: the output, and a function that is its pullback.",
    "gradients": "The pullback must return a tuple with one gradient for each operand, even if "
    "there is only one: (gradient,).",
}


class OperationTask(Declaration):
    """The first `operands` arguments get gradients, which autograd finds from the torch `oracle`.

    With `kinks`, an operation of one operand may return any slope between the one-sided ones.
    """

    driver = "operation"
    uses = ("within", "with_upstream", "with_gradients")

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        operands: int = 1,
        kinks: bool = False,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.operands = operands
        self.kinks = kinks

    def options(self) -> TaskOptions:
        return {"refusals": REFUSALS}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        drawn, names = draw_all(recipe.values, random), list(parameters_of(self.reference))
        arguments = [
            np.asarray(value) if index < self.operands else value
            for index, (value, _) in enumerate(drawn)
        ]
        keywords = self.with_defaults(recipe.arguments)
        result = as_array(self._forward(arguments, keywords)[0])
        family = recipe.upstream_of(result.shape)
        upstreams = [np.asarray(family.draw(random)) for _ in range(2)]
        floor = rounding_floor(*arguments, *upstreams)
        traits: Traits = {
            "inputs": arguments[0],
            "arguments": keywords,
            "conditions": recipe.conditions,
        }
        checks = [Check("output", "output", "forward", result, options=floor.copy(), traits=traits)]
        for index, upstream in enumerate(upstreams):
            seen = traits | {"upstream": upstream}
            if index:
                seen["conditions"] = [*recipe.conditions, "later"]
                seen["moment"] = "second call of the pullback"
            for operand, gradient in enumerate(self._gradients(arguments, keywords, upstream)):
                label = f"gradient of {names[operand]}"
                check: Check = Check(f"{index} gradient {operand}", label, "gradient", gradient)
                check.options, check.traits = floor.copy(), seen | {"inputs": arguments[operand]}
                if self.kinks:
                    self._allow_kinks(check, arguments, keywords, upstream)
                checks.append(check)
        labels = [describe(name, *item) for name, item in zip(names, drawn, strict=False)]
        labels += [describe(name, value) for name, value in recipe.arguments.items()]
        if family.note:
            labels.append(f"gradient {family.note}")
        others = [value for value, _ in draw_all(recipe.values, random)]
        if not recipe.realistic:
            others = [-0.5 * x for x in arguments[: self.operands]]  # A `fixed` one differs too.
        inputs: Inputs = {
            "arguments": arguments,
            "keywords": recipe.arguments,
            "upstreams": upstreams,
            "other operands": [np.asarray(x) for x in others[: self.operands]],
        }
        return Case(", ".join(labels), inputs, checks)

    def _allow_kinks(
        self, check: Check, arguments: list[Any], keywords: Arguments, upstream: Array
    ) -> None:
        point, *rest = arguments
        allow_kinks(
            check, lambda at: self._gradients([np.asarray(at), *rest], keywords, upstream)[0], point
        )

    def _forward(self, arguments: list[Any], keywords: Arguments) -> tuple[Any, list[Any]]:
        values = [tensor(x, True) if isinstance(x, np.ndarray) else x for x in arguments]
        return call_by_name(self.oracle, *values, **keywords), values[: self.operands]

    def _gradients(self, arguments: list[Any], keywords: Arguments, upstream: Array) -> list[Array]:
        import torch

        found = torch.autograd.grad(*self._forward(arguments, keywords), tensor(upstream))
        return [as_array(gradient) for gradient in found]
