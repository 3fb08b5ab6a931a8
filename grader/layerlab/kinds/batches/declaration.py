"""Declaring a task of the batches kind, and freezing its cases."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, TaskOptions
from layerlab.kinds.batches.driver import Inputs
from layerlab.kinds.batches.rules import Data
from layerlab.kinds.common.declaration import Common, Declaration
from layerlab.kinds.common.recipes import Recipe

# Over all the epochs of a shuffled case. With four samples, that is enough to test each place.
DRAWS = 2400
# So that an unwanted shuffle of three samples cannot leave them in order by luck.
UNSHUFFLED_EPOCHS = 12


class BatchesTask(Declaration):
    """The function takes (x, y, batch_size, shuffle), and gives pairs of arrays.

    A case is `case(x_shape, y_shape, batch_size=...)`, perhaps with `shuffle`. The oracle gives
    the sizes of the batches from the number of samples and the batch size.
    """

    driver = "batches"
    uses = ()

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[[int, int], Sequence[int]],
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle

    def options(self) -> TaskOptions:
        refusals = {
            "pairs": "It must give pairs (x_batch, y_batch), from a generator or in a list.",
            "batch-shape": "The two halves of a batch must hold equally many samples, and keep "
            "all the axes of x and y, even for one sample.",
            "batch-count": "The number of batches changes from one call to the next.",
        }
        return {"refusals": refusals}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        self.allow_only(recipe, "batch_size", "shuffle")
        x, y = (_distinct(shape, random) for shape in recipe.values)
        x = x + random.uniform(0, 0.25, x.shape)
        batch_size, shuffle = (
            self.with_defaults(recipe.arguments)[name] for name in ("batch_size", "shuffle")
        )
        repeats = math.ceil(DRAWS / len(x)) if shuffle and len(x) > 1 else UNSHUFFLED_EPOCHS
        if recipe.realistic:
            repeats = 2  # So many samples leave nothing to luck.
        expected = np.tile(self.oracle(len(x), batch_size), (repeats, 1))
        sizes: Check = Check("sizes", "batch sizes", "sizes", expected, "batches.sizes")
        data = Data(x=x, y=y, batch_size=batch_size, repeats=repeats)
        order = Check("x", "order", "shuffling" if shuffle else "order", options=data)
        order.rule = "batches.shuffled" if shuffle else "batches.in_order"
        arguments = [batch_size, shuffle][: len(recipe.arguments)]
        label = f"x {x.shape}, y {y.shape}, batch_size={batch_size}, shuffle={shuffle}"
        inputs = Inputs(x=x, y=y, arguments=arguments, repeats=repeats)
        if recipe.realistic:
            inputs["collected"] = True
        return Case(label, inputs, [sizes, order])


def _distinct(shape: tuple[int, ...], random: Generator) -> Array:
    """Whole numbers, all different and not sorted, so that every sample can be traced."""
    return 1 + random.permutation(math.prod(shape)).reshape(shape)
