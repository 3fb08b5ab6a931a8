"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


class Moments:
    def __init__(self, shape):
        self.first = np.zeros(shape)
        self.second = np.zeros(shape)
        self.count = 0

    def absorb(self, g, b1, b2):
        self.count += 1
        self.first *= b1
        self.first += (1 - b1) * g
        self.second *= b2
        self.second += (1 - b2) * g * g


class Nesterov(Optimizer):
    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        box = {"v": np.zeros(shape)}

        def step(p, g):
            box["v"] = self.momentum * box["v"] + g
            ahead = g + self.momentum * box["v"]
            return p - self.lr * ahead

        return step


class Adagrad(Optimizer):
    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        box = {"s": np.zeros(shape)}

        def step(p, g):
            box["s"] = box["s"] + g**2
            return p - self.lr * g / (np.sqrt(box["s"]) + self.eps)

        return step


class RMSprop(Optimizer):
    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        avg = np.zeros(shape)

        def step(p, g):
            nonlocal avg
            avg = self.alpha * avg + (1 - self.alpha) * g**2
            rms = np.sqrt(avg) + self.eps
            return p - self.lr * g / rms

        return step


class Adam(Optimizer):
    def __init__(
        self, lr: float = 0.001, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        st = Moments(shape)

        def step(p, g):
            # one Adam step
            st.absorb(g, self.beta1, self.beta2)
            m_hat = st.first / (1 - self.beta1**st.count)
            v_hat = st.second / (1 - self.beta2**st.count)
            return p - self.lr * m_hat / (np.sqrt(v_hat) + self.eps)

        return step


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
        st = Moments(shape)

        def step(p, g):
            shrunk = p * (1 - self.lr * self.weight_decay)
            st.absorb(g, self.beta1, self.beta2)
            c1, c2 = 1 - self.beta1**st.count, 1 - self.beta2**st.count
            return shrunk - self.lr * (st.first / c1) / (np.sqrt(st.second / c2) + self.eps)

        return step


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
        st = Moments(shape)
        st.pi = 1.0

        def mu(t):
            return self.beta1 * (1 - 0.5 * 0.96 ** (t * self.momentum_decay))

        def step(p, g):
            st.absorb(g, self.beta1, self.beta2)
            now, nxt = mu(st.count), mu(st.count + 1)
            st.pi *= now
            old_part = nxt * st.first / (1 - st.pi * nxt)
            new_part = (1 - now) * g / (1 - st.pi)
            root = np.sqrt(st.second / (1 - self.beta2**st.count))
            return p - self.lr * (old_part + new_part) / (root + self.eps)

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
