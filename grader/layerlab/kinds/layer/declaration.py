"""Declaring a task of the layer kind, and freezing its cases."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from itertools import zip_longest
from typing import Any, Literal, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.catalog import load_interface
from layerlab.errors import LayerlabError, unknown
from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, Traits
from layerlab.kinds.common.declaration import (
    Common,
    Declaration,
    as_array,
    call_by_name,
    rounding_floor,
    tensor,
)
from layerlab.kinds.common.recipes import Recipe, case, describe
from layerlab.kinds.common.subgradients import allow_kinks, allow_ties
from layerlab.kinds.common.traits import later_if, shape_traits
from layerlab.kinds.common.trial import Setting, Trial
from layerlab.kinds.common.values import Values, evaluation, mixed
from layerlab.kinds.layer.driver import Inputs, Options, Other, Pass, Sample, build, updated


def long_run(family: Values, steps: int = 130, **arguments: Any) -> Recipe:
    """A layer late in training, with huge gradients: two more steps, and predictions after each.

    Keep the batches small. All have one shape, which shows a buffer that is used again.
    """
    predicting = evaluation(family)
    passes = case(family, predicting, family, predicting, predicting, **arguments)
    return passes.with_gradients(1e6).after_steps(steps)


class LayerTask(Declaration):
    """The oracle is a torch function of the inputs; autograd gives the gradients.

    It is also given whichever of these it names: the constructor's arguments, the parameters,
    `training`, and `state`, a dict that lasts from pass to pass. `subgradients` says where more
    than one input gradient is right. `either_orientation` names matrices that a student may
    declare transposed. Set `backward_is_slope=False` where that is not meant to hold, as for a
    layer that adds a penalty's gradient, so that feedback never says that it should.
    """

    driver = "layer"
    uses = (
        *("within", "with_parameters", "with_upstream", "with_gradients", "after_steps"),
        *("evaluation", "forward_only"),
    )

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        subgradients: Literal["kinks", "ties"] | None = None,
        either_orientation: Iterable[str] = (),
        backward_is_slope: bool = True,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.subgradients = subgradients
        self.backward_is_slope = backward_is_slope
        self.either_orientation = list(either_orientation)

    def options(self) -> Options:
        options = Options(**super().options())
        if self.backward_is_slope:
            options["passes"] = ("forward", "backward")
        if not self.either_orientation:
            return options
        for recipe in self.recipes:
            input_shape = recipe.values[0].draw(np.random.default_rng(0)).shape[1:]
            every = self._parameter_shapes(recipe, input_shape)
            shapes = {name: every[name] for name in self.either_orientation}
            if all(shape != shape[::-1] for shape in shapes.values()):
                options["either_orientation"] = Sample(
                    arguments=recipe.arguments, input_shape=input_shape, shapes=shapes
                )
                return options
        raise LayerlabError(f"{self.name}: either_orientation needs a case that is not square.")

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        batches = [family.draw(random) for family in recipe.values]
        parameters = first_parameters = {
            name: recipe.parameters.get(name, mixed(*shape, low=0.2, high=1.4)).draw(random)
            for name, shape in self._parameter_shapes(recipe, batches[0].shape[1:]).items()
        }
        for name in recipe.parameters.keys() - parameters.keys():
            raise LayerlabError(f"{self.name}: {unknown('parameter', name, parameters)}")
        state: dict[str, Any] = {}
        passes, checks, labels = [], [], []
        shared = [name for name in recipe.conditions if name == "extreme"]
        for index, (family, inputs) in enumerate(zip(recipe.values, batches, strict=True)):
            training = "evaluation" not in family.conditions
            conditions = [*family.conditions, *shared, *later_if(index > 0)]
            traits = shape_traits(inputs, self.with_defaults(recipe.arguments), *conditions)
            if len(batches) > 1:
                traits["moment"] = f"pass {index + 1}"
            given = Pass(inputs=inputs, training=training)
            if training and index == 0 and len(batches) > 1:
                given["interrupted"] = True
                if recipe.realistic and (other := self._least_like(recipe, inputs)):
                    given["unlike"] = other
            one_pass = _Pass(self, recipe, index, given, parameters, traits)
            if index == 0:
                one_pass.rehearse(state, recipe.earlier_steps)
            checks += one_pass.checks(state, random)
            passes.append(given)
            name = "inputs" if training else "evaluation on"
            labels.append(describe(f"then {name}" if index else name, inputs, family.note))
            if "upstream" in given:
                parameters = {name: updated(value) for name, value in parameters.items()}
        labels += [describe(name, value) for name, value in recipe.arguments.items()]
        assert checks[0].expected is not None
        frozen: Inputs = {
            "arguments": recipe.arguments,
            "parameters": first_parameters,
            "passes": passes,
            "output_shape": checks[0].expected.shape[1:],
        }
        if recipe.earlier_steps:
            frozen["earlier"] = recipe.earlier_steps
            labels.append(f"after {recipe.earlier_steps} steps")
        return Case(", ".join(labels), frozen, checks)

    def _least_like(self, recipe: Recipe, inputs: Array) -> Other | None:
        """Of the plain small cases. It shows a size or a setting that is kept on the class."""
        own = self.with_defaults(recipe.arguments)

        def differences(other: Other) -> int:
            theirs = self.with_defaults(other["arguments"])
            sizes = zip_longest(inputs.shape, other["inputs"].shape)
            settings = ((repr(value), repr(theirs.get(name))) for name, value in own.items())
            return sum(ours != others for ours, others in (*sizes, *settings))

        random = np.random.default_rng(0)
        plain = [r for r in self.recipes if not (r.realistic or r.aspect or r.conditions)]
        others = [Other(arguments=r.arguments, inputs=r.values[0].draw(random)) for r in plain]
        return max(others, key=differences, default=None)

    def _parameter_shapes(
        self, recipe: Recipe, input_shape: tuple[int, ...]
    ) -> dict[str, tuple[int, ...]]:
        trial: Trial = Trial(Setting(load_interface(), find=lambda name: None), {}, 0)
        layer = build(self.reference, recipe.arguments, input_shape, trial)
        return {name: getattr(layer, name).shape for name in layer.parameter_names}


class _Pass:
    """What the oracle expects of one forward pass and, in training, the backward pass after it."""

    def __init__(
        self,
        task: LayerTask,
        recipe: Recipe,
        index: int,
        given: Pass,
        parameters: dict[str, Array],
        traits: Traits,
    ) -> None:
        self._task, self._recipe, self._index = task, recipe, index
        self._given, self._parameters, self._traits = given, parameters, traits

    def rehearse(self, state: dict[str, Any], count: int) -> None:
        """Bring the oracle's state to where this many such passes leave it."""
        for _ in range(count):
            self._forward(self._given["inputs"], state)
            if not state:
                return

    def checks(self, state: dict[str, Any], random: Generator) -> list[Check]:
        given, before = self._given, deepcopy(state)
        inputs = given["inputs"]
        result, leaves = self._forward(inputs, state)
        output = self._check("output", "forward", as_array(result), "forward_impl")
        if not given["training"]:
            output.aspect = "state"
        if not given["training"] or "no backward" in self._traits["conditions"]:
            return [output]
        upstream = given["upstream"] = self._recipe.upstream_of(tuple(result.shape)).draw(random)
        conditions = self._traits["conditions"]
        if "interrupted" in given:
            conditions = [*conditions, "interrupted"]
        self._traits = self._traits | {"upstream": upstream, "conditions": conditions}
        gradients = self._backward(result, leaves)
        checks = [output]
        if "" in gradients:
            check = self._check("input gradient", "input gradient", gradients[""], "backward_impl")
            checks.append(check)
            if self._task.subgradients == "kinks":
                allow_kinks(
                    check,
                    lambda at: self._backward(*self._forward(at, deepcopy(before)))[""],
                    inputs,
                )
            elif self._task.subgradients == "ties":
                allow_ties(
                    check,
                    lambda at: as_array(self._forward(at, deepcopy(before))[0]),
                    inputs,
                    upstream,
                )
        role = "parameter gradients"
        for name in self._parameters:
            checks.append(self._check(f"{name}_grad", role, gradients[name], "backward_impl"))
        if self._recipe.realistic:
            return checks  # A layer that steps by itself does so in the small cases too.
        for name, value in self._parameters.items():
            after: Check = Check(
                f"{self._index} {name}", f"{name} after an update", role, updated(value)
            )
            after.rule, after.method = "values.untouched", "backward_impl"
            checks.append(after)
        return checks

    def _check(self, label: str, role: str, expected: Array, method: str) -> Check:
        floor = rounding_floor(self._given["inputs"], self._given.get("upstream"))
        name = f"{self._index} {label}"
        return Check(name, label, role, expected, options=floor, method=method, traits=self._traits)

    def _forward(self, inputs: Array, state: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        parameters = {name: tensor(value, True) for name, value in self._parameters.items()}
        x = tensor(inputs, True)
        offered = self._task.with_defaults(self._recipe.arguments) | parameters
        offered |= {"training": self._given["training"], "state": state}
        result = call_by_name(self._task.oracle, x, **offered)
        return result, ({"": x} if x.requires_grad else {}) | parameters

    def _backward(self, result: Any, leaves: dict[str, Any]) -> dict[str, Array]:
        import torch

        upstream = tensor(self._given["upstream"])
        found = torch.autograd.grad(result, list(leaves.values()), upstream, materialize_grads=True)
        return dict(zip(leaves, map(as_array, found), strict=True))
