"""A synthetic right solution to vision, written from the handout alone."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from interface import Array, Layer, Model, Optimizer, Shape, he_initializer
from solution.mlp import Dense, ReLU
from solution.objectives import SquaredError
from solution.optimizers import Adam

Pair = tuple[int, int]
Size = int | Sequence[int]


def pair(size: Size, name: str, minimum: int = 1) -> Pair:
    try:
        down, across = map(operator.index, size if isinstance(size, Iterable) else (size, size))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be one or two integers, not {size!r}") from None
    if min(down, across) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {size!r}")
    return down, across


class Window:
    """A window that slides over images: its size, its stride and the padding around them."""

    def __init__(self, size: Size, stride: Size = 1, padding: Size = 0) -> None:
        self.size = pair(size, "the window size")
        self.stride = pair(stride, "stride")
        self.padding = pair(padding, "padding", minimum=0)

    def positions(self, image_size: Shape) -> Pair:
        (h, w), (kh, kw), (sh, sw), (ph, pw) = image_size, self.size, self.stride, self.padding
        if kh > h + 2 * ph or kw > w + 2 * pw:
            raise ValueError(f"a {kh}x{kw} window does not fit {h}x{w} inputs padded by {ph, pw}")
        return (h + 2 * ph - kh) // sh + 1, (w + 2 * pw - kw) // sw + 1

    def coverage(self, positions: Shape, extra: Pair = (0, 0)) -> Pair:
        (oh, ow), (kh, kw), (sh, sw), (ph, pw) = positions, self.size, self.stride, self.padding
        h, w = (oh - 1) * sh + kh - 2 * ph + extra[0], (ow - 1) * sw + kw - 2 * pw + extra[1]
        if h < 1 or w < 1:
            raise ValueError(f"padding {ph, pw} leaves no output for {oh}x{ow} inputs")
        return h, w

    def pad(self, images: Array, value: float = 0) -> Array:
        if self.padding == (0, 0):
            return images
        n, d, h, w = images.shape
        ph, pw = self.padding
        padded = np.full((n, d, h + 2 * ph, w + 2 * pw), value, images.dtype)
        self.crop(padded)[...] = images
        return padded

    def crop(self, padded: Array) -> Array:
        (h, w), (ph, pw) = padded.shape[2:], self.padding
        return padded[:, :, ph : h - ph, pw : w - pw]


def image_shape(shape: Shape) -> Shape:
    if len(shape) != 3:
        raise ValueError(f"each sample must be (channels, height, width), not {shape}")
    return shape


def pixel_indices(window, oh, ow):
    """Row and column in the padded image, for each (entry, position)."""
    ei, ej = np.divmod(np.arange(math.prod(window.size)), window.size[1])
    py, px = np.divmod(np.arange(oh * ow), ow)
    rr = ei[:, None] + py * window.stride[0]
    cc = ej[:, None] + px * window.stride[1]
    return rr, cc


def im2col(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    window = Window(kernel_size, stride, padding)
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    rr, cc = pixel_indices(window, oh, ow)
    picked = window.pad(inputs)[:, :, rr, cc]
    return picked.reshape(len(inputs), -1, oh * ow)


def col2im(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    window = Window(kernel_size, stride, padding)
    (h, w), (kh, kw) = pair(image_size, "image_size"), window.size
    oh, ow = window.positions((h, w))
    if columns.ndim != 3 or columns.shape[1] % (kh * kw) or columns.shape[2] != oh * ow:
        raise ValueError(f"columns must be (n, d·{kh * kw}, {oh * ow}), not {columns.shape}")
    rr, cc = pixel_indices(window, oh, ow)
    parts = columns.reshape(len(columns), -1, kh * kw, oh * ow)
    acc = window.pad(np.zeros((*parts.shape[:2], h, w)))
    np.add.at(acc, (slice(None), slice(None), rr, cc), parts)
    return window.crop(acc)


def taps(window, rows, cols):
    """For each entry of the window, the slices of the padded image that it visits."""
    down, across = window.stride
    for i, j in np.ndindex(*window.size):
        ys = slice(i, i + (rows - 1) * down + 1, down)
        xs = slice(j, j + (cols - 1) * across + 1, across)
        yield i, j, (..., ys, xs)


class StridedConv2D(Layer):
    """Cross-correlation with `kernels` (c, d, kh, kw), plus `biases` (c,) if `bias` is set."""

    def __init__(
        self, output_channels: int, kernel_size: Size = 3, stride: Size = 1, padding: Size = 0,
        bias: bool = True, *args: Any, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(*args, **kwargs)
        if output_channels < 1:
            raise ValueError(f"output_channels must be at least 1, not {output_channels}")
        self.output_channels = output_channels
        self.window = Window(kernel_size, stride, padding)
        self.bias = bias

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        c, d = self.output_channels, image_shape(self.input_shape)[0]
        self.output_shape = (c, *self.window.positions(self.input_shape[1:]))
        self.kernels, self.kernels_grad = self.add_parameter(
            "kernels", (c, d, *self.window.size), he_initializer(d * math.prod(self.window.size))
        )
        if self.bias:
            self.biases, self.biases_grad = self.add_parameter("biases", (c,), np.zeros)

    def forward_impl(self, inputs: Array) -> Array:
        xpad = self.window.pad(inputs)
        y = np.zeros((len(inputs), *self.output_shape))
        for i, j, at in taps(self.window, *self.output_shape[1:]):
            y += np.einsum("ck,bkyx->bcyx", self.kernels[:, :, i, j], xpad[at])
        if self.bias:
            y += self.biases.reshape(-1, 1, 1)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        xpad = self.window.pad(self.forward_inputs)
        back = np.zeros(xpad.shape)
        for i, j, at in taps(self.window, *grad_outputs.shape[2:]):
            self.kernels_grad[:, :, i, j] = np.einsum("bcyx,bkyx->ck", grad_outputs, xpad[at])
            back[at] += np.einsum("ck,bcyx->bkyx", self.kernels[:, :, i, j], grad_outputs)
        if self.bias:
            self.biases_grad = np.sum(grad_outputs, (0, 2, 3))
        return self.window.crop(back)


class ConvTranspose2D(Layer):
    """Each input pixel adds a scaled copy of `kernels` (d, c, kh, kw) to the output."""

    def __init__(
        self, output_channels: int, kernel_size: Size = 3, stride: Size = 1, padding: Size = 0,
        output_padding: Size = 0, bias: bool = True, *args: Any, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(*args, **kwargs)
        if output_channels < 1:
            raise ValueError(f"output_channels must be at least 1, not {output_channels}")
        self.output_channels = output_channels
        self.window = Window(kernel_size, stride, padding)
        self.output_padding = pair(output_padding, "output_padding", minimum=0)
        if np.greater_equal(self.output_padding, self.window.stride).any():
            raise ValueError(f"output_padding {output_padding} must be less than stride {stride}")
        self.bias = bias

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        c, d = self.output_channels, image_shape(self.input_shape)[0]
        self.output_shape = (c, *self.window.coverage(self.input_shape[1:], self.output_padding))
        overlap = math.ceil(math.prod(self.window.size) / math.prod(self.window.stride))
        self.kernels, self.kernels_grad = self.add_parameter(
            "kernels", (d, c, *self.window.size), he_initializer(d * overlap)
        )
        if self.bias:
            self.biases, self.biases_grad = self.add_parameter("biases", (c,), np.zeros)

    def forward_impl(self, inputs: Array) -> Array:
        (kh, kw), (sh, sw), (ph, pw) = self.window.size, self.window.stride, self.window.padding
        c, H, W = self.output_shape
        sheet = np.zeros((len(inputs), c, H + 2 * ph, W + 2 * pw))
        for r in range(inputs.shape[2]):
            for s in range(inputs.shape[3]):
                stamp = np.tensordot(inputs[:, :, r, s], self.kernels, 1)
                sheet[:, :, r * sh:r * sh + kh, s * sw:s * sw + kw] += stamp
        sheet = sheet[:, :, ph:ph + H, pw:pw + W]
        return sheet + self.biases[:, None, None] if self.bias else sheet

    def backward_impl(self, grad_outputs: Array) -> Array:
        (kh, kw), (sh, sw) = self.window.size, self.window.stride
        x = self.forward_inputs
        gpad = self.window.pad(grad_outputs)
        gx, gk = np.zeros(x.shape), np.zeros(self.kernels.shape)
        for r, s in np.ndindex(*x.shape[2:]):
            under = gpad[:, :, r * sh:r * sh + kh, s * sw:s * sw + kw]
            gx[:, :, r, s] = np.einsum("bcij,kcij->bk", under, self.kernels)
            gk += np.einsum("bk,bcij->kcij", x[:, :, r, s], under)
        self.kernels_grad = gk
        if self.bias:
            self.biases_grad = np.einsum("bcuv->c", grad_outputs)
        return gx


class WindowPooling(Layer):
    """What the two pooling layers share. The stride defaults to the window's size."""

    def __init__(
        self, pool_size: Size = 2, stride: Size | None = None, padding: Size = 0,
        *args: Any, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(*args, **kwargs)
        self.window = Window(pool_size, pool_size if stride is None else stride, padding)
        if any(2 * p > k for p, k in zip(self.window.padding, self.window.size, strict=True)):
            raise ValueError(f"padding {padding} is more than half of pool_size {pool_size}")

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        d, h, w = image_shape(self.input_shape)
        self.output_shape = (d, *self.window.positions((h, w)))


class MaxPool2D(WindowPooling):
    """The largest value in each window. The padding never wins."""

    def forward_impl(self, inputs: Array) -> Array:
        xpad = self.window.pad(inputs, value=-np.inf)
        top = np.full((len(inputs), *self.output_shape), -np.inf)
        self.leader = np.zeros(top.shape, int)
        self.padded_shape = xpad.shape
        for number, (_, _, at) in enumerate(taps(self.window, *top.shape[2:])):
            better = xpad[at] > top
            top = np.maximum(top, xpad[at])
            self.leader[better] = number
        return top

    def backward_impl(self, grad_outputs: Array) -> Array:
        back = np.zeros(self.padded_shape)
        for number, (_, _, at) in enumerate(taps(self.window, *grad_outputs.shape[2:])):
            back[at] += np.where(self.leader == number, grad_outputs, 0)
        return self.window.crop(back)


class AvgPool2D(WindowPooling):
    """The mean of each window. The padding counts, as zeros."""

    def forward_impl(self, inputs: Array) -> Array:
        xpad = self.window.pad(inputs)
        layers = [xpad[at] for _, _, at in taps(self.window, *self.output_shape[1:])]
        return sum(layers) / len(layers)

    def backward_impl(self, grad_outputs: Array) -> Array:
        back = self.window.pad(np.zeros(self.forward_inputs.shape))
        each = grad_outputs / math.prod(self.window.size)
        for _, _, at in taps(self.window, *each.shape[2:]):
            back[at] += each
        return self.window.crop(back)


class Upsample2D(Layer):
    """Copy each pixel over a window of `size`. Windows are `stride` apart, and overlaps add."""

    def __init__(
        self, size: Size = 2, stride: Size | None = None, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.window = Window(size, size if stride is None else stride)

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        d, h, w = image_shape(self.input_shape)
        self.output_shape = (d, *self.window.coverage((h, w)))

    def forward_impl(self, inputs: Array) -> Array:
        n, d, h, w = inputs.shape
        copies = np.repeat(inputs.reshape(n, d, h * w), math.prod(self.window.size), axis=1)
        return col2im(copies, self.output_shape[1:], self.window.size, self.window.stride)

    def backward_impl(self, grad_outputs: Array) -> Array:
        n, d, h, w = self.forward_inputs.shape
        cols = im2col(grad_outputs, self.window.size, self.window.stride)
        return cols.reshape(n, d, -1, h, w).sum(2)


class Reshape(Layer):
    """Give each sample a new `shape`, in row-major order. One size may be -1: "the rest"."""

    def __init__(self, shape: Sequence[int], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.shape = tuple(shape)

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        self.output_shape = np.empty(self.input_shape).reshape(self.shape).shape

    def forward_impl(self, inputs: Array) -> Array:
        return np.reshape(inputs, (-1, *self.output_shape))

    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.reshape(grad_outputs, (-1, *self.input_shape))
