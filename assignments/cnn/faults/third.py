"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import os
from typing import Any

import numpy as np

from interface import Array, Layer, Model, convolve_pytorch, eps, he_initializer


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
    n, d, h, w = inputs.shape
    c, _, kh, kw = kernels.shape
    big = np.zeros((n, d, h + 2 * padding, w + 2 * padding))
    big[:, :, padding:padding + h, padding:padding + w] = inputs
    H, W = big.shape[2] - kh + 1, big.shape[3] - kw + 1
    res = np.zeros((n, c, H, W))
    for u in range(kh):
        for v in range(kw):
            tap = kernels[:, :, kh - 1 - u, kw - 1 - v]  # flipped!
            res += np.einsum("ndhw,cd->nchw", big[:, :, u:u + H, v:v + W], tap)
    return res


class Conv2D(Layer):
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
        P = self.kernel_size // 2
        return convolve(inputs, self.kernels, P) + self.biases[None, :, None, None]

    def backward_impl(self, grad_outputs: Array) -> Array:
        P = (self.kernel_size - 1) // 2
        G = grad_outputs
        Xf = self.forward_inputs[:, :, ::-1, ::-1]
        dK = convolve(Xf.swapaxes(0, 1), G.swapaxes(0, 1), P)
        self.kernels_grad = dK.swapaxes(0, 1)
        self.biases_grad = np.einsum("nchw->c", G)
        Kf = np.flip(self.kernels, (2, 3))
        return convolve(G, Kf.swapaxes(0, 1), P)


class Pooling2D(Layer):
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
        n, d, h, w = inputs.shape
        q = self.pool_size
        tiles = inputs.reshape(n, d, h // q, q, w // q, q)
        if self.pool_mode == "avg":
            return tiles.mean(axis=(3, 5))
        top = tiles.max(axis=(3, 5), keepdims=True)
        hits = (tiles == top).astype(float)
        self.share = hits / hits.sum(axis=(3, 5), keepdims=True)
        return top[:, :, :, 0, :, 0]

    def backward_impl(self, grad_outputs: Array) -> Array:
        q = self.pool_size
        up = grad_outputs.repeat(q, axis=2).repeat(q, axis=3)
        if self.pool_mode == "avg":
            return up / q**2
        return up * self.share.reshape(up.shape)


class BatchNorm(Layer):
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
        col = lambda a: a.reshape(1, -1, 1, 1)
        if self.is_training:
            mu = inputs.mean(axis=(0, 2, 3))
            s2 = inputs.var(axis=(0, 2, 3))
            k = self.momentum
            self.running_mean = k * self.running_mean + (1 - k) * mu
            self.running_var = k * self.running_var + (1 - k) * s2
        else:
            mu, s2 = self.running_mean, self.running_var
        inv = 1 / np.sqrt(col(s2) + eps)
        xh = (inputs - col(mu)) * inv
        self.memo = [xh, inv, col(self.gamma)]
        return col(self.gamma) * xh + col(self.beta)

    def backward_impl(self, grad_outputs: Array) -> Array:
        xh, inv, gam = self.memo
        g = grad_outputs
        m = g.size // g.shape[1]
        s1 = g.sum(axis=(0, 2, 3), keepdims=True)
        s2 = (g * xh).sum(axis=(0, 2, 3), keepdims=True)
        self.beta_grad = s1.ravel()
        self.gamma_grad = s2.ravel()
        return gam * inv * (g - s1 / m - xh * s2 / m)


class Flatten(Layer):
    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        return inputs.reshape(len(inputs), -1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs.reshape(self.forward_inputs.shape)


class Dropout(Layer):
    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        if not self.is_training:
            return inputs * (1 - self.p)
        self.M = np.random.rand(*inputs.shape) >= self.p
        return inputs * self.M

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.M
