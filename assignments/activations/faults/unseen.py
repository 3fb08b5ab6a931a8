"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer


AMP, FREQ = 1.7159, 2 / 3
KAPPA = 1.702


def expit(t):
    decay = np.exp(-np.abs(t))  # never above 1
    top = np.where(t >= 0, 1.0, decay)
    return top / (1 + decay)


def lse(t, axis):
    peak = np.amax(t, axis, keepdims=True)
    mass = np.sum(np.exp(t - peak), axis, keepdims=True)
    return peak + np.log(mass)


class Sigmoid(Layer):
    """Squash each element into (0, 1): σ(x) = 1 / (1 + exp(−x))."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return expit(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        s = self.forward_outputs
        return grad_outputs * s * (1 - s)


class Tanh(Layer):
    """Squash each element into (−1, 1): y = tanh(x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return np.tanh(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        sech2 = 1 - self.forward_outputs**2
        return sech2 * grad_outputs


class LeCunTanh(Layer):
    """A tanh stretched so that ±1 maps to about ±1: y = 1.7159 · tanh(2x / 3)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        self.t = np.tanh(FREQ * inputs)
        return AMP * self.t

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * AMP * FREQ * (1 - self.t**2)


class LeakyReLU(Layer):
    """Keep positive elements and scale the others: y = x if x > 0, else negative_slope · x."""

    def __init__(self, negative_slope: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.negative_slope = _finite("negative_slope", negative_slope)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        self.gain = np.ones_like(inputs)
        self.gain[inputs <= 0] = self.negative_slope
        return self.gain * inputs

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return self.gain * grad_outputs


class ELU(Layer):
    """The exponential linear unit: y = x if x > 0, else alpha · (exp(x) − 1)."""

    def __init__(self, alpha: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = _finite("alpha", alpha)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        left, right = np.minimum(inputs, 0), np.maximum(inputs, 0)
        return right + self.alpha * np.expm1(left)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        x = self.forward_inputs
        return grad_outputs * np.select(
            [x > 0, x <= 0],
            [1.0, self.alpha * np.exp(np.minimum(x, 0))],
        )


class Softplus(Layer):
    """A smooth ReLU, sharper for a larger beta: y = log(1 + exp(beta · x)) / beta."""

    def __init__(self, beta: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.beta = _finite("beta", beta)
        if beta <= 0:
            raise ValueError(f"beta must be positive, got {beta}")

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        u = self.beta * inputs
        soft = np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u)))
        return soft / self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        u = self.beta * self.forward_inputs
        return grad_outputs * expit(u)


class GELUApprox(Layer):
    """The sigmoid approximation of the Gaussian error linear unit: y = x · σ(1.702 x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        gate = expit(KAPPA * inputs)
        self.memo = (inputs, gate)
        return inputs * gate

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        x, gate = self.memo
        direct = grad_outputs * gate
        indirect = grad_outputs * x * gate * (1 - gate)
        return direct + KAPPA * indirect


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
        # bring the axis to the end, work there, and put it back
        z = np.moveaxis(inputs, self.axis, -1)
        w = np.exp(z - z.max(-1)[..., None])
        w /= w.sum(-1)[..., None]
        return np.moveaxis(w, -1, self.axis)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        y = self.forward_outputs
        gy = grad_outputs * y
        return gy - y * gy.sum(self.axis, keepdims=True)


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
        return inputs - lse(inputs, self.axis)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the log-probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        prob = np.exp(self.forward_outputs)
        total = grad_outputs.sum(self.axis, keepdims=True)
        return grad_outputs - prob * total


class Cos(Layer):
    """A periodic activation: y = cos(x), with x in radians."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return np.cos(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        minus_sin = -np.sin(self.forward_inputs)
        return minus_sin * grad_outputs


class ConstAffine(Layer):
    """Scale and shift by two numbers that are not trained: y = a · x + b."""

    def __init__(self, a: float = 1.0, b: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.a = _finite("a", a)
        self.b = _finite("b", b)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        out = inputs * self.a
        out += self.b
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * self.a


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
