"""The layers of a modern convolutional network, and how to make them fast.

Images are (n, d, h, w). A window is (kh, kw), and it stops at (oh, ow) places in an image.
Every size, stride and padding is one integer or a pair (down, across).
"""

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
    ### BEGIN SOLUTION
    patches = _patches(window.pad(inputs), window, (oh, ow))
    return patches.copy().reshape(len(inputs), -1, oh * ow)
    ### END SOLUTION


def col2im(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    """Add columns (n, d·kh·kw, oh·ow) back where im2col took them from: (n, d, h, w)."""
    window = Window(kernel_size, stride, padding)
    (h, w), (kh, kw) = pair(image_size, "image_size"), window.size
    oh, ow = window.positions((h, w))
    if columns.ndim != 3 or columns.shape[1] % (kh * kw) or columns.shape[2] != oh * ow:
        raise ValueError(f"columns must be (n, d·{kh * kw}, {oh * ow}), not {columns.shape}")
    ### BEGIN SOLUTION
    (sh, sw), (ph, pw) = window.stride, window.padding
    entries = columns.reshape(len(columns), -1, kh * kw, oh, ow)
    plane = np.zeros((*entries.shape[:2], h + 2 * ph, w + 2 * pw), columns.dtype)
    total = np.zeros(plane.size, columns.dtype)
    for number, shift in enumerate(_shifts(window, plane.shape[3]).tolist()):
        # Write one entry of every window at that window's corner. Moving them all into place
        # is then a single shift in memory, so the addition runs over one unbroken stretch.
        plane[:, :, : oh * sh : sh, : ow * sw : sw] = entries[:, :, number]
        total[shift:] += plane.ravel()[: plane.size - shift]
    return window.crop(total.reshape(plane.shape))
    ### END SOLUTION


### BEGIN SOLUTION
_CACHE_BYTES = 2**20


def _patches(padded: Array, window: Window, positions: Shape) -> Array:
    """A view (n, d, kh, kw, oh, ow) of every window's pixels. Nothing is copied."""
    row, pixel = padded.strides[2:]
    strides = (*padded.strides, row * window.stride[0], pixel * window.stride[1])
    shape = (*padded.shape[:2], *window.size, *positions)
    return as_strided(padded, shape, strides, writeable=False)


def _shifts(window: Window, width: int) -> Array:
    """How far each entry is from the window's corner, in a flattened image of this width."""
    shifts = [i * width + j for i in range(window.size[0]) for j in range(window.size[1])]
    return np.array(shifts, np.min_scalar_type(shifts[-1]))  # Fewer bytes, faster arithmetic.


def _chunks(maps: Array, kernels: Array) -> list[slice]:
    """Cut the batch into pieces whose columns stay in the processor's cache."""
    step = math.ceil(_CACHE_BYTES / (kernels[0].size * maps[0, 0].nbytes))
    return [slice(start, start + step) for start in range(0, len(maps), step)]


def _correlate(images: Array, kernels: Array, window: Window) -> Array:
    """Images (n, d, h, w) and kernels (c, d, kh, kw) give feature maps (n, c, oh, ow)."""
    n, c = len(images), len(kernels)
    maps = np.empty((n, c, *window.positions(images.shape[2:])), np.result_type(images, kernels))
    for chunk in _chunks(maps, kernels):
        columns = im2col(images[chunk], window.size, window.stride, window.padding)
        np.matmul(kernels.reshape(c, -1), columns, out=maps.reshape(n, c, -1)[chunk])
    return maps


def _spread(maps: Array, kernels: Array, window: Window, image_size: Shape) -> Array:
    """The transpose of _correlate: maps (n, c, oh, ow) give images (n, d, h, w)."""
    n, c = maps.shape[:2]
    images = np.empty((n, kernels.shape[1], *image_size), np.result_type(maps, kernels))
    for chunk in _chunks(maps, kernels):
        columns = kernels.reshape(c, -1).T @ maps.reshape(n, c, -1)[chunk]
        images[chunk] = col2im(columns, image_size, window.size, window.stride, window.padding)
    return images


def _kernels_grad(images: Array, maps: Array, kernels: Array, window: Window) -> Array:
    """Sum, over the batch and the positions, each window of the images times its map value."""
    n, c = maps.shape[:2]
    total = np.zeros((kernels[0].size, c), kernels.dtype)
    for chunk in _chunks(maps, kernels):
        # Building the columns again is quicker than keeping them: they would leave the cache.
        columns = im2col(images[chunk], window.size, window.stride, window.padding)
        total += (columns @ maps.reshape(n, c, -1)[chunk].transpose(0, 2, 1)).sum(axis=0)
    return total.T.reshape(kernels.shape)


def _channel_sums(images: Array) -> Array:
    """images.sum(axis=(0, 2, 3)), as a matrix-vector product, which is several times faster."""
    pixels = images.reshape(*images.shape[:2], -1)
    return (pixels @ np.ones(pixels.shape[2], images.dtype)).sum(axis=0)


def _window_sums(images: Array, window: Window) -> Array:
    """Add up each window: (n, d, h, w) to (n, d, oh, ow)."""
    patches = _patches(window.pad(images), window, window.positions(images.shape[2:]))
    return np.sum([patches[:, :, i, j] for i, j in np.ndindex(window.size)], axis=0)


def _fill_windows(values: Array, window: Window, image_size: Shape) -> Array:
    """The transpose of _window_sums: add each value (n, d, oh, ow) to all of its window."""
    n, d = values.shape[:2]
    columns = np.repeat(values.reshape(n, d, -1), math.prod(window.size), axis=1)
    return col2im(columns, image_size, window.size, window.stride, window.padding)


### END SOLUTION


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
        ### BEGIN SOLUTION
        outputs = _correlate(inputs, self.kernels, self.window)
        if self.bias:
            outputs += self.biases[:, None, None]
        return outputs
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, oh, ow) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        ### BEGIN SOLUTION
        inputs = self.forward_inputs
        self.kernels_grad = _kernels_grad(inputs, grad_outputs, self.kernels, self.window)
        if self.bias:
            self.biases_grad = _channel_sums(grad_outputs)
        return _spread(grad_outputs, self.kernels, self.window, inputs.shape[2:])
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        outputs = _spread(inputs, self.kernels, self.window, self.output_shape[1:])
        if self.bias:
            outputs += self.biases[:, None, None]
        return outputs
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, H, W) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        ### BEGIN SOLUTION
        inputs = self.forward_inputs
        self.kernels_grad = _kernels_grad(grad_outputs, inputs, self.kernels, self.window)
        if self.bias:
            self.biases_grad = _channel_sums(grad_outputs)
        return _correlate(grad_outputs, self.kernels, self.window)
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        padded = self.window.pad(inputs, -np.inf)
        patches = _patches(padded, self.window, self.output_shape[1:])
        entries = [entry for row in patches.transpose(2, 3, 0, 1, 4, 5) for entry in row]
        shifts = _shifts(self.window, padded.shape[3])
        # All windows hold their contests at once, where argmax would visit them one by one.
        # `winners` keeps each leader's shift, and a new leader's is always the larger.
        best, rival = entries[0].copy(), np.empty_like(entries[0])
        self.winners = np.zeros(best.shape, shifts.dtype)
        for entry, shift in zip(entries[1:], shifts[1:], strict=True):
            rival[...] = entry
            np.maximum(self.winners, shift * (rival > best), out=self.winners)
            np.maximum(best, rival, out=best)
        return best
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        ### BEGIN SOLUTION
        n, d, h, w = self.forward_inputs.shape
        oh, ow = grad_outputs.shape[2:]
        (sh, sw), (ph, pw) = self.window.stride, self.window.padding
        padded = np.zeros((n, d, h + 2 * ph, w + 2 * pw), grad_outputs.dtype)
        # A winner's flat index is its shift, plus its window's corner, plus its image's start.
        pixels = np.arange(padded[0, 0].size).reshape(padded.shape[2:])
        index = self.winners.reshape(n * d, -1).astype(np.intp)
        index += pixels[::sh, ::sw][:oh, :ow].ravel()
        index += np.arange(0, padded.size, pixels.size)[:, None]
        np.add.at(padded.ravel(), index.ravel(), grad_outputs.ravel())
        return self.window.crop(padded)
        ### END SOLUTION


