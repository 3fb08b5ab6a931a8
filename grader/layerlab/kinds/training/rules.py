"""Scoring a trained model's predictions. Credit ramps up over the ten points below the bar."""

from collections.abc import Callable

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed

RAMP = 0.10


def _accuracy(predictions: Array, labels: Array) -> float:
    """A sample with several labels, such as a sequence, counts only if all of them are right."""
    right = predictions.argmax(axis=-1) == labels
    return float(right.reshape(len(labels), -1).all(axis=1).mean())


def _explained_variance(predictions: Array, targets: Array) -> float:
    """How much better than answering with the mean target, from 0 to 1."""
    baseline = np.mean((targets - targets.mean(axis=0)) ** 2)
    return max(0.0, float(1 - np.mean((predictions - targets) ** 2) / baseline))


METRICS: dict[str, Callable[[Array, Array], float]] = {
    "accuracy": _accuracy,
    "explained variance": _explained_variance,
}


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
    hint = "If the loss jumps about, lower the learning rate; if it is still falling, train longer."
    return Mismatch("below the bar", message, credit=max(0.0, 1 - shortfall / RAMP), hint=hint)
