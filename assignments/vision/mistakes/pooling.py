"""Known mistakes in MaxPool2D and AvgPool2D."""

import math

import numpy as np

from assignments.vision.mistakes.columns import overwritten, unfolded, unfolded_without_stride
from interface import Array
from layerlab.authoring import mistake
from solution.vision import AvgPool2D, MaxPool2D, Window, col2im


def scattered(patches: Array, image_size: tuple[int, ...], window: Window) -> Array:
    """col2im for an array (n, d, kh, kw, oh, ow), or with kh and kw as one axis."""
    columns = patches.reshape(len(patches), -1, patches.shape[-2] * patches.shape[-1])
    return col2im(columns, image_size, window.size, window.stride, window.padding)


class ArgmaxPool(MaxPool2D):
    """A right MaxPool2D written the usual way, with argmax. Each mistake changes one step."""

    filler = -np.inf

    def contenders(self, inputs: Array) -> Array:
        """(n, d, kh·kw, oh, ow)"""
        window = self.window
        patches = unfolded(window.pad(inputs, self.filler), Window(window.size, window.stride))
        return patches.reshape(*inputs.shape[:2], -1, *patches.shape[4:])

    def winner(self, contenders: Array) -> Array:
        return contenders.argmax(axis=2, keepdims=True)

    def shares(self, contenders: Array) -> Array:
        return np.arange(contenders.shape[2])[:, None, None] == self.winner(contenders)

    def forward_impl(self, inputs: Array) -> Array:
        contenders = self.contenders(inputs)
        return np.take_along_axis(contenders, self.winner(contenders), axis=2)[:, :, 0]

    def backward_impl(self, grad_outputs: Array) -> Array:
        shares = self.shares(self.contenders(self.forward_inputs))
        return scattered(shares * grad_outputs[:, :, None], self.input_shape[1:], self.window)


@mistake(
    MaxPool2D,
    "padded-with-zeros",
    "You pad with zeros, so the padding wins any border window whose pixels are all negative.",
    hint="Which value can never be a window's maximum?",
)
class ZeroPadding(ArgmaxPool):
    filler = 0.0


@mistake(
    MaxPool2D,
    "maximum-starts-at-zero",
    "Your output is never below zero, even when every pixel of the window is.",
    hint="What does your running maximum hold before it has seen a pixel?",
)
class StartsAtZero(ArgmaxPool):
    def forward_impl(self, inputs: Array) -> Array:
        return np.maximum(super().forward_impl(inputs), 0)


@mistake(
    MaxPool2D,
    "column-from-window-height",
    "The gradient lands as if the winner's column came from its flat index and the window's "
    "height, which works only for square windows.",
    hint="In a flattened 2x3 window, which row and column is entry 4?",
)
class ColumnFromHeight(ArgmaxPool):
    def winner(self, contenders: Array) -> Array:
        (kh, kw), flat = self.window.size, super().winner(contenders)
        return flat // kw * kw + np.minimum(flat % kh, kw - 1)


@mistake(
    MaxPool2D,
    "gradient-column-modulo-two",
    "The gradient lands in the column that the winner would have if every window were two pixels "
    "wide.",
    hint="Look for a 2 that should be one of the window's sizes.",
)
class ColumnModuloTwo(ArgmaxPool):
    def shares(self, contenders: Array) -> Array:
        kw, flat = self.window.size[1], self.winner(contenders)
        wrong = flat // kw * kw + np.minimum(flat % 2, kw - 1)
        return np.arange(contenders.shape[2])[:, None, None] == wrong


@mistake(
    MaxPool2D,
    "overlaps-overwritten",
    "A pixel that wins several windows gets only the last one's gradient.",
    hint="Assignment replaces what was there, and so does `a[index] += b` when an index repeats.",
)
class WinnerOverwritten(ArgmaxPool):
    def backward_impl(self, grad_outputs: Array) -> Array:
        (sh, sw), kw = self.window.stride, self.window.size[1]
        flat = self.winner(self.contenders(self.forward_inputs))[:, :, 0]
        n, d, y, x = np.indices(flat.shape)
        padded = self.window.pad(np.zeros_like(self.forward_inputs))
        padded[n, d, y * sh + flat // kw, x * sw + flat % kw] = grad_outputs
        return self.window.crop(padded)


@mistake(
    MaxPool2D,
    "gradient-to-every-tie",
    "When a window's maximum is tied, each of the tied pixels gets the whole gradient.",
    hint="Raise all the tied pixels by a little. By how much does the output rise?",
)
class EveryTie(ArgmaxPool):
    def shares(self, contenders: Array) -> Array:
        return contenders == contenders.max(axis=2, keepdims=True)


@mistake(
    MaxPool2D,
    "gradient-spread-evenly",
    "You spread each gradient evenly over its window, as average pooling does.",
    hint="Nudge a pixel that is not the maximum. Does the output change?",
)
class SpreadEvenly(ArgmaxPool):
    def shares(self, contenders: Array) -> Array:
        return np.full(contenders.shape, 1 / contenders.shape[2])


@mistake(
    AvgPool2D,
    "padding-not-counted",
    "You divide by the number of real pixels in the window, as Keras does. This layer follows "
    "PyTorch, where the padding counts.",
    hint="The divisor is the same for every window.",
    convention=True,
)
class PaddingNotCounted(AvgPool2D):
    def real_share(self) -> Array:
        return super().forward_impl(np.ones((1, *self.input_shape)))

    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) / self.real_share()

    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs / self.real_share())


@mistake(
    AvgPool2D,
    "divided-by-height-squared",
    "You divide by the window's height squared, which is right only for square windows.",
    hint="How many pixels does a 2x3 window hold?",
)
class HeightSquared(AvgPool2D):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) * self.window.size[1] / self.window.size[0]

    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) * self.window.size[1] / self.window.size[0]


@mistake(
    AvgPool2D,
    "stride-ignored",
    "Your forward pass takes windows one pixel apart whatever the stride.",
    hint="At which pixel does the window for output (y, x) start?",
)
class StrideIgnored(AvgPool2D):
    def forward_impl(self, inputs: Array) -> Array:
        return unfolded_without_stride(inputs, self.window).mean(axis=(2, 3))


@mistake(
    AvgPool2D,
    "gradient-not-divided",
    "Every pixel of a window gets the window's whole gradient.",
    hint="Raise one pixel by 1. By how much does the window's mean rise?",
)
class NotDivided(AvgPool2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) * math.prod(self.window.size)


@mistake(
    AvgPool2D,
    "overlaps-overwritten",
    "Where windows overlap, a pixel's gradient comes from the last window only.",
    hint="How many means is a pixel part of when the stride is smaller than the window?",
)
class SharesOverwritten(AvgPool2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        area = math.prod(self.window.size)
        columns = np.repeat(grad_outputs.reshape(*grad_outputs.shape[:2], -1), area, axis=1)
        return overwritten(columns / area, self.input_shape[1:], self.window)
