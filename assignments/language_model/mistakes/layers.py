"""Known mistakes in RMSNorm, SwiGLU and LoRA."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.language_model import LoRA, RMSNorm, SwiGLU


def divide(layer: RMSNorm, inputs: Array, divisor: Array) -> Array:
    layer.rms, layer.normalized = divisor, inputs / divisor
    return layer.gamma * layer.normalized


@mistake(
    RMSNorm,
    "mean-subtracted",
    "You subtract each vector's mean first, as LayerNorm does.",
    hint="Which of LayerNorm's two steps does this layer keep?",
)
class Centred(RMSNorm):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs - inputs.mean(-1, keepdims=True))


@mistake(
    RMSNorm,
    "eps-outside-root",
    "You add ε after taking the root.",
    hint="What stands under the root in the lesson?",
)
class EpsOutside(RMSNorm):
    def forward_impl(self, inputs: Array) -> Array:
        return divide(self, inputs, np.sqrt((inputs**2).mean(-1, keepdims=True)) + self.eps)


@mistake(
    RMSNorm,
    "sum-of-squares",
    "You divide by the root of the sum of the squares, not of their mean.",
    hint="What should a vector of ones become?",
)
class SumOfSquares(RMSNorm):
    def forward_impl(self, inputs: Array) -> Array:
        return divide(self, inputs, np.sqrt((inputs**2).sum(-1, keepdims=True) + self.eps))


@mistake(
    RMSNorm,
    "constant-rms",
    "Your input gradient treats the root mean square as a constant.",
    hint="When one feature grows, what happens to the other outputs?",
)
class ConstantRms(RMSNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return grad_outputs * self.gamma / self.rms


@mistake(
    RMSNorm,
    "gamma-applied-last",
    "Your input gradient multiplies by γ after the mean over the features, not before it.",
    hint="Which step of the forward pass is the first to be undone?",
)
class GammaLast(RMSNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        along = (grad_outputs * self.normalized).mean(-1, keepdims=True)
        return self.gamma * (grad_outputs - self.normalized * along) / self.rms


@mistake(
    RMSNorm,
    "gamma-gradient-from-inputs",
    "Your gradient of γ uses the inputs as they came, not the normalized ones.",
    hint="What does γ multiply?",
)
class GammaFromInputs(RMSNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        self.gamma_grad = (grad_outputs * self.forward_inputs).reshape(-1, len(self.gamma)).sum(0)
        return grad_inputs


@mistake(
    SwiGLU,
    "sigmoid-gate",
    "Your gate is the sigmoid alone, which makes a plain GLU.",
    hint="What are the two factors of the SiLU?",
)
class SigmoidGate(SwiGLU):
    def forward_impl(self, inputs: Array) -> Array:
        super().forward_impl(inputs)
        return (self.sigmoid * self.up) @ self.down_weights


@mistake(
    SwiGLU,
    "projections-swapped",
    "The SiLU acts on the projection by `up_weights`, not on the gate's.",
    hint="Which matrix makes the scores a?",
)
class Swapped(SwiGLU):
    def forward_impl(self, inputs: Array) -> Array:
        super().forward_impl(inputs)
        gate = self.up * (1 + np.tanh(self.up / 2)) / 2
        return (gate * (inputs @ self.gate_weights)) @ self.down_weights


def backward_with(layer: SwiGLU, grad_outputs: Array, slope: Array) -> Array:
    """A backward pass that takes this for the slope of the SiLU."""
    grad_hidden = grad_outputs @ layer.down_weights.T
    grad_scores = grad_hidden * layer.up * slope
    inputs = layer.forward_inputs.reshape(-1, len(layer.gate_weights))
    layer.gate_weights_grad = inputs.T @ grad_scores.reshape(len(inputs), -1)
    return grad_scores @ layer.gate_weights.T + (grad_hidden * layer.gate) @ layer.up_weights.T


@mistake(
    SwiGLU,
    "constant-sigmoid",
    "You take the slope of a·σ(a) to be σ(a), as if the sigmoid were a constant.",
    hint="In how many of the two factors does a appear?",
)
class ConstantSigmoid(SwiGLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return backward_with(self, grad_outputs, self.sigmoid)


@mistake(
    SwiGLU,
    "slope-of-sigmoid",
    "You use the sigmoid's slope, σ(1 − σ), where the SiLU's belongs.",
    hint="What does the product rule give for a·σ(a)?",
)
class SigmoidSlope(SwiGLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return backward_with(self, grad_outputs, self.sigmoid * (1 - self.sigmoid))


@mistake(
    SwiGLU,
    "gate-path-only",
    "Your input gradient has the path through the gate, but not that through `up_weights`.",
    hint="How many times does the forward pass use x?",
)
class GatePathOnly(SwiGLU):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_up = grad_outputs @ self.down_weights.T * self.gate
        return super().backward_impl(grad_outputs) - grad_up @ self.up_weights.T


@mistake(
    LoRA,
    "not-divided-by-rank",
    "Your adapter is scaled by alpha alone.",
    hint="How does s depend on the rank?",
)
class AlphaAlone(LoRA):
    def forward_impl(self, inputs: Array) -> Array:
        super().forward_impl(inputs)
        self.scale = self.alpha
        return inputs @ self.weights + self.alpha * self.narrow @ self.up


@mistake(
    LoRA,
    "frozen-path-dropped",
    "Your input gradient leaves out the path through the frozen weights.",
    hint="W does not learn, but does y still depend on x through it?",
)
class AdapterPathOnly(LoRA):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return self.scale * grad_outputs @ self.up.T @ self.down.T


@mistake(
    LoRA,
    "adapter-path-dropped",
    "Your input gradient leaves out the path through the adapter.",
    hint="How many times does the forward pass use x?",
)
class FrozenPathOnly(LoRA):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return grad_outputs @ self.weights.T


@mistake(
    LoRA,
    "gradients-not-scaled",
    "The gradients of `down` and `up` lack the factor alpha / rank.",
    hint="If s were 0, could either matrix change the loss?",
)
class NotScaled(LoRA):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        self.up_grad, self.down_grad = self.up_grad / self.scale, self.down_grad / self.scale
        return grad_inputs
