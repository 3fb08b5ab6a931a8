"""Known mistakes in LeakyReLU, ELU, Softplus and GELUApprox."""

import numpy as np

from assignments.activations.mistakes.wording import slope_at_output, upstream_dropped
from interface import Array
from layerlab.authoring import mistake
from solution.activations import ELU, GELUApprox, LeakyReLU, Softplus


def logistic(x: Array) -> Array:
    return np.exp(-np.logaddexp(0, -x))


@mistake(
    LeakyReLU,
    "negative-side-squared",
    "For negative inputs you return −slope·x², a parabola instead of a line.",
    hint="Try x = −2 as well as x = −1. How many times does x enter your product?",
)
class LeakSquared(LeakyReLU):
    def forward_impl(self, inputs: Array) -> Array:
        return np.where(inputs > 0, inputs, -self.negative_slope * inputs**2)


@mistake(
    LeakyReLU,
    "slope-ignored",
    "Your slope on the left is 0.01, even when another negative_slope is asked for.",
    hint="Where does the constructor keep the slope that was asked for?",
)
class LeakFixed(LeakyReLU):
    def forward_impl(self, inputs: Array) -> Array:
        return np.where(inputs > 0, inputs, 0.01 * inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * np.where(self.forward_inputs > 0, 1, 0.01)


@mistake(
    LeakyReLU,
    "larger-branch-taken",
    "Your output is the larger of x and slope·x, which is the wrong one when the slope is above 1.",
    hint="What does the definition look at to choose a branch?",
)
class LeakByMaximum(LeakyReLU):
    def forward_impl(self, inputs: Array) -> Array:
        return np.maximum(inputs, self.negative_slope * inputs)


@mistake(
    LeakyReLU,
    "negative-side-sign-flipped",
    "For negative inputs your gradient has the wrong sign.",
    hint="The outputs there are negative, but does the line rise or fall?",
)
class LeakFalls(LeakyReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * np.where(self.forward_inputs > 0, 1, -self.negative_slope)


@mistake(
    LeakyReLU,
    "gradient-of-relu",
    "For negative inputs your gradient is zero, as in a plain ReLU.",
    hint="Does the output move when a negative input moves?",
)
class LeakWithoutGradient(LeakyReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (self.forward_inputs > 0)


@mistake(
    LeakyReLU,
    "branch-chosen-by-gradient",
    "Your backward pass chooses the slope by the sign of grad_outputs.",
    hint="What decided which branch each element took on the way forward?",
)
class LeakAppliedToGradient(LeakyReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().forward_impl(grad_outputs)


@mistake(
    LeakyReLU,
    "branch-chosen-by-output",
    "Your slope follows the sign of the output. That fails when negative_slope is below 0.",
    hint="With a slope below 0, which inputs give a positive output?",
)
class LeakBranchFromOutput(LeakyReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * np.where(self.forward_outputs > 0, 1, self.negative_slope)


@mistake(
    LeakyReLU,
    "zero-slope-at-zero",
    "Your slope at exactly 0 is 0. Some libraries do that, "
    "but this task wants one between the slopes of the two sides.",
    hint="You handle x > 0 and x < 0. Which branch should the remaining inputs join?",
    convention=True,
)
class LeakFlatAtZero(LeakyReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) * (self.forward_inputs != 0)


@upstream_dropped(LeakyReLU)
class LeakSlopeOnly(LeakyReLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    ELU,
    "alpha-ignored",
    "Your layer behaves as though alpha were always 1.",
    hint="What should the output approach for very negative inputs?",
)
class ELUWithoutAlpha(ELU):
    def forward_impl(self, inputs: Array) -> Array:
        self.alpha = 1.0
        return super().forward_impl(inputs)


@mistake(
    ELU,
    "bracket-misplaced",
    "For negative inputs you return alpha·exp(x) − 1.",
    hint="The two branches must meet at x = 0. Do yours, when alpha is 2?",
)
class ELUWithoutBrackets(ELU):
    def forward_impl(self, inputs: Array) -> Array:
        return np.where(inputs > 0, inputs, self.alpha * np.exp(np.minimum(inputs, 0)) - 1)


@mistake(
    ELU,
    "overflow",
    "Your ELU is right for moderate inputs, but NaN for large positive ones.",
    hint="A mask does not stop the other branch from being computed. What is 0 times infinity?",
)
class ELUMasked(ELU):
    def forward_impl(self, inputs: Array) -> Array:
        return (inputs > 0) * inputs + (inputs <= 0) * self.alpha * (np.exp(inputs) - 1)


@mistake(
    ELU,
    "alpha-missing-from-gradient",
    "For negative inputs your slope is exp(x), whatever alpha is.",
    hint="What happens to a function's slope when the function is multiplied by a constant?",
)
class ELUSlopeWithoutAlpha(ELU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * np.exp(np.minimum(self.forward_inputs, 0))


@mistake(
    ELU,
    "output-plus-one",
    "For negative inputs your slope is the output plus 1, which holds only when alpha is 1.",
    hint="What slope should a curve have where it has levelled off? What is yours there?",
)
class ELUSlopeFromOutput(ELU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * np.where(self.forward_inputs > 0, 1, self.forward_outputs + 1)


@upstream_dropped(ELU)
class ELUSlopeOnly(ELU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    Softplus,
    "overflow",
    "Your softplus is right for moderate inputs, but infinite for large positive ones.",
    hint="In the handout's identity, which m keeps both exponents at or below 0?",
)
class SoftplusLiteral(Softplus):
    def forward_impl(self, inputs: Array) -> Array:
        return np.log(1 + np.exp(self.beta * inputs)) / self.beta


@mistake(
    Softplus,
    "beta-ignored",
    "Your layer behaves as though beta were always 1.",
    hint="Where does the constructor keep the sharpness that was asked for?",
)
class SoftplusWithoutBeta(Softplus):
    def forward_impl(self, inputs: Array) -> Array:
        self.beta = 1.0
        return super().forward_impl(inputs)


@mistake(
    Softplus,
    "not-divided-by-beta",
    "Your output is the right one times beta.",
    hint="For large x, softplus should be close to x for every beta. Is yours?",
)
class SoftplusUndivided(Softplus):
    def forward_impl(self, inputs: Array) -> Array:
        return self.beta * super().forward_impl(inputs)


@mistake(
    Softplus,
    "inner-factor-missing",
    "Your gradient is the right one divided by beta.",
    hint="The exponent is not x itself. What does the chain rule add for that?",
)
class SoftplusWithoutInnerFactor(Softplus):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / self.beta


@mistake(
    Softplus,
    "slope-overflows",
    "Your gradient is right for moderate inputs, but NaN for large positive ones.",
    hint="Evaluate each part of your fraction at x = 1000. What is infinity over infinity?",
)
class SoftplusSlopeOverflows(Softplus):
    def backward_impl(self, grad_outputs: Array) -> Array:
        power = np.exp(self.beta * self.forward_inputs)
        return grad_outputs * (power / (1 + power))


@upstream_dropped(Softplus)
class SoftplusSlopeOnly(Softplus):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    GELUApprox,
    "wrong-constant",
    "You compute x·σ(1.704x), which is off in the fourth decimal.",
    hint="Compare your constant with the handout's, digit by digit.",
)
class GELUMistyped(GELUApprox):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs * logistic(1.704 * inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        z = 1.704 * self.forward_inputs
        return grad_outputs * logistic(z) * (1 + z * logistic(-z))


@mistake(
    GELUApprox,
    "tanh-approximation",
    "You compute GELU's tanh approximation. It is widely used, but this task asks for another.",
    hint="Which function stands in for the normal distribution in the handout?",
    convention=True,
)
class GELUByTanh(GELUApprox):
    def forward_impl(self, inputs: Array) -> Array:
        self.tanh = np.tanh(np.sqrt(2 / np.pi) * (inputs + 0.044715 * inputs**3))
        return inputs * (1 + self.tanh) / 2

    def backward_impl(self, grad_outputs: Array) -> Array:
        x = self.forward_inputs
        inner_slope = np.sqrt(2 / np.pi) * (1 + 3 * 0.044715 * x**2)
        return grad_outputs * (1 + self.tanh + x * (1 - self.tanh**2) * inner_slope) / 2


@mistake(
    GELUApprox,
    "gate-held-constant",
    "Your slope is σ(1.702x) alone, as though the sigmoid did not depend on x.",
    hint="The output is a product of two functions of x. How many terms has its derivative?",
)
class GELUWithoutProductRule(GELUApprox):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * logistic(1.702 * self.forward_inputs)


@mistake(
    GELUApprox,
    "inner-factor-missing",
    "The term of your slope that comes from the sigmoid is 1.702 times too small.",
    hint="The sigmoid's argument is not x itself. What does the chain rule add for that?",
)
class GELUWithoutInnerFactor(GELUApprox):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gate = logistic(1.702 * self.forward_inputs)
        return grad_outputs * (gate + self.forward_inputs * gate * (1 - gate))


@slope_at_output(GELUApprox)
class GELUSlopeAtOutput(GELUApprox):
    def backward_impl(self, grad_outputs: Array) -> Array:
        z = 1.702 * self.forward_outputs
        return grad_outputs * logistic(z) * (1 + z * logistic(-z))


@upstream_dropped(GELUApprox)
class GELUSlopeOnly(GELUApprox):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(np.ones_like(grad_outputs))