class AvgPool2D(WindowPooling):
    """The mean of each window. The padding counts, as zeros."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map (n, d, h, w) to (n, d, oh, ow)."""
        ### BEGIN SOLUTION
        return _window_sums(inputs, self.window) / math.prod(self.window.size)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        ### BEGIN SOLUTION
        shares = grad_outputs / math.prod(self.window.size)
        return _fill_windows(shares, self.window, self.input_shape[1:])
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        return _fill_windows(inputs, self.window, self.output_shape[1:])
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, H, W) to (n, d, h, w)."""
        ### BEGIN SOLUTION
        return _window_sums(grad_outputs, self.window)
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        return inputs.reshape(len(inputs), *self.output_shape)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, *output_shape) to (n, *input_shape)."""
        ### BEGIN SOLUTION
        return grad_outputs.reshape(len(grad_outputs), *self.input_shape)
        ### END SOLUTION


def train_autoencoder(x_train: Array, x_valid: Array) -> Model:
    """Return a model that rebuilds images (n, 1, 28, 28) from a code of at most 16 numbers."""
    ### BEGIN SOLUTION
    model = Model(SquaredError(), Adam(lr=0.003), dtype=np.float32)
    encoder = [StridedConv2D(16, 4, 2, 1, input_shape=(1, 28, 28)), ReLU()]
    encoder += [StridedConv2D(16, 4, 2, 1), ReLU(), Reshape([-1]), Dense(16)]
    decoder = [Dense(16 * 7 * 7), ReLU(), Reshape([16, 7, 7])]
    decoder += [ConvTranspose2D(16, 4, 2, 1), ReLU(), ConvTranspose2D(1, 4, 2, 1)]
    for layer in encoder + decoder:
        model.add(layer)
    model.fit(x_train, x_train, batch_size=32, epochs=8, x_valid=x_valid, y_valid=x_valid)
    return model
    ### END SOLUTION


def conv_speed(inputs: Array, kernels: Array) -> Array:
    """Cross-correlate (n, d, h, w) with (c, d, kh, kw), quickly: (n, c, h - kh + 1, w - kw + 1)."""
    window = Window(kernels.shape[2:])
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    if inputs.shape[1] != kernels.shape[1]:
        raise ValueError(f"inputs {inputs.shape} and kernels {kernels.shape} differ in channels")
    ### BEGIN SOLUTION
    if math.prod(window.size) < 64:
        return _correlate(inputs, kernels, window)
    # With the frequencies in front, each one is a product (n, d) @ (d, c), whatever the window.
    size = inputs.shape[2:]
    images, filters = (np.fft.rfft2(a, size).transpose(2, 3, 0, 1) for a in (inputs, kernels))
    maps = images @ filters.conj().swapaxes(2, 3)
    return np.fft.irfft2(maps.transpose(2, 3, 0, 1), size)[:, :, :oh, :ow]
    ### END SOLUTION
