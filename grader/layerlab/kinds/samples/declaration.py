"""Declaring a task of the samples kind, and freezing its cases."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, Literal, Unpack

from numpy.random import Generator

from layerlab.errors import LayerlabError
from layerlab.formats.pack import Case, Check, TaskOptions
from layerlab.kinds.common.declaration import Common, Declaration
from layerlab.kinds.common.recipes import Recipe
from layerlab.kinds.common.trial import Shape
from layerlab.kinds.samples.driver import Inputs
from layerlab.kinds.samples.rules import Distribution

# With this many draws, a standard deviation that is off by 4% is caught.
DRAWS = 40_000
FEWEST_REPEATS = 4
CLOSEST_SCALES = 1.04


class SamplesTask(Declaration):
    """Each case is a shape. The entries must be independent, of one `family` and centred on zero.

    The oracle gives their variance for a shape. No fingerprint can hold random values, so `rivals`
    gives the mean squares that the known mistakes have instead, by which each is recognised.
    """

    driver = "samples"
    uses = ()

    def __init__(
        self,
        reference: Any,
        *,
        family: Literal["normal", "uniform"],
        oracle: Callable[[Shape], float],
        rivals: Callable[[Shape], Iterable[float]] = lambda shape: (),
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.family = family
        self.oracle = oracle
        self.rivals = rivals

    def options(self) -> TaskOptions:
        return {"refusals": {"sample-shape": "Its result does not have the shape asked for."}}

    def freeze_case(self, recipe: Shape | Recipe, random: Generator) -> Case[Inputs]:
        shape = recipe.values[0] if isinstance(recipe, Recipe) else recipe
        # Known mistakes are told apart in the small cases.
        known = () if isinstance(recipe, Recipe) and recipe.realistic else self.rivals(shape)
        repeats = max(FEWEST_REPEATS, math.ceil(DRAWS / math.prod(shape)))
        scale, *rivals = (
            float(f"{math.sqrt(variance):.10g}") for variance in (self.oracle(shape), *known)
        )
        if any(b < a * CLOSEST_SCALES for a, b in pairwise(sorted({scale, *rivals}))):
            raise LayerlabError(f"{self.name}: two variances are too close to tell for {shape}.")
        wanted = Distribution(
            shape=(repeats, *shape), family=self.family, scale=scale, rivals=rivals
        )
        check = Check("samples", "result", "distribution", None, "samples.distribution", wanted)
        return Case(f"shape={shape}", {"shape": shape, "repeats": repeats}, [check])
