"""Declaring a task of the speed kind, and freezing its cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from layerlab.errors import LayerlabError
from layerlab.formats.pack import Case, Check
from layerlab.kinds.common.declaration import as_array, parameters_of, tensor
from layerlab.kinds.common.recipes import Recipe, describe
from layerlab.kinds.common.trial import Shape
from layerlab.kinds.function.declaration import FunctionTask
from layerlab.kinds.speed.procedure import Workload, draw_calls
from layerlab.kinds.speed.rules import sketch


@dataclass(frozen=True)
class Tier:
    """A workload, and how many times the yardstick's CPU time it may take.

    The function is called `calls` times, on normal arrays of these `shapes`. For each call the
    yardstick does `products` of (rows, inner, columns) matrices and Fourier `transforms` of arrays
    of these shapes. Give it the kind of work that a good solution does, so that the ratio is much
    the same on any machine, and put `limit` in a wide gap between one method and the next.
    """

    aspect: str
    shapes: Sequence[Shape]
    limit: float
    products: Sequence[Shape] = ()
    transforms: Sequence[Shape] = ()
    calls: int = 1


class SpeedTask(FunctionTask):
    """`cases` check the result as for any function. Each tier is one more aspect in `points`."""

    procedure = "speed"

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        cases: Sequence[Any],
        tiers: Sequence[Tier],
        points: dict[str, float],
        **common: Any,
    ) -> None:
        super().__init__(reference, oracle=oracle, cases=[*cases, *tiers], points=points, **common)
        for tier in tiers:
            if tier.aspect not in points:
                raise LayerlabError(f"{self.name}: the tier {tier.aspect!r} has no points.")
            if not (tier.products or tier.transforms) or tier.limit <= 0 or tier.calls < 1:
                raise LayerlabError(
                    f"{self.name}: the tier {tier.aspect!r} needs work for the yardstick, "
                    "a positive limit and at least one call."
                )

    def freeze_case(self, recipe: Recipe | Tier, random: Generator) -> Case:
        if not isinstance(recipe, Tier):
            return super().freeze_case(recipe, random)
        workload: Workload = {
            "shapes": list(recipe.shapes),
            "calls": recipe.calls,
            "seed": int(random.integers(2**32)),
            "yardstick": {"products": list(recipe.products), "transforms": list(recipe.transforms)},
            "result": (),
        }
        calls = draw_calls(workload)
        results = [as_array(self.oracle(*map(tensor, arguments))) for arguments in calls]
        expected = sketch(results, workload["seed"])
        checks: list[Check] = [
            Check("sketch", "timed result", recipe.aspect, expected, "speed.same_sketch"),
            Check("ratio", "speed", recipe.aspect, None, "speed.fast_enough"),
        ]
        checks[1].options = {"limit": recipe.limit}
        label = ", ".join(map(describe, parameters_of(self.reference), calls[0]))
        workload["result"] = results[0].shape
        return Case(label, workload, checks)
