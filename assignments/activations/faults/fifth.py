"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer


E,W=np.exp,np.where
S=lambda x:.5+np.tanh(x/2)/2
T=lambda x,a:x.sum(a,keepdims=True)
L=lambda x,a:(z:=x-x.max(a,keepdims=True))-np.log(T(E(z),a))


class Sigmoid(Layer):
    """Squash each element into (0, 1): σ(x) = 1 / (1 + exp(−x))."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return S(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs*(y:=self.forward_outputs)*(1-y)


class Tanh(Layer):
    """Squash each element into (−1, 1): y = tanh(x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return np.tanh(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs*(1-self.forward_outputs**2)


class LeCunTanh(Layer):
    """A tanh stretched so that ±1 maps to about ±1: y = 1.7159 · tanh(2x / 3)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        self.t=np.tanh(inputs*2/3);return 1.7159*self.t

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs*1.7159*2/3*(1-self.t**2)


class LeakyReLU(Layer):
    """Keep positive elements and scale the others: y = x if x > 0, else negative_slope · x."""

    def __init__(self, negative_slope: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.negative_slope = _finite("negative_slope", negative_slope)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        self.k=W(inputs>0,1,self.negative_slope)
        return self.k*inputs

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return self.k*grad_outputs


class ELU(Layer):
    """The exponential linear unit: y = x if x > 0, else alpha · (exp(x) − 1)."""

    def __init__(self, alpha: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.alpha = _finite("alpha", alpha)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        x=inputs;return W(x>0,x,self.alpha*np.expm1(x.clip(None,0)))

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs*W(self.forward_inputs>0,1,self.forward_outputs+self.alpha)


class Softplus(Layer):
    """A smooth ReLU, sharper for a larger beta: y = log(1 + exp(beta · x)) / beta."""

    def __init__(self, beta: float = 1.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.beta = _finite("beta", beta)
        if beta <= 0:
            raise ValueError(f"beta must be positive, got {beta}")

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return np.logaddexp(0,(b:=self.beta)*inputs)/b

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs*S(self.beta*self.forward_inputs)


class GELUApprox(Layer):
    """The sigmoid approximation of the Gaussian error linear unit: y = x · σ(1.702 x)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...). Inputs may be as large as ±1e3."""
        return inputs*S(1.702*inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        s=S(u:=1.702*self.forward_inputs)
        return grad_outputs*s*(1+u-u*s)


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
        return E(L(inputs,self.axis))

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        y=self.forward_outputs;h=y*grad_outputs
        return h-y*T(h,self.axis)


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
        return L(inputs,self.axis)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the log-probabilities' gradient (n, ...) to the scores' gradient (n, ...)."""
        g=grad_outputs;return g-E(self.forward_outputs)*T(g,self.axis)


class Cos(Layer):
    """A periodic activation: y = cos(x), with x in radians."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return np.cos(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return -grad_outputs*np.sin(self.forward_inputs)


class ConstAffine(Layer):
    """Scale and shift by two numbers that are not trained: y = a · x + b."""

    def __init__(self, a: float = 1.0, b: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.a = _finite("a", a)
        self.b = _finite("b", b)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return self.a*inputs+self.b

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return self.a*grad_outputs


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
