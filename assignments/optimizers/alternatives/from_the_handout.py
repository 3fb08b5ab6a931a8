"""A synthetic solution, written from the handout alone."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


class Nesterov(Optimizer):
    """Momentum that looks ahead: it steps along the velocity that it expects to have next."""

    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        v = np.zeros(shape)

        def updater(p: Array, g: Array) -> Array:
            v[...] = self.momentum * v + g
            return p - self.lr * (g + self.momentum * v)

        return updater


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        s = np.zeros(shape)

        def updater(p: Array, g: Array) -> Array:
            s[...] += g * g
            return p - self.lr * g / (np.sqrt(s) + self.eps)

        return updater


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        v = np.zeros(shape)

        def updater(p: Array, g: Array) -> Array:
            v[...] = self.alpha * v + (1 - self.alpha) * g * g
            return p - self.lr * g / (np.sqrt(v) + self.eps)

        return updater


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
        moments = _Moments(self.beta1, self.beta2, self.eps)

        def updater(p: Array, g: Array) -> Array:
            moments.observe(g)
            return p - self.lr * moments.direction()

        return updater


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
        moments = _Moments(self.beta1, self.beta2, self.eps)

        def updater(p: Array, g: Array) -> Array:
            moments.observe(g)
            return p * (1 - self.lr * self.weight_decay) - self.lr * moments.direction()

        return updater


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
        moments = _Moments(self.beta1, self.beta2, self.eps)
        product = 1.0

        def mu(t: int) -> float:
            return self.beta1 * (1 - 0.5 * 0.96 ** (t * self.momentum_decay))

        def updater(p: Array, g: Array) -> Array:
            nonlocal product
            moments.observe(g)
            now, ahead = mu(moments.t), mu(moments.t + 1)
            product *= now
            m_hat = ahead * moments.m / (1 - product * ahead) + (1 - now) * g / (1 - product)
            return p - self.lr * m_hat / moments.denominator()

        return updater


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


class _Moments:
    """The running averages of one parameter's gradient and of its square."""

    def __init__(self, beta1: float, beta2: float, eps: float) -> None:
        self.beta1, self.beta2, self.eps = beta1, beta2, eps
        self.t, self.m, self.v = 0, 0.0, 0.0

    def observe(self, g: Array) -> None:
        self.t += 1
        self.m = self.beta1 * self.m + (1 - self.beta1) * g
        self.v = self.beta2 * self.v + (1 - self.beta2) * g * g

    def denominator(self) -> Array:
        return np.sqrt(self.v / (1 - self.beta2**self.t)) + self.eps

    def direction(self) -> Array:
        return self.m / (1 - self.beta1**self.t) / self.denominator()
