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
    n, d = inputs.shape[:2]
    kh, kw = window.size
    sh, sw = window.stride
    padded = window.pad(inputs)
    cols = np.zeros((n, d, kh, kw, oh, ow))
    for i in range(kh):
        for j in range(kw):
            cols[:, :, i, j] = padded[:, :, i:i + sh * oh:sh, j:j + sw * ow:sw]
    return cols.reshape(n, d * kh * kw, oh * ow)


def col2im(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    window = Window(kernel_size, stride, padding)
    (h, w), (kh, kw) = pair(image_size, "image_size"), window.size
    oh, ow = window.positions((h, w))
    if columns.ndim != 3 or columns.shape[1] % (kh * kw) or columns.shape[2] != oh * ow:
        raise ValueError(f"columns must be (n, d·{kh * kw}, {oh * ow}), not {columns.shape}")
    n = columns.shape[0]
    d = columns.shape[1] // (kh * kw)
    (sh, sw), (ph, pw) = window.stride, window.padding
    blocks = columns.reshape(n, d, kh, kw, oh, ow)
    canvas = np.zeros((n, d, h + 2 * ph, w + 2 * pw))
    for y in range(oh):
        for x in range(ow):
            top, left = y * sh, x * sw
            canvas[:, :, top:top + kh, left:left + kw] += blocks[..., y, x]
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
        W = self.kernels.reshape(self.output_channels, -1)
        out = W @ self.cols
        if self.bias:
            out = out + self.biases[:, None]
        return out.reshape(len(inputs), *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        win = self.window
        n, c = grad_outputs.shape[:2]
        G = grad_outputs.reshape(n, c, -1)
        W = self.kernels.reshape(c, -1)
        dW = np.zeros(W.shape)
        for b in range(n):
            dW += G[b] @ self.cols[b].T
        self.kernels_grad = dW.reshape(self.kernels.shape)
        if self.bias:
            self.biases_grad = G.sum(axis=(0, 2))
        dcols = W.T @ G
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
        X = inputs.reshape(n, d, h * w)
        K = self.kernels.reshape(d, -1)
        stamps = K.T @ X
        out = col2im(stamps, self.output_shape[1:], win.size, win.stride, win.padding)
        if self.bias:
            out = out + self.biases[None, :, None, None]
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        win = self.window
        n, d, h, w = self.forward_inputs.shape
        X = self.forward_inputs.reshape(n, d, h * w)
        gcols = im2col(grad_outputs, win.size, win.stride, win.padding)
        dK = np.einsum("ndp,nkp->dk", X, gcols)
        self.kernels_grad = dK.reshape(self.kernels.shape)
        if self.bias:
            self.biases_grad = grad_outputs.sum(axis=(0, 2, 3))
        dX = self.kernels.reshape(d, -1) @ gcols
        return dX.reshape(n, d, h, w)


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
        win = self.window
        n, d = inputs.shape[:2]
        padded = win.pad(inputs, -np.inf)
        cols = im2col(padded, win.size, win.stride)
        cols = cols.reshape(n, d, win.size[0] * win.size[1], -1)
        self.best = cols.argmax(axis=2)
        return cols.max(axis=2).reshape(n, *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        win = self.window
        n, d, oh, ow = grad_outputs.shape
        area = win.size[0] * win.size[1]
        flat = grad_outputs.reshape(n, d, oh * ow)
        dcols = np.zeros((n, d, area, oh * ow))
        for entry in range(area):
            dcols[:, :, entry] = flat * (self.best == entry)
        dcols = dcols.reshape(n, d * area, oh * ow)
        return col2im(dcols, self.input_shape[1:], win.size, win.stride, win.padding)


class AvgPool2D(WindowPooling):
    def forward_impl(self, inputs: Array) -> Array:
        win = self.window
        n, d = inputs.shape[:2]
        kh, kw = win.size
        cols = im2col(inputs, win.size, win.stride, win.padding)
        means = cols.reshape(n, d, kh * kw, -1).mean(axis=2)
        return means.reshape(n, *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        win = self.window
        n, d, oh, ow = grad_outputs.shape
        kh, kw = win.size
        share = grad_outputs.reshape(n, d, oh * ow) / (kh * kw)
        dcols = np.repeat(share, kh * kw, axis=1)
        return col2im(dcols, self.input_shape[1:], win.size, win.stride, win.padding)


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
        n, d, h, w = inputs.shape
        (kh, kw), (sh, sw) = self.window.size, self.window.stride
        out = np.zeros((n, *self.output_shape))
        for i in range(kh):
            for j in range(kw):
                out[:, :, i:i + sh * h:sh, j:j + sw * w:sw] += inputs
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        n, d, h, w = self.forward_inputs.shape
        (kh, kw), (sh, sw) = self.window.size, self.window.stride
        dx = np.zeros((n, d, h, w))
        for y in range(h):
            for x in range(w):
                block = grad_outputs[:, :, y * sh:y * sh + kh, x * sw:x * sw + kw]
                dx[:, :, y, x] = block.sum(axis=(2, 3))
        return dx


class Reshape(Layer):
    def __init__(self, shape: Sequence[int], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.shape = tuple(shape)

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        self.output_shape = np.empty(self.input_shape).reshape(self.shape).shape

    def forward_impl(self, inputs: Array) -> Array:
        return inputs.reshape((len(inputs),) + self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs.reshape((len(grad_outputs),) + self.input_shape)
