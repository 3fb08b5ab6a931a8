"""Known mistakes in Embedding and LayerNorm."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.sequences import Embedding, LayerNorm


@mistake(
    Embedding,
    "repeats-overwritten",
    "When a token occurs more than once, your weights_grad keeps only its last occurrence.",
    hint="Each occurrence must add its share. Beware: a[[0, 0]] += 1 adds only once.",
)
class RepeatsOverwritten(Embedding):
    def backward_impl(self, grad_outputs: Array) -> None:
        self.weights_grad = np.zeros_like(self.weights)
        self.weights_grad[self.forward_inputs] += grad_outputs


@mistake(
    Embedding,
    "gradient-accumulates",
    "Your weights_grad still holds the gradient of the earlier backward passes.",
    hint="What is in weights_grad when the second backward pass begins?",
)
class Accumulates(Embedding):
    def backward_impl(self, grad_outputs: Array) -> None:
        np.add.at(self.weights_grad, self.forward_inputs, grad_outputs)


@mistake(
    Embedding,
    "gradient-averaged-over-batch",
    "Your weights_grad is the right one divided by the batch size.",
    hint="The loss has already averaged over the batch.",
)
class AveragedOverBatch(Embedding):
    def backward_impl(self, grad_outputs: Array) -> None:
        super().backward_impl(grad_outputs / len(grad_outputs))


@mistake(
    Embedding,
    "repeats-averaged",
    "Each row of your weights_grad is divided by how often its token occurs.",
    hint="If a row is used twice, how much does the loss change when that row does?",
)
class RepeatsAveraged(Embedding):
    def backward_impl(self, grad_outputs: Array) -> None:
        counts = np.bincount(self.forward_inputs.ravel())
        super().backward_impl(grad_outputs / counts[self.forward_inputs][..., None])


@mistake(
    Embedding,
    "counted-from-one",
    "Token k gets row k - 1.",
    hint="Which is the smallest token, and which row is its own?",
)
class CountedFromOne(Embedding):
    def forward_impl(self, inputs: Array) -> Array:
        return self.weights[inputs - 1]


@mistake(
    Embedding,
    "scaled-by-root-of-features",
    "You scale the vectors by √features, as the first transformer did. This course does not.",
    hint="Compare one output with its row of the table.",
    convention=True,
)
class Scaled(Embedding):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) * np.sqrt(self.features)


def scale_and_shift(layer: LayerNorm, centered: Array, deviation: Array) -> Array:
    layer.deviation, layer.normalized = deviation, centered / deviation
    return layer.gamma * layer.normalized + layer.beta


@mistake(
    LayerNorm,
    "unbiased-variance",
    "Your variance divides by d - 1.",
    hint="Look at the sum in the handout's variance. What is it divided by?",
)
class Unbiased(LayerNorm):
    def forward_impl(self, inputs: Array) -> Array:
        deviation = np.sqrt(inputs.var(-1, keepdims=True, ddof=1) + self.eps)
        return scale_and_shift(self, inputs - inputs.mean(-1, keepdims=True), deviation)


@mistake(
    LayerNorm,
    "eps-outside-root",
    "You add eps to the standard deviation, after the root.",
    hint="How far does the root sign reach in the handout's formula?",
)
class EpsOutside(LayerNorm):
    def forward_impl(self, inputs: Array) -> Array:
        deviation = inputs.std(-1, keepdims=True) + self.eps
        return scale_and_shift(self, inputs - inputs.mean(-1, keepdims=True), deviation)


@mistake(
    LayerNorm,
    "statistics-over-batch",
    "You take the mean and the variance across the batch, as batch normalization does.",
    hint="Here a sample's output must not depend on the other samples.",
)
class OverBatch(LayerNorm):
    def forward_impl(self, inputs: Array) -> Array:
        return scale_and_shift(self, inputs - inputs.mean(0), np.sqrt(inputs.var(0) + self.eps))


@mistake(
    LayerNorm,
    "statistics-over-axis-one",
    "You take the statistics along axis 1, which in a sequence runs over the positions.",
    hint="Where are the features in inputs (n, d), and where in (n, t, d)?",
)
class AxisOne(LayerNorm):
    def forward_impl(self, inputs: Array) -> Array:
        deviation = np.sqrt(inputs.var(1, keepdims=True) + self.eps)
        return scale_and_shift(self, inputs - inputs.mean(1, keepdims=True), deviation)


@mistake(
    LayerNorm,
    "statistics-held-constant",
    "Your input gradient treats the mean and the variance as constants.",
    hint="Nudge one input. What else in the formula moves?",
)
class HeldConstant(LayerNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return grad_outputs * self.gamma / self.deviation


@mistake(
    LayerNorm,
    "variance-held-constant",
    "Your input gradient follows the mean, but treats the variance as a constant.",
    hint="An input reaches the output by three paths. Which have you counted?",
)
class VarianceConstant(LayerNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        grad = grad_outputs * self.gamma
        return (grad - grad.mean(-1, keepdims=True)) / self.deviation


@mistake(
    LayerNorm,
    "gamma-outside-the-means",
    "Your input gradient multiplies by gamma last, after the means, as batch normalization may.",
    hint="There gamma is the same along the axis that is averaged. Is it here?",
)
class GammaLast(LayerNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gradient = self.gamma * super().backward_impl(grad_outputs / self.gamma)
        super().backward_impl(grad_outputs)
        return gradient


@mistake(
    LayerNorm,
    "gamma-gradient-from-raw-inputs",
    "Your gamma_grad uses the raw inputs.",
    hint="What does gamma multiply in the forward pass?",
)
class RawInputs(LayerNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gradient = super().backward_impl(grad_outputs)
        self.gamma_grad = (grad_outputs * self.forward_inputs).reshape(-1, len(self.gamma)).sum(0)
        return gradient
