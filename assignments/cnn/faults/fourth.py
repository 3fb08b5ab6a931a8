"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import os
from typing import Any

import numpy as np

from interface import Array, Layer, Model, convolve_pytorch, eps, he_initializer
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


PIXELS = (0, 2, 3)


def swap(a):
    return a.transpose(1, 0, 2, 3)


def rot180(a):
    return a[:, :, ::-1, ::-1]


def per_channel(v):
    return v[None, :, None, None]


def offsets(rows, cols):
    return [(u, v) for u in range(rows) for v in range(cols)]


def convolve(inputs: Array, kernels: Array, padding: int = 0) -> Array:
    """Convolve with your `convolve_numpy`, or with PyTorch if USE_FAST_CONVOLVE is set."""
    if os.environ.get("USE_FAST_CONVOLVE"):
        return convolve_pytorch(inputs, kernels, padding)
    return convolve_numpy(inputs, kernels, padding)


def convolve_numpy(inputs: Array, kernels: Array, padding: int) -> Array:
    """True convolution of inputs (n, d, h, w) with kernels (c, d, kh, kw).

    The inputs get `padding` zeros on every side, so the result has the shape
    (n, c, h + 2 * padding - kh + 1, w + 2 * padding - kw + 1).
    """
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
    n, _, h, w = inputs.shape
    c, _, kh, kw = kernels.shape
    margins = [(0, 0), (0, 0)] + [(padding, padding)] * 2
    padded = np.pad(inputs, margins)
    oh, ow = [size + 2 * padding - k + 1 for size, k in ((h, kh), (w, kw))]
    acc = np.zeros((n, oh, ow, c))
    for u, v in offsets(kh, kw):
        patch = padded[:, :, u : u + oh, v : v + ow]
        tap = kernels[:, :, kh - 1 - u, kw - 1 - v]
        acc += np.tensordot(patch, tap, axes=(1, 1))
    return acc.transpose(0, 3, 1, 2)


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
        """Create `kernels` (c, d, k, k) and `biases` (c,), and their gradients."""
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
        """Map inputs (n, d, h, w) to outputs (n, c, h, w)."""
        self.pad = self.kernel_size // 2
        maps = convolve(inputs, self.kernels, self.pad)
        return maps + per_channel(self.biases)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, c, h, w), return dLoss/dInputs (n, d, h, w).

        Also set `kernels_grad` (c, d, k, k) and `biases_grad` (c,).
        """
        x, g = self.forward_inputs, grad_outputs
        self.biases_grad = np.array([g[:, c].sum() for c in range(self.output_channels)])
        dk = convolve(rot180(swap(x)), swap(g), self.pad)
        self.kernels_grad = swap(dk)
        back_kernels = rot180(swap(self.kernels))
        return convolve(g, back_kernels, self.pad)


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
        """Work out the output shape."""
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"Pooling2D needs images (d, h, w), found {self.input_shape}")
        channels, height, width = self.input_shape
        if height % self.pool_size or width % self.pool_size:
            raise ValueError(f"The pool size {self.pool_size} does not divide {height} x {width}")
        self.output_shape = (channels, height // self.pool_size, width // self.pool_size)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d, h / pool_size, w / pool_size)."""
        q = self.pool_size
        # one slice for each place in the window
        cells = np.stack([inputs[:, :, u::q, v::q] for u, v in offsets(q, q)])
        if self.pool_mode == "avg":
            return cells.mean(axis=0)
        self.winner = cells.argmax(axis=0)
        return cells.max(axis=0)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, h / pool_size, w / pool_size) to dLoss/dInputs (n, d, h, w)."""
        q = self.pool_size
        dx = np.zeros(self.forward_inputs.shape)
        for k, (u, v) in enumerate(offsets(q, q)):
            if self.pool_mode == "max":
                share = self.winner == k
            else:
                share = 1 / q**2
            dx[:, :, u::q, v::q] = share * grad_outputs
        return dx


def batch_norm_graph(x: Array) -> tuple[Any, ...]:
    """A stage, for no points: standardize one channel's values x (m,), and show every step.

    Return (mean, centered, variance, std, normalized). The second and the last are (m,).
    """
    mean = x.mean()
    centered = x - mean
    variance = np.mean(centered**2)
    std = np.sqrt(variance + eps)
    return mean, centered, variance, std, centered / std


def batch_norm_graph_backward(x: Array, grad_normalized: Array) -> tuple[Any, ...]:
    """A stage, for no points: the gradients of std, variance, centered, mean and x, in order."""
    _, centered, _, std, _ = batch_norm_graph(x)
    m = len(x)
    d_std = -np.sum(grad_normalized * centered) / std**2
    d_var = d_std / (2 * std)
    d_centered = grad_normalized / std + d_var * 2 * centered / m
    d_mean = -d_centered.sum()
    return d_std, d_var, d_centered, d_mean, d_centered + d_mean / m


class BatchNorm(Layer):
    """Standardize each channel over the batch and the image, then scale and shift it."""

    def __init__(self, momentum: float = 0.9, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= momentum <= 1:
            raise ValueError(f"The momentum must be between 0 and 1, found {momentum}")
        self.momentum = momentum

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `gamma`, `beta`, their gradients, `running_mean` and `running_var`, all (d,)."""
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"BatchNorm needs images (d, h, w), found {self.input_shape}")
        channels = self.input_shape[0]
        self.gamma, self.gamma_grad = self.add_parameter("gamma", (channels,), np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", (channels,), np.zeros)
        self.running_mean: Array = np.zeros_like(self.beta)
        self.running_var: Array = np.ones_like(self.gamma)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs of the same shape, as `is_training` says."""
        def blend(old, new):
            return self.momentum * old + (1 - self.momentum) * new

        if self.is_training:
            mu = inputs.mean(axis=PIXELS)
            var = inputs.var(axis=PIXELS)
            self.running_mean = blend(self.running_mean, mu)
            self.running_var = blend(self.running_var, var)
        else:
            mu, var = self.running_mean, self.running_var
        sigma = per_channel(np.sqrt(var + eps))
        z = (inputs - per_channel(mu)) / sigma
        self.cache = {"z": z, "sigma": sigma}
        return per_channel(self.gamma) * z + per_channel(self.beta)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, d, h, w), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,). Only training mode is asked for.
        """
        z, sigma = (self.cache[key] for key in ("z", "sigma"))
        m = z.size // z.shape[1]
        self.beta_grad = grad_outputs.sum(axis=PIXELS)
        self.gamma_grad = (grad_outputs * z).sum(axis=PIXELS)
        paths = [
            grad_outputs,
            -per_channel(self.beta_grad) / m,
            -per_channel(self.gamma_grad) * z / m,
        ]
        return per_channel(self.gamma) / sigma * sum(paths)


class Flatten(Layer):
    """Lay each sample out as one row, in row-major order."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Work out the output shape."""
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d * h * w)."""
        return np.array([image.ravel() for image in inputs])

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d * h * w) to dLoss/dInputs (n, d, h, w)."""
        return np.array([row.reshape(self.input_shape) for row in grad_outputs])


class Dropout(Layer):
    """In training, zero each element with probability p. In evaluation, give the expected value."""

    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape, as `is_training` says."""
        if not self.is_training:
            return inputs * (1 - self.p)
        noise = np.random.rand(*inputs.shape)
        self.keep = noise >= self.p
        return inputs * self.keep

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs. Only training mode is asked for."""
        return grad_outputs * self.keep


def train_fashion_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a convolutional model.

    The images (n, 1, 28, 28) are standardized, and the targets (n, 10) are one-hot.
    """
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.01, momentum=0.9))
    layers = [Conv2D(8, input_shape=(1, 28, 28)), ReLU(), Pooling2D()]
    layers += [Conv2D(16), ReLU(), Pooling2D(), Flatten(), Dense(10), Softmax()]
    for layer in layers:
        model.add(layer)
    model.fit(x_train, y_train, batch_size=32, epochs=5, verbose=False)
    return model
