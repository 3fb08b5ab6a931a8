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
    n, d, h, w = inputs.shape
    c, _, kh, kw = kernels.shape
    p = padding
    padded = np.zeros((n, d, h + 2 * p, w + 2 * p))
    padded[:, :, p:p + h, p:p + w] = inputs
    out_h = h + 2 * p - kh + 1
    out_w = w + 2 * p - kw + 1
    flipped = kernels[:, :, ::-1, ::-1]
    out = np.zeros((n, c, out_h, out_w))
    for u in range(kh):
        for v in range(kw):
            patch = padded[:, :, u:u + out_h, v:v + out_w]
            out += np.einsum("ndhw,cd->nchw", patch, flipped[:, :, u, v])
    return out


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
        pad = (self.kernel_size - 1) // 2
        y = convolve(inputs, self.kernels, pad)
        return y + self.biases.reshape(1, -1, 1, 1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        pad = (self.kernel_size - 1) // 2
        x = self.forward_inputs
        self.biases_grad = grad_outputs.sum(axis=(0, 2, 3))

        # kernel gradient: the batch plays the part of the channels
        x_flip = np.flip(x, axis=(2, 3))
        x_t = x_flip.transpose(1, 0, 2, 3)
        g_t = grad_outputs.transpose(1, 0, 2, 3)
        dk = convolve(x_t, g_t, pad)
        self.kernels_grad = dk.transpose(1, 0, 2, 3)

        k_flip = np.flip(self.kernels, axis=(2, 3))
        k_t = k_flip.transpose(1, 0, 2, 3)
        return convolve(grad_outputs, k_t, pad)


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
        blocks = inputs.reshape(n, d, h // q, q, w // q, q)
        blocks = blocks.transpose(0, 1, 2, 4, 3, 5)
        blocks = blocks.reshape(n, d, h // q, w // q, q * q)
        if self.pool_mode == "avg":
            return blocks.mean(axis=-1)
        self.winner = blocks.argmax(axis=-1)
        return blocks.max(axis=-1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        n, d, oh, ow = grad_outputs.shape
        q = self.pool_size
        if self.pool_mode == "avg":
            share = np.full((n, d, oh, ow, q * q), 1 / q**2)
        else:
            share = np.eye(q * q)[self.winner]
        spread = share * grad_outputs[..., None]
        spread = spread.reshape(n, d, oh, ow, q, q)
        spread = spread.transpose(0, 1, 2, 4, 3, 5)
        return spread.reshape(n, d, oh * q, ow * q)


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
        axes = (0, 2, 3)
        if self.is_training:
            mean = inputs.mean(axis=axes)
            var = inputs.var(axis=axes)
            m = self.momentum
            self.running_mean = m * self.running_mean + (1 - m) * mean
            self.running_var = m * self.running_var + (1 - m) * var
        else:
            mean = self.running_mean
            var = self.running_var
        std = np.sqrt(var + eps)[None, :, None, None]
        x_hat = (inputs - mean[None, :, None, None]) / std
        self.cache = (x_hat, std)
        return self.gamma[None, :, None, None] * x_hat + self.beta[None, :, None, None]

    def backward_impl(self, grad_outputs: Array) -> Array:
        x_hat, std = self.cache
        n, d, h, w = grad_outputs.shape
        count = n * h * w
        self.beta_grad = grad_outputs.sum(axis=(0, 2, 3))
        self.gamma_grad = (grad_outputs * x_hat).sum(axis=(0, 2, 3))
        term1 = self.beta_grad[None, :, None, None] / count
        term2 = x_hat * self.gamma_grad[None, :, None, None] / count
        dx = grad_outputs - term1 - term2
        return self.gamma[None, :, None, None] / std * dx


class Flatten(Layer):
    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        return inputs.reshape(inputs.shape[0], -1)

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
        draws = np.random.rand(*inputs.shape)
        self.mask = draws >= self.p
        return inputs * self.mask

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.mask
