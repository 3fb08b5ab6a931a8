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
    ### BEGIN SOLUTION
    padded = np.pad(inputs, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernels.shape[2:], axis=(2, 3))
    n, _, height, width = windows.shape[:4]
    # With a column for each window and a row for each flipped kernel, it is one matrix product.
    columns = windows.transpose(0, 1, 4, 5, 2, 3).reshape(n, -1, height * width)
    rows = kernels[:, :, ::-1, ::-1].reshape(len(kernels), -1)
    return (rows @ columns).reshape(n, -1, height, width)
    ### END SOLUTION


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
        ### BEGIN SOLUTION
        return convolve(inputs, self.kernels, self.kernel_size // 2) + self.biases[:, None, None]
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, c, h, w), return dLoss/dInputs (n, d, h, w).

        Also set `kernels_grad` (c, d, k, k) and `biases_grad` (c,).
        """
        ### BEGIN SOLUTION
        padding = self.kernel_size // 2
        # A convolution sums over axis 1, so swapping axes chooses what it sums over.
        flipped_inputs = self.forward_inputs[:, :, ::-1, ::-1].swapaxes(0, 1)
        flipped_kernels = self.kernels[:, :, ::-1, ::-1].swapaxes(0, 1)
        kernels_grad = convolve(flipped_inputs, grad_outputs.swapaxes(0, 1), padding)
        self.kernels_grad = kernels_grad.swapaxes(0, 1)
        self.biases_grad = grad_outputs.sum(axis=(0, 2, 3))
        return convolve(grad_outputs, flipped_kernels, padding)
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        cells = np.stack(self._cells(inputs))
        return cells.max(axis=0) if self.pool_mode == "max" else cells.mean(axis=0)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, h / pool_size, w / pool_size) to dLoss/dInputs (n, d, h, w)."""
        ### BEGIN SOLUTION
        if self.pool_mode == "avg":
            share = grad_outputs / self.pool_size**2
            return share.repeat(self.pool_size, axis=2).repeat(self.pool_size, axis=3)
        inputs = self.forward_inputs
        grad_inputs = np.empty(inputs.shape, grad_outputs.dtype)
        # The first maximum of a window takes its gradient, and leaves none for a tied one.
        unclaimed = grad_outputs
        for cell, grad_cell in zip(self._cells(inputs), self._cells(grad_inputs), strict=True):
            claimed = unclaimed * (cell == self.forward_outputs)
            grad_cell[...] = claimed
            unclaimed = unclaimed - claimed
        return grad_inputs
        ### END SOLUTION

    ### BEGIN SOLUTION
    def _cells(self, images: Array) -> list[Array]:
        """For each position inside a window, a view of that position in all the windows."""
        size = self.pool_size
        return [images[:, :, row::size, column::size] for row, column in np.ndindex(size, size)]

    ### END SOLUTION


def batch_norm_graph(x: Array) -> tuple[Any, ...]:
    """A stage, for no points: standardize one channel's values x (m,), and show every step.

    Return (mean, centered, variance, std, normalized). The second and the last are (m,).
    """
    ### BEGIN SOLUTION
    mean = x.mean()
    centered = x - mean
    variance = np.mean(centered**2)
    std = np.sqrt(variance + eps)
    return mean, centered, variance, std, centered / std
    ### END SOLUTION


