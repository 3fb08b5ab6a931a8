"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer


def sigma(x):
    # logistic curve, same as in population growth
    return 1 / (1 + np.exp(-x))


class Sigmoid(Layer):
    """Squash each element into (0, 1): σ(x) = 1 / (1 + exp(−x))."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        x = inputs
        y = sigma(x)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        y = self.forward_outputs
        x_bar = g * y * (1 - y)
        return x_bar


class Tanh(Layer):
    """Squash each element into (−1, 1): y = tanh(x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        x = inputs
        y = np.tanh(x)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        y = self.forward_outputs
        x_bar = g * (1 - y**2)
        return x_bar


class LeCunTanh(Layer):
    """A tanh stretched so that ±1 maps to about ±1: y = 1.7159 · tanh(2x / 3)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        x = inputs
        u = 2 * x / 3
        t = np.tanh(u)
        self.t = t
        y = 1.7159 * t
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        t = self.t
        t_bar = g * 1.7159
        u_bar = t_bar * (1 - t**2)
        x_bar = u_bar * 2 / 3
        return x_bar


class LeakyReLU(Layer):
    """Keep positive elements and scale the others: y = x if x > 0, else negative_slope · x."""

    def __init__(self, negative_slope: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.negative_slope = _finite("negative_slope", negative_slope)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        x = inputs
        s = self.negative_slope
        y = np.where(x > 0, x, s * x)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        x = self.forward_inputs
        s = self.negative_slope
        x_bar = np.where(x > 0, g, s * g)
        return x_bar


class ELU(Layer):
    """The exponential linear unit: y = x if x > 0, else alpha · (exp(x) − 1)."""

    def __init__(self, alpha: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = _finite("alpha", alpha)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        x = inputs
        alpha = self.alpha
        left = alpha * (np.exp(np.minimum(x, 0)) - 1)
        y = np.where(x > 0, x, left)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        x = self.forward_inputs
        alpha = self.alpha
        slope = alpha * np.exp(np.minimum(x, 0))
        slope[x > 0] = 1
        x_bar = g * slope
        return x_bar


class Softplus(Layer):
    """A smooth ReLU, sharper for a larger beta: y = log(1 + exp(beta · x)) / beta."""

    def __init__(self, beta: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.beta = _finite("beta", beta)
        if beta <= 0:
            raise ValueError(f"beta must be positive, got {beta}")

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        x = inputs
        beta = self.beta
        a = 0
        b = beta * x
        m = np.maximum(a, b)
        log_u = m + np.log(np.exp(a - m) + np.exp(b - m))
        y = log_u / beta
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        x = self.forward_inputs
        x_bar = g * sigma(self.beta * x)
        return x_bar


class GELUApprox(Layer):
    """The sigmoid approximation of the Gaussian error linear unit: y = x · σ(1.702 x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        x = inputs
        u = 1.702 * x
        self.s = sigma(u)
        y = x * self.s
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        x = self.forward_inputs
        s = self.s
        s_bar = g * x
        u_bar = s_bar * s * (1 - s)
        x_bar = g * s + 1.702 * u_bar  # two paths
        return x_bar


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
        x = inputs
        m = np.max(x, axis=self.axis, keepdims=True)
        e = np.exp(x - m)
        y = e / np.sum(e, axis=self.axis, keepdims=True)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        g = grad_outputs
        y = self.forward_outputs
        r = np.sum(g * y, axis=self.axis, keepdims=True)
        x_bar = y * (g - r)
        return x_bar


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
        x = inputs
        m = np.max(x, axis=self.axis, keepdims=True)
        Sum = np.sum(np.exp(x - m), axis=self.axis, keepdims=True)
        log_Sum = m + np.log(Sum)
        y = x - log_Sum
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the log-probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        g = grad_outputs
        y = self.forward_outputs
        p = np.exp(y)
        r = np.sum(g, axis=self.axis, keepdims=True)
        x_bar = g - p * r
        return x_bar


class Cos(Layer):
    """A periodic activation: y = cos(x), with x in radians."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        x = inputs
        y = np.cos(x)
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        x = self.forward_inputs
        x_bar = -g * np.sin(x)
        return x_bar


class ConstAffine(Layer):
    """Scale and shift by two numbers that are not trained: y = a · x + b."""

    def __init__(self, a: float = 1.0, b: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.a = _finite("a", a)
        self.b = _finite("b", b)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        x = inputs
        y = self.a * x + self.b
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        g = grad_outputs
        x_bar = self.a * g
        return x_bar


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
