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
    n,d,h,w = inputs.shape
    kh,kw = window.size
    sh,sw = window.stride
    x = window.pad(inputs)
    out = np.zeros((n,d,kh,kw,oh,ow), dtype=inputs.dtype)
    for i in range(kh):
        for j in range(kw):
            out[:,:,i,j] = x[:,:,i:i+sh*oh:sh,j:j+sw*ow:sw]
    # print(out.shape)
    out = out.reshape(n,d*kh*kw,oh*ow)
    return out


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
    d = columns.shape[1]//(kh*kw)
    sh,sw = window.stride
    ph,pw = window.padding
    cols = columns.reshape(n,d,kh,kw,oh,ow)
    img = np.zeros((n,d,h+2*ph,w+2*pw), dtype=columns.dtype)
    for i in range(kh):
        for j in range(kw):
            img[:,:,i:i+sh*oh:sh,j:j+sw*ow:sw] += cols[:,:,i,j]
    img = img[:,:,ph:ph+h,pw:pw+w] # remove padding
    return img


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
        c,oh,ow = self.output_shape
        self.cols = im2col(inputs, win.size, win.stride, win.padding)
        W = self.kernels.reshape(c,-1)
        out = W @ self.cols
        out = out.reshape(n,c,oh,ow)
        if self.bias == True:
            out = out + self.biases.reshape(1,c,1,1)
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, oh, ow) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        win = self.window
        n,c,oh,ow = grad_outputs.shape
        g = grad_outputs.reshape(n,c,oh*ow)
        W = self.kernels.reshape(c,-1)
        dW = 0
        for b in range(n):
            dW = dW + g[b] @ self.cols[b].T
        self.kernels_grad = dW.reshape(self.kernels.shape)
        if self.bias == True:
            self.biases_grad = g.sum(axis=2).sum(axis=0)
        dcols = W.T @ g
        dx = col2im(dcols, self.input_shape[1:], win.size, win.stride, win.padding)
        return dx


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
        n,d,h,w = inputs.shape
        c,H,W = self.output_shape
        x = inputs.reshape(n,d,h*w)
        M = self.kernels.reshape(d,-1)
        cols = M.T @ x
        out = col2im(cols, (H,W), win.size, win.stride, win.padding)
        if self.bias == True:
            for k in range(c):
                out[:,k] += self.biases[k]
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, c, H, W) to (n, d, h, w). Set `kernels_grad`, and `biases_grad` if any."""
        # same as conv but other way round
        win = self.window
        n,d,h,w = self.forward_inputs.shape
        x = self.forward_inputs.reshape(n,d,h*w)
        M = self.kernels.reshape(d,-1)
        dcols = im2col(grad_outputs, win.size, win.stride, win.padding)
        dM = np.zeros_like(M)
        for b in range(n):
            dM += x[b] @ dcols[b].T
        self.kernels_grad = dM.reshape(self.kernels.shape)
        if self.bias == True:
            self.biases_grad = grad_outputs.sum(axis=(0,2,3))
        dx = M @ dcols
        return dx.reshape(n,d,h,w)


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
        win = self.window
        n = inputs.shape[0]
        d,oh,ow = self.output_shape
        kh,kw = win.size
        x = win.pad(inputs, -np.inf)
        cols = im2col(x, win.size, win.stride) # already padded
        cols = cols.reshape(n,d,kh*kw,oh*ow)
        self.idx = cols.argmax(axis=2)
        out = cols.max(axis=2)
        return out.reshape(n,d,oh,ow)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        win = self.window
        n,d,oh,ow = grad_outputs.shape
        kh,kw = win.size
        g = grad_outputs.reshape(n,d,oh*ow)
        dcols = np.zeros((n,d,kh*kw,oh*ow))
        for k in range(kh*kw):
            mask = self.idx == k
            dcols[:,:,k] = g*mask
        dcols = dcols.reshape(n,d*kh*kw,oh*ow)
        return col2im(dcols, self.input_shape[1:], win.size, win.stride, win.padding)


class AvgPool2D(WindowPooling):
    """The mean of each window. The padding counts, as zeros."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map (n, d, h, w) to (n, d, oh, ow)."""
        win = self.window
        n = inputs.shape[0]
        d,oh,ow = self.output_shape
        kh,kw = win.size
        cols = im2col(inputs, win.size, win.stride, win.padding)
        cols = cols.reshape(n,d,kh*kw,oh*ow)
        out = cols.sum(axis=2)/(kh*kw)
        return out.reshape(n,d,oh,ow)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, oh, ow) to (n, d, h, w)."""
        win = self.window
        n,d,oh,ow = grad_outputs.shape
        kh,kw = win.size
        g = grad_outputs.reshape(n,d,oh*ow)
        g = g/(kh*kw)
        dcols = np.repeat(g, kh*kw, axis=1)
        return col2im(dcols, self.input_shape[1:], win.size, win.stride, win.padding)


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
        n,d,h,w = inputs.shape
        kh,kw = self.window.size
        sh,sw = self.window.stride
        out = np.zeros((n,)+self.output_shape, dtype=inputs.dtype)
        for y in range(h):
            for x in range(w):
                y1 = y*sh
                x1 = x*sw
                out[:,:,y1:y1+kh,x1:x1+kw] += inputs[:,:,y,x].reshape(n,d,1,1)
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d, H, W) to (n, d, h, w)."""
        n,d,h,w = self.forward_inputs.shape
        kh,kw = self.window.size
        sh,sw = self.window.stride
        dx = np.zeros((n,d,h,w))
        for y in range(h):
            for x in range(w):
                tmp = grad_outputs[:,:,y*sh:y*sh+kh,x*sw:x*sw+kw]
                dx[:,:,y,x] = tmp.sum(axis=(2,3))
        return dx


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
        n = len(inputs)
        return inputs.reshape((n,)+self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, *output_shape) to (n, *input_shape)."""
        n = len(grad_outputs)
        return grad_outputs.reshape((n,)+self.input_shape)


def train_autoencoder(x_train: Array, x_valid: Array) -> Model:
    """Return a model that rebuilds images (n, 1, 28, 28) from a code of at most 16 numbers."""
    model = Model(SquaredError(), Adam(0.003), dtype=np.float32)
    model.add(StridedConv2D(8, 4, 2, 1, input_shape=(1,28,28)))
    model.add(ReLU())
    model.add(StridedConv2D(16, 4, 2, 1))
    model.add(ReLU())
    model.add(Reshape((-1,)))
    model.add(Dense(16))
    model.add(Dense(16*7*7))
    model.add(ReLU())
    model.add(Reshape((16,7,7)))
    model.add(ConvTranspose2D(8, 4, 2, 1))
    model.add(ReLU())
    model.add(ConvTranspose2D(1, 4, 2, 1))
    model.fit(x_train, x_train, batch_size=32, epochs=10, verbose=False)
    return model


def conv_speed(inputs: Array, kernels: Array) -> Array:
    """Cross-correlate (n, d, h, w) with (c, d, kh, kw), quickly: (n, c, h - kh + 1, w - kw + 1)."""
    window = Window(kernels.shape[2:])
    oh, ow = window.positions(image_shape(inputs.shape[1:])[1:])
    if inputs.shape[1] != kernels.shape[1]:
        raise ValueError(f"inputs {inputs.shape} and kernels {kernels.shape} differ in channels")
    n,d,h,w = inputs.shape
    c,_,kh,kw = kernels.shape
    if kh*kw > 100:
        # fft for the big ones
        fx = np.fft.rfft2(inputs)
        fk = np.fft.rfft2(kernels, s=(h,w)).conj()
        fy = (fx[:,None]*fk[None]).sum(axis=2)
        return np.fft.irfft2(fy, s=(h,w))[:,:,:oh,:ow]
    out = kernels.reshape(c,-1) @ im2col(inputs, (kh,kw))
    return out.reshape(n,c,oh,ow)
