"""Declaring a task of the multi-layer kind, and freezing its cases."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from numpy.random import Generator

from layerlab.catalog import load_interface
from layerlab.errors import LayerlabError, unknown
from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check
from layerlab.kinds.common.declaration import (
    Common,
    Declaration,
    as_array,
    call_by_name,
    rounding_floor,
    tensor,
)
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.common.traits import shape_traits
from layerlab.kinds.common.trial import Setting, Shape, Trial
from layerlab.kinds.common.values import mixed
from layerlab.kinds.multi_layer.driver import Inputs, Pass, build


class MultiLayerTask(Declaration):
    """A case has one family for each input. It is run twice, with all of its arrays drawn anew.

    A case with several sets of families has one pass for each set, so sizes can change.
    The oracle is a torch function of the inputs, and of those of the constructor's arguments and
    the parameters that it names. Where it gives a tuple, `outputs` names the parts. The aspects
    are "forward", "input gradient" and "parameter gradients"; or an output's name, "x gradient"
    for an input x, or "weights_grad" for a parameter, where `points` has these.
    """

    driver = "multi_layer"
    uses = ("within", "with_parameters", "with_gradients", "after_steps")

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        outputs: Sequence[str] = ("output",),
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        if not (isinstance(reference, type) and issubclass(reference, load_interface().MultiLayer)):
            raise self.refusal("needs a subclass of interface.MultiLayer")
        self.oracle = oracle
        self.outputs = list(outputs)
        self.inputs = list(inspect.signature(self.reference.forward_impl).parameters)[1:]

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        values, count = draw_all(recipe.values, random), len(self.inputs)
        if not values or len(values) % count:
            raise ValueError(f"a case needs a family for each of {', '.join(self.inputs)}")
        draws = [values[start : start + count] for start in range(0, len(values), count)]
        labels = [
            describe(f"then {name}" if index and name == self.inputs[0] else name, *item)
            for index, drawn in enumerate(draws)
            for name, item in zip(self.inputs, drawn, strict=True)
        ]
        if len(draws) == 1:
            draws.append(draw_all(recipe.values, random))
        shapes = self._parameter_shapes(recipe, [x.shape[1:] for x, _ in draws[0]])
        passes, checks = [], []
        for index, drawn in enumerate(draws):
            families = {name: mixed(*shape, high=1.4) for name, shape in shapes.items()}
            own = {name: f.draw(random) for name, f in (families | recipe.parameters).items()}
            given = Pass(inputs=[x for x, _ in drawn], parameters=own, upstreams=[])
            checks += self._checks(index, given, recipe, random)
            passes.append(given)
        labels += [describe(name, value) for name, value in recipe.arguments.items()]
        inputs = Inputs(arguments=recipe.arguments, passes=passes)
        if recipe.earlier_steps:
            inputs["earlier"] = recipe.earlier_steps
            labels.append(f"after {recipe.earlier_steps} steps")
        return Case(", ".join(labels), inputs, checks)

    def _parameter_shapes(self, recipe: Recipe, input_shapes: list[Shape]) -> dict[str, Shape]:
        trial: Trial = Trial(Setting(load_interface(), find=lambda name: None), {}, 0)
        layer = build(self.reference, recipe.arguments, input_shapes, trial)
        for name in recipe.parameters.keys() - set(layer.parameter_names):
            raise LayerlabError(f"{self.name}: {unknown('parameter', name, layer.parameter_names)}")
        return {name: getattr(layer, name).shape for name in layer.parameter_names}

    def _checks(self, index: int, given: Pass, recipe: Recipe, random: Generator) -> list[Check]:
        """Run the oracle in both directions, and give `given` its upstream gradients."""
        import torch

        inputs = [tensor(x, True) for x in given["inputs"]]
        parameters = {name: tensor(value, True) for name, value in given["parameters"].items()}
        arguments = self.with_defaults(recipe.arguments)
        results = call_by_name(self.oracle, *inputs, **arguments | parameters)
        results = results if isinstance(results, tuple | list) else [results]
        if len(results) != len(self.outputs):
            raise ValueError(f"it gives {len(results)} outputs, but outputs= names {self.outputs}")
        given["upstreams"] = [recipe.upstream_of(r.shape).draw(random) for r in results]
        total: Any = sum(
            (r * tensor(g)).sum() for r, g in zip(results, given["upstreams"], strict=True)
        )
        leaves = [leaf for leaf in (*inputs, *parameters.values()) if leaf.requires_grad]
        for leaf in leaves:
            leaf.grad = torch.zeros_like(leaf)
        total.backward()
        conditions = [*recipe.conditions, "later"] if index else recipe.conditions
        traits = shape_traits(given["inputs"][0], arguments, *conditions)
        traits["moment"] = f"pass {index + 1}"
        del traits["inputs"]  # "The input" would be ambiguous in feedback.

        def check(output: str, label: str, role: str, expected: Array) -> Check:
            method = "forward_impl" if role == "forward" else "backward_impl"
            if isinstance(self.points, dict) and label in self.points:
                role = label
            floor = rounding_floor(*given["inputs"], *given["upstreams"])
            name = f"{index} {output}"
            return Check(
                name, label, role, as_array(expected), options=floor, method=method, traits=traits
            )

        checks = [
            check(f"output {n}", self.outputs[n], "forward", r) for n, r in enumerate(results)
        ]
        checks += [
            check(f"gradient {n}", f"{self.inputs[n]} gradient", "input gradient", x.grad)
            for n, x in enumerate(inputs)
            if x.requires_grad
        ]
        return checks + [
            check(f"{name}_grad", f"{name}_grad", "parameter gradients", leaf.grad)
            for name, leaf in parameters.items()
        ]
