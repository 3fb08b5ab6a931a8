"""A function that cuts samples and targets into batches: several epochs, each joined up again."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.returned import Returned
from layerlab.kinds.common.trial import Trial


class Inputs(TypedDict):
    x: Array
    y: Array
    arguments: list[Any]
    """The batch size, and perhaps whether to shuffle."""
    repeats: int
    collected: NotRequired[bool]
    """Whether each batch must outlast the next, as in `list(batches(...))`."""


def run(cut: Any, inputs: Inputs, trial: Trial) -> None:
    x, y = trial.lend(inputs["x"], "x"), trial.lend(inputs["y"], "y")
    sizes, pairs = [], []
    returned = trial.returned if inputs.get("collected") else Returned()
    with trial.step("x", "y", "sizes"):
        for _ in range(inputs["repeats"]):
            result = cut(x, y, *inputs["arguments"])
            if result is None or result is Ellipsis:
                trial.record("x", result)
                return trial.stop("x")
            if not isinstance(result, Iterable):
                raise Refusal("pairs")
            # An endless generator is cut off once it has certainly given too many.
            epoch = [_copied(pair, x, y, returned) for pair in islice(result, len(x) + 2)]
            sizes.append([len(x_batch) for x_batch, _ in epoch])
            pairs += epoch
        if len(set(map(len, sizes))) > 1:
            raise Refusal("batch-count")
        # These arrays are ours. Watching them would crowd out the batches of the epoch before.
        trial.record("sizes", np.array(sizes, dtype=int), reusable=True)
        trial.record(
            "x", np.concatenate([x[:0], *(x_batch for x_batch, _ in pairs)]), reusable=True
        )
        trial.record(
            "y", np.concatenate([y[:0], *(y_batch for _, y_batch in pairs)]), reusable=True
        )


def _copied(pair: Any, x: Array, y: Array, returned: Returned) -> tuple[Array, Array]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise Refusal("pairs")
    x_batch, y_batch = np.array(pair[0]), np.array(pair[1])
    for half in pair:
        returned.watch(half)
    size = x_batch.shape[:1]
    if not size or (x_batch.shape, y_batch.shape) != (size + x.shape[1:], size + y.shape[1:]):
        found = f"{x_batch.shape} and {y_batch.shape}"
        raise Refusal("batch-shape", f"Data of {x.shape} and {y.shape} gives a batch of {found}.")
    return x_batch, y_batch
