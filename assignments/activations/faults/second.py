"""A synthetic right solution to activations, written from the handout alone."""

from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer


class Sigmoid(Layer):
    """Squash each element into (0, 1): σ(x) = 1 / (1 + exp(−x))."""

    def forward_impl(self, inputs: Array) -> Array:
        y = np.empty_like(inputs)
        right = inputs >= 0
        y[right] = 1 / (1 + np.exp(-inputs[right]))
        ex = np.exp(inputs[~right])
        y[~right] = ex / (1 + ex)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        out = self.forward_outputs
        local = out - out**2
        return local * grad_outputs


class Tanh(Layer):
    """Squash each element into (−1, 1): y = tanh(x)."""

    def forward_impl(self, inputs: Array) -> Array:
        shrunk = np.exp(-2 * np.abs(inputs))
        return np.sign(inputs) * (1 - shrunk) / (1 + shrunk)

    def backward_impl(self, grad_outputs: Array) -> Array:
        th = self.forward_outputs
        return (1 - th) * (1 + th) * grad_outputs


class LeCunTanh(Layer):
    """A tanh stretched so that ±1 maps to about ±1: y = 1.7159 · tanh(2x / 3)."""

    def forward_impl(self, inputs: Array) -> Array:
        self.A, self.S = 1.7159, 2 / 3
        return self.A * np.tanh(self.S * inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        y = self.forward_outputs
        return self.S / self.A * (self.A**2 - y**2) * grad_outputs


class LeakyReLU(Layer):
    """Keep positive elements and scale the others: y = x if x > 0, else negative_slope · x."""

    def __init__(self, negative_slope: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.negative_slope = _finite("negative_slope", negative_slope)

    def forward_impl(self, inputs: Array) -> Array:
        self.slopes = np.ones_like(inputs)
        self.slopes[inputs <= 0] = self.negative_slope
        return self.slopes * inputs

    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.slopes * grad_outputs


class ELU(Layer):
    """The exponential linear unit: y = x if x > 0, else alpha · (exp(x) − 1)."""

    def __init__(self, alpha: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = _finite("alpha", alpha)

    def forward_impl(self, inputs: Array) -> Array:
        upper = np.clip(inputs, 0, None)
        lower = np.clip(inputs, None, 0)
        return upper + self.alpha * np.expm1(lower)

    def backward_impl(self, grad_outputs: Array) -> Array:
        dx = np.array(grad_outputs)
        left = self.forward_inputs <= 0
        dx[left] *= self.alpha * np.exp(self.forward_inputs[left])
        return dx


class Softplus(Layer):
    """A smooth ReLU, sharper for a larger beta: y = log(1 + exp(beta · x)) / beta."""

    def __init__(self, beta: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.beta = _finite("beta", beta)
        if beta <= 0:
            raise ValueError(f"beta must be positive, got {beta}")

    def forward_impl(self, inputs: Array) -> Array:
        return np.logaddexp(0, inputs * self.beta) / self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        return -np.expm1(-self.beta * self.forward_outputs) * grad_outputs


def _phi(x):
    return 0.5 + 0.5 * np.tanh(0.851 * x)


class GELUApprox(Layer):
    """The sigmoid approximation of the Gaussian error linear unit: y = x · σ(1.702 x)."""

    def forward_impl(self, inputs: Array) -> Array:
        return _phi(inputs) * inputs

    def backward_impl(self, grad_outputs: Array) -> Array:
        u = self.forward_inputs
        first = _phi(u)
        second = u * 1.702 * first * _phi(-u)
        return grad_outputs * (first + second)


class AxisSoftmax(Layer):
    """Softmax along one axis: y_i = exp(x_i) / sum_j exp(x_j). The batch is axis 0."""

    def __init__(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.axis = axis

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        _check_axis(self.axis, rank=1 + len(self.input_shape))

    def forward_impl(self, inputs: Array) -> Array:
        z = np.moveaxis(inputs, self.axis, 0)
        z = np.exp(z - z.max(0))
        z /= z.sum(0)
        return np.moveaxis(z, 0, self.axis)

    def backward_impl(self, grad_outputs: Array) -> Array:
        prod = grad_outputs * self.forward_outputs
        total = np.expand_dims(np.sum(prod, axis=self.axis), self.axis)
        return prod - total * self.forward_outputs


class LogSoftmax(Layer):
    """Softmax's logarithm along one axis: y_i = x_i − log sum_j exp(x_j). The batch is axis 0."""

    def __init__(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.axis = axis

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        _check_axis(self.axis, rank=1 + len(self.input_shape))

    def forward_impl(self, inputs: Array) -> Array:
        norm = np.logaddexp.reduce(inputs, axis=self.axis, keepdims=True)
        self.soft = np.exp(inputs - norm)
        return inputs - norm

    def backward_impl(self, grad_outputs: Array) -> Array:
        gsum = np.sum(grad_outputs, axis=self.axis, keepdims=True)
        return grad_outputs - gsum * self.soft


class Cos(Layer):
    """A periodic activation: y = cos(x), with x in radians."""

    def forward_impl(self, inputs: Array) -> Array:
        self.angle = inputs
        return np.cos(self.angle)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * np.sin(-self.angle)


class ConstAffine(Layer):
    """Scale and shift by two numbers that are not trained: y = a · x + b."""

    def __init__(self, a: float = 1.0, b: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.a = _finite("a", a)
        self.b = _finite("b", b)

    def forward_impl(self, inputs: Array) -> Array:
        scaled = inputs * self.a
        shifted = scaled + self.b
        return shifted

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.a


def _finite(name: str, value: float) -> float:
    if not np.isfinite(value):
        raise ValueError(f"{name} must be a finite number, got {value}")
    return float(value)


def _check_axis(axis: int, rank: int) -> None:
    if not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
        raise ValueError(
            f"axis must be an integer from {-rank} to {rank - 1} "
            f"for inputs with {rank} axes (the batch is axis 0), got {axis!r}"
        )
