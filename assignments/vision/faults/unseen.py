"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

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
    """Turn 3 into (3, 3), and check a pair such as (3, 2)."""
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
        """(oh, ow): how many times the window fits down and across an (h, w) image."""
        (h, w), (kh, kw), (sh, sw), (ph, pw) = image_size, self.size, self.stride, self.padding
        if kh > h + 2 * ph or kw > w + 2 * pw:
            raise ValueError(f"a {kh}x{kw} window does not fit {h}x{w} inputs padded by {ph, pw}")
        return (h + 2 * ph - kh) // sh + 1, (w + 2 * pw - kw) // sw + 1

    def coverage(self, positions: Shape, extra: Pair = (0, 0)) -> Pair:
        """The reverse: the smallest (h, w) with (oh, ow) positions, plus `extra` pixels."""
        (oh, ow), (kh, kw), (sh, sw), (ph, pw) = positions, self.size, self.stride, self.padding
        h, w = (oh - 1) * sh + kh - 2 * ph + extra[0], (ow - 1) * sw + kw - 2 * pw + extra[1]
        if h < 1 or w < 1:
            raise ValueError(f"padding {ph, pw} leaves no output for {oh}x{ow} inputs")
        return h, w

    def pad(self, images: Array, value: float = 0) -> Array:
        """Surround every image with `value`: (n, d, h, w) to (n, d, h + 2 ph, w + 2 pw)."""
        if self.padding == (0, 0):
            return images
        n, d, h, w = images.shape
        ph, pw = self.padding
        padded = np.full((n, d, h + 2 * ph, w + 2 * pw), value, images.dtype)
        self.crop(padded)[...] = images
        return padded

    def crop(self, padded: Array) -> Array:
        """A view of padded images without their padding."""
        (h, w), (ph, pw) = padded.shape[2:], self.padding
        return padded[:, :, ph : h - ph, pw : w - pw]


def image_shape(shape: Shape) -> Shape:
    """Check that one sample of this shape is an image."""
    if len(shape) != 3:
        raise ValueError(f"each sample must be (channels, height, width), not {shape}")
    return shape


def taps(win, oh, ow):
    """For each entry of the window: its number, and the pixels that it visits."""
    KH, KW = win.size
    SH, SW = win.stride
    for i, j in np.ndindex(KH, KW):
        yield i * KW + j, np.s_[:, :, i : i + SH * oh : SH, j : j + SW * ow : SW]


def geom(layer):
    return layer.window.size, layer.window.stride, layer.window.padding


