"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


def stateful(transition, initial):
    """Turn a pure (state, p, g) -> (state, p) into an updater."""
    state = initial

    def updater(p, g):
        nonlocal state
        state, result = transition(state, p, g)
        return result

    return updater


def ema(decay):
    return lambda old, new: decay * old + (1 - decay) * new


def over_root(eps):
    return lambda top, square: top / (np.sqrt(square) + eps)


def debias(average, beta, t):
    return average / (1 - beta**t)


def no_moments(shape):
    return 0, np.zeros(shape), np.zeros(shape)


def advance(opt, moments, g):
    t, m, v = moments
    return (
        t + 1,
        ema(opt.beta1)(m, g),
        ema(opt.beta2)(v, g**2),
    )


def adam_direction(opt, moments):
    t, m, v = moments
    m_hat, v_hat = map(debias, (m, v), (opt.beta1, opt.beta2), (t, t))
    return over_root(opt.eps)(m_hat, v_hat)


class Nesterov(Optimizer):
    """Momentum that looks ahead: it steps along the velocity that it expects to have next."""

    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        push = lambda v, g: self.momentum * v + g

        def transition(v, p, g):
            v_next = push(v, g)
            return v_next, p - self.lr * push(v_next, g)

        return stateful(transition, np.zeros(shape))


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        def transition(s, p, g):
            s_next = s + g**2
            return s_next, p - self.lr * over_root(self.eps)(g, s_next)

        return stateful(transition, np.zeros(shape))


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        smooth, rescale = ema(self.alpha), over_root(self.eps)

        def transition(v, p, g):
            v_next = smooth(v, np.square(g))
            return v_next, p - self.lr * rescale(g, v_next)

        return stateful(transition, np.zeros(shape))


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
        def transition(moments, p, g):
            updated = advance(self, moments, g)
            return updated, p - self.lr * adam_direction(self, updated)

        return stateful(transition, no_moments(shape))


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
        shrink = lambda p: p * (1 - self.lr * self.weight_decay)

        def transition(moments, p, g):
            updated = advance(self, moments, g)
            return updated, shrink(p) - self.lr * adam_direction(self, updated)

        return stateful(transition, no_moments(shape))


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
        mu = lambda t: self.beta1 * (1 - 0.5 * 0.96 ** (t * self.momentum_decay))

        def transition(state, p, g):
            moments, product = state
            t, m, v = advance(self, moments, g)
            now, ahead = map(mu, (t, t + 1))
            product_now = product * now
            m_hat = sum((
                ahead * m / (1 - product_now * ahead),
                (1 - now) * g / (1 - product_now),
            ))
            direction = over_root(self.eps)(m_hat, debias(v, self.beta2, t))
            return ((t, m, v), product_now), p - self.lr * direction

        return stateful(transition, (no_moments(shape), 1.0))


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
