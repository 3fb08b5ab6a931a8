"""Known mistakes in SquaredError and AbsoluteError."""

import numpy as np

from assignments.objectives.mistakes.wording import (
    gradient_of_sum,
    gradient_over_samples,
    gradient_uphill,
    mean_over_samples,
)
from interface import Array
from layerlab.authoring import mistake
from solution.objectives import AbsoluteError, SquaredError


@mean_over_samples(SquaredError)
class SquaredPerSample(SquaredError):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(y_gt, y_pred) * y_pred[0].size

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred[0].size


@mistake(
    SquaredError,
    "half-squared-error",
    "Your value and gradient are half of ours. Many textbooks put ½ in front, but not this task.",
    hint="What should the loss be when every prediction is off by exactly 1?",
    convention=True,
)
class HalfSquared(SquaredError):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(y_gt, y_pred) / 2

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) / 2


@mistake(
    SquaredError,
    "factor-two-missing",
    "Your gradient is half the slope of your value.",
    hint="What is the derivative of r²?",
)
class SquaredWithoutTwo(SquaredError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) / 2


@gradient_over_samples(SquaredError)
class SquaredGradientPerSample(SquaredError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred[0].size


@gradient_of_sum(SquaredError)
class SquaredGradientOfSum(SquaredError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred.size


@gradient_uphill(SquaredError)
class SquaredUphill(SquaredError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_pred, y_gt)


@mean_over_samples(AbsoluteError)
class AbsolutePerSample(AbsoluteError):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(y_gt, y_pred) * y_pred[0].size

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred[0].size


@mistake(
    AbsoluteError,
    "errors-cancel",
    "You take the absolute value after the mean, so errors of opposite signs cancel.",
    hint="One prediction is 1 too high and another 1 too low. What should the loss be?",
)
class AbsoluteOfMean(AbsoluteError):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return abs(np.mean(y_pred - y_gt))


@mistake(
    AbsoluteError,
    "zero-over-zero",
    "Your gradient is NaN where a prediction equals its target.",
    hint="What does r / |r| give at r = 0?",
)
class AbsoluteByQuotient(AbsoluteError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return (y_pred - y_gt) / np.abs(y_pred - y_gt) / y_pred.size


@gradient_over_samples(AbsoluteError)
class AbsoluteGradientPerSample(AbsoluteError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred[0].size


@gradient_of_sum(AbsoluteError)
class AbsoluteGradientOfSum(AbsoluteError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred.size


@gradient_uphill(AbsoluteError)
class AbsoluteUphill(AbsoluteError):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_pred, y_gt)
