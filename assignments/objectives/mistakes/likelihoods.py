"""Known mistakes in BinaryCrossentropy, NegativeLog and SoftmaxCrossentropy."""

from functools import partial

import numpy as np

from assignments.objectives.mistakes.wording import (
    gradient_of_sum,
    gradient_over_samples,
    gradient_uphill,
    mean_over_samples,
)
from interface import Array, eps
from layerlab.authoring import mistake
from solution.objectives import (
    DENOMINATOR_FLOOR,
    LOG_FLOOR,
    BinaryCrossentropy,
    NegativeLog,
    SoftmaxCrossentropy,
)

log_not_floored = partial(
    mistake,
    id="log-not-floored",
    explanation="Your value is not finite when a probability inside a logarithm is exactly 0.",
    hint="What is log 0, and what is 0 times that? Where does the handout stop it?",
)
floored_only_at_zero = partial(
    mistake,
    id="log-floored-only-at-zero",
    explanation="Your logarithm is floored at a probability of exactly 0, but it falls below the "
    "floor for tiny positive ones.",
    hint="Should a probability of 1e-60 cost more than a probability of 0?",
)
denominator_not_floored = partial(
    mistake,
    id="denominator-not-floored",
    explanation="Your gradient becomes far too large when a prediction is at or near an end of "
    "its range.",
    hint="The value has a floor. Where does the gradient need one?",
)
probabilities_clipped = partial(
    mistake,
    id="probabilities-clipped",
    explanation="You clip the probabilities with one small constant, as mlp and Keras do. "
    "This task uses PyTorch's two floors instead.",
    hint="What should an element cost whose true outcome was given probability 0?",
    convention=True,
)


def floored_log(probabilities: Array) -> Array:
    return np.maximum(np.log(probabilities), LOG_FLOOR)


def log_unless_zero(probabilities: Array) -> Array:
    return np.where(probabilities > 0, np.log(probabilities), LOG_FLOOR)


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def at_labels(array: Array, labels: Array) -> Array:
    return array[np.arange(len(labels)), labels]


def one_hot(labels: Array, logits: Array) -> Array:
    return np.eye(logits.shape[1])[labels]


