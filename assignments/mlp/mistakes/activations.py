"""Known mistakes in ReLU and Softmax."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.mlp import ReLU, Softmax


@mistake(
    ReLU,
    "maximum-over-batch",
    "You return the largest value along the batch, not a value for each element.",
    hint="np.max reduces an array, and its second argument is an axis. What compares elementwise?",
)
class MaximumOverBatch(ReLU):
    def forward_impl(self, inputs: Array) -> Array:
        return np.max(inputs, 0)


@mistake(
    ReLU,
    "step-function",
    "Your forward pass gives 1 for every positive input.",
    hint="That is the slope of the function. What is its value?",
)
class StepFunction(ReLU):
    def forward_impl(self, inputs: Array) -> Array:
        return (inputs > 0).astype(float)


@mistake(
    ReLU,
    "keeps-negatives",
    "You keep the negative inputs and zero the positive ones.",
    hint="Sketch the function. On which side is it flat?",
)
class KeepsNegatives(ReLU):
    def forward_impl(self, inputs: Array) -> Array:
        return np.minimum(inputs, 0)


@mistake(
    ReLU,
    "clipped-at-one",
    "Your outputs stop growing at 1.",
    hint="Is there any limit to how large a ReLU's output can be?",
)
class ClippedAtOne(ReLU):
    def forward_impl(self, inputs: Array) -> Array:
        return np.clip(inputs, 0, 1)


@mistake(
    ReLU,
    "gradient-not-masked",
    "The gradient passes through everywhere, even where the input was negative.",
    hint="Can a small change to a negative input change the output? If you test the outputs, mind "
    "that none of them is below 0.",
)
class GradientNotMasked(ReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs


@mistake(
    ReLU,
    "masks-by-gradient",
    "Your backward pass zeroes the gradient where it is negative itself, whatever the input was.",
    hint="A gradient may well be negative. Whose sign decides whether a unit was active?",
)
class MasksByGradient(ReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.maximum(grad_outputs, 0)


@mistake(
    ReLU,
    "masks-by-both",
    "You also zero the negative gradients of active units.",
    hint="An active unit has a slope of 1. What does that do to a negative gradient?",
)
class MasksByBoth(ReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.maximum(super().backward_impl(grad_outputs), 0)


@mistake(
    ReLU,
    "slope-only",
    "You return the slope of ReLU, and grad_outputs plays no part.",
    hint="The chain rule has two factors. Which one comes from the next layer?",
)
class SlopeOnly(ReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return (self.forward_inputs > 0).astype(float)


@mistake(
    ReLU,
    "gradient-times-value",
    "You multiply the gradient by the value of ReLU, not by its slope.",
    hint="How steep is the function at x = 2? And at x = 200?",
)
class GradientTimesValue(ReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_outputs


@mistake(
    ReLU,
    "mask-inverted",
    "You pass the gradient where the input was negative, and block it where it was positive.",
    hint="On which side does the output follow the input?",
)
class MaskInverted(ReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (self.forward_inputs < 0)


def normalized(weights: Array, axis: int | None = 1) -> Array:
    return weights / weights.sum(axis=axis, keepdims=True)


@mistake(
    Softmax,
    "no-shift",
    "Large scores overflow, as they do when they are exponentiated without a shift.",
    hint="Softmax does not change when a constant is added to a row. Which constant keeps exp "
    "small?",
)
class NoShift(Softmax):
    def forward_impl(self, inputs: Array) -> Array:
        return normalized(np.exp(inputs))


@mistake(
    Softmax,
    "shift-by-batch-maximum",
    "You shift all the rows by the same amount, so a row far below the largest becomes 0 / 0.",
    hint="Each row is a softmax of its own. Over which values should its shift be taken?",
)
class ShiftByBatchMaximum(Softmax):
    def forward_impl(self, inputs: Array) -> Array:
        return normalized(np.exp(inputs - inputs.max()))


@mistake(
    Softmax,
    "shift-by-column-maximum",
    "You shift each column by its own maximum, which changes the probabilities.",
    hint="A shift is harmless only if it is the same for all the scores of a sample. Check the "
    "axis.",
)
class ShiftByColumnMaximum(Softmax):
    def forward_impl(self, inputs: Array) -> Array:
        return normalized(np.exp(inputs - inputs.max(axis=0)))


@mistake(
    Softmax,
    "over-the-batch",
    "Your columns add up to 1, not your rows.",
    hint="Which axis runs over the classes of one sample?",
)
class OverTheBatch(Softmax):
    def forward_impl(self, inputs: Array) -> Array:
        return normalized(np.exp(inputs - inputs.max(axis=0)), axis=0)


@mistake(
    Softmax,
    "over-the-whole-array",
    "Your whole batch adds up to 1, not each row.",
    hint="What does a sum run over when it is given no axis?",
)
class OverTheWholeArray(Softmax):
    def forward_impl(self, inputs: Array) -> Array:
        return normalized(np.exp(inputs - inputs.max()), axis=None)


@mistake(
    Softmax,
    "one-sum-for-all-rows",
    "You shift each row by itself, but divide by one sum over the whole batch.",
    hint="What does a sum run over when it is given no axis?",
)
class OneSumForAllRows(Softmax):
    def forward_impl(self, inputs: Array) -> Array:
        return normalized(np.exp(inputs - inputs.max(axis=1, keepdims=True)), axis=None)


@mistake(
    Softmax,
    "sums-broadcast-along-rows",
    "The row sums are lined up with the columns, so entries are divided by another row's sum.",
    hint="Broadcasting aligns the last axes. What shape must the sums have to meet (n, d) row by "
    "row?",
)
class SumsBroadcastAlongRows(Softmax):
    def forward_impl(self, inputs: Array) -> Array:
        weights = np.exp(inputs - inputs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1)


@mistake(
    Softmax,
    "diagonal-of-jacobian-only",
    "Your backward pass uses only each output's slope in its own score, y(1 - y).",
    hint="Raising one score lowers all the other probabilities of its row. Where are those terms?",
)
class DiagonalOfJacobianOnly(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_outputs * (1 - self.forward_outputs)


@mistake(
    Softmax,
    "returns-the-jacobian",
    "You return the (n, d, d) Jacobian, not the gradient of the loss.",
    hint="The result has the shape of the inputs. What does the chain rule do with the Jacobian?",
)
class ReturnsTheJacobian(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        y = self.forward_outputs[:, :, None]
        return y * (np.eye(y.shape[1]) - y.swapaxes(1, 2))


@mistake(
    Softmax,
    "gradient-passed-through",
    "You return grad_outputs unchanged.",
    hint="That shortcut belongs to libraries that merge softmax into the loss. Here each does its "
    "own part.",
)
class GradientPassedThrough(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs


@mistake(
    Softmax,
    "denominator-held-constant",
    "Your gradient is the one that you would get if the row's sum were a constant.",
    hint="The denominator depends on every score too. Each row of the right gradient adds up to 0.",
)
class DenominatorHeldConstant(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_outputs


@mistake(
    Softmax,
    "unweighted-sum",
    "The sum that you subtract is that of each row of grad_outputs, with no weights.",
    hint="Write out the sum over j in the chain rule. What multiplies each upstream entry?",
)
class UnweightedSum(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.forward_outputs * (grad_outputs - grad_outputs.sum(axis=1, keepdims=True))


@mistake(
    Softmax,
    "backward-sums-over-batch",
    "The sum in your backward pass runs down the batch, mixing the samples.",
    hint="Can one sample's scores affect another's probabilities?",
)
class BackwardSumsOverBatch(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        y = self.forward_outputs
        return y * (grad_outputs - (grad_outputs * y).sum(axis=0))


@mistake(
    Softmax,
    "backward-sums-everything",
    "The sum in your backward pass covers the whole batch, mixing the samples.",
    hint="What does a sum run over when it is given no axis?",
)
class BackwardSumsEverything(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        y = self.forward_outputs
        return y * (grad_outputs - (grad_outputs * y).sum())


@mistake(
    Softmax,
    "cross-terms-added",
    "The terms that link different classes have the wrong sign in your backward pass.",
    hint="When one score rises, do the other probabilities rise or fall?",
)
class CrossTermsAdded(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        y = self.forward_outputs
        return y * (grad_outputs + (grad_outputs * y).sum(axis=1, keepdims=True))


@mistake(
    Softmax,
    "jacobian-from-scores",
    "Your backward pass uses the scores where the probabilities belong.",
    hint="Is the Jacobian written in terms of the layer's inputs or of its outputs?",
)
class JacobianFromScores(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        x = self.forward_inputs
        return x * (grad_outputs - (grad_outputs * x).sum(axis=1, keepdims=True))


@mistake(
    Softmax,
    "elementwise-factor",
    "You multiply each upstream entry by y·(1 + y), so no class affects another.",
    hint="Check your Jacobian's diagonal. And does grad_outputs enter your sum, or come after it?",
)
class ElementwiseFactor(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        y = self.forward_outputs
        return grad_outputs * y * (1 + y)


@mistake(
    Softmax,
    "diagonal-doubled",
    "The diagonal of your Jacobian is −2y², though the terms that link classes are right.",
    hint="When a score rises, can its own probability fall?",
)
class DiagonalDoubled(Softmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        y = self.forward_outputs
        return super().backward_impl(grad_outputs) - grad_outputs * y * (1 + y)
