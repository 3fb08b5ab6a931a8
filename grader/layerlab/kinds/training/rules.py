"""Scoring a trained model's predictions. Credit ramps up over the ten points below the bar."""

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed
from layerlab.kinds.training.curves import Training, read
from layerlab.kinds.training.metrics import METRICS

RAMP = 0.10


def summary(actual: Array, check: Check) -> tuple[float, str]:
    assert check.expected is not None
    metric, bar = check.options["metric"], check.options["bar"]
    value = METRICS[metric](actual, check.expected)
    return value, f"Its {metric} on unseen data is {value:.1%}; full marks need {bar:.1%}."


def reaches_bar(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    shape = check.options["shape"]
    if mismatch := malformed(actual, shape):
        mismatch.message = f"The model's predictions must be finite, of shape (n, *{shape[1:]})."
        return mismatch
    value, message = summary(actual, check)
    shortfall = check.options["bar"] - value
    if shortfall <= 1e-9:
        return None
    mistake, hint = read(Training(value, check.options["bar"], _chance(check), actual, outputs))
    credit = max(0.0, 1 - shortfall / RAMP)
    return Mismatch("below the bar", message, mistake, credit=credit, hint=hint)


def _chance(check: Check) -> float:
    """The score of the best constant answer."""
    if check.options["metric"] != "accuracy" or check.expected is None:
        return 0.0
    _, counts = np.unique(check.expected, axis=0, return_counts=True)
    return float(counts.max() / counts.sum())