def im2col(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    """Lay out each window of images (n, d, h, w) as a column: (n, d·kh·kw, oh·ow)."""
    window = Window(kernel_size, stride, padding)
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    N, D = inputs.shape[:2]
    Xp = window.pad(inputs)
    C = np.empty((N, D, math.prod(window.size), oh, ow), inputs.dtype)
    for e, where in taps(window, oh, ow):
        C[:, :, e] = Xp[where]
    return C.reshape(N, -1, oh * ow)


def col2im(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    """Add columns (n, d·kh·kw, oh·ow) back where im2col took them from: (n, d, h, w)."""
    window = Window(kernel_size, stride, padding)
    (h, w), (kh, kw) = pair(image_size, "image_size"), window.size
    oh, ow = window.positions((h, w))
    if columns.ndim != 3 or columns.shape[1] % (kh * kw) or columns.shape[2] != oh * ow:
        raise ValueError(f"columns must be (n, d·{kh * kw}, {oh * ow}), not {columns.shape}")
    PH, PW = window.padding
    C = columns.reshape(len(columns), -1, kh * kw, oh, ow)
    Xp = np.zeros((*C.shape[:2], h + 2 * PH, w + 2 * PW), C.dtype)
    for e, where in taps(window, oh, ow):
        Xp[where] += C[:, :, e]
    return window.crop(Xp)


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
        """Map images (n, d, h, w) to feature maps (n, c, oh, ow)."""
        self.C = im2col(inputs, *geom(self))
        W = self.kernels.reshape(self.output_channels, -1)
        Y = W @ self.C
        if self.bias:
            Y += self.biases[:, None]
        return Y.reshape(-1, *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, oh, ow) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        G = grad_outputs.reshape(len(grad_outputs), self.output_channels, -1)
        W = self.kernels.reshape(self.output_channels, -1)
        dW = np.einsum("ncp,nkp->ck", G, self.C, optimize=True)
        self.kernels_grad = dW.reshape(self.kernels.shape)
        if self.bias:
            self.biases_grad = np.einsum("ncp->c", G)
        return col2im(W.T @ G, self.input_shape[1:], *geom(self))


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
        """Map (n, d, h, w) to (n, c, H, W), where (c, H, W) is `output_shape`."""
        N, D = inputs.shape[:2]
        M = self.kernels.reshape(D, -1)
        stamps = M.T @ inputs.reshape(N, D, -1)
        Y = col2im(stamps, self.output_shape[1:], *geom(self))
        return Y + self.biases[:, None, None] if self.bias else Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, H, W) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        X = self.forward_inputs
        N, D = X.shape[:2]
        M = self.kernels.reshape(D, -1)
        dC = im2col(grad_outputs, *geom(self))
        dM = np.einsum("ndp,nkp->dk", X.reshape(N, D, -1), dC, optimize=True)
        self.kernels_grad = dM.reshape(self.kernels.shape)
        if self.bias:
            self.biases_grad = np.einsum("nchw->c", grad_outputs)
        return (M @ dC).reshape(X.shape)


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
        """Map (n, d, h, w) to (n, d, oh, ow)."""
        Xp = self.window.pad(inputs, -np.inf)
        Y = np.full((len(inputs), *self.output_shape), -np.inf, inputs.dtype)
        self.lead = np.zeros(Y.shape, int)
        for e, where in taps(self.window, *Y.shape[2:]):
            self.lead[Xp[where] > Y] = e
            Y = np.maximum(Y, Xp[where])
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        dXp = self.window.pad(np.zeros_like(self.forward_inputs))
        for e, where in taps(self.window, *grad_outputs.shape[2:]):
            won = self.lead == e
            dXp[where] += won * grad_outputs
        return self.window.crop(dXp)


class AvgPool2D(WindowPooling):
    """The mean of each window. The padding counts, as zeros."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map (n, d, h, w) to (n, d, oh, ow)."""
        N, D = inputs.shape[:2]
        K = math.prod(self.window.size)
        C = im2col(inputs, *geom(self))
        return C.reshape(N, D, K, *self.output_shape[1:]).mean(2)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        N, D = grad_outputs.shape[:2]
        K = math.prod(self.window.size)
        share = grad_outputs.reshape(N, D, -1) / K
        dC = share.repeat(K, axis=1)
        return col2im(dC, self.input_shape[1:], *geom(self))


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
        """Map (n, d, h, w) to (n, d, H, W), where (d, H, W) is `output_shape`."""
        Y = np.zeros((len(inputs), *self.output_shape), inputs.dtype)
        for _, where in taps(self.window, *inputs.shape[2:]):
            Y[where] += inputs
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, H, W) to (n, d, h, w)."""
        seen = [grad_outputs[where] for _, where in taps(self.window, *self.input_shape[1:])]
        return np.sum(seen, axis=0)


class Reshape(Layer):
    """Give each sample a new `shape`, in row-major order. One size may be -1: "the rest"."""

    def __init__(self, shape: Sequence[int], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.shape = tuple(shape)

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        self.output_shape = np.empty(self.input_shape).reshape(self.shape).shape

    def forward_impl(self, inputs: Array) -> Array:
        """Map (n, *input_shape) to (n, *output_shape)."""
        return inputs.reshape(len(inputs), *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, *output_shape) to (n, *input_shape)."""
        return grad_outputs.reshape(len(grad_outputs), *self.input_shape)


def train_autoencoder(x_train: Array, x_valid: Array) -> Model:
    """Return a model that rebuilds images (n, 1, 28, 28) from a code of at most 16 numbers."""
    net = Model(SquaredError(), Adam(0.002), dtype=np.float32)
    for layer in [
        StridedConv2D(16, 4, 2, 1, input_shape=(1, 28, 28)), ReLU(),
        StridedConv2D(32, 4, 2, 1), ReLU(), Reshape((-1,)), Dense(16),
        Dense(32 * 7 * 7), ReLU(), Reshape((32, 7, 7)),
        ConvTranspose2D(16, 4, 2, 1), ReLU(), ConvTranspose2D(1, 4, 2, 1),
    ]:
        net.add(layer)
    net.fit(x_train, x_train, 32, 8, verbose=False)
    return net


def conv_speed(inputs: Array, kernels: Array) -> Array:
    """Cross-correlate (n, d, h, w) with (c, d, kh, kw), quickly: (n, c, h - kh + 1, w - kw + 1)."""
    window = Window(kernels.shape[2:])
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    if inputs.shape[1] != kernels.shape[1]:
        raise ValueError(f"inputs {inputs.shape} and kernels {kernels.shape} differ in channels")
    if math.prod(window.size) > 100:
        S = inputs.shape[2:]
        FX, FK = np.fft.rfft2(inputs), np.fft.rfft2(kernels, S)
        return np.fft.irfft2(np.einsum("ndhw,cdhw->nchw", FX, FK.conj()), S)[:, :, :oh, :ow]
    Y = kernels.reshape(len(kernels), -1) @ im2col(inputs, window.size)
    return Y.reshape(len(inputs), -1, oh, ow)
