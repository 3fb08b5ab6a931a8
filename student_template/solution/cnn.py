"""A convolutional network: the layers that see images, and a model that sorts clothes."""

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
    # Your code here.
    raise NotImplementedError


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
        # Your code here.
        raise NotImplementedError

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, c, h, w), return dLoss/dInputs (n, d, h, w).

        Also set `kernels_grad` (c, d, k, k) and `biases_grad` (c,).
        """
        # Your code here.
        raise NotImplementedError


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
        # Your code here.
        raise NotImplementedError

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, h / pool_size, w / pool_size) to dLoss/dInputs (n, d, h, w)."""
        # Your code here.
        raise NotImplementedError


def batch_norm_graph(x: Array) -> tuple[Any, ...]:
    """A stage, for no points: standardize one channel's values x (m,), and show every step.

    Return (mean, centered, variance, std, normalized). The second and the last are (m,).
    """
    # Your code here.
    raise NotImplementedError


def batch_norm_graph_backward(x: Array, grad_normalized: Array) -> tuple[Any, ...]:
    """A stage, for no points: the gradients of std, variance, centered, mean and x, in order."""
    # Your code here.
    raise NotImplementedError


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
        # Your code here.
        raise NotImplementedError

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, d, h, w), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,). Only training mode is asked for.
        """
        # Your code here.
        raise NotImplementedError


class Flatten(Layer):
    """Lay each sample out as one row, in row-major order."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Work out the output shape."""
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d * h * w)."""
        # Your code here.
        raise NotImplementedError

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d * h * w) to dLoss/dInputs (n, d, h, w)."""
        # Your code here.
        raise NotImplementedError


class Dropout(Layer):
    """In training, zero each element with probability p. In evaluation, give the expected value."""

    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape, as `is_training` says."""
        # Your code here.
        raise NotImplementedError

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs. Only training mode is asked for."""
        # Your code here.
        raise NotImplementedError


def train_fashion_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a convolutional model.

    The images (n, 1, 28, 28) are standardized, and the targets (n, 10) are one-hot.
    """
    # Your code here.
    raise NotImplementedError
