"""Known mistakes in Dropout."""

import numpy as np

from interface import Array, Shape
from layerlab.authoring import mistake
from solution.cnn import Dropout


class Masking(Dropout):
    """A right Dropout whose way of drawing the mask can be replaced."""

    def draw_mask(self, shape: Shape) -> Array:
        return np.random.random(shape) >= self.p

    def forward_impl(self, inputs: Array) -> Array:
        self.mask = self.draw_mask(inputs.shape) if self.is_training else np.array(1 - self.p)
        return inputs * self.mask

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.mask


@mistake(
    Dropout,
    "inverted-dropout",
    "You scale up the kept values in training and do nothing in evaluation. That is inverted "
    "dropout, as in PyTorch. This course uses the original form.",
    hint="Here the kept values stay as they are. In which mode does the handout put the factor?",
    convention=True,
)
class InvertedDropout(Masking):
    def draw_mask(self, shape: Shape) -> Array:
        return super().draw_mask(shape) / (1 - self.p or 1)

    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) if self.is_training else inputs


@mistake(
    Dropout,
    "scaled-in-both-modes",
    "You scale up the kept values in training, and also scale down in evaluation.",
    hint="Either of the two makes up for the dropped values. Which does the handout ask for?",
)
class ScaledInBothModes(Masking):
    def draw_mask(self, shape: Shape) -> Array:
        return super().draw_mask(shape) / (1 - self.p or 1)


@mistake(
    Dropout,
    "evaluation-is-identity",
    "In evaluation you return the inputs unchanged, so they are larger on average than in "
    "training.",
    hint="What is the expected value of an output during training?",
)
class EvaluationIsIdentity(Dropout):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) if self.is_training else inputs


@mistake(
    Dropout,
    "evaluation-still-random",
    "You still drop values at random in evaluation.",
    hint="A prediction should be the same every time. Where do you look at `is_training`?",
)
class EvaluationStillRandom(Dropout):
    def forward_impl(self, inputs: Array) -> Array:
        self.is_training = True
        return super().forward_impl(inputs)


@mistake(
    Dropout,
    "evaluation-times-p",
    "In evaluation you multiply by p.",
    hint="Here p is the probability of dropping. What share of the values stays?",
)
class EvaluationTimesP(Dropout):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) if self.is_training else inputs * self.p


@mistake(
    Dropout,
    "evaluation-divides",
    "In evaluation you divide by 1 - p, which makes the values larger.",
    hint="Does dropping make the average output larger or smaller? Evaluation should match it.",
)
class EvaluationDivides(Dropout):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) if self.is_training else inputs / (1 - self.p or 1)


@mistake(
    Dropout,
    "keeps-with-probability-p",
    "You keep each element with probability p, instead of dropping it.",
    hint="What should p = 0 do? Check the direction of your comparison.",
)
class KeepsWithProbabilityP(Masking):
    def draw_mask(self, shape: Shape) -> Array:
        return np.random.random(shape) < self.p


@mistake(
    Dropout,
    "mask-shared-by-samples",
    "All the samples of a batch get the same mask.",
    hint="`input_shape` has no batch axis. What shape are your random numbers?",
)
class MaskSharedBySamples(Masking):
    def draw_mask(self, shape: Shape) -> Array:
        return super().draw_mask(shape[1:])


@mistake(
    Dropout,
    "whole-samples-dropped",
    "You keep or drop each sample as a whole.",
    hint="Each element needs a random number of its own. How many do you draw?",
)
class WholeSamplesDropped(Masking):
    def draw_mask(self, shape: Shape) -> Array:
        return super().draw_mask((shape[0],) + (1,) * (len(shape) - 1))


@mistake(
    Dropout,
    "same-mask-every-pass",
    "Every pass drops the same elements.",
    hint="Is the mask drawn only once, or the generator seeded again before each draw?",
)
class SameMaskEveryPass(Masking):
    def draw_mask(self, shape: Shape) -> Array:
        return np.random.default_rng(0).random(shape) >= self.p


@mistake(
    Dropout,
    "new-mask-in-backward",
    "Your backward pass drops other elements than the forward pass did.",
    hint="The gradient belongs to the function that was computed. Which mask did that use?",
)
class NewMaskInBackward(Masking):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.draw_mask(grad_outputs.shape)


@mistake(
    Dropout,
    "gradient-not-masked",
    "Your backward pass lets the gradient through to the dropped elements too.",
    hint="Can a dropped input affect the loss?",
)
class GradientNotMasked(Dropout):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs


@mistake(
    Dropout,
    "mask-read-from-outputs",
    "An input that was exactly 0 gets no gradient from you, even when it was kept.",
    hint="A zero in the output does not prove that the element was dropped. What could the forward "
    "pass keep?",
)
class MaskReadFromOutputs(Dropout):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (self.forward_outputs != 0)


@mistake(
    Dropout,
    "gradient-scaled-not-masked",
    "Your backward pass multiplies by 1 - p, as if the layer were in evaluation.",
    hint="Can a dropped input affect the loss? And by how much does a kept one?",
)
class GradientScaledNotMasked(Dropout):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (1 - self.p)
