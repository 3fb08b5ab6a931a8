"""Declaring a task of the dropout kind, and freezing its cases."""

import math
from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.formats.pack import Case, Check
from layerlab.kinds.common.declaration import Common, Declaration
from layerlab.kinds.common.recipes import Recipe, describe
from layerlab.kinds.common.traits import shape_traits
from layerlab.kinds.common.values import mixed
from layerlab.kinds.dropout.driver import Inputs, Options
from layerlab.kinds.dropout.rules import Dropping, DroppingGradient
from layerlab.kinds.operation.declaration import REFUSALS

# With this many draws, a rate that is off by 0.03 is caught. A realistic case has many more.
DRAWS = 15_000
FEWEST_REPEATS = 30


class DropoutTask(Declaration):
    """No oracle can name the mask, so the properties of many passes are judged instead.

    `rate` names the argument that is the chance of dropping. An `inverted` dropout rescales in
    training; the original one, in evaluation. Give cases a few hundred entries each.
    """

    driver = "dropout"
    uses = ("within", "with_gradients")

    def __init__(
        self, reference: Any, *, rate: str, inverted: bool, **common: Unpack[Common]
    ) -> None:
        super().__init__(reference, **common)
        self.rate = rate
        self.inverted = inverted

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        (family,) = recipe.values
        x = family.draw(random)
        upstream = recipe.upstream_of(x.shape).draw(random)
        size = float(np.abs(x).max()) if recipe.realistic else 2.5
        other = mixed(len(x) + 1, *x.shape[1:], low=0.08 * size, high=size).draw(random)
        arguments = self.with_defaults(recipe.arguments)
        rate = arguments[self.rate]
        repeats = max(FEWEST_REPEATS, math.ceil(DRAWS / x.size)) if 0 < rate < 1 else 2
        scale = 1 / (1 - rate) if self.inverted and rate < 1 else 1.0
        options = Dropping(inputs=x, rate=rate, scale=scale, repeats=repeats)
        traits = shape_traits(x, arguments, *recipe.conditions)
        forward = Check("output", "output", "forward", None, "dropout.forward", options)
        backward: Check[DroppingGradient] = Check(
            "input gradient", "input gradient", "input gradient", None, "dropout.backward"
        )
        backward.options = DroppingGradient(**options, upstream=upstream, forward="output")
        expected = np.stack([other * (1 if self.inverted else 1 - rate)] * 2)
        evaluation: Check = Check("evaluation", "output in evaluation mode", "evaluation", expected)
        forward.method = evaluation.method = "forward_impl"
        backward.method = "backward_impl"
        forward.traits = backward.traits = traits
        if not recipe.realistic:
            evaluation.rule = "dropout.evaluation"
            evaluation.traits = {"inputs": np.stack([other] * 2), "arguments": traits["arguments"]}
        labels = [describe("inputs", x, family.note)]
        labels += [describe(name, value) for name, value in recipe.arguments.items()]
        inputs = Inputs(
            arguments=recipe.arguments,
            inputs=x,
            upstream=upstream,
            evaluation=other,
            repeats=repeats,
        )
        return Case(", ".join(labels), inputs, [forward, backward, evaluation])


class DropoutOperationTask(DropoutTask):
    """Dropout as an operation, whose keyword `training` chooses the mode."""

    def options(self) -> Options:
        return {"refusals": REFUSALS, "operation": True}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        frozen = super().freeze_case(recipe, random)
        upstream = recipe.upstream_of(frozen.inputs["evaluation"].shape).draw(random)
        frozen.inputs["evaluation upstream"] = upstream
        slope = 1 if self.inverted else 1 - self.with_defaults(recipe.arguments)[self.rate]
        label, expected = "gradient in evaluation mode", np.stack([slope * upstream] * 2)
        frozen.checks.append(Check("evaluation gradient", label, "evaluation", expected))
        return frozen
