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


def im2col(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    """Lay out each window of images (n, d, h, w) as a column: (n, d·kh·kw, oh·ow)."""
    window = Window(kernel_size, stride, padding)
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    n = inputs.shape[0]
    d = inputs.shape[1]
    kh, kw = window.size
    sh, sw = window.stride
    src = window.pad(inputs)
    buf = np.zeros((n, d * kh * kw, oh * ow), dtype=inputs.dtype)
    row = 0
    for k in range(0, d):
        for i in range(0, kh):
            for j in range(0, kw):
                y_end = i + (oh - 1) * sh + 1
                x_end = j + (ow - 1) * sw + 1
                tmp = src[:, k, i:y_end:sh, j:x_end:sw]
                buf[:, row, :] = tmp.reshape(n, oh * ow)
                row += 1
    return buf


def col2im(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    """Add columns (n, d·kh·kw, oh·ow) back where im2col took them from: (n, d, h, w)."""
    window = Window(kernel_size, stride, padding)
    (h, w), (kh, kw) = pair(image_size, "image_size"), window.size
    oh, ow = window.positions((h, w))
    if columns.ndim != 3 or columns.shape[1] % (kh * kw) or columns.shape[2] != oh * ow:
        raise ValueError(f"columns must be (n, d·{kh * kw}, {oh * ow}), not {columns.shape}")
    n = columns.shape[0]
    d = columns.shape[1] // (kh * kw)
    sh, sw = window.stride
    ph, pw = window.padding
    dst = np.zeros((n, d, h + 2 * ph, w + 2 * pw), dtype=columns.dtype)
    for k in range(0, d):
        for i in range(0, kh):
            for j in range(0, kw):
                row = (k * kh + i) * kw + j
                tmp = columns[:, row, :].reshape(n, oh, ow)
                dst[:, k, i:i + oh * sh:sh, j:j + ow * sw:sw] += tmp
    return dst[:, :, ph:ph + h, pw:pw + w]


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
        win = self.window
        n = inputs.shape[0]
        nc, oh, ow = self.output_shape
        self.cols = im2col(inputs, win.size, win.stride, win.padding)
        mat = self.kernels.reshape(nc, -1)
        out = np.zeros((n, nc, oh * ow), dtype=inputs.dtype)
        for b in range(0, n):
            out[b] = np.dot(mat, self.cols[b])
        if self.bias:
            for c in range(0, nc):
                out[:, c, :] += self.biases[c]
        return out.reshape(n, nc, oh, ow)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, oh, ow) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        win = self.window
        n, nc, oh, ow = grad_outputs.shape
        _, h, w = self.input_shape
        g = grad_outputs.reshape(n, nc, oh * ow)
        mat = self.kernels.reshape(nc, -1)
        d_mat = np.zeros_like(mat)
        d_cols = np.zeros_like(self.cols)
        for b in range(0, n):
            d_mat += np.dot(g[b], self.cols[b].T)
            d_cols[b] = np.dot(mat.T, g[b])
        self.kernels_grad = d_mat.reshape(self.kernels.shape)
        if self.bias:
            for c in range(0, nc):
                self.biases_grad[c] = np.sum(g[:, c, :])
        return col2im(d_cols, (h, w), win.size, win.stride, win.padding)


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
        win = self.window
        n, d, h, w = inputs.shape
        nc, out_h, out_w = self.output_shape
        mat = self.kernels.reshape(d, -1)
        x = inputs.reshape(n, d, h * w)
        stamps = np.zeros((n, mat.shape[1], h * w), dtype=inputs.dtype)
        for b in range(0, n):
            stamps[b] = np.dot(mat.T, x[b])
        out = col2im(stamps, (out_h, out_w), win.size, win.stride, win.padding)
        if self.bias:
            for c in range(0, nc):
                out[:, c, :, :] += self.biases[c]
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, H, W) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        win = self.window
        n, d, h, w = self.forward_inputs.shape
        x = self.forward_inputs.reshape(n, d, h * w)
        mat = self.kernels.reshape(d, -1)
        g_cols = im2col(grad_outputs, win.size, win.stride, win.padding)
        d_mat = np.zeros_like(mat)
        d_x = np.zeros_like(x)
        for b in range(0, n):
            d_x[b] = np.dot(mat, g_cols[b])
            d_mat += np.dot(x[b], g_cols[b].T)
        self.kernels_grad = d_mat.reshape(self.kernels.shape)
        if self.bias:
            for c in range(0, self.output_channels):
                self.biases_grad[c] = np.sum(grad_outputs[:, c, :, :])
        return d_x.reshape(n, d, h, w)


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
        n = inputs.shape[0]
        d, oh, ow = self.output_shape
        kh, kw = self.window.size
        sh, sw = self.window.stride
        src = self.window.pad(inputs, -np.inf)
        max_val = np.full((n, d, oh, ow), -np.inf, dtype=inputs.dtype)
        max_idx = np.zeros((n, d, oh, ow), dtype=np.int32)
        for i in range(0, kh):
            for j in range(0, kw):
                cur = src[:, :, i:i + oh * sh:sh, j:j + ow * sw:sw]
                flag = cur > max_val
                max_val[flag] = cur[flag]
                max_idx[flag] = i * kw + j
        self.max_idx = max_idx
        return max_val

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        n, d, oh, ow = grad_outputs.shape
        _, h, w = self.input_shape
        kh, kw = self.window.size
        sh, sw = self.window.stride
        ph, pw = self.window.padding
        dst = np.zeros((n, d, h + 2 * ph, w + 2 * pw), dtype=grad_outputs.dtype)
        for i in range(0, kh):
            for j in range(0, kw):
                flag = self.max_idx == i * kw + j
                dst[:, :, i:i + oh * sh:sh, j:j + ow * sw:sw] += grad_outputs * flag
        return self.window.crop(dst)


