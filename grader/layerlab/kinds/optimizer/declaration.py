"""Declaring a task of the optimizer kind, and freezing its cases."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.formats.pack import Case, Check, Traits
from layerlab.kinds.common.declaration import (
    Common,
    Declaration,
    as_array,
    call_by_name,
    rounding_floor,
    tensor,
)
from layerlab.kinds.common.recipes import Recipe, describe
from layerlab.kinds.common.traits import later_if, shape_traits
from layerlab.kinds.common.values import mixed
from layerlab.kinds.optimizer.driver import EarlierSteps, Inputs, Options, Step


class OptimizerTask(Declaration):
    """The oracle takes a list of tensors and the arguments it names, and gives a torch optimizer.

    Each family of a case gives one parameter's gradients, drawn anew at each step. The first step
    counts as "update", and the later ones as "state" if that has points. With `any_rate_name`, an
    optimizer that has no `lr` gets new rates under whichever name it keeps its rate.
    """

    driver = "optimizer"
    uses = ("within", "with_rates", "with_zero_steps", "with_reloads", "after_steps")

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        steps: int = 3,
        any_rate_name: bool = False,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.steps = steps
        self.any_rate_name = any_rate_name
        self._rehearsed: dict[int, tuple[EarlierSteps, dict[str, Any]]] = {}

    def options(self) -> Options:
        return Options(**super().options(), any_rate_name=self.any_rate_name)

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        arguments = self.with_defaults(recipe.arguments)
        shapes = [family.draw(random).shape for family in recipe.values]
        # A tiny step would be lost in the rounding of an ordinary parameter.
        size = 0.0 if "extreme" in recipe.conditions else 1.0
        leaves = [tensor(np.asarray(size * mixed(*shape).draw(random)), True) for shape in shapes]
        optimizer = call_by_name(self.oracle, leaves, **arguments)
        inputs = Inputs(arguments=recipe.arguments, shapes=shapes, calls=[])
        if recipe.earlier_steps:
            # Thousands of steps take torch a while, and are not judged: all packs share them.
            if id(recipe) not in self._rehearsed:
                self._rehearsed[id(recipe)] = self._take_earlier_steps(recipe, shapes)
            inputs["earlier"], state = self._rehearsed[id(recipe)]
            optimizer.load_state_dict(deepcopy(state))
        checks = []
        for step in range(len(recipe.rates) or self.steps):
            number = recipe.earlier_steps + step + 1
            for leaf in leaves if recipe.reloaded and step > 0 else []:
                leaf.data = tensor(np.asarray(size * mixed(*leaf.shape).draw(random)))
            rate = {"lr": recipe.rates[step]} if recipe.rates else {}
            for group in optimizer.param_groups if rate else []:
                group.update(rate)
            before = [as_array(leaf) for leaf in leaves]
            gradients = [family.draw(random) for family in recipe.values]
            if number in recipe.zero_steps:
                gradients = [np.zeros_like(gradient) for gradient in gradients]
            for leaf, gradient in zip(leaves, gradients, strict=True):
                leaf.grad = tensor(gradient)
            optimizer.step()
            for index, (old, gradient) in enumerate(zip(before, gradients, strict=True)):
                later = number > 1 or index > 0
                known = shape_traits(gradient, arguments)
                which = f" of parameter {index + 1}" if len(leaves) > 1 else ""
                traits: Traits = {
                    "conditions": [*recipe.conditions, *later_if(later)],
                    "factors": {k: v for k, v in known["factors"].items() if k in arguments},
                    "arguments": known["arguments"],
                    "moment": f"step {number}{which}",
                }
                check: Check = Check(f"{step} {index}", "step", "update", traits=traits)
                check.expected = np.asarray(as_array(leaves[index]) - old)
                check.options, check.method = rounding_floor(old), "get_parameter_updater"
                check.aspect = "state" if later else ""
                checks.append(check)
                call = Step(output=check.output, parameter=index, value=old, gradient=gradient)
                if rate:
                    call["lr"] = rate["lr"]
                inputs["calls"].append(call)
        notes = [
            f"{shape} {f.note}".strip() for shape, f in zip(shapes, recipe.values, strict=True)
        ]
        labels = [f"gradients {' and '.join(notes)}"]
        labels += [describe(name, value) for name, value in recipe.arguments.items()]
        if recipe.rates:
            labels.append("lr changing between steps")
        labels += [f"a gradient of all zeros at step {number}" for number in recipe.zero_steps]
        if recipe.earlier_steps:
            labels.append(f"after {recipe.earlier_steps} steps")
        if recipe.reloaded:
            labels.append("other weights loaded between steps")
        return Case(", ".join(labels), inputs, checks)

    def _take_earlier_steps(
        self, recipe: Recipe, shapes: list[tuple[int, ...]]
    ) -> tuple[EarlierSteps, dict[str, Any]]:
        """What the driver needs to take these steps, and the oracle's state after them."""
        random = np.random.default_rng(0)
        values = [np.asarray(mixed(*shape).draw(random)) for shape in shapes]
        gradients = [family.draw(random) for family in recipe.values]
        leaves = [tensor(value, True) for value in values]
        optimizer = call_by_name(self.oracle, leaves, **self.with_defaults(recipe.arguments))
        for leaf, gradient in zip(leaves, gradients, strict=True):
            leaf.grad = tensor(gradient)
        for _ in range(recipe.earlier_steps):
            optimizer.step()
        steps = EarlierSteps(count=recipe.earlier_steps, values=values, gradients=gradients)
        return steps, optimizer.state_dict()
