"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer


def sig(z):
    e = np.exp(-np.abs(z))
    return np.where(z >= 0, 1 / (1 + e), e / (1 + e))


class Sigmoid(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        return sig(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.forward_outputs * (1 - self.forward_outputs)


class Tanh(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        return np.tanh(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (1 - self.forward_outputs**2)


class LeCunTanh(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        return 1.7159 * np.tanh(2 * inputs / 3)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * 1.7159 * 2 / 3 * (1 - np.tanh(2 * self.forward_inputs / 3) ** 2)


class LeakyReLU(Layer):
    def __init__(self, negative_slope: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.negative_slope = _finite("negative_slope", negative_slope)

    def forward_impl(self, inputs: Array) -> Array:
        return np.where(inputs > 0, inputs, self.negative_slope * inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.where(self.forward_inputs > 0, 1.0, self.negative_slope) * grad_outputs


class ELU(Layer):
    def __init__(self, alpha: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = _finite("alpha", alpha)

    def forward_impl(self, inputs: Array) -> Array:
        return np.where(inputs > 0, inputs, self.alpha * (np.exp(np.minimum(inputs, 0)) - 1))

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * np.where(self.forward_inputs > 0, 1, self.forward_outputs + self.alpha)


class Softplus(Layer):
    def __init__(self, beta: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.beta = _finite("beta", beta)
        if beta <= 0:
            raise ValueError(f"beta must be positive, got {beta}")

    def forward_impl(self, inputs: Array) -> Array:
        z = self.beta * inputs
        return (np.maximum(z, 0) + np.log1p(np.exp(-abs(z)))) / self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * sig(self.beta * self.forward_inputs)


class GELUApprox(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        self.s = sig(1.702 * inputs)
        return inputs * self.s

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * (self.s + 1.702 * self.forward_inputs * self.s * (1 - self.s))


class AxisSoftmax(Layer):
    def __init__(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.axis = axis

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        _check_axis(self.axis, rank=1 + len(self.input_shape))

    def forward_impl(self, inputs: Array) -> Array:
        e = np.exp(inputs - inputs.max(self.axis, keepdims=True))
        return e / e.sum(self.axis, keepdims=True)

    def backward_impl(self, grad_outputs: Array) -> Array:
        y, g = self.forward_outputs, grad_outputs
        return y * (g - (g * y).sum(self.axis, keepdims=True))


class LogSoftmax(Layer):
    def __init__(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.axis = axis

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        _check_axis(self.axis, rank=1 + len(self.input_shape))

    def forward_impl(self, inputs: Array) -> Array:
        z = inputs - inputs.max(self.axis, keepdims=True)
        return z - np.log(np.exp(z).sum(self.axis, keepdims=True))

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs - np.exp(self.forward_outputs) * grad_outputs.sum(self.axis, keepdims=True)


class Cos(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        return np.cos(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return -np.sin(self.forward_inputs) * grad_outputs


class ConstAffine(Layer):
    def __init__(self, a: float = 1.0, b: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.a = _finite("a", a)
        self.b = _finite("b", b)

    def forward_impl(self, inputs: Array) -> Array:
        return self.a * inputs + self.b

    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.a * grad_outputs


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