class AvgPool2D(WindowPooling):
    """The mean of each window. The padding counts, as zeros."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map (n, d, h, w) to (n, d, oh, ow)."""
        win = self.window
        n = inputs.shape[0]
        d, oh, ow = self.output_shape
        cnt = win.size[0] * win.size[1]
        cols = im2col(inputs, win.size, win.stride, win.padding)
        cols = cols.reshape(n, d, -1, oh, ow)
        acc = np.zeros((n, d, oh, ow), dtype=inputs.dtype)
        for e in range(0, cols.shape[2]):
            acc += cols[:, :, e]
        return acc / cnt

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        win = self.window
        n, d, oh, ow = grad_outputs.shape
        cnt = win.size[0] * win.size[1]
        share = grad_outputs.reshape(n, d, oh * ow) / cnt
        cols = np.repeat(share, win.size[0] * win.size[1], axis=1)
        return col2im(cols, self.input_shape[1:], win.size, win.stride, win.padding)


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
        n, d, h, w = inputs.shape
        _, out_h, out_w = self.output_shape
        kh, kw = self.window.size
        sh, sw = self.window.stride
        out = np.zeros((n, d, out_h, out_w), dtype=inputs.dtype)
        for y in range(0, h):
            for x in range(0, w):
                top = y * sh
                left = x * sw
                out[:, :, top:top + kh, left:left + kw] += inputs[:, :, y:y + 1, x:x + 1]
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, H, W) to (n, d, h, w)."""
        n, d, h, w = self.forward_inputs.shape
        kh, kw = self.window.size
        sh, sw = self.window.stride
        ret = np.zeros((n, d, h, w), dtype=grad_outputs.dtype)
        for y in range(0, h):
            for x in range(0, w):
                top = y * sh
                left = x * sw
                blk = grad_outputs[:, :, top:top + kh, left:left + kw]
                ret[:, :, y, x] = np.sum(blk, axis=(2, 3))
        return ret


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
        n = inputs.shape[0]
        dims = (n,) + tuple(self.output_shape)
        return inputs.reshape(dims)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, *output_shape) to (n, *input_shape)."""
        n = grad_outputs.shape[0]
        dims = (n,) + tuple(self.input_shape)
        return grad_outputs.reshape(dims)


def train_autoencoder(x_train: Array, x_valid: Array) -> Model:
    """Return a model that rebuilds images (n, 1, 28, 28) from a code of at most 16 numbers."""
    model = Model(SquaredError(), Adam(0.003), dtype=np.float32)
    model.add(StridedConv2D(8, 4, 2, 1, input_shape=(1, 28, 28)))
    model.add(ReLU())
    model.add(StridedConv2D(16, 4, 2, 1))
    model.add(ReLU())
    model.add(Reshape((-1,)))
    model.add(Dense(16))
    model.add(Dense(16 * 7 * 7))
    model.add(ReLU())
    model.add(Reshape((16, 7, 7)))
    model.add(ConvTranspose2D(8, 4, 2, 1))
    model.add(ReLU())
    model.add(ConvTranspose2D(1, 4, 2, 1))
    model.fit(x_train, x_train, 32, 12, verbose=False)
    return model


def conv_speed(inputs: Array, kernels: Array) -> Array:
    """Cross-correlate (n, d, h, w) with (c, d, kh, kw), quickly: (n, c, h - kh + 1, w - kw + 1)."""
    window = Window(kernels.shape[2:])
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    if inputs.shape[1] != kernels.shape[1]:
        raise ValueError(f"inputs {inputs.shape} and kernels {kernels.shape} differ in channels")
    n, d, h, w = inputs.shape
    nc, _, kh, kw = kernels.shape
    if kh * kw > 100:
        fx = np.fft.rfft2(inputs)
        fk = np.conj(np.fft.rfft2(kernels, s=(h, w)))
        acc = np.einsum("bkyx,ckyx->bcyx", fx, fk)
        return np.fft.irfft2(acc, s=(h, w))[:, :, 0:oh, 0:ow]
    out = np.matmul(kernels.reshape(nc, -1), im2col(inputs, (kh, kw)))
    return out.reshape(n, nc, oh, ow)
