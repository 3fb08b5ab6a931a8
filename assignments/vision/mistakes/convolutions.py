"""Known mistakes in StridedConv2D and ConvTranspose2D."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from assignments.vision.mistakes.columns import (
    cropped_at_the_end,
    overwritten,
    overwritten_by_entry,
    unfolded_without_stride,
)
from interface import Array
from layerlab.authoring import mistake
from solution.vision import ConvTranspose2D, StridedConv2D, col2im

Convolution = StridedConv2D | ConvTranspose2D

AVERAGED = "Your parameter gradients are the right ones divided by the batch size."
AVERAGED_HINT = "The loss has already averaged over the batch. What is left for the layer to do?"
ACCUMULATED = "Each backward pass adds to the parameter gradients of the last, as in PyTorch."
ACCUMULATED_HINT = "Nothing zeroes the gradients between batches in this library."


@contextmanager
def flipped(layer: Convolution) -> Iterator[None]:
    kernels = layer.kernels
    layer.kernels = kernels[:, :, ::-1, ::-1]
    try:
        yield
    finally:
        layer.kernels = kernels


def columns_from(maps: Array, kernels: Array) -> Array:
    """The columns that col2im should add up into an image."""
    return kernels.reshape(len(kernels), -1).T @ maps.reshape(*maps.shape[:2], -1)


def with_biases(layer: Convolution, outputs: Array) -> Array:
    return outputs + layer.biases[:, None, None] if layer.bias else outputs


def divide_gradients(layer: Convolution, divisor: int) -> None:
    layer.kernels_grad = layer.kernels_grad / divisor
    if layer.bias:
        layer.biases_grad = layer.biases_grad / divisor


@contextmanager
def accumulating(layer: Convolution) -> Iterator[None]:
    names = [f"{name}_grad" for name in layer.parameter_names]
    earlier = {name: getattr(layer, name).copy() for name in names}
    yield
    for name in names:
        setattr(layer, name, getattr(layer, name) + earlier[name])


@mistake(
    StridedConv2D,
    "kernels-flipped",
    "Your output is that of flipped kernels, which is true convolution, as in the cnn assignment. "
    "This layer follows PyTorch and cross-correlates.",
    hint="Which pixel of a window should the kernel's top-left entry multiply?",
    convention=True,
)
class TrueConvolution(StridedConv2D):
    def forward_impl(self, inputs: Array) -> Array:
        with flipped(self):
            return super().forward_impl(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        with flipped(self):
            grad_inputs = super().backward_impl(grad_outputs)
        self.kernels_grad = self.kernels_grad[:, :, ::-1, ::-1]
        return grad_inputs


@mistake(
    StridedConv2D,
    "stride-ignored",
    "Your forward pass takes windows one pixel apart whatever the stride.",
    hint="At which pixel does the window for output (y, x) start?",
)
class StrideIgnored(StridedConv2D):
    def forward_impl(self, inputs: Array) -> Array:
        patches = unfolded_without_stride(inputs, self.window)
        return with_biases(self, np.einsum("ndijyx,cdij->ncyx", patches, self.kernels))


@mistake(
    StridedConv2D,
    "biases-left-out",
    "Your outputs are right except that they lack the biases.",
    hint="Compare with the first term of the formula, and mind which axis it runs along.",
)
class NoBiases(StridedConv2D):
    def forward_impl(self, inputs: Array) -> Array:
        outputs = super().forward_impl(inputs)
        return outputs - self.biases[:, None, None] if self.bias else outputs


@mistake(
    StridedConv2D,
    "input-gradient-kernels-flipped",
    "Your input gradient uses the kernels turned by half a turn from how it should.",
    hint="Follow one pixel through one window: which kernel entry multiplied it going forward?",
)
class BackwardFlipped(StridedConv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        with flipped(self):
            return super().backward_impl(grad_outputs)


@mistake(
    StridedConv2D,
    "overlaps-overwritten",
    "Where windows overlap, a pixel's gradient comes from the last window only.",
    hint="How many outputs does a pixel in the middle of the image affect?",
)
class GradientOverwritten(StridedConv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        columns = columns_from(grad_outputs, self.kernels)
        return overwritten(columns, self.input_shape[1:], self.window)


@mistake(
    StridedConv2D,
    "padding-cropped-on-one-side",
    "Your input gradient is shifted, as if all of the padding came off the bottom and the right.",
    hint="Where in the padded gradient is the real image's top-left pixel?",
)
class CroppedOnOneSide(StridedConv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        columns = columns_from(grad_outputs, self.kernels)
        return cropped_at_the_end(columns, self.input_shape[1:], self.window)


@mistake(StridedConv2D, "gradient-averaged-over-batch", AVERAGED, hint=AVERAGED_HINT)
class Averaged(StridedConv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        divide_gradients(self, len(grad_outputs))
        return grad_inputs


@mistake(
    StridedConv2D,
    "bias-gradient-averaged",
    "Your biases_grad is the mean of the upstream gradient over the batch and the positions.",
    hint="One bias is added to many outputs. What does the chain rule do with many paths?",
)
class BiasAveraged(StridedConv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        if self.bias:
            self.biases_grad = grad_outputs.mean(axis=(0, 2, 3))
        return grad_inputs


@mistake(
    StridedConv2D, "gradients-accumulated", ACCUMULATED, hint=ACCUMULATED_HINT, convention=True
)
class Accumulated(StridedConv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        with accumulating(self):
            return super().backward_impl(grad_outputs)


@mistake(
    ConvTranspose2D,
    "kernels-flipped",
    "Your forward pass stamps each kernel turned by half a turn.",
    hint="Try an input of one pixel with value 1. What should the output look like?",
)
class StampFlipped(ConvTranspose2D):
    def forward_impl(self, inputs: Array) -> Array:
        with flipped(self):
            return super().forward_impl(inputs)


@mistake(
    ConvTranspose2D,
    "overlaps-overwritten",
    "Where two stamps overlap, your output keeps only the later one.",
    hint="Count the terms of the formula for an output pixel that two windows cover.",
)
class StampsOverwritten(ConvTranspose2D):
    def forward_impl(self, inputs: Array) -> Array:
        columns = columns_from(inputs, self.kernels)
        return with_biases(self, overwritten(columns, self.output_shape[1:], self.window))


@mistake(
    ConvTranspose2D,
    "overlaps-keep-first",
    "Where two stamps overlap, your output ends up with only the earlier one.",
    hint="Look for an assignment that replaces values already in the output.",
)
class FirstStampKept(ConvTranspose2D):
    def forward_impl(self, inputs: Array) -> Array:
        columns = columns_from(inputs, self.kernels)
        return with_biases(self, overwritten_by_entry(columns, self.output_shape[1:], self.window))


@mistake(
    ConvTranspose2D,
    "bias-added-with-every-stamp",
    "An output pixel gets its bias once for every window that covers it.",
    hint="Is the bias inside or outside the sum in the formula?",
)
class BiasWithEveryStamp(ConvTranspose2D):
    def forward_impl(self, inputs: Array) -> Array:
        window, columns = self.window, columns_from(inputs, self.kernels)
        if self.bias:
            columns = columns + np.repeat(self.biases, self.kernels[0, 0].size)[:, None]
        return col2im(columns, self.output_shape[1:], window.size, window.stride, window.padding)


@mistake(
    ConvTranspose2D,
    "output-padding-left-empty",
    "The rows and columns of output_padding are empty, although stamps reach into them.",
    hint="output_padding only moves the place where the bottom and right edges are cut.",
)
class OutputPaddingEmpty(ConvTranspose2D):
    def forward_impl(self, inputs: Array) -> Array:
        outputs = super().forward_impl(inputs)
        empty = with_biases(self, np.zeros_like(outputs))
        h, w = self.window.coverage(inputs.shape[2:])
        empty[:, :, :h, :w] = outputs[:, :, :h, :w]
        return empty


@mistake(ConvTranspose2D, "gradient-averaged-over-batch", AVERAGED, hint=AVERAGED_HINT)
class TransposeAveraged(ConvTranspose2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        divide_gradients(self, len(grad_outputs))
        return grad_inputs


@mistake(
    ConvTranspose2D, "gradients-accumulated", ACCUMULATED, hint=ACCUMULATED_HINT, convention=True
)
class TransposeAccumulated(ConvTranspose2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        with accumulating(self):
            return super().backward_impl(grad_outputs)
