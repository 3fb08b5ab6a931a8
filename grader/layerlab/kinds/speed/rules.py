"""Rules for a timed workload. The judge, not the worker, makes the two outputs that they read."""

import math
from collections.abc import Sequence

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs

BLOCKS = 128
# Of a block's typical sum: room for float32 arithmetic, and none for one wrong entry.
TOLERANCE = 5e-5


def sketch(results: Sequence[Array], seed: int) -> Array:
    """Randomly weighted sums that stand in for results too large to keep in a pack.

    Every entry counts, and the worker is not told the weights.
    """
    values = np.concatenate([result.ravel() for result in results], dtype=np.float64)
    signs = np.random.RandomState([seed, 1]).randint(2, size=len(values), dtype=np.int8) * 2 - 1
    with np.errstate(all="ignore"):
        return np.array([block.sum() for block in np.array_split(values * signs, BLOCKS)])


def same_sketch(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    expected = check.expected
    assert expected is not None
    if actual.size == 0:
        return Mismatch("not timed", "It is not timed until its results are right.")
    slack = TOLERANCE * np.sqrt(np.mean(expected**2))
    if actual.shape == expected.shape and (np.abs(actual - expected) <= slack).all():
        return None
    return Mismatch("values", "It is right on the small cases, but not on the timed ones.")


def summary(ratio: float, check: Check) -> str:
    limit = check.options["limit"]
    took = f"{ratio:.1f} times" if math.isfinite(ratio) else f"far more than {limit:g} times"
    return f"For {check.aspect} it takes {took} as long as the yardstick; the limit is {limit:g}."


def fast_enough(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    ratio = float(actual)
    if ratio <= check.options["limit"]:
        return None
    return Mismatch("slow", summary(ratio, check), mistake="too-slow")
