"""A synthetic solution, written from the handout alone."""

from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer


class Sigmoid(Layer):
    """Squash each element into (0, 1): σ(x) = 1 / (1 + exp(−x))."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return _sigmoid(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        y = self.forward_outputs
        return grad_outputs * y * (1 - y)


class Tanh(Layer):
    """Squash each element into (−1, 1): y = tanh(x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return np.tanh(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * (1 - self.forward_outputs**2)


class LeCunTanh(Layer):
    """A tanh stretched so that ±1 maps to about ±1: y = 1.7159 · tanh(2x / 3)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return 1.7159 * np.tanh(2 * inputs / 3)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        t = self.forward_outputs / 1.7159
        return grad_outputs * 1.7159 * 2 / 3 * (1 - t * t)


class LeakyReLU(Layer):
    """Keep positive elements and scale the others: y = x if x > 0, else negative_slope · x."""

    def __init__(self, negative_slope: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.negative_slope = _finite("negative_slope", negative_slope)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return np.where(inputs > 0, inputs, self.negative_slope * inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return np.where(self.forward_inputs > 0, grad_outputs, self.negative_slope * grad_outputs)


class ELU(Layer):
    """The exponential linear unit: y = x if x > 0, else alpha · (exp(x) − 1)."""

    def __init__(self, alpha: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = _finite("alpha", alpha)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return np.maximum(inputs, 0) + self.alpha * np.expm1(np.minimum(inputs, 0))

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        x = self.forward_inputs
        return grad_outputs * np.where(x > 0, 1, self.alpha * np.exp(np.minimum(x, 0)))


class Softplus(Layer):
    """A smooth ReLU, sharper for a larger beta: y = log(1 + exp(beta · x)) / beta."""

    def __init__(self, beta: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.beta = _finite("beta", beta)
        if beta <= 0:
            raise ValueError(f"beta must be positive, got {beta}")

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return np.logaddexp(0, self.beta * inputs) / self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * _sigmoid(self.beta * self.forward_inputs)


class GELUApprox(Layer):
    """The sigmoid approximation of the Gaussian error linear unit: y = x · σ(1.702 x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return inputs * _sigmoid(1.702 * inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        z = 1.702 * self.forward_inputs
        s = _sigmoid(z)
        return grad_outputs * (s + z * s * (1 - s))


class AxisSoftmax(Layer):
    """Softmax along one axis: y_i = exp(x_i) / sum_j exp(x_j). The batch is axis 0."""

    def __init__(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.axis = axis

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        _check_axis(self.axis, rank=1 + len(self.input_shape))

    def forward_impl(self, inputs: Array) -> Array:
        """Map scores (n, ...) to probabilities (n, ...). Scores may be as large as ±1e3."""
        e = np.exp(inputs - inputs.max(self.axis, keepdims=True))
        return e / e.sum(self.axis, keepdims=True)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        y = self.forward_outputs
        return y * (grad_outputs - (grad_outputs * y).sum(self.axis, keepdims=True))


class LogSoftmax(Layer):
    """Softmax's logarithm along one axis: y_i = x_i − log sum_j exp(x_j). The batch is axis 0."""

    def __init__(self, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.axis = axis

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        _check_axis(self.axis, rank=1 + len(self.input_shape))

    def forward_impl(self, inputs: Array) -> Array:
        """Map scores (n, ...) to log-probabilities (n, ...). Scores may be as large as ±1e3."""
        z = inputs - inputs.max(self.axis, keepdims=True)
        return z - np.log(np.exp(z).sum(self.axis, keepdims=True))

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the log-probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        p = np.exp(self.forward_outputs)
        return grad_outputs - p * grad_outputs.sum(self.axis, keepdims=True)


class Cos(Layer):
    """A periodic activation: y = cos(x), with x in radians."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return np.cos(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return -grad_outputs * np.sin(self.forward_inputs)


class ConstAffine(Layer):
    """Scale and shift by two numbers that are not trained: y = a · x + b."""

    def __init__(self, a: float = 1.0, b: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.a = _finite("a", a)
        self.b = _finite("b", b)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return self.a * inputs + self.b

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return self.a * grad_outputs


def _finite(name: str, value: float) -> float:
    """Return `value` as a Python float, which leaves float32 arrays float32."""
    if not np.isfinite(value):
        raise ValueError(f"{name} must be a finite number, got {value}")
    return float(value)


def _check_axis(axis: int, rank: int) -> None:
    if not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
        raise ValueError(
            f"axis must be an integer from {-rank} to {rank - 1} "
            f"for inputs with {rank} axes (the batch is axis 0), got {axis!r}"
        )


def _sigmoid(x: Array) -> Array:
    return np.exp(-np.logaddexp(0, -x))
