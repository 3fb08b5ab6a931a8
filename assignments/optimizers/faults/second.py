"""A synthetic right solution to optimizers, written from the handout alone."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


class Nesterov(Optimizer):
    """Momentum that looks ahead: it steps along the velocity that it expects to have next."""

    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        box = [0.0]

        def step(w, dw):
            box[0] = dw + box[0] * self.momentum
            return w - self.lr * dw - self.lr * self.momentum * box[0]

        return step


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        history = []

        def step(w, dw):
            history.append(dw * dw)
            root = np.sqrt(sum(history))
            return w - dw * (self.lr / (self.eps + root))

        return step


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        sq = np.zeros(shape)

        def step(w, dw, sq=sq):
            sq *= self.alpha
            sq += (1.0 - self.alpha) * dw**2
            scaled = dw / (sq**0.5 + self.eps)
            return w - self.lr * scaled

        return step


class Moments:
    """Both running averages of one parameter."""

    def __init__(self, shape):
        self.first = np.zeros(shape)
        self.second = np.zeros(shape)
        self.count = 0

    def push(self, grad, b1, b2):
        self.count += 1
        self.first += (1 - b1) * (grad - self.first)
        self.second += (1 - b2) * (grad * grad - self.second)

    def corrected(self, b1, b2):
        c1 = 1 - pow(b1, self.count)
        c2 = 1 - pow(b2, self.count)
        return self.first / c1, self.second / c2


class Adam(Optimizer):
    """Momentum and RMSprop together, with both averages corrected for having started at zero."""

    def __init__(
        self, lr: float = 0.001, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        mom = Moments(shape)

        def step(w, dw):
            mom.push(dw, self.beta1, self.beta2)
            top, bottom = mom.corrected(self.beta1, self.beta2)
            return w - self.lr * top / (np.sqrt(bottom) + self.eps)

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
        exp_avg = exp_avg_sq = 0.0
        n_steps = 0

        def step(w, dw):
            nonlocal exp_avg, exp_avg_sq, n_steps
            n_steps = n_steps + 1
            rate = self.lr
            w = w * (1 - rate * self.weight_decay)
            exp_avg = exp_avg * self.beta1 + dw * (1 - self.beta1)
            exp_avg_sq = exp_avg_sq * self.beta2 + dw * dw * (1 - self.beta2)
            step_size = rate / (1 - self.beta1**n_steps)
            denom = np.sqrt(exp_avg_sq) / np.sqrt(1 - self.beta2**n_steps) + self.eps
            return w - step_size * exp_avg / denom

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
        def step(w, dw):
            step.t += 1
            b1, b2, psi = self.beta1, self.beta2, self.momentum_decay
            mu0 = b1 * (1 - 0.96 ** (psi * step.t) / 2)
            mu1 = b1 * (1 - 0.96 ** (psi * (step.t + 1)) / 2)
            step.pi = step.pi * mu0
            step.m = b1 * step.m + (1 - b1) * dw
            step.v = b2 * step.v + (1 - b2) * dw**2
            blend = (
                mu1 * step.m / (1 - step.pi * mu1)
                + (1 - mu0) * dw / (1 - step.pi)
            )
            spread = np.sqrt(step.v / (1 - b2**step.t))
            return w - self.lr * blend / (spread + self.eps)

        step.t, step.pi = 0, 1.0
        step.m, step.v = np.zeros(shape), np.zeros(shape)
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