def batch_norm_graph_backward(x: Array, grad_normalized: Array) -> tuple[Any, ...]:
    """A stage, for no points: the gradients of std, variance, centered, mean and x, in order."""
    ### BEGIN SOLUTION
    _, centered, _, std, _ = batch_norm_graph(x)
    grad_std = -np.sum(grad_normalized * centered) / std**2
    grad_variance = grad_std / (2 * std)
    grad_centered = grad_normalized / std + grad_variance * 2 * centered / len(x)
    grad_mean = -grad_centered.sum()
    return grad_std, grad_variance, grad_centered, grad_mean, grad_centered + grad_mean / len(x)
    ### END SOLUTION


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
        ### BEGIN SOLUTION
        count = inputs.size // len(self.gamma)
        mean = _channel_sum(inputs) / count if self.is_training else self.running_mean
        self.centered = inputs - mean[:, None, None]
        if self.is_training:
            var = _channel_dot(self.centered, self.centered) / count
            self.running_mean = self.momentum * self.running_mean + (1 - self.momentum) * mean
            self.running_var = self.momentum * self.running_var + (1 - self.momentum) * var
        else:
            var = self.running_var
        self.std = np.sqrt(var + eps)
        outputs = self.centered * (self.gamma / self.std)[:, None, None]
        outputs += self.beta[:, None, None]
        return outputs
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, d, h, w), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,). Only training mode is asked for.
        """
        ### BEGIN SOLUTION
        self.beta_grad = _channel_sum(grad_outputs)
        self.gamma_grad = _channel_dot(grad_outputs, self.centered) / self.std
        scale = (self.gamma / self.std)[:, None, None]
        if not self.is_training:
            return grad_outputs * scale
        count = grad_outputs.size // len(self.gamma)
        # An input reaches the loss in three ways: through the variance, the mean, and directly.
        grad_inputs = self.centered * (-self.gamma_grad / (count * self.std))[:, None, None]
        grad_inputs -= (self.beta_grad / count)[:, None, None]
        grad_inputs += grad_outputs
        grad_inputs *= scale
        return grad_inputs
        ### END SOLUTION


### BEGIN SOLUTION
def _channel_sum(images: Array) -> Array:
    """Sum (n, d, h, w) to (d,). A product with ones is several times faster than np.sum."""
    pixels = images.reshape(*images.shape[:2], -1)
    return (pixels @ np.ones(pixels.shape[2], images.dtype)).sum(axis=0)


def _channel_dot(left: Array, right: Array) -> Array:
    """Sum left * right from (n, d, h, w) to (d,), without storing the products."""
    n, d = left.shape[:2]
    return (left.reshape(n, d, 1, -1) @ right.reshape(n, d, -1, 1)).sum(axis=(0, 2, 3))


### END SOLUTION


class Flatten(Layer):
    """Lay each sample out as one row, in row-major order."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Work out the output shape."""
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d * h * w)."""
        ### BEGIN SOLUTION
        return inputs.reshape(len(inputs), -1)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d * h * w) to dLoss/dInputs (n, d, h, w)."""
        ### BEGIN SOLUTION
        return grad_outputs.reshape(self.forward_inputs.shape)
        ### END SOLUTION


class Dropout(Layer):
    """In training, zero each element with probability p. In evaluation, give the expected value."""

    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape, as `is_training` says."""
        ### BEGIN SOLUTION
        # Either way the layer multiplies by something: a random mask, or that mask's mean.
        self.factor = np.random.random(inputs.shape) >= self.p if self.is_training else 1 - self.p
        return inputs * self.factor
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs. Only training mode is asked for."""
        ### BEGIN SOLUTION
        return grad_outputs * self.factor
        ### END SOLUTION


def train_fashion_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a convolutional model.

    The images (n, 1, 28, 28) are standardized, and the targets (n, 10) are one-hot.
    """
    ### BEGIN SOLUTION
    optimizer = SGDMomentum(lr=0.01, momentum=0.9)
    model = Model(CategoricalCrossentropy(), optimizer, dtype=np.float32)
    model.add(Conv2D(8, input_shape=(1, 28, 28)))
    model.add(Pooling2D())
    model.add(BatchNorm())
    model.add(ReLU())
    model.add(Conv2D(16))
    model.add(Pooling2D())
    model.add(BatchNorm())
    model.add(ReLU())
    model.add(Flatten())
    model.add(Dropout(0.1))
    model.add(Dense(10))
    model.add(Softmax())
    for lr, epochs in [(0.01, 3), (0.002, 1)]:
        optimizer.lr = lr
        model.fit(x_train, y_train, batch_size=32, epochs=epochs, x_valid=x_valid, y_valid=y_valid)
    return model
    ### END SOLUTION