@mistake(
    BinaryCrossentropy,
    "second-term-missing",
    "Your value is −y·log p alone, so a confident yes costs nothing when the answer is no.",
    hint="In the categorical loss, the other classes have columns of their own. Where is no here?",
)
class OnlyYes(BinaryCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(y_gt * floored_log(y_pred))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -y_gt / np.maximum(y_pred, DENOMINATOR_FLOOR) / y_pred.size


@mistake(
    BinaryCrossentropy,
    "hard-targets-assumed",
    "Your value treats every target other than 1 as 0.",
    hint="What should a target of 0.3 contribute to each of the two terms?",
)
class HardTargets(BinaryCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(1.0 * (y_gt == 1), y_pred)


@mistake(
    BinaryCrossentropy,
    "arguments-swapped",
    "The targets and the predictions have changed places. PyTorch takes the predictions first, "
    "but this interface does not.",
    hint="Which of the two comes first in `value_impl`, and which goes inside the logarithms?",
    convention=True,
)
class BinarySwapped(BinaryCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(y_pred, y_gt)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_pred, y_gt)


@mean_over_samples(BinaryCrossentropy)
class BinaryPerSample(BinaryCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(y_gt, y_pred) * y_pred[0].size

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred[0].size


@log_not_floored(BinaryCrossentropy)
class BinaryPlainLog(BinaryCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(y_gt * np.log(y_pred) + (1 - y_gt) * np.log(1 - y_pred))


@floored_only_at_zero(BinaryCrossentropy)
class BinaryFlooredAtZero(BinaryCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(y_gt * log_unless_zero(y_pred) + (1 - y_gt) * log_unless_zero(1 - y_pred))


@denominator_not_floored(BinaryCrossentropy)
class BinaryPlainQuotient(BinaryCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return (y_pred - y_gt) / (y_pred * (1 - y_pred)) / y_pred.size


@probabilities_clipped(BinaryCrossentropy)
class BinaryClipped(BinaryCrossentropy):
    margin = eps

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(y_gt, np.clip(y_pred, self.margin, 1 - self.margin))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        clipped = np.clip(y_pred, self.margin, 1 - self.margin)
        return (clipped - y_gt) / (clipped * (1 - clipped)) / y_pred.size


@probabilities_clipped(BinaryCrossentropy)
class BinaryClippedAt1e7(BinaryClipped):
    margin = 1e-7


@probabilities_clipped(BinaryCrossentropy)
class BinaryClippedAt1e12(BinaryClipped):
    margin = 1e-12


@mistake(
    BinaryCrossentropy,
    "each-denominator-floored",
    "You floor p and 1 − p separately in the gradient. That is sound, but PyTorch floors their "
    "product, which gives 0 for a prediction that is exactly right.",
    hint="Bring your two fractions over one denominator before you apply the floor.",
    convention=True,
)
class BinaryTwoFloors(BinaryCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        yes, no = np.maximum([y_pred, 1 - y_pred], DENOMINATOR_FLOOR)
        return ((1 - y_gt) / no - y_gt / yes) / y_pred.size


@mistake(
    BinaryCrossentropy,
    "gradient-for-logits",
    "Your gradient is (p − y) / N, which is the slope with respect to a sigmoid's input.",
    hint="The sigmoid is a layer with a backward pass of its own. What does this loss receive?",
)
class BinaryFused(BinaryCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return (y_pred - y_gt) / y_pred.size


@gradient_over_samples(BinaryCrossentropy)
class BinaryGradientPerSample(BinaryCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred[0].size


@gradient_of_sum(BinaryCrossentropy)
class BinaryGradientOfSum(BinaryCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred.size


@mistake(
    NegativeLog,
    "minus-missing",
    "Your value is the mean of log p, so minimizing it would drive p towards 0.",
    hint="Should the loss be high or low when the discriminator is fooled?",
)
class PositiveLog(NegativeLog):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -super().value_impl(y_gt, y_pred)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -super().gradient_impl(y_gt, y_pred)


@mistake(
    NegativeLog,
    "gradient-weighted-by-targets",
    "Your gradient is multiplied by the targets, although the value does not depend on them.",
    hint="Does y appear anywhere in this loss?",
)
class TargetsInGradient(NegativeLog):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return y_gt * super().gradient_impl(y_gt, y_pred)


@log_not_floored(NegativeLog)
class PlainLog(NegativeLog):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(np.log(y_pred))


@floored_only_at_zero(NegativeLog)
class FlooredAtZero(NegativeLog):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(log_unless_zero(y_pred))


@denominator_not_floored(NegativeLog)
class PlainReciprocal(NegativeLog):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -1 / y_pred / y_pred.size


@probabilities_clipped(NegativeLog)
class ClippedLog(NegativeLog):
    margin = eps

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return super().value_impl(y_gt, np.maximum(y_pred, self.margin))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -1 / np.maximum(y_pred, self.margin) / y_pred.size


@probabilities_clipped(NegativeLog)
class ClippedLogAt1e7(ClippedLog):
    margin = 1e-7


@probabilities_clipped(NegativeLog)
class ClippedLogAt1e12(ClippedLog):
    margin = 1e-12


@mistake(
    NegativeLog,
    "flat-at-one",
    "Your gradient is 0 where p is exactly 1, as BinaryCrossentropy's floor would make it.",
    hint="What is the slope of −log p at p = 1?",
)
class ThroughBinary(NegativeLog):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return BinaryCrossentropy().gradient_impl(np.ones_like(y_pred), y_pred)


@gradient_over_samples(NegativeLog)
class LogGradientPerSample(NegativeLog):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred[0].size


@gradient_of_sum(NegativeLog)
class LogGradientOfSum(NegativeLog):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * y_pred.size


@gradient_uphill(NegativeLog)
class LogUphill(NegativeLog):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -super().gradient_impl(y_gt, y_pred)


@mistake(
    SoftmaxCrossentropy,
    "binary-crossentropy-of-classes",
    "Your value adds −log(1 − p) for each wrong class: the binary loss, summed over classes.",
    hint="The probabilities already sum to one. How many of them does a sample's loss need?",
)
class BinaryOverClasses(SoftmaxCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        p = softmax(y_pred)
        return -np.log(np.where(one_hot(y_gt, y_pred), p, 1 - p)).sum() / len(y_gt)


@mistake(
    SoftmaxCrossentropy,
    "clipped-probability",
    "No sample costs more than 36.04, as if the logarithm were guarded with machine epsilon.",
    hint="For logits [0, −100] and label 1 the loss is 100. Can you get there without forming p?",
)
class ClippedProbability(SoftmaxCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(np.log(at_labels(softmax(y_pred), y_gt) + eps))


@mistake(
    SoftmaxCrossentropy,
    "logits-taken-for-probabilities",
    "You treat the predictions as probabilities, as the loss of mlp does. Here they are logits.",
    hint="Can a prediction be negative here? What has to happen to it before the logarithm?",
    convention=True,
)
class WithoutSoftmax(SoftmaxCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(np.log(np.maximum(at_labels(y_pred, y_gt), eps)))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -one_hot(y_gt, y_pred) / np.maximum(y_pred, eps) / len(y_gt)


@mistake(
    SoftmaxCrossentropy,
    "log-of-softmax",
    "You form the probabilities first. When the true class's rounds to 0, your value is infinite.",
    hint="What does the logarithm of a quotient of exponentials simplify to?",
)
class LogOfSoftmax(SoftmaxCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return -np.mean(np.log(at_labels(softmax(y_pred), y_gt)))


@mistake(
    SoftmaxCrossentropy,
    "no-shift",
    "You exponentiate the raw logits, which overflows for large ones.",
    hint="Adding a constant to a row changes nothing. Which constant keeps exp small?",
)
class Unshifted(SoftmaxCrossentropy):
    def shift(self, logits: Array) -> Array:
        return logits

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        logits = self.shift(y_pred)
        return np.mean(np.log(np.exp(logits).sum(axis=1)) - at_labels(logits, y_gt))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        weights = np.exp(self.shift(y_pred))
        return (weights / weights.sum(axis=1, keepdims=True) - one_hot(y_gt, y_pred)) / len(y_gt)


@mistake(
    SoftmaxCrossentropy,
    "shift-by-batch-maximum",
    "You shift all logits by one maximum, so a row far below it underflows to zeros.",
    hint="Must every row be shifted by the same constant?",
)
class OneShift(Unshifted):
    def shift(self, logits: Array) -> Array:
        return logits - logits.max()


@mistake(
    SoftmaxCrossentropy,
    "every-label-in-every-row",
    "Your value averages each row over the labels of the whole batch, not just its own.",
    hint="What shape does array[:, labels] have? You need one entry from each row.",
)
class ColumnsPicked(SoftmaxCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return np.mean(np.logaddexp.reduce(y_pred, axis=1, keepdims=True) - y_pred[:, y_gt])


@mistake(
    SoftmaxCrossentropy,
    "saved-probabilities-edited",
    "Your gradient changes each time it is asked for: the labels are subtracted again.",
    hint="Does gradient_impl write into an array that outlives the call?",
)
class EditsItsCache(SoftmaxCrossentropy):
    logits: Array | None = None

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        self.logits, self.probabilities = y_pred, softmax(y_pred)
        return super().value_impl(y_gt, y_pred)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        if self.logits is None or not np.array_equal(self.logits, y_pred):
            self.value_impl(y_gt, y_pred)
        self.probabilities -= one_hot(y_gt, y_pred)
        return self.probabilities / len(y_gt)


@mistake(
    SoftmaxCrossentropy,
    "gradient-divided-by-all-elements",
    "Your gradient is divided by the number of classes as well as the number of samples.",
    hint="How many terms does this loss average?",
)
class SoftmaxGradientPerElement(SoftmaxCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) / y_pred.shape[1]


@gradient_of_sum(SoftmaxCrossentropy)
class SoftmaxGradientOfSum(SoftmaxCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * len(y_gt)
