"""Declaring a task of the torch_function kind, and freezing its cases."""

from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, Traits
from layerlab.kinds import driver
from layerlab.kinds.common.declaration import (
    Declaration,
    as_array,
    parameters_of,
    rounding_floor,
    tensor,
)
from layerlab.kinds.common.facts import fact
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.common.subgradients import allow_ties
from layerlab.kinds.common.traits import later_if
from layerlab.kinds.common.values import mixed

if TYPE_CHECKING:
    from layerlab.kinds.torch_function.driver import Inputs, Options

IN_TORCH = "use in torch"
_FLOAT32 = {"tolerance": 1e-4, "floor": 1e-4}
_MOMENTS: dict[str, Traits] = {
    "first": {},
    "again": {"moment": "second backward pass, after a forward pass with other arguments"},
    "strided": {"moment": "tensors that are not contiguous"},
}


class TorchFunctionTask(Declaration):
    """The oracle takes the arguments of `forward`, of which the first is the input.

    An operator of torch whose name matches the regular expression `forbidden` earns nothing, nor
    does autograd. `in_model` holds small float64 cases without ties, which also go through
    gradcheck and training. With `ties`, a tied maximum's gradient may be split in any way.

    The aspects are "forward", "input gradient", "parameter gradients" and "use in torch".
    """

    driver = "torch_function"
    uses = ("within", "with_gradients", "constant")

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        forbidden: str,
        cases: Sequence[Recipe],
        in_model: Sequence[Recipe],
        points: dict[str, float],
        ties: bool = False,
        needs: Iterable[str] = (),
        cpu_seconds: float | None = None,
    ) -> None:
        super().__init__(
            reference,
            cases=sorted([*cases, *in_model], key=lambda recipe: recipe.realistic),
            points=points,
            needs=needs,
            cpu_seconds=cpu_seconds,
        )
        self.oracle = oracle
        self.forbidden = forbidden
        self.in_model = in_model
        self.aspects = list(points)
        self.ties = ties
        self.names = [name for name in parameters_of(reference.forward) if name != "ctx"]

    def options(self) -> "Options":
        refusals = {
            "own-operator": "You call torch's own version of the operation, which earns nothing.",
            "autograd": "You let autograd find the derivative, which earns nothing.",
            "not-a-function": "It must be a subclass of torch.autograd.Function.",
            "not-a-tensor": "forward must return one tensor.",
            "wrong-output": "The output has the wrong shape, so nothing can follow it.",
        }
        return {"forbidden": self.forbidden, "refusals": refusals}

    def freeze_case(self, recipe: Recipe, random: Generator) -> "Case[Inputs]":
        drawn, constants = self._draw(recipe, random), _constants(recipe)
        arguments, other = [value for value, _ in drawn], recipe.values[0].draw(random)
        shape = self._output(arguments).shape
        family = recipe.upstream_of(shape)
        upstreams = {moment: family.draw(random).astype(other.dtype) for moment in _MOMENTS}
        inputs: Inputs = {
            "arguments": arguments,
            "other": other,
            "strided_parameters": True,
            "constants": constants,
            "upstreams": upstreams,
        }
        checks = []
        for moment, upstream in upstreams.items():
            values = [other, *arguments[1:]] if moment == "strided" else arguments
            checks += self._pass_checks(moment, values, constants, upstream, recipe)
        message = "The output does not have the dtype of the inputs."
        checks.append(fact("dtype", IN_TORCH, "wrong-dtype", message, "forward"))
        if any(recipe is member for member in self.in_model):
            target = inputs["target"] = mixed(*shape, high=0.9).draw(random)
            message = "It does not pass torch.autograd.gradcheck."
            checks.append(fact("gradcheck", IN_TORCH, "fails-gradcheck", message, "backward"))
            losses = _driver().training_losses(self.oracle, arguments, target)
            checks.append(Check("losses", "loss in a torch model", IN_TORCH, losses))
        following = self._following(recipe)
        inputs["between"] = {
            "arguments": [value for value, _ in self._draw(following, random)],
            "constants": _constants(following),
        }
        # A refusal takes away all of a case's outputs, and through these every aspect's points.
        untested = [name for name in self.aspects if all(c.role != name for c in checks)]
        checks += [
            fact("own work", name, "not-own-work", "Torch did the work.") for name in untested
        ]
        labels = [describe(name, *item) for name, item in zip(self.names, drawn, strict=True)]
        labels += [f"no gradient for {self.names[index]}" for index in constants]
        return Case(", ".join(labels), inputs, checks)

    def _draw(self, recipe: Recipe, random: Generator) -> list[tuple[Any, str]]:
        drawn = draw_all(recipe.values, random)
        return drawn + [(recipe.arguments[name], "") for name in self.names[len(drawn) :]]

    def _following(self, recipe: Recipe) -> Recipe:
        """The next small case, in a ring, whose call overwrites whatever is not kept on `ctx`.

        So any size or setting that varies at all differs between some case and its follower.
        """
        small = [one for one in self.recipes if not one.realistic] or self.recipes
        position = next(index for index, one in enumerate(self.recipes) if one is recipe)
        return small[(position + 1) % len(small)]

    def _output(self, arguments: list[Any]) -> Array:
        return as_array(self.oracle(*_driver().as_tensors(arguments)))

    def _pass_checks(
        self, moment: str, values: list[Any], constants: list[int], upstream: Array, recipe: Recipe
    ) -> list[Check]:
        tensors = _driver().as_tensors(values, constants)
        result = self.oracle(*tensors)
        result.backward(tensor(upstream))
        facts = {"contiguous": moment != "strided", "dtype": str(upstream.dtype)}
        conditions = [*recipe.conditions, *later_if(moment == "again")]
        traits: Traits = {"arguments": facts, "conditions": conditions, "upstream": upstream}

        def check(name: str, label: str, role: str, expected: Any) -> Check:
            made: Check = Check(f"{moment} {name}", label, role, as_array(expected))
            made.options = (
                dict(_FLOAT32) if upstream.dtype == np.float32 else rounding_floor(*values)
            )
            made.method = "forward" if role == "forward" else "backward"
            made.aspect = "" if moment == "first" else IN_TORCH
            made.traits = traits | _MOMENTS[moment] | {"factors": {"the batch size": len(upstream)}}
            return made

        checks = [] if moment == "again" else [check("output", "output", "forward", result)]
        for index, leaf in enumerate(tensors):
            if getattr(leaf, "requires_grad", False):
                role = "parameter gradients" if index else "input gradient"
                label = f"{self.names[index]} gradient" if index else role
                checks.append(check(f"gradient {index}", label, role, leaf.grad))
                if self.ties and index == 0:
                    allow_ties(
                        checks[-1], lambda at: self._output([at, *values[1:]]), values[0], upstream
                    )
        return checks


def _constants(recipe: Recipe) -> list[int]:
    return [
        index
        for index, family in enumerate(recipe.values)
        if "constant" in getattr(family, "conditions", ())
    ]


def _driver() -> ModuleType:
    """It imports torch, which merely importing `layerlab.authoring` must not."""
    return driver("torch_function")
