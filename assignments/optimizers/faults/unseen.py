"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


class Ema:
    """Exponential moving average that starts at zero."""

    def __init__(self, shape, keep):
        self.keep = keep
        self.avg = np.zeros(shape)
        self.count = 0

    def push(self, sample):
        self.count += 1
        self.avg *= self.keep
        self.avg += (1 - self.keep) * sample

    def debiased(self):
        weight = 1 - self.keep**self.count
        return self.avg / weight


def precondition(direction, squares, eps):
    return direction / (np.sqrt(squares) + eps)


class Nesterov(Optimizer):
    """Momentum that looks ahead: it steps along the velocity that it expects to have next."""

    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        st = {"vel": np.zeros(shape)}

        def step(w, dw):
            prev = st["vel"]
            vel = self.momentum * prev + dw
            st["vel"] = vel
            ahead = dw + self.momentum * vel
            return w - self.lr * ahead

        return step


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        history = np.zeros(shape)

        def step(w, dw):
            nonlocal history
            history = history + dw * dw
            return w - self.lr * precondition(dw, history, self.eps)

        return step


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        power = Ema(shape, keep=self.alpha)

        def step(w, dw):
            power.push(dw**2)
            delta = precondition(dw, power.avg, self.eps)
            return w - self.lr * delta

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
        first = Ema(shape, keep=self.beta1)
        second = Ema(shape, keep=self.beta2)

        def step(w, dw):
            first.push(dw)
            second.push(dw**2)
            delta = precondition(first.debiased(), second.debiased(), self.eps)
            return w - self.lr * delta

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
        first, second = (Ema(shape, b) for b in (self.beta1, self.beta2))

        def step(w, dw):
            first.push(dw)
            second.push(dw**2)
            delta = precondition(first.debiased(), second.debiased(), self.eps)
            shrink = 1 - self.lr * self.weight_decay
            w = w * shrink
            return w - self.lr * delta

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
        first, second = Ema(shape, self.beta1), Ema(shape, self.beta2)
        products = [1.0]

        def mu_at(t):
            warmup = 0.96 ** (t * self.momentum_decay)
            return self.beta1 * (1 - warmup / 2)

        def step(w, dw):
            first.push(dw)
            second.push(dw**2)
            mu, mu_next = mu_at(first.count), mu_at(first.count + 1)
            products.append(products[-1] * mu)
            pi = products[-1]
            blend = (
                mu_next * first.avg / (1 - pi * mu_next)
                + (1 - mu) * dw / (1 - pi)
            )
            return w - self.lr * precondition(blend, second.debiased(), self.eps)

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
