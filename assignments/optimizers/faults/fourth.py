"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


def ema(avg, new, keep):
    return keep * avg + (1 - keep) * new


def scaled(direction, squares, eps):
    return direction / (np.sqrt(squares) + eps)


class Moments:
    """The two averages of Adam, and the step number."""

    def __init__(self, shape, betas):
        self.betas = betas
        self.avgs = [np.zeros(shape) for _ in betas]
        self.t = 0

    def push(self, g):
        self.t += 1
        for i, beta in enumerate(self.betas):
            self.avgs[i] *= beta
            self.avgs[i] += (1 - beta) * g ** (i + 1)

    def unbiased(self):
        return [avg / (1 - beta**self.t) for avg, beta in zip(self.avgs, self.betas)]


class Nesterov(Optimizer):
    """Momentum that looks ahead: it steps along the velocity that it expects to have next."""

    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        v = np.zeros(shape)

        def step(p, g):
            nonlocal v
            v = self.momentum * v + g
            ahead = g + self.momentum * v
            return p - self.lr * ahead

        return step


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        state = {"sum": np.zeros(shape)}

        def step(p, g):
            state["sum"] = state["sum"] + np.square(g)
            return p - self.lr * scaled(g, state["sum"], self.eps)

        return step


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        box = [np.zeros(shape)]
        alpha, eps = self.alpha, self.eps

        def step(p, g):
            box[0] = ema(box[0], g * g, alpha)
            delta = self.lr * scaled(g, box[0], eps)
            return p - delta

        return step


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
        moments = Moments(shape, (self.beta1, self.beta2))

        def step(p, g):
            moments.push(g)
            m_hat, v_hat = moments.unbiased()
            return p - self.lr * scaled(m_hat, v_hat, self.eps)

        return step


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
        moments = Moments(shape, (self.beta1, self.beta2))

        def step(p, g):
            moments.push(g)
            u = scaled(*moments.unbiased(), self.eps)
            shrunk = p * (1 - self.lr * self.weight_decay)
            return shrunk - self.lr * u

        return step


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
        moments = Moments(shape, (self.beta1, self.beta2))
        product = 1.0

        def warm(t):
            return self.beta1 * (1 - 0.5 * 0.96 ** (t * self.momentum_decay))

        def step(p, g):
            nonlocal product
            moments.push(g)
            mu, mu_next = [warm(moments.t + k) for k in (0, 1)]
            product *= mu
            m, v_hat = moments.avgs[0], moments.unbiased()[1]
            m_hat = (
                mu_next * m / (1 - product * mu_next)
                + (1 - mu) * g / (1 - product)
            )
            return p - self.lr * scaled(m_hat, v_hat, self.eps)

        return step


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
