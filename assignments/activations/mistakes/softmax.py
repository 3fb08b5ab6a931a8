"""Known mistakes in AxisSoftmax and LogSoftmax."""

from functools import partial

import numpy as np

from interface import Array, eps
from layerlab.authoring import mistake
from solution.activations import AxisSoftmax, LogSoftmax

always_last_axis = partial(
    mistake,
    id="always-last-axis",
    explanation="You normalize along the last axis, whichever axis was asked for.",
    hint="Look at every maximum and every sum. Which axis does each run along?",
)
always_axis_one = partial(
    mistake,
    id="always-axis-one",
    explanation="You normalize along axis 1, whichever axis was asked for.",
    hint="Look at every maximum and every sum. Which axis does each run along?",
)
no_shift = partial(
    mistake,
    id="no-shift",
    explanation="Large scores overflow, as they do when they are exponentiated without a shift.",
    hint="Adding a constant to a line changes nothing. Which constant keeps exp small?",
)
shift_by_overall_maximum = partial(
    mistake,
    id="shift-by-overall-maximum",
    explanation="You shift all scores by one maximum, so a line far below it underflows to zeros.",
    hint="Must every line be shifted by the same constant?",
)
constant_inside_log = partial(
    mistake,
    id="constant-inside-log",
    explanation="Your low outputs are cut off, as if a small constant were added to the "
    "probabilities.",
    hint="For scores [0, −100] the answer is [0, −100]. Can you get there without forming p?",
)
backward_along_last_axis = partial(
    mistake,
    id="backward-along-last-axis",
    explanation="Your backward pass sums along the last axis, whichever axis was normalized.",
    hint="Which outputs does one score influence?",
)
diagonal_only = partial(
    mistake,
    id="diagonal-of-jacobian-only",
    explanation="Your gradient counts each score's effect on its own output, and on no other.",
    hint="When one score rises, what happens to the other outputs of its line?",
)


@always_last_axis(AxisSoftmax)
class SoftmaxLastAxis(AxisSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        self.axis = -1
        return super().forward_impl(inputs)


@always_axis_one(AxisSoftmax)
class SoftmaxAxisOne(AxisSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        self.axis = 1
        return super().forward_impl(inputs)


@mistake(
    AxisSoftmax,
    "whole-array-normalized",
    "Your whole output sums to one, instead of each line along the axis.",
    hint="What does NumPy's sum add up when it is given no axis?",
)
class SoftmaxOfEverything(AxisSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        weights = np.exp(inputs - inputs.max())
        return weights / weights.sum()


@no_shift(AxisSoftmax)
class SoftmaxUnshifted(AxisSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        return np.exp(inputs) / np.exp(inputs).sum(axis=self.axis, keepdims=True)


@shift_by_overall_maximum(AxisSoftmax)
class SoftmaxOneShift(AxisSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        weights = np.exp(inputs - inputs.max())
        return weights / weights.sum(axis=self.axis, keepdims=True)


@diagonal_only(AxisSoftmax)
class SoftmaxDiagonal(AxisSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_outputs * (1 - self.forward_outputs)


@mistake(
    AxisSoftmax,
    "jacobian-summed-first",
    "Your gradient is zero everywhere.",
    hint="Each row of the Jacobian sums to zero. Does g enter your sum, or come after it?",
)
class SoftmaxJacobianSummed(AxisSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    AxisSoftmax,
    "elementwise-factor",
    "You multiply each upstream entry by p·(1 + p), so no score affects another's output.",
    hint="Check your Jacobian's diagonal. And does g enter your sum, or come after it?",
)
class SoftmaxElementwiseFactor(AxisSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_outputs * (1 + self.forward_outputs)


@mistake(
    AxisSoftmax,
    "diagonal-doubled",
    "The diagonal of your Jacobian is −2p², though the other entries are right.",
    hint="When a score rises, can its own probability fall?",
)
class SoftmaxDiagonalDoubled(AxisSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        p = self.forward_outputs
        return super().backward_impl(grad_outputs) - grad_outputs * p * (1 + p)


@backward_along_last_axis(AxisSoftmax)
class SoftmaxBackwardLastAxis(AxisSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        weighted = grad_outputs * self.forward_outputs
        return weighted - self.forward_outputs * weighted.sum(axis=-1, keepdims=True)


@always_last_axis(LogSoftmax)
class LogSoftmaxLastAxis(LogSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        self.axis = -1
        return super().forward_impl(inputs)


@always_axis_one(LogSoftmax)
class LogSoftmaxAxisOne(LogSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        self.axis = 1
        return super().forward_impl(inputs)


@mistake(
    LogSoftmax,
    "log-of-softmax",
    "You form the probabilities first. The smallest round to 0, whose logarithm is −infinity.",
    hint="What does the logarithm of a quotient of exponentials simplify to?",
)
class LogOfSoftmax(LogSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        return np.log(np.exp(super().forward_impl(inputs)))


@constant_inside_log(LogSoftmax)
class LogOfPaddedSoftmax(LogSoftmax):
    constant = 1e-6

    def forward_impl(self, inputs: Array) -> Array:
        self.probabilities = np.exp(super().forward_impl(inputs))
        return np.log(self.probabilities + self.constant)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs - self.probabilities * grad_outputs.sum(self.axis, keepdims=True)


@constant_inside_log(LogSoftmax)
class LogPaddedBy1e8(LogOfPaddedSoftmax):
    constant = 1e-8


@constant_inside_log(LogSoftmax)
class LogPaddedBy1e12(LogOfPaddedSoftmax):
    constant = 1e-12


@constant_inside_log(LogSoftmax)
class LogPaddedByEps(LogOfPaddedSoftmax):
    constant = eps


@no_shift(LogSoftmax)
class LogSoftmaxUnshifted(LogSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs - np.log(np.exp(inputs).sum(axis=self.axis, keepdims=True))


@shift_by_overall_maximum(LogSoftmax)
class LogSoftmaxOneShift(LogSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        shifted = inputs - inputs.max()
        return shifted - np.log(np.exp(shifted).sum(axis=self.axis, keepdims=True))


@mistake(
    LogSoftmax,
    "shift-not-undone",
    "Each line of your output is too large by that line's maximum.",
    hint="x appears twice in the formula. Did both receive the same shift?",
)
class LogSoftmaxHalfShifted(LogSoftmax):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) + inputs.max(axis=self.axis, keepdims=True)


@diagonal_only(LogSoftmax)
class LogSoftmaxDiagonal(LogSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (1 - np.exp(self.forward_outputs))


@mistake(
    LogSoftmax,
    "output-taken-for-probability",
    "Your backward pass uses the layer's output where the probabilities belong.",
    hint="What is in forward_outputs, and what is the p of the formula?",
)
class LogSoftmaxWithoutExp(LogSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs - self.forward_outputs * grad_outputs.sum(self.axis, keepdims=True)


@mistake(
    LogSoftmax,
    "jacobian-transposed",
    "You return g − Σ g·p, which applies the Jacobian the wrong way round.",
    hint="Unlike softmax's, this Jacobian is not symmetric. Which index does the sum run over?",
)
class LogSoftmaxTransposed(LogSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        weighted = grad_outputs * np.exp(self.forward_outputs)
        return grad_outputs - weighted.sum(axis=self.axis, keepdims=True)


@backward_along_last_axis(LogSoftmax)
class LogSoftmaxBackwardLastAxis(LogSoftmax):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs - np.exp(self.forward_outputs) * grad_outputs.sum(-1, keepdims=True)
