"""Known mistakes in L1L2, ActivityRegularizer and InvertedDropout."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.objectives import L1L2, ActivityRegularizer, InvertedDropout


@mistake(
    L1L2,
    "value-is-a-mean",
    "Your value is the right one divided by the number of elements.",
    hint="Should a weight cost less because its array is large?",
)
class MeanPenalty(L1L2):
    def value(self, array: Array) -> float:
        return super().value(array) / array.size


@mistake(
    L1L2,
    "value-is-a-mean-without-rates",
    "Your value is an average of the elements, on which l1 and l2 have no effect.",
    hint="If a rate doubles, what should its term do? And if the array is twice as large?",
)
class MeanWithoutRates(L1L2):
    def value(self, array: Array) -> float:
        return bool(self.l1) * np.mean(np.abs(array)) + bool(self.l2) * np.mean(array**2)


@mistake(
    L1L2,
    "l1-value-is-a-mean-without-rate",
    "The L1 term of your value averages the elements, and is not multiplied by l1.",
    hint="If l1 doubles, what should its term do? And if the array is twice as large?",
)
class L1MeanWithoutRate(L1L2):
    def value(self, array: Array) -> float:
        return bool(self.l1) * np.mean(np.abs(array)) + self.l2 * np.sum(array**2)


@mistake(
    L1L2,
    "l2-value-is-a-mean-without-rate",
    "The L2 term of your value averages the squares, and is not multiplied by l2.",
    hint="If l2 doubles, what should its term do? And if the array is twice as large?",
)
class L2MeanWithoutRate(L1L2):
    def value(self, array: Array) -> float:
        return self.l1 * np.sum(np.abs(array)) + bool(self.l2) * np.mean(array**2)


@mistake(
    L1L2,
    "absolute-value-missing",
    "Your L1 term adds the weights with their signs, so negative ones lower the penalty.",
    hint="What should the weights [1, −1] cost?",
)
class SignedSum(L1L2):
    def value(self, array: Array) -> float:
        return self.l1 * np.sum(array) + self.l2 * np.sum(array**2)


@mistake(
    L1L2,
    "norm-not-squared",
    "Your L2 term is the Euclidean norm, the root of the sum of squares.",
    hint="If every weight doubles, by what factor should the L2 term grow?",
)
class EuclideanNorm(L1L2):
    def value(self, array: Array) -> float:
        return self.l1 * np.sum(np.abs(array)) + self.l2 * np.sqrt(np.sum(array**2))


@mistake(
    L1L2,
    "half-l2",
    "Your L2 term is half of ours, in value and gradient. "
    "Many textbooks put ½ in front, but not this task.",
    hint="With l2 = 1, what should a single weight of 1 cost?",
    convention=True,
)
class HalfL2(L1L2):
    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        super().__init__(l1, l2 / 2)


@mistake(
    L1L2,
    "factor-two-missing",
    "The L2 part of your gradient is half the slope of your value.",
    hint="What is the derivative of w²?",
)
class PenaltyWithoutTwo(L1L2):
    def gradient(self, array: Array) -> Array:
        return super().gradient(array) - self.l2 * array


@mistake(
    L1L2,
    "l1-rate-missing-from-gradient",
    "The L1 part of your gradient is ±1, however large or small l1 is.",
    hint="What happens to a function's slope when the function is multiplied by a constant?",
)
class SignWithoutRate(L1L2):
    def gradient(self, array: Array) -> Array:
        return bool(self.l1) * np.sign(array) + 2 * self.l2 * array


@mistake(
    L1L2,
    "zero-over-zero",
    "Your gradient is NaN where a weight is exactly 0.",
    hint="What does w / |w| give at w = 0?",
)
class SignByQuotient(L1L2):
    def gradient(self, array: Array) -> Array:
        return self.l1 * array / np.abs(array) + 2 * self.l2 * array


class Pulling(ActivityRegularizer):
    def pull(self) -> Array:
        """The right gradient of the cost alone."""
        return super().backward_impl(np.zeros_like(self.forward_inputs))


@mistake(
    ActivityRegularizer,
    "cost-added-to-output",
    "You add the cost to the activations that you pass on.",
    hint="The cost belongs to the objective. Should the next layer notice this one at all?",
)
class CostInOutput(ActivityRegularizer):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs + L1L2(self.l1, self.l2).value(inputs) / len(inputs)


@mistake(
    ActivityRegularizer,
    "cost-has-no-gradient",
    "You return the upstream gradient unchanged, so the cost teaches the network nothing.",
    hint="x reaches the objective along two paths. Which one is missing?",
)
class PassThrough(ActivityRegularizer):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs


@mistake(
    ActivityRegularizer,
    "upstream-gradient-dropped",
    "You return the cost's gradient alone, so the loss no longer reaches the earlier layers.",
    hint="x reaches the objective along two paths. Which one is missing?",
)
class OnlyCost(Pulling):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.pull()


@mistake(
    ActivityRegularizer,
    "gradients-multiplied",
    "You multiply the upstream gradient by the cost's gradient.",
    hint="The chain rule multiplies along one path. Are the loss and the cost on the same path?",
)
class ChainedCost(Pulling):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.pull()


@mistake(
    ActivityRegularizer,
    "cost-not-averaged",
    "The cost's share of your gradient is too large by a factor of the batch size.",
    hint="The upstream gradient comes from a batch mean already. Does the cost's?",
)
class SummedCost(Pulling):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs + self.pull() * len(grad_outputs)


@mistake(
    ActivityRegularizer,
    "cost-averaged-over-elements",
    "You divide the cost's gradient by the number of all elements, not of samples.",
    hint="What does n count in the handout's formula?",
)
class CostPerElement(Pulling):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs + self.pull() / grad_outputs[0].size


@mistake(
    InvertedDropout,
    "original-dropout",
    "You leave the survivors as they are and scale in evaluation. "
    "That is the original dropout of cnn, not the inverted one.",
    hint="In which mode should this layer do nothing at all?",
    convention=True,
)
class OriginalDropout(InvertedDropout):
    def forward_impl(self, inputs: Array) -> Array:
        self.factors = 1.0 * (np.random.random(inputs.shape) >= self.p)
        return inputs * (self.factors if self.is_training else 1 - self.p)


@mistake(
    InvertedDropout,
    "not-rescaled",
    "You never rescale, so activations are smaller on average in training than in evaluation.",
    hint="What is the mean of an element that survives with probability 1 − p?",
)
class NeverRescaled(OriginalDropout):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) if self.is_training else inputs


@mistake(
    InvertedDropout,
    "p-is-keep-probability",
    "You keep each element with probability p. Some libraries do, but here p is that of dropping.",
    hint="With p = 0, should everything survive or nothing?",
    convention=True,
)
class KeepsWithP(InvertedDropout):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__(1 - p)


@mistake(
    InvertedDropout,
    "drops-in-evaluation",
    "Your layer still drops elements in evaluation mode.",
    hint="Which attribute tells a layer the mode?",
)
class AlwaysDrops(InvertedDropout):
    def forward_impl(self, inputs: Array) -> Array:
        self.is_training = True
        return super().forward_impl(inputs)


@mistake(
    InvertedDropout,
    "scaled-in-evaluation",
    "You multiply by 1 − p in evaluation, although training has already made up for the drops.",
    hint="What is the mean of your output in training?",
)
class ScaledTwice(InvertedDropout):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) * (1 if self.is_training else 1 - self.p)


@mistake(
    InvertedDropout,
    "one-mask-for-the-batch",
    "All samples of a batch lose the same elements.",
    hint="What shape do your random numbers have?",
)
class SharedMask(InvertedDropout):
    def forward_impl(self, inputs: Array) -> Array:
        super().forward_impl(inputs[:1])
        return inputs * self.factors


@mistake(
    InvertedDropout,
    "zero-over-zero",
    "At p = 1 your training output is NaN.",
    hint="What do you divide by when nothing survives?",
)
class DividesByZero(InvertedDropout):
    def forward_impl(self, inputs: Array) -> Array:
        self.factors = (np.random.random(inputs.shape) >= self.p) / (1 - self.p)
        return inputs * self.factors if self.is_training else inputs


@mistake(
    InvertedDropout,
    "gradient-not-rescaled",
    "Your backward pass drops the right elements, but does not scale the others.",
    hint="When a surviving input moves by one, how far does its output move?",
)
class UnscaledGradient(InvertedDropout):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) * (1 - self.p)


@mistake(
    InvertedDropout,
    "new-mask-in-backward",
    "Your backward pass drops other elements than your forward pass did.",
    hint="Which inputs had no effect on the output, and how does backward know?",
)
class RedrawnMask(InvertedDropout):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().forward_impl(grad_outputs)
