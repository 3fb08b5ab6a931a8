"""A synthetic right solution to optimizers, written from the handout alone."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


class Nesterov(Optimizer):
    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        v = np.zeros(shape)

        def updater(p, g):
            nonlocal v
            v = self.momentum * v + g
            lookahead = g + self.momentum * v
            return p - self.lr * lookahead

        return updater


class Adagrad(Optimizer):
    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        total = np.zeros(shape)

        def updater(p, g):
            total[...] += g**2
            return p - self.lr * g / (np.sqrt(total) + self.eps)

        return updater


class RMSprop(Optimizer):
    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        state = {"avg": np.zeros(shape)}

        def updater(p, g):
            avg = self.alpha * state["avg"] + (1 - self.alpha) * g * g
            state["avg"] = avg
            denom = np.sqrt(avg) + self.eps
            return p - self.lr * g / denom

        return updater


class Adam(Optimizer):
    def __init__(
        self, lr: float = 0.001, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        m = np.zeros(shape)
        v = np.zeros(shape)
        t = 0

        def updater(p, g):
            nonlocal m, v, t
            t += 1
            m = self.beta1 * m + (1 - self.beta1) * g
            v = self.beta2 * v + (1 - self.beta2) * g**2
            # bias correction
            m_hat = m / (1 - self.beta1**t)
            v_hat = v / (1 - self.beta2**t)
            update = m_hat / (np.sqrt(v_hat) + self.eps)
            return p - self.lr * update

        return updater


class AdamW(Optimizer):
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
        s = dict(m=np.zeros(shape), v=np.zeros(shape), t=0)

        def updater(p, g):
            b1, b2 = self.beta1, self.beta2
            s["t"] += 1
            s["m"] = b1 * s["m"] + (1 - b1) * g
            s["v"] = b2 * s["v"] + (1 - b2) * np.square(g)
            m_hat = s["m"] / (1 - b1 ** s["t"])
            v_hat = s["v"] / (1 - b2 ** s["t"])
            decayed = p - self.lr * self.weight_decay * p
            return decayed - self.lr * m_hat / (np.sqrt(v_hat) + self.eps)

        return updater


class Nadam(Optimizer):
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
        m, v = np.zeros(shape), np.zeros(shape)
        t, prod = 0, 1.0

        def mu(step):
            return self.beta1 * (1 - 0.5 * 0.96 ** (step * self.momentum_decay))

        def updater(p, g):
            nonlocal m, v, t, prod
            t += 1
            mu_now = mu(t)
            mu_next = mu(t + 1)
            prod *= mu_now
            prod_next = prod * mu_next
            m = self.beta1 * m + (1 - self.beta1) * g
            v = self.beta2 * v + (1 - self.beta2) * g**2
            v_hat = v / (1 - self.beta2**t)
            m_hat = mu_next * m / (1 - prod_next)
            m_hat += (1 - mu_now) * g / (1 - prod)
            return p - self.lr * m_hat / (np.sqrt(v_hat) + self.eps)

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
