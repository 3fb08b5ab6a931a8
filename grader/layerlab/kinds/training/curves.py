"""Why a model misses its bar, read from its learning curve and from how it behaves.

A worker's numbers only choose among these sentences, which hold none of them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from layerlab.formats.codec import Array
from layerlab.kinds.common.mismatch import Outputs

FEWEST_POINTS = 8
# Scores on a few hundred samples are this uncertain.
NOISE = 0.03


class Reading(NamedTuple):
    mistake: str | None
    hint: str


@dataclass
class Training:
    score: float
    bar: float
    chance: float
    """The score of the best constant answer."""
    predictions: Array
    outputs: Outputs

    def fact(self, name: str) -> float | None:
        """One number that the driver has measured."""
        value = self.outputs.get(name)
        return float(value) if value is not None and value.shape == () else None


def read(training: Training) -> Reading:
    """The first cause that shows. A fault in the model explains its curve, so it comes first."""
    curve = training.outputs.get("curve", np.zeros(0)).ravel()[:200].astype(float)
    found = _of_the_model(training, curve) or _of_the_scores(training)
    if found is None and len(curve) >= FEWEST_POINTS and np.isfinite(curve).all():
        found = _of_the_curve(training, curve)
    if found is None and training.score <= training.chance + NOISE:
        found = _AT_CHANCE
    return found or Reading(None, "")


def _of_the_model(training: Training, curve: Array) -> Reading | None:
    outputs = training.predictions
    sums_to_one = outputs.min() >= 0 and np.allclose(outputs.sum(axis=-1), 1, atol=1e-3)
    if training.fact("loss needs probabilities") and not sums_to_one:
        negative = " That is how the loss can be negative." if (curve < 0).any() else ""
        return Reading(
            "last-activation-missing",
            f"Your loss needs probabilities, but your model's outputs are none.{negative} "
            "Look at its last layer.",
        )
    if training.fact("loss takes scores") and sums_to_one:
        return Reading(
            "last-activation-doubled",
            "Your loss turns scores into probabilities by itself, and your model has already "
            "done so. Look at its last layer.",
        )
    if training.fact("normalized twice"):
        return Reading(
            "last-activation-doubled",
            "Your last layer makes probabilities of what are probabilities already.",
        )
    if training.fact("blind to later inputs"):
        return Reading(
            "blind-to-later-inputs",
            "What your model predicts at the first position does not change when the later inputs "
            "do. Can the right answer there be known without them?",
        )
    if (curve < 0).any():
        return Reading(
            "negative-loss",
            "The loss becomes negative. Do your model's outputs lie in the range that it expects?",
        )
    return None


def _of_the_scores(training: Training) -> Reading | None:
    seen = training.fact("score on training data")
    if seen is None or seen < training.bar or seen < training.score + NOISE:
        return None
    return Reading(
        "overfitting",
        "On its training data it reaches the bar, so it may have learnt those by heart. "
        "Try a smaller model, a penalty or dropout.",
    )


def _of_the_curve(training: Training, curve: Array) -> Reading | None:
    quarters = np.array_split(curve, 4)
    start, third, last = curve[0], quarters[2].mean(), quarters[3].mean()
    if last > 1.5 * curve.min() and (last > 1.1 * start or last > 1.5 * quarters[1].mean()):
        return Reading(
            "diverged", "The loss has risen from its lowest. Is the learning rate too large?"
        )
    if np.abs(curve - curve.mean()).max() < 0.05 * abs(curve.mean()) and last > 0.98 * start:
        return Reading(
            "constant-loss",
            "The loss hardly moves. Is the learning rate far too small, or does no gradient get "
            "through?",
        )
    if last < 0.95 * third:
        return Reading(
            "still-improving",
            "The loss is still falling when training ends. Train longer, or with larger steps.",
        )
    if training.score <= training.chance + NOISE:
        return _AT_CHANCE
    return Reading(
        "levelled-off",
        "The loss is no longer falling by much at the end. Try another learning rate, or a model "
        "that can do more.",
    )


_AT_CHANCE = Reading(
    "chance-level",
    "That is about what one constant answer scores. Do the inputs and their targets stay together, "
    "and is the model that you return the one that you trained?",
)
