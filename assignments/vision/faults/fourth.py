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


def taps(window, oh, ow):
    """For each entry of the window, the rows and columns that it visits."""
    (kh, kw), (sh, sw) = window.size, window.stride
    for i in range(kh):
        for j in range(kw):
            yield slice(i, i + sh * oh, sh), slice(j, j + sw * ow, sw)


def geometry(layer):
    return layer.window.size, layer.window.stride, layer.window.padding


def im2col(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    """Lay out each window of images (n, d, h, w) as a column: (n, d·kh·kw, oh·ow)."""
    window = Window(kernel_size, stride, padding)
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    okno = window.pad(inputs)
    kuski = [okno[:, :, rows, cols] for rows, cols in taps(window, oh, ow)]
    stopka = np.stack(kuski, axis=2)
    return stopka.reshape(len(inputs), -1, oh * ow)


def col2im(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    """Add columns (n, d·kh·kw, oh·ow) back where im2col took them from: (n, d, h, w)."""
    window = Window(kernel_size, stride, padding)
    (h, w), (kh, kw) = pair(image_size, "image_size"), window.size
    oh, ow = window.positions((h, w))
    if columns.ndim != 3 or columns.shape[1] % (kh * kw) or columns.shape[2] != oh * ow:
        raise ValueError(f"columns must be (n, d·{kh * kw}, {oh * ow}), not {columns.shape}")
    n, d = len(columns), columns.shape[1] // (kh * kw)
    ph, pw = window.padding
    holst = np.zeros((n, d, h + 2 * ph, w + 2 * pw), columns.dtype)
    kuski = columns.reshape(n, d, kh * kw, oh, ow)
    for nomer, (rows, cols) in enumerate(taps(window, oh, ow)):
        holst[:, :, rows, cols] += kuski[:, :, nomer]
    return holst[:, :, ph : ph + h, pw : pw + w]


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
        self.stolbcy = im2col(inputs, *geometry(self))
        matrica = self.kernels.reshape(self.output_channels, -1)
        otvet = matrica @ self.stolbcy
        if self.bias:
            otvet = otvet + self.biases[:, None]
        return otvet.reshape(len(inputs), *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, oh, ow) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        g = grad_outputs.reshape(len(grad_outputs), self.output_channels, -1)
        matrica = self.kernels.reshape(self.output_channels, -1)
        po_obrazcam = [g_b @ c_b.T for g_b, c_b in zip(g, self.stolbcy)]
        self.kernels_grad = np.sum(po_obrazcam, axis=0).reshape(self.kernels.shape)
        if self.bias:
            self.biases_grad = g.sum(axis=(0, 2))
        return col2im(matrica.T @ g, self.input_shape[1:], *geometry(self))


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
        n, d = inputs.shape[:2]
        shtampy = self.kernels.reshape(d, -1).T @ inputs.reshape(n, d, -1)
        otvet = col2im(shtampy, self.output_shape[1:], *geometry(self))
        if self.bias:
            for kanal in range(self.output_channels):
                otvet[:, kanal] += self.biases[kanal]
        return otvet

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, H, W) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        x = self.forward_inputs
        n, d = x.shape[:2]
        stolbcy = im2col(grad_outputs, *geometry(self))
        summa = np.zeros((d, stolbcy.shape[1]), stolbcy.dtype)
        for b in range(n):
            summa += x[b].reshape(d, -1) @ stolbcy[b].T
        self.kernels_grad = summa.reshape(self.kernels.shape)
        if self.bias:
            self.biases_grad = np.array(
                [grad_outputs[:, kanal].sum() for kanal in range(self.output_channels)]
            )
        return (self.kernels.reshape(d, -1) @ stolbcy).reshape(x.shape)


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
        n, d = inputs.shape[:2]
        s_ramkoy = self.window.pad(inputs, -np.inf)
        stolbcy = im2col(s_ramkoy, self.window.size, self.window.stride)
        stolbcy = stolbcy.reshape(n, d, math.prod(self.window.size), -1)
        self.pobeditel = stolbcy.argmax(axis=2)
        return stolbcy.max(axis=2).reshape(n, *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        n, d = grad_outputs.shape[:2]
        g = grad_outputs.reshape(n, d, -1)
        doli = [
            np.where(self.pobeditel == nomer, g, 0)
            for nomer in range(math.prod(self.window.size))
        ]
        stolbcy = np.stack(doli, axis=2).reshape(n, -1, g.shape[2])
        return col2im(stolbcy, self.input_shape[1:], *geometry(self))


def window_sums(images, window):
    oh, ow = window.positions(images.shape[2:])
    padded = window.pad(images)
    return sum(padded[:, :, rows, cols] for rows, cols in taps(window, oh, ow))


def spread(values, window, image_size):
    flat = values.reshape(*values.shape[:2], -1)
    copies = np.repeat(flat, math.prod(window.size), axis=1)
    return col2im(copies, image_size, window.size, window.stride, window.padding)


class AvgPool2D(WindowPooling):
    """The mean of each window. The padding counts, as zeros."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map (n, d, h, w) to (n, d, oh, ow)."""
        ploshad = self.window.size[0] * self.window.size[1]
        return window_sums(inputs, self.window) / ploshad

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        ploshad = self.window.size[0] * self.window.size[1]
        dolya = grad_outputs / ploshad
        return spread(dolya, self.window, self.input_shape[1:])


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
        return spread(inputs, self.window, self.output_shape[1:])

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, H, W) to (n, d, h, w)."""
        return window_sums(grad_outputs, self.window)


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
        return np.array([obrazec.reshape(self.output_shape) for obrazec in inputs])

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, *output_shape) to (n, *input_shape)."""
        forma = (len(grad_outputs), *self.input_shape)
        return grad_outputs.reshape(forma)


def train_autoencoder(x_train: Array, x_valid: Array) -> Model:
    """Return a model that rebuilds images (n, 1, 28, 28) from a code of at most 16 numbers."""
    model = Model(SquaredError(), Adam(0.002), dtype=np.float32)
    for layer in [
        StridedConv2D(8, 4, 2, 1, input_shape=(1, 28, 28)),
        ReLU(),
        StridedConv2D(16, 4, 2, 1),
        ReLU(),
        Reshape((-1,)),
        Dense(16),
        Dense(16 * 7 * 7),
        ReLU(),
        Reshape((16, 7, 7)),
        ConvTranspose2D(8, 4, 2, 1),
        ReLU(),
        ConvTranspose2D(1, 4, 2, 1),
    ]:
        model.add(layer)
    model.fit(x_train, x_train, 32, 10, verbose=0)
    return model


def conv_speed(inputs: Array, kernels: Array) -> Array:
    """Cross-correlate (n, d, h, w) with (c, d, kh, kw), quickly: (n, c, h - kh + 1, w - kw + 1)."""
    window = Window(kernels.shape[2:])
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    if inputs.shape[1] != kernels.shape[1]:
        raise ValueError(f"inputs {inputs.shape} and kernels {kernels.shape} differ in channels")
    if math.prod(window.size) > 80:
        size = inputs.shape[2:]
        waves = np.einsum(
            "bkyx,ckyx->bcyx", np.fft.rfft2(inputs), np.fft.rfft2(kernels, size).conj()
        )
        return np.fft.irfft2(waves, size)[:, :, :oh, :ow]
    outputs = kernels.reshape(len(kernels), -1) @ im2col(inputs, window.size)
    return outputs.reshape(len(inputs), len(kernels), oh, ow)
