"""Known mistakes in Upsample2D and Reshape."""

import math

import numpy as np

from assignments.vision.mistakes.columns import overwritten, unfolded
from interface import Array
from layerlab.authoring import mistake
from solution.vision import Reshape, Upsample2D


@mistake(
    Upsample2D,
    "image-tiled",
    "You repeat the whole image side by side instead of repeating each pixel.",
    hint="Enlarge [1, 2] by two on paper, and compare with what your code does to it.",
)
class Tiled(Upsample2D):
    def forward_impl(self, inputs: Array) -> Array:
        if self.window.size != self.window.stride:
            return super().forward_impl(inputs)
        return np.tile(inputs, self.window.size)


@mistake(
    Upsample2D,
    "overlaps-overwritten",
    "Where windows overlap, your output keeps only the last pixel copied there.",
    hint="See what the worked example does in the middle of its row.",
)
class Overwritten(Upsample2D):
    def forward_impl(self, inputs: Array) -> Array:
        pixels = inputs.reshape(*inputs.shape[:2], -1)
        columns = np.repeat(pixels, math.prod(self.window.size), axis=1)
        return overwritten(columns, self.output_shape[1:], self.window)


@mistake(
    Upsample2D,
    "gradient-averaged",
    "You take the mean of the gradient over each window.",
    hint="A pixel is copied to several outputs at full strength. What does each path contribute?",
)
class Averaged(Upsample2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / math.prod(self.window.size)


@mistake(
    Upsample2D,
    "gradient-from-one-corner",
    "Each pixel's gradient comes only from the top-left entry of its window.",
    hint="How many outputs change when one input pixel does?",
)
class OneCorner(Upsample2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return unfolded(grad_outputs, self.window)[:, :, 0, 0]


@mistake(
    Upsample2D,
    "gradient-times-input",
    "Your gradient is the right one multiplied by the input.",
    hint="Copying is linear. Can its derivative depend on the value copied?",
)
class TimesInput(Upsample2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) * self.forward_inputs


@mistake(
    Upsample2D,
    "gradient-summed-over-channels",
    "Every channel gets the gradients of all the channels added together.",
    hint="Check which axes your sum runs over.",
)
class ChannelsMixed(Upsample2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        right = super().backward_impl(grad_outputs)
        return np.zeros_like(right) + right.sum(axis=1, keepdims=True)


@mistake(
    Reshape,
    "column-major",
    "You reshape in column-major order, as MATLAB and Julia do. This layer is row-major.",
    hint="Which axis should change fastest as the values are read out?",
    convention=True,
)
class ColumnMajor(Reshape):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs.reshape(len(inputs), *self.output_shape, order="F")

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs.reshape(len(grad_outputs), *self.input_shape, order="F")


@mistake(
    Reshape,
    "backward-returns-inputs",
    "Your backward pass returns the values of the forward pass, not the gradient.",
    hint="It is the right shape. Which array should have been given that shape?",
)
class ReturnsInputs(Reshape):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.forward_inputs.copy()


@mistake(
    Reshape,
    "upstream-gradient-dropped",
    "Your input gradient is all ones, whatever the upstream gradient.",
    hint="The layer's own derivative is 1. What does the chain rule multiply it by?",
)
class UpstreamDropped(Reshape):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.ones_like(self.forward_inputs)
