"""Known mistakes in CategoricalCrossentropy."""

import numpy as np

from interface import Array, eps
from layerlab.authoring import mistake
from solution.mlp import CategoricalCrossentropy


class Floored(CategoricalCrossentropy):
    """Keeps the probabilities above `floor`, in both methods."""

    floor = eps

    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return -np.sum(y_gt * np.log(np.maximum(y_pred, self.floor))) / len(y_pred)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -y_gt / (len(y_pred) * np.maximum(y_pred, self.floor))


@mistake(
    CategoricalCrossentropy,
    "value-not-clipped",
    "Your value takes the logarithm of a probability of 0, which gives infinity or NaN.",
    hint="Even 0 · log 0 is NaN. The value needs the same protection as the gradient.",
)
class ValueNotClipped(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return -np.sum(y_gt * np.log(y_pred)) / len(y_pred)


@mistake(
    CategoricalCrossentropy,
    "true-class-not-clipped",
    "Your value is infinite when the true class has a probability of 0.",
    hint="A confident wrong answer should cost much, but not infinitely much. What is `eps` for?",
)
class TrueClassNotClipped(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return -np.mean(np.log((y_gt * y_pred).sum(axis=1)))


@mistake(
    CategoricalCrossentropy,
    "gradient-not-clipped",
    "Your gradient divides by a probability of 0, which gives infinity or NaN.",
    hint="Even 0 / 0 is NaN. The gradient needs the same protection as the value.",
)
class GradientNotClipped(CategoricalCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -y_gt / (len(y_pred) * y_pred)


@mistake(
    CategoricalCrossentropy,
    "nothing-clipped",
    "Neither your value nor your gradient survives a probability of 0.",
    hint="Softmax can round a probability down to exactly 0. What is `eps` for?",
)
class NothingClipped(Floored):
    floor = 0.0


@mistake(
    CategoricalCrossentropy,
    "zero-gradient-when-clipped",
    "Your gradient is 0 where the probability is clipped, as automatic differentiation gives it. "
    "This course keeps the gradient there.",
    hint="A true class at probability 0 needs the strongest push of all. See the handout's "
    "formula.",
    convention=True,
)
class ZeroGradientWhenClipped(CategoricalCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * (y_pred > eps)


@mistake(
    CategoricalCrossentropy,
    "large-epsilon-added",
    "You add 1e-8 to the probabilities, which visibly changes the small ones.",
    hint="The interface gives you a far smaller constant.",
)
class LargeEpsilonAdded(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return super().value_impl(y_gt, y_pred + 1e-8)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred + 1e-8)


@mistake(
    CategoricalCrossentropy,
    "clipped-at-1e-8",
    "You keep the probabilities above 1e-8, which is not this course's ε.",
    hint="The interface gives you a far smaller constant.",
)
class ClippedAt1E8(Floored):
    floor = 1e-8


@mistake(
    CategoricalCrossentropy,
    "clipped-at-1e-7",
    "You keep the probabilities above 1e-7, as Keras does. This course uses another ε.",
    hint="The interface gives you a far smaller constant.",
    convention=True,
)
class ClippedAt1E7(Floored):
    floor = 1e-7


@mistake(
    CategoricalCrossentropy,
    "clipped-at-1e-12",
    "You keep the probabilities above 1e-12, which is not this course's ε.",
    hint="The interface gives you the constant to use.",
)
class ClippedAt1E12(Floored):
    floor = 1e-12


@mistake(
    CategoricalCrossentropy,
    "clipped-at-1e-15",
    "You keep the probabilities above 1e-15, which is not this course's ε.",
    hint="The interface gives you the constant to use.",
)
class ClippedAt1E15(Floored):
    floor = 1e-15


@mistake(
    CategoricalCrossentropy,
    "mean-over-all-entries",
    "You average over all n · d entries, not over the n samples.",
    hint="A sample's loss is a sum over its classes. How many such losses are in the batch?",
)
class MeanOverAllEntries(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return super().value_impl(y_gt, y_pred) / y_pred.shape[1]

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) / y_pred.shape[1]


@mistake(
    CategoricalCrossentropy,
    "value-mean-over-all-entries",
    "Your value averages over all n · d entries, not over the n samples.",
    hint="What does a mean divide by when it is given no axis?",
)
class ValueMeanOverAllEntries(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return super().value_impl(y_gt, y_pred) / y_pred.shape[1]


@mistake(
    CategoricalCrossentropy,
    "summed-over-batch",
    "You sum the samples' losses, as some texts do. This course takes their mean.",
    hint="Should the loss double when the batch does?",
    convention=True,
)
class SummedOverBatch(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return super().value_impl(y_gt, y_pred) * len(y_pred)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * len(y_pred)


@mistake(
    CategoricalCrossentropy,
    "gradient-of-the-sum",
    "Your gradient is that of the summed loss: too large by the batch size.",
    hint="A constant factor in the value appears in its derivative too.",
)
class GradientOfTheSum(CategoricalCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return super().gradient_impl(y_gt, y_pred) * len(y_pred)


@mistake(
    CategoricalCrossentropy,
    "value-for-each-sample",
    "You return a loss for each sample, not one number for the batch.",
    hint="One more step turns n losses into one.",
)
class ValueForEachSample(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return -np.sum(y_gt * np.log(np.maximum(y_pred, eps)), axis=1)


@mistake(
    CategoricalCrossentropy,
    "value-sign",
    "Your value has the wrong sign.",
    hint="The logarithm of a probability is negative. Should a worse prediction cost more or less?",
)
class ValueSign(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return -super().value_impl(y_gt, y_pred)


@mistake(
    CategoricalCrossentropy,
    "gradient-sign",
    "Your gradient has the wrong sign.",
    hint="When the true class's probability rises, does the loss rise or fall?",
)
class GradientSign(CategoricalCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return -super().gradient_impl(y_gt, y_pred)


@mistake(
    CategoricalCrossentropy,
    "logarithm-base-2",
    "You measure the loss in bits, as information theory does. This course uses the natural "
    "logarithm.",
    hint="For which base is the derivative of log p exactly 1 / p?",
    convention=True,
)
class LogarithmBase2(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return super().value_impl(y_gt, y_pred) / np.log(2)


@mistake(
    CategoricalCrossentropy,
    "binary-crossentropy",
    "Your value is the binary cross-entropy, summed over the classes.",
    hint="With one-hot targets, how many classes of a sample contribute to its loss?",
)
class BinaryCrossentropy(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return super().value_impl(y_gt, y_pred) + super().value_impl(1 - y_gt, 1 - y_pred)


@mistake(
    CategoricalCrossentropy,
    "arguments-swapped",
    "Your value has the targets and the predictions in each other's places. "
    "Some libraries put the predictions first, but this one does not.",
    hint="Which of the two comes first in `value_impl`, and which goes inside the logarithm?",
    convention=True,
)
class ArgumentsSwapped(CategoricalCrossentropy):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return super().value_impl(y_pred, y_gt)


@mistake(
    CategoricalCrossentropy,
    "gradient-through-softmax",
    "Your gradient, (p - y) / n, is the one with respect to the scores before softmax.",
    hint="Softmax has a backward pass of its own. Differentiate with respect to y_pred only.",
)
class GradientThroughSoftmax(CategoricalCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return (y_pred - y_gt) / len(y_pred)


@mistake(
    CategoricalCrossentropy,
    "gradient-is-the-error",
    "Your gradient, p - y, is that of a summed loss with respect to the scores before softmax.",
    hint="Softmax has a backward pass of its own. Differentiate your own value with respect to "
    "y_pred.",
)
class GradientIsTheError(CategoricalCrossentropy):
    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return y_pred - y_gt
