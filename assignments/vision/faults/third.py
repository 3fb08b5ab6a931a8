"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from interface import Array, Layer, Model, Optimizer, Shape, he_initializer

Pair = tuple[int, int]
Size = int | Sequence[int]


def entries(win, oh, ow):
    # for each entry of the window: the pixels it visits
    sh, sw = win.stride
    for i in range(win.size[0]):
        for j in range(win.size[1]):
            yield i, j, slice(i, i + sh * oh, sh), slice(j, j + sw * ow, sw)


def pair(size: Size, name: str, minimum: int = 1) -> Pair:
    try:
        down, across = map(operator.index, size if isinstance(size, Iterable) else (size, size))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be one or two integers, not {size!r}") from None
    if min(down, across) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {size!r}")
    return down, across


class Window:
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


def im2col(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    window = Window(kernel_size, stride, padding)
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    src = window.pad(inputs)
    n, d = inputs.shape[:2]
    buf = np.empty((n, d, *window.size, oh, ow), src.dtype)
    for i, j, rows, cols in entries(window, oh, ow):
        buf[:, :, i, j] = src[:, :, rows, cols]
    return buf.reshape(n, -1, oh * ow)


def col2im(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    window = Window(kernel_size, stride, padding)
    (h, w), (kh, kw) = pair(image_size, "image_size"), window.size
    oh, ow = window.positions((h, w))
    if columns.ndim != 3 or columns.shape[1] % (kh * kw) or columns.shape[2] != oh * ow:
        raise ValueError(f"columns must be (n, d·{kh * kw}, {oh * ow}), not {columns.shape}")
    n = len(columns)
    buf = columns.reshape(n, -1, kh, kw, oh, ow)
    ph, pw = window.padding
    canvas = np.zeros((n, buf.shape[1], h + 2 * ph, w + 2 * pw), columns.dtype)
    for i, j, rows, cols in entries(window, oh, ow):
        canvas[:, :, rows, cols] += buf[:, :, i, j]
    return canvas[:, :, ph:ph + h, pw:pw + w]


class StridedConv2D(Layer):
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
        win = self.window
        self.cols = im2col(inputs, win.size, win.stride, win.padding)
        flat = self.kernels.reshape(self.output_channels, -1)
        out = flat @ self.cols
        if self.bias:
            out = out + self.biases[:, None]
        return out.reshape(len(inputs), *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        win = self.window
        g = grad_outputs.reshape(len(grad_outputs), self.output_channels, -1)
        per_sample = g @ self.cols.transpose(0, 2, 1)
        self.kernels_grad = per_sample.sum(0).reshape(self.kernels.shape)
        if self.bias:
            self.biases_grad = g.sum((0, 2))
        dcols = self.kernels.reshape(self.output_channels, -1).T @ g
        return col2im(dcols, self.input_shape[1:], win.size, win.stride, win.padding)


class ConvTranspose2D(Layer):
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
        win = self.window
        n, d, h, w = inputs.shape
        c, H, W = self.output_shape
        ph, pw = win.padding
        full = np.zeros((n, c, H + 2 * ph, W + 2 * pw))
        for i, j, rows, cols in entries(win, h, w):
            full[:, :, rows, cols] += np.einsum("ndhw,dc->nchw", inputs, self.kernels[:, :, i, j])
        out = win.crop(full)
        if self.bias:
            out = out + self.biases.reshape(c, 1, 1)
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        x = self.forward_inputs
        gp = self.window.pad(grad_outputs)
        dx = np.zeros(x.shape)
        dk = np.zeros(self.kernels.shape)
        for i, j, rows, cols in entries(self.window, *x.shape[2:]):
            patch = gp[:, :, rows, cols]
            dk[:, :, i, j] = np.einsum("ndhw,nchw->dc", x, patch)
            dx += np.einsum("nchw,dc->ndhw", patch, self.kernels[:, :, i, j])
        self.kernels_grad = dk
        if self.bias:
            self.biases_grad = grad_outputs.sum((0, 2, 3))
        return dx


class WindowPooling(Layer):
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
    def forward_impl(self, inputs: Array) -> Array:
        src = self.window.pad(inputs, -np.inf)
        _, oh, ow = self.output_shape
        stack = np.stack([src[:, :, r, c] for _, _, r, c in entries(self.window, oh, ow)])
        self.saved = (stack.argmax(0), src.shape)
        return stack.max(0)

    def backward_impl(self, grad_outputs: Array) -> Array:
        winner, padded_shape = self.saved
        canvas = np.zeros(padded_shape)
        kh, kw = self.window.size
        for i, j, rows, cols in entries(self.window, *winner.shape[2:]):
            won = winner == i * kw + j
            canvas[:, :, rows, cols] += grad_outputs * won
        return self.window.crop(canvas)


class AvgPool2D(WindowPooling):
    def forward_impl(self, inputs: Array) -> Array:
        src = self.window.pad(inputs)
        acc = 0
        for _, _, rows, cols in entries(self.window, *self.output_shape[1:]):
            acc = acc + src[:, :, rows, cols]
        return acc / math.prod(self.window.size)

    def backward_impl(self, grad_outputs: Array) -> Array:
        canvas = self.window.pad(np.zeros(self.forward_inputs.shape))
        piece = grad_outputs / math.prod(self.window.size)
        for _, _, rows, cols in entries(self.window, *self.output_shape[1:]):
            canvas[:, :, rows, cols] += piece
        return self.window.crop(canvas)


class Upsample2D(Layer):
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
        (kh, kw), (sh, sw) = self.window.size, self.window.stride
        out = np.zeros((len(inputs), *self.output_shape))
        for y in range(inputs.shape[2]):
            for x in range(inputs.shape[3]):
                top, left = y * sh, x * sw
                out[:, :, top:top + kh, left:left + kw] += inputs[:, :, y, x, None, None]
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        parts = [grad_outputs[:, :, r, c] for _, _, r, c in entries(self.window, *self.input_shape[1:])]
        return np.sum(parts, axis=0)


class Reshape(Layer):
    def __init__(self, shape: Sequence[int], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.shape = tuple(shape)

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        self.output_shape = np.empty(self.input_shape).reshape(self.shape).shape

    def forward_impl(self, inputs: Array) -> Array:
        return inputs.reshape(len(inputs), *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs.reshape(len(grad_outputs), *self.input_shape)
