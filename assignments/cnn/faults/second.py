"""A synthetic right solution to cnn, written from the handout alone."""

import os
from typing import Any

import numpy as np

from interface import Array, Layer, Model, convolve_pytorch, eps, he_initializer
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


def convolve(inputs: Array, kernels: Array, padding: int = 0) -> Array:
    if os.environ.get("USE_FAST_CONVOLVE"):
        return convolve_pytorch(inputs, kernels, padding)
    return convolve_numpy(inputs, kernels, padding)


def convolve_numpy(inputs: Array, kernels: Array, padding: int) -> Array:
    if inputs.ndim != 4 or kernels.ndim != 4 or inputs.shape[1] != kernels.shape[1]:
        raise ValueError(
            "Expected inputs (n, d, h, w) and kernels (c, d, kh, kw) with the same d, "
            f"found {inputs.shape} and {kernels.shape}"
        )
    if padding < 0:
        raise ValueError(f"The padding must not be negative, found {padding}")
    if any(kernels.shape[axis] > inputs.shape[axis] + 2 * padding for axis in (2, 3)):
        raise ValueError(
            f"A kernel of {kernels.shape[2:]} is larger than an image of {inputs.shape[2:]} "
            f"with padding {padding}"
        )
    big = np.pad(inputs, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    views = np.lib.stride_tricks.sliding_window_view(big, kernels.shape[2:], axis=(2, 3))
    turned = np.rot90(kernels, 2, axes=(2, 3))
    res = np.tensordot(views, turned, axes=([1, 4, 5], [1, 2, 3]))  # n, h, w, c
    return np.moveaxis(res, 3, 1)


class Conv2D(Layer):
    """Convolve with learned kernels and add a bias to each channel. The image keeps its size."""

    def __init__(
        self, output_channels: int, kernel_size: int = 3, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if output_channels < 1:
            raise ValueError(f"Conv2D needs at least one output channel, found {output_channels}")
        if kernel_size < 1 or kernel_size % 2 != 1:
            raise ValueError(f"The kernel size must be positive and odd, found {kernel_size}")
        self.output_channels = output_channels
        self.kernel_size = kernel_size

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"Conv2D needs images (d, h, w), found the shape {self.input_shape}")
        channels, height, width = self.input_shape
        self.kernels, self.kernels_grad = self.add_parameter(
            "kernels",
            (self.output_channels, channels, self.kernel_size, self.kernel_size),
            he_initializer(channels * self.kernel_size**2),
        )
        self.biases, self.biases_grad = self.add_parameter(
            "biases", (self.output_channels,), np.zeros
        )
        self.output_shape = (self.output_channels, height, width)

    def forward_impl(self, inputs: Array) -> Array:
        res = convolve(inputs, self.kernels, self.kernel_size // 2).copy()
        for ch in range(self.output_channels):
            res[:, ch] += self.biases[ch]
        return res

    def backward_impl(self, grad_outputs: Array) -> Array:
        k = self.kernel_size
        P = k // 2
        _, _, H, W = grad_outputs.shape
        xp = np.pad(self.forward_inputs, ((0, 0), (0, 0), (P, P), (P, P)))
        dxp = np.zeros_like(xp)
        self.kernels_grad[...] = 0
        for u in range(k):
            for v in range(k):
                # entry (u, v) of the kernel reads the image shifted the other way
                r = k - 1 - u
                s = k - 1 - v
                seen = xp[:, :, r:r + H, s:s + W]
                self.kernels_grad[:, :, u, v] += np.einsum("nchw,ndhw->cd", grad_outputs, seen)
                tap = self.kernels[:, :, u, v]
                dxp[:, :, r:r + H, s:s + W] += np.einsum("nchw,cd->ndhw", grad_outputs, tap)
        self.biases_grad = np.einsum("nchw->c", grad_outputs)
        return dxp[:, :, P:P + H, P:P + W]


class Pooling2D(Layer):
    """Shrink an image: replace each square window by its maximum ("max") or its mean ("avg")."""

    def __init__(
        self, pool_size: int = 2, pool_mode: str = "max", *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if pool_size < 1:
            raise ValueError(f"The pool size must be at least 1, found {pool_size}")
        if pool_mode not in ("max", "avg"):
            raise ValueError(f'The pool mode must be "max" or "avg", found {pool_mode!r}')
        self.pool_size = pool_size
        self.pool_mode = pool_mode

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"Pooling2D needs images (d, h, w), found {self.input_shape}")
        channels, height, width = self.input_shape
        if height % self.pool_size or width % self.pool_size:
            raise ValueError(f"The pool size {self.pool_size} does not divide {height} x {width}")
        self.output_shape = (channels, height // self.pool_size, width // self.pool_size)

    def forward_impl(self, inputs: Array) -> Array:
        q = self.pool_size
        reduce = {"max": np.max, "avg": np.mean}[self.pool_mode]
        small = np.empty((len(inputs), *self.output_shape))
        for row in range(small.shape[2]):
            for col in range(small.shape[3]):
                tile = inputs[:, :, row * q:(row + 1) * q, col * q:(col + 1) * q]
                small[:, :, row, col] = reduce(tile, axis=(2, 3))
        return small

    def backward_impl(self, grad_outputs: Array) -> Array:
        q = self.pool_size

        def blow_up(a):
            return a.repeat(q, axis=2).repeat(q, axis=3)

        if self.pool_mode == "avg":
            return blow_up(grad_outputs) / (q * q)
        hits = self.forward_inputs == blow_up(self.forward_outputs)
        n, d, h, w = hits.shape
        ties = hits.reshape(n, d, h // q, q, w // q, q).sum(axis=(3, 5))
        return hits * blow_up(grad_outputs / ties)


class BatchNorm(Layer):
    """Standardize each channel over the batch and the image, then scale and shift it."""

    def __init__(self, momentum: float = 0.9, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= momentum <= 1:
            raise ValueError(f"The momentum must be between 0 and 1, found {momentum}")
        self.momentum = momentum

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"BatchNorm needs images (d, h, w), found {self.input_shape}")
        channels = self.input_shape[0]
        self.gamma, self.gamma_grad = self.add_parameter("gamma", (channels,), np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", (channels,), np.zeros)
        self.running_mean: Array = np.zeros_like(self.beta)
        self.running_var: Array = np.ones_like(self.gamma)

    def forward_impl(self, inputs: Array) -> Array:
        # channels last, so that everything broadcasts
        x = inputs.transpose(0, 2, 3, 1)
        flat = x.reshape(-1, x.shape[-1])
        mu, s2 = self.running_mean, self.running_var
        if self.is_training:
            mu, s2 = flat.mean(0), flat.var(0)
            self.running_mean = mu + self.momentum * (self.running_mean - mu)
            self.running_var = s2 + self.momentum * (self.running_var - s2)
        self.xc = x - mu
        self.s2 = s2 + eps
        y = self.xc / np.sqrt(self.s2) * self.gamma + self.beta
        return y.transpose(0, 3, 1, 2)

    def backward_impl(self, grad_outputs: Array) -> Array:
        dy = grad_outputs.transpose(0, 2, 3, 1)
        over = (0, 1, 2)
        m = dy.size // dy.shape[-1]
        self.gamma_grad = np.sum(dy * self.xc * self.s2**-0.5, over)
        self.beta_grad = np.sum(dy, over)
        dxhat = dy * self.gamma
        dvar = np.sum(dxhat * self.xc, over) * -0.5 * self.s2**-1.5
        dmu = -np.sum(dxhat, over) * self.s2**-0.5
        dx = dxhat * self.s2**-0.5
        dx += dvar * 2 * self.xc / m
        dx += dmu / m
        return dx.transpose(0, 3, 1, 2)


class Flatten(Layer):
    """Lay each sample out as one row, in row-major order."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        self.came_as = inputs.shape
        return np.array([sample.ravel() for sample in inputs])

    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.reshape(grad_outputs, self.came_as)


class Dropout(Layer):
    """In training, zero each element with probability p. In evaluation, give the expected value."""

    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        if self.is_training:
            self.dead = np.random.uniform(size=inputs.shape) < self.p
            result = np.where(self.dead, 0.0, inputs)
        else:
            result = inputs - self.p * inputs
        return result

    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.where(self.dead, 0.0, grad_outputs)
