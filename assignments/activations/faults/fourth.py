"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer


AMP, FREQ = 1.7159, 2 / 3
KOEF = 1.702


def sigma(t):
    e = np.exp(-np.abs(t))
    return np.where(t >= 0, 1, e) / (1 + e)


def sech2(t):
    return 1 - np.tanh(t) ** 2


def vdol(func, t, os):
    # reduce along one axis and keep it
    return func(t, axis=os, keepdims=True)


class Sigmoid(Layer):
    """Squash each element into (0, 1): σ(x) = 1 / (1 + exp(−x))."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return sigma(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        vyhod = self.forward_outputs
        return grad_outputs * vyhod * (1 - vyhod)


class Tanh(Layer):
    """Squash each element into (−1, 1): y = tanh(x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return np.tanh(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * sech2(self.forward_inputs)


class LeCunTanh(Layer):
    """A tanh stretched so that ±1 maps to about ±1: y = 1.7159 · tanh(2x / 3)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return AMP * np.tanh(FREQ * inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        grad = grad_outputs
        for mnozhitel in (AMP, sech2(FREQ * self.forward_inputs), FREQ):
            grad = grad * mnozhitel
        return grad


class LeakyReLU(Layer):
    """Keep positive elements and scale the others: y = x if x > 0, else negative_slope · x."""

    def __init__(self, negative_slope: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.negative_slope = _finite("negative_slope", negative_slope)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        self.naklon = np.where(inputs > 0, 1.0, self.negative_slope)
        return self.naklon * inputs

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return self.naklon * grad_outputs


class ELU(Layer):
    """The exponential linear unit: y = x if x > 0, else alpha · (exp(x) − 1)."""

    def __init__(self, alpha: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = _finite("alpha", alpha)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        plus, minus = (f(inputs, 0) for f in (np.maximum, np.minimum))
        return plus + self.alpha * np.expm1(minus)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        vhod = self.forward_inputs
        levo = self.alpha * np.exp(np.minimum(vhod, 0))
        return grad_outputs * np.where(vhod > 0, 1, levo)


class Softplus(Layer):
    """A smooth ReLU, sharper for a larger beta: y = log(1 + exp(beta · x)) / beta."""

    def __init__(self, beta: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.beta = _finite("beta", beta)
        if beta <= 0:
            raise ValueError(f"beta must be positive, got {beta}")

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        t = self.beta * inputs
        m = np.maximum(t, 0)
        summa = sum(np.exp(a - m) for a in (0, t))
        return (m + np.log(summa)) / self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * sigma(self.beta * self.forward_inputs)


class GELUApprox(Layer):
    """The sigmoid approximation of the Gaussian error linear unit: y = x · σ(1.702 x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        self.s = sigma(KOEF * inputs)
        return inputs * self.s

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        pryamo = self.s
        cherez_sigmu = (
            KOEF
            * self.forward_inputs
            * self.s
            * (1 - self.s)
        )
        return grad_outputs * (pryamo + cherez_sigmu)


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
        e = np.exp(inputs - vdol(np.max, inputs, self.axis))
        return e / vdol(np.sum, e, self.axis)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        y = self.forward_outputs
        r = vdol(np.sum, grad_outputs * y, self.axis)
        return y * (grad_outputs - r)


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
        sdvig = inputs - vdol(np.max, inputs, self.axis)
        norma = vdol(np.sum, np.exp(sdvig), self.axis)
        return sdvig - np.log(norma)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the log-probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        p = np.exp(self.forward_outputs)
        r = vdol(np.sum, grad_outputs, self.axis)
        return grad_outputs - p * r


class Cos(Layer):
    """A periodic activation: y = cos(x), with x in radians."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return np.cos(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        sinus = np.sin(self.forward_inputs)
        return -sinus * grad_outputs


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
