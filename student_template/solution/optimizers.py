"""Optimizers that remember earlier gradients, each as PyTorch defines it.

`get_parameter_updater(shape)` is called once for each parameter. It returns a function
`updater(parameter, gradient)`, which takes two read-only arrays of that shape and returns the
parameter's new value. A schedule may change `self.lr` between two calls of an updater.
"""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


class Nesterov(Optimizer):
    """Momentum that looks ahead: it steps along the velocity that it expects to have next."""

    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        # Your code here.
        raise NotImplementedError


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        # Your code here.
        raise NotImplementedError


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        # Your code here.
        raise NotImplementedError


class Adam(Optimizer):
    """Momentum and RMSprop together, with both averages corrected for having started at zero."""

    def __init__(
        self, lr: float = 0.001, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        # Your code here.
        raise NotImplementedError


class AdamW(Optimizer):
    """Adam with weight decay that shrinks the parameter directly, outside the averages."""

    def __init__(
        self,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)
        self.weight_decay = _non_negative("weight_decay", weight_decay)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        # Your code here.
        raise NotImplementedError


class Nadam(Optimizer):
    """Adam with Nesterov's look-ahead, and a momentum that warms up from beta1 / 2 to beta1."""

    def __init__(
        self,
        lr: float = 0.002,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        momentum_decay: float = 0.004,
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)
        self.momentum_decay = _non_negative("momentum_decay", momentum_decay)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        # Your code here.
        raise NotImplementedError


def _non_negative(name: str, value: float) -> float:
    if not 0 <= value < np.inf:
        raise ValueError(f"{name} must be finite and at least 0, got {value}")
    return float(value)


def _positive(name: str, value: float) -> float:
    if not 0 < value < np.inf:
        raise ValueError(f"{name} must be finite and above 0, got {value}")
    return float(value)


def _decay_rate(name: str, value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, got {value}")
    return float(value)


def _betas(betas: tuple[float, float]) -> tuple[float, float]:
    if np.shape(betas) != (2,):
        raise ValueError(f"betas must be a pair (beta1, beta2), got {betas}")
    return _decay_rate("beta1", betas[0]), _decay_rate("beta2", betas[1])
