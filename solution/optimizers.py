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
        ### BEGIN SOLUTION
        velocity: Array | float = 0.0

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal velocity
            velocity = self.momentum * velocity + gradient
            return parameter - self.lr * (gradient + self.momentum * velocity)

        return updater
        ### END SOLUTION


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        ### BEGIN SOLUTION
        sum_of_squares: Array | float = 0.0

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal sum_of_squares
            sum_of_squares = sum_of_squares + gradient**2
            return parameter - self.lr * gradient / (np.sqrt(sum_of_squares) + self.eps)

        return updater
        ### END SOLUTION


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        ### BEGIN SOLUTION
        mean_square: Array | float = 0.0

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal mean_square
            mean_square = self.alpha * mean_square + (1 - self.alpha) * gradient**2
            return parameter - self.lr * gradient / (np.sqrt(mean_square) + self.eps)

        return updater
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        step = 0
        mean: Array | float = 0.0
        mean_square: Array | float = 0.0

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal step, mean, mean_square
            step += 1
            mean = self.beta1 * mean + (1 - self.beta1) * gradient
            mean_square = self.beta2 * mean_square + (1 - self.beta2) * gradient**2
            direction = mean / (1 - self.beta1**step)
            scale = np.sqrt(mean_square / (1 - self.beta2**step))
            return parameter - self.lr * direction / (scale + self.eps)

        return updater
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        step = 0
        mean: Array | float = 0.0
        mean_square: Array | float = 0.0

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal step, mean, mean_square
            step += 1
            mean = self.beta1 * mean + (1 - self.beta1) * gradient
            mean_square = self.beta2 * mean_square + (1 - self.beta2) * gradient**2
            direction = mean / (1 - self.beta1**step)
            scale = np.sqrt(mean_square / (1 - self.beta2**step))
            decayed = parameter * (1 - self.lr * self.weight_decay)
            return decayed - self.lr * direction / (scale + self.eps)

        return updater
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        step = 0
        momentum_product = 1.0
        mean: Array | float = 0.0
        mean_square: Array | float = 0.0

        def momentum_at(step: int) -> float:
            return self.beta1 * (1 - 0.5 * 0.96 ** (step * self.momentum_decay))

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal step, momentum_product, mean, mean_square
            step += 1
            momentum, next_momentum = momentum_at(step), momentum_at(step + 1)
            momentum_product *= momentum
            mean = self.beta1 * mean + (1 - self.beta1) * gradient
            mean_square = self.beta2 * mean_square + (1 - self.beta2) * gradient**2
            ahead = next_momentum * mean / (1 - momentum_product * next_momentum)
            now = (1 - momentum) * gradient / (1 - momentum_product)
            scale = np.sqrt(mean_square / (1 - self.beta2**step))
            return parameter - self.lr * (ahead + now) / (scale + self.eps)

        return updater
        ### END SOLUTION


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
