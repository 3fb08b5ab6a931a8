"""Declaring a task of the function kind, and freezing its cases."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from layerlab.formats.pack import Case, Check
from layerlab.kinds.common.declaration import Declaration, as_array, rounding_floor, tensor
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.common.traits import shape_traits


class FunctionTask(Declaration):
    """The oracle takes all of the function's arguments in order, with tensors for its arrays.

    `results` names the parts of a result that is a tuple. A case that must raise counts as
    "errors" if that has points.
    """

    driver = "function"
    uses = ("within", "raises", "column_major")

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        results: Sequence[str] = ("result",),
        **common: Any,
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.results = list(results)

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case:
        positional = draw_all(recipe.values, random)
        keywords = {name: draw_all((value,), random)[0] for name, value in recipe.arguments.items()}
        signature = inspect.signature(self.reference)
        noted = signature.bind(*positional, **keywords).arguments
        label = ", ".join(describe(name, *drawn) for name, drawn in noted.items())
        # By position wherever possible, so that a student may rename the parameters.
        bound = signature.bind(**{name: value for name, (value, _) in noted.items()})
        inputs: dict[str, Any] = {"arguments": list(bound.args), "keywords": bound.kwargs}
        inputs["results"] = self.results
        if "column-major" in recipe.conditions:
            inputs["column-major"] = True
        if recipe.error:
            check: Check = Check(
                "raised", "check of its arguments", "errors", rule="values.refused"
            )
            check.options = {"error": recipe.error}
            return Case(label, inputs | {"results": ["raised"], "raises": recipe.error}, [check])
        bound.apply_defaults()
        values = list(bound.arguments.values())
        arrays = [value for value in values if isinstance(value, np.ndarray)]
        answer = self.oracle(*(tensor(v) if isinstance(v, np.ndarray) else v for v in values))
        traits = shape_traits(arrays[0], bound.arguments, *recipe.conditions) if arrays else {}
        parts = zip(self.results, answer if len(self.results) > 1 else [answer], strict=True)
        checks = [
            Check(
                name, name, "result", as_array(part), options=rounding_floor(*arrays), traits=traits
            )
            for name, part in parts
        ]
        return Case(label, inputs, checks)
