"""How well predictions fit their targets, from 0 to 1."""

from collections.abc import Callable

import numpy as np

from layerlab.formats.codec import Array


def accuracy(predictions: Array, labels: Array) -> float:
    """A sample with several labels, such as a sequence, counts only if all of them are right."""
    right = predictions.argmax(axis=-1) == labels
    return float(right.reshape(len(labels), -1).all(axis=1).mean())


def explained_variance(predictions: Array, targets: Array) -> float:
    """How much better than answering with the mean target."""
    baseline = np.mean((targets - targets.mean(axis=0)) ** 2)
    return max(0.0, float(1 - np.mean((predictions - targets) ** 2) / baseline))


METRICS: dict[str, Callable[[Array, Array], float]] = {
    "accuracy": accuracy,
    "explained variance": explained_variance,
}
