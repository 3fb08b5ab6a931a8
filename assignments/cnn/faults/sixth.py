"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import os
from typing import Any

import numpy as np

from interface import Array, Layer, Model, convolve_pytorch, eps, he_initializer
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


def convolve(inputs: Array, kernels: Array, padding: int = 0) -> Array:
    """Convolve with your `convolve_numpy`, or with PyTorch if USE_FAST_CONVOLVE is set."""
    if os.environ.get("USE_FAST_CONVOLVE"):
        return convolve_pytorch(inputs, kernels, padding)
    return convolve_numpy(inputs, kernels, padding)


def pad_zeros(src, pad):
    n, d, h, w = src.shape
    dst = np.zeros((n, d, h + 2 * pad, w + 2 * pad))
    dst[:, :, pad:pad + h, pad:pad + w] = src
    return dst


def swap01(a):
    return np.transpose(a, (1, 0, 2, 3))


def rot180(a):
    return a[:, :, ::-1, ::-1]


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
    n = inputs.shape[0]
    nc = kernels.shape[0]
    kh = kernels.shape[2]
    kw = kernels.shape[3]
    buf = pad_zeros(inputs, padding)
    oh = buf.shape[2] - kh + 1
    ow = buf.shape[3] - kw + 1
    acc = np.zeros((n, oh, ow, nc))
    for u in range(0, kh):
        for v in range(0, kw):
            src = buf[:, :, u:u + oh, v:v + ow]
            coef = kernels[:, :, kh - 1 - u, kw - 1 - v]
            acc += np.tensordot(src, coef, axes=(1, 1))
    return np.transpose(acc, (0, 3, 1, 2))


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
        pad = (self.kernel_size - 1) // 2
        out = convolve(inputs, self.kernels, pad)
        for c in range(0, self.output_channels):
            out[:, c] += self.biases[c]
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, c, h, w), return dLoss/dInputs (n, d, h, w).

        Also set `kernels_grad` (c, d, k, k) and `biases_grad` (c,).
        """
        pad = (self.kernel_size - 1) // 2
        x = self.forward_inputs

        # bias
        for c in range(0, self.output_channels):
            self.biases_grad[c] = np.sum(grad_outputs[:, c])

        # kernels
        xt = rot180(swap01(x))
        gt = swap01(grad_outputs)
        tmp = convolve(xt, gt, pad)
        self.kernels_grad = swap01(tmp)

        # inputs
        kt = rot180(swap01(self.kernels))
        ret = convolve(grad_outputs, kt, pad)
        return ret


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
        n, d, h, w = inputs.shape
        best = np.full((n, d, h // q, w // q), -np.inf)
        total = np.zeros(best.shape)
        idx = np.zeros(best.shape, dtype=int)
        for u in range(0, q):
            for v in range(0, q):
                cur = inputs[:, :, u::q, v::q]
                flag = cur > best
                best[flag] = cur[flag]
                idx[flag] = u * q + v
                total += cur
        self.idx = idx
        if self.pool_mode == "max":
            return best
        else:
            return total / (q * q)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, h / pool_size, w / pool_size) to dLoss/dInputs (n, d, h, w)."""
        q = self.pool_size
        ret = np.zeros(self.forward_inputs.shape)
        for k in range(0, q * q):
            u = k // q
            v = k % q
            if self.pool_mode == "max":
                flag = self.idx == k
                val = grad_outputs * flag
            else:
                val = grad_outputs / (q * q)
            ret[:, :, u::q, v::q] = val
        return ret


def batch_norm_graph(x: Array) -> tuple[Any, ...]:
    """A stage, for no points: standardize one channel's values x (m,), and show every step.

    Return (mean, centered, variance, std, normalized). The second and the last are (m,).
    """
    m = len(x)
    mu = np.sum(x) / m
    cen = x - mu
    var = np.sum(cen * cen) / m
    sd = np.sqrt(var + eps)
    z = cen / sd
    return (mu, cen, var, sd, z)


def batch_norm_graph_backward(x: Array, grad_normalized: Array) -> tuple[Any, ...]:
    """A stage, for no points: the gradients of std, variance, centered, mean and x, in order."""
    m = len(x)
    mu, cen, var, sd, z = batch_norm_graph(x)
    d_sd = -np.sum(grad_normalized * cen) / (sd * sd)
    d_var = d_sd / (2.0 * sd)
    d_cen = grad_normalized / sd
    d_cen += d_var * 2.0 * cen / m
    d_mu = -np.sum(d_cen)
    d_x = d_cen + d_mu / m
    return (d_sd, d_var, d_cen, d_mu, d_x)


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
        n, d, h, w = inputs.shape
        a = self.momentum
        out = np.zeros((n, d, h, w))
        for c in range(0, d):
            x = inputs[:, c].reshape(n * h * w)
            if self.is_training:
                mu, cen, var, sd, z = batch_norm_graph(x)
                self.running_mean[c] = a * self.running_mean[c] + (1.0 - a) * mu
                self.running_var[c] = a * self.running_var[c] + (1.0 - a) * var
            else:
                sd = np.sqrt(self.running_var[c] + eps)
                z = (x - self.running_mean[c]) / sd
            y = self.gamma[c] * z + self.beta[c]
            out[:, c] = y.reshape(n, h, w)
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, d, h, w), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,). Only training mode is asked for.
        """
        n, d, h, w = grad_outputs.shape
        ret = np.zeros((n, d, h, w))
        for c in range(0, d):
            x = self.forward_inputs[:, c].reshape(n * h * w)
            g = grad_outputs[:, c].reshape(n * h * w)
            z = batch_norm_graph(x)[4]
            self.beta_grad[c] = np.sum(g)
            self.gamma_grad[c] = np.sum(g * z)
            res = batch_norm_graph_backward(x, g * self.gamma[c])
            ret[:, c] = res[4].reshape(n, h, w)
        return ret


class Flatten(Layer):
    """Lay each sample out as one row, in row-major order."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Work out the output shape."""
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d * h * w)."""
        n, d, h, w = inputs.shape
        return inputs.reshape(n, d * h * w)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d * h * w) to dLoss/dInputs (n, d, h, w)."""
        n, d, h, w = self.forward_inputs.shape
        return grad_outputs.reshape(n, d, h, w)


class Dropout(Layer):
    """In training, zero each element with probability p. In evaluation, give the expected value."""

    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape, as `is_training` says."""
        if self.is_training:
            rnd = np.random.random(inputs.shape)
            self.keep = np.where(rnd < self.p, 0.0, 1.0)
            out = inputs * self.keep
        else:
            out = inputs * (1.0 - self.p)
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs. Only training mode is asked for."""
        ret = grad_outputs * self.keep
        return ret


def train_fashion_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a convolutional model.

    The images (n, 1, 28, 28) are standardized, and the targets (n, 10) are one-hot.
    """
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.01, momentum=0.9))
    model.add(Conv2D(8, input_shape=(1, 28, 28)))
    model.add(ReLU())
    model.add(Pooling2D())
    model.add(Conv2D(16))
    model.add(ReLU())
    model.add(Pooling2D())
    model.add(Flatten())
    model.add(Dense(10))
    model.add(Softmax())
    model.fit(x_train, y_train, batch_size=32, epochs=5, x_valid=x_valid, y_valid=y_valid)
    return model
