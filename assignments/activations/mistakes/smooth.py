"""Known mistakes in Sigmoid, Tanh, LeCunTanh, Cos and ConstAffine."""

import numpy as np

from assignments.activations.mistakes.wording import slope_at_output, upstream_dropped
from interface import Array
from layerlab.authoring import mistake
from solution.activations import ConstAffine, Cos, LeCunTanh, Sigmoid, Tanh


@mistake(
    Sigmoid,
    "sign-flipped",
    "Your output equals σ(−x): your curve falls from 1 to 0 instead of rising.",
    hint="What should the denominator approach as x grows?",
)
class SigmoidMirrored(Sigmoid):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(-inputs)


@mistake(
    Sigmoid,
    "overflow",
    "Your sigmoid is right for moderate inputs, but NaN for large positive ones.",
    hint="Evaluate each part of your fraction at x = 1000. What is infinity over infinity?",
)
class SigmoidOverflows(Sigmoid):
    def forward_impl(self, inputs: Array) -> Array:
        return np.exp(inputs) / (1 + np.exp(inputs))


@mistake(
    Sigmoid,
    "slope-overflows",
    "Your gradient is right for moderate inputs, but NaN for large negative ones.",
    hint="Can you write the slope in terms of a value that is always between 0 and 1?",
)
class SigmoidSlopeOverflows(Sigmoid):
    def backward_impl(self, grad_outputs: Array) -> Array:
        power = np.exp(-self.forward_inputs)
        return grad_outputs * power / (1 + power) ** 2


@mistake(
    Sigmoid,
    "input-in-place-of-output",
    "Your slope is x·(1 − x), where x is the layer's input.",
    hint="Which of the two saved arrays holds σ(x)?",
)
class SigmoidSlopeFromInput(Sigmoid):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_inputs * (1 - self.forward_inputs)


@slope_at_output(Sigmoid)
class SigmoidTwice(Sigmoid):
    def backward_impl(self, grad_outputs: Array) -> Array:
        twice = super().forward_impl(self.forward_outputs)
        return grad_outputs * twice * (1 - twice)


@upstream_dropped(Sigmoid)
class SigmoidSlopeOnly(Sigmoid):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    Tanh,
    "overflow",
    "Your tanh is right for moderate inputs, but NaN for large ones of either sign.",
    hint="Evaluate each part of your fraction at x = 1000. What is infinity over infinity?",
)
class TanhOverflows(Tanh):
    def forward_impl(self, inputs: Array) -> Array:
        return (np.exp(inputs) - np.exp(-inputs)) / (np.exp(inputs) + np.exp(-inputs))


@mistake(
    Tanh,
    "input-in-place-of-output",
    "Your slope is 1 − x², where x is the layer's input.",
    hint="Which of the two saved arrays holds tanh(x)?",
)
class TanhSlopeFromInput(Tanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (1 - self.forward_inputs**2)


@mistake(
    Tanh,
    "slope-of-sigmoid",
    "Your slope is y·(1 − y), which belongs to the sigmoid.",
    hint="How steep is tanh at 0, and what does your formula give there?",
)
class TanhWithSigmoidSlope(Tanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_outputs * (1 - self.forward_outputs)


@slope_at_output(Tanh)
class TanhTwice(Tanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (1 - np.tanh(self.forward_outputs) ** 2)


@upstream_dropped(Tanh)
class TanhSlopeOnly(Tanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    LeCunTanh,
    "inner-factor-missing",
    "Your gradient is 1.5 times the right one.",
    hint="The argument of tanh is not x itself. What does the chain rule add for that?",
)
class LeCunWithoutInnerFactor(LeCunTanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return 1.5 * super().backward_impl(grad_outputs)


@mistake(
    LeCunTanh,
    "outer-factor-missing",
    "Your gradient is the right one divided by 1.7159.",
    hint="What happens to a function's slope when the function is multiplied by a constant?",
)
class LeCunWithoutOuterFactor(LeCunTanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / 1.7159


@mistake(
    LeCunTanh,
    "output-taken-for-tanh",
    "Your slope uses 1 − y², as though the output y were a plain tanh.",
    hint="The output reaches 1.7159, where 1 − y² is negative. Can this curve ever fall?",
)
class LeCunSlopeFromScaledOutput(LeCunTanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * 1.7159 * 2 / 3 * (1 - self.forward_outputs**2)


@upstream_dropped(LeCunTanh)
class LeCunSlopeOnly(LeCunTanh):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    Cos,
    "sign-flipped",
    "Your gradient has the right size and the wrong sign.",
    hint="Does the cosine rise or fall just to the right of 0?",
)
class CosWithPlusSine(Cos):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return -super().backward_impl(grad_outputs)


@mistake(
    Cos,
    "slope-recovered-from-output",
    "Your slope is −|sin x|, so it is wrong wherever the cosine rises.",
    hint="x and −x have the same cosine. Do they have the same slope?",
)
class CosSlopeFromOutput(Cos):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return -grad_outputs * np.sqrt(1 - self.forward_outputs**2)


@slope_at_output(Cos)
class CosSlopeAtOutput(Cos):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return -grad_outputs * np.sin(self.forward_outputs)


@upstream_dropped(Cos)
class CosSlopeOnly(Cos):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    ConstAffine,
    "shift-before-scale",
    "You compute a·(x + b), so the shift is scaled too.",
    hint="What should the output be at x = 0?",
)
class ShiftThenScale(ConstAffine):
    def forward_impl(self, inputs: Array) -> Array:
        return self.a * (inputs + self.b)


@mistake(
    ConstAffine,
    "shift-in-gradient",
    "Your gradient is the right one plus b.",
    hint="Does moving a line up or down change its slope?",
)
class ShiftedGradient(ConstAffine):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().forward_impl(grad_outputs)


@mistake(
    ConstAffine,
    "gradient-passed-through",
    "You return the upstream gradient unchanged.",
    hint="The constants are not trained, but how much does y move when x moves by one?",
)
class UnscaledGradient(ConstAffine):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs


@upstream_dropped(ConstAffine)
class AffineSlopeOnly(ConstAffine):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))
