"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer, Shape


def E(X):
    """Empirical expectation over the samples."""
    return X.sum(axis=0) / len(X)


def N(v, shape):
    """I.i.d. normal variables of mean 0 and variance v."""
    return np.random.normal(0, math.sqrt(v), shape)


def U(v, shape):
    """I.i.d. uniform variables of mean 0 and variance v."""
    a = math.sqrt(3 * v)
    return np.random.uniform(-a, a, shape)


def convex(a, b, t):
    """The point of [a, b] with parameter t in [0, 1]."""
    return (1 - t) * a + t * b


def Lambda(s, H):
    """The tent function, extended with period 2H."""
    r = s % (2 * H)
    return 1 - abs(r / H - 1)


class BatchNorm1D(Layer):
    """Normalize each feature across the batch, then scale it by gamma and shift it by beta."""

    def __init__(self, momentum: float = 0.1, eps: float = 1e-5, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum must be between 0 and 1, not {momentum}")
        _require_positive(eps=eps)
        self.momentum = momentum
        self.eps = eps

    def build(self, optimizer: Optimizer, prev_layer: Layer | None = None) -> None:
        super().build(optimizer, prev_layer)
        shape = self.input_shape
        if len(shape) != 1:
            raise ValueError(f"BatchNorm1D takes samples of shape (d,), not {shape}")
        self.gamma, self.gamma_grad = self.add_parameter("gamma", shape, np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", shape, np.zeros)
        self.running_mean: Array = np.zeros_like(self.beta)
        self.running_var: Array = np.ones_like(self.gamma)

    def forward_impl(self, inputs: Array) -> Array:
        """Map (n, d) to (n, d). In training mode, also update the running statistics (d,)."""
        if self.is_training and len(inputs) < 2:
            raise ValueError("BatchNorm1D cannot train on a batch of one sample: it has no spread")
        x, n, m = inputs, len(inputs), self.momentum
        if self.is_training:
            mu = E(x)
            v = E((x - mu) ** 2)
            # Bessel: n v / (n - 1) is unbiased.
            s2 = n / (n - 1) * v
            self.running_mean = (1 - m) * self.running_mean + m * mu
            self.running_var = (1 - m) * self.running_var + m * s2
        else:
            mu, v = self.running_mean, self.running_var
        sigma = (v + self.eps) ** (1 / 2)
        z = (x - mu) / sigma
        self.memo = (z, sigma)
        return self.gamma * z + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d) to the input gradient (n, d), and set gamma_grad and beta_grad (d,)."""
        g = grad_outputs
        z, sigma = self.memo
        self.gamma_grad = np.einsum("ij,ij->j", g, z)
        self.beta_grad = np.einsum("ij->j", g)
        z_bar = self.gamma * g
        # Remove the components along 1 and along z.
        return (z_bar - E(z_bar) - z * E(z_bar * z)) / sigma


def one_hot(labels: Array, num_classes: int) -> Array:
    """Turn integer labels (n,) into rows (n, num_classes) of zeros with a single one.

    A label that is not one of 0, ..., num_classes - 1 raises a ValueError.
    """
    labels = np.asarray(labels)
    if labels.ndim != 1 or not np.issubdtype(labels.dtype, np.integer):
        raise ValueError(f"labels must be integers (n,), not {labels.dtype} {labels.shape}")
    _require_count(num_classes=num_classes)
    C = num_classes
    if not all(0 <= c < C for c in labels):
        raise ValueError(f"the labels must lie in [0, {C})")
    # y_ic = delta(labels_i, c)
    delta = np.equal.outer(labels, np.arange(C))
    return delta.astype(float)


def standardize(x: Array, x_train: Array) -> Array:
    """Shift and scale each feature of x (n, ...) by its statistics in x_train (m, ...).

    A feature that is constant in x_train is shifted but not scaled.
    """
    if x.shape[1:] != x_train.shape[1:]:
        raise ValueError(f"x has samples of shape {x.shape[1:]}, x_train of {x_train.shape[1:]}")
    if len(x_train) == 0:
        raise ValueError("x_train has no samples to take statistics from")
    X = x_train.astype(float)
    mu = E(X)
    sigma = np.sqrt(E((X - mu) ** 2))
    # A feature is constant iff sup = inf.
    degenerate = X.max(axis=0) == X.min(axis=0)
    return (x - mu) / np.where(degenerate, 1, sigma)


def batches(
    x: Array, y: Array, batch_size: int, shuffle: bool = True
) -> Iterator[tuple[Array, Array]]:
    """Cut one epoch of samples x (n, ...) and targets y (n, ...) into pairs (x_batch, y_batch).

    Every batch holds batch_size samples, except that the last holds what is left.
    """
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} samples, but y has {len(y)}")
    _require_count(batch_size=batch_size)
    n, b = len(x), batch_size
    tau = np.random.permutation(n) if shuffle else np.arange(n)  # tau in S_n
    K = math.ceil(n / b)
    J = [tau[k * b : (k + 1) * b] for k in range(K)]
    return [(x[J_k], y[J_k]) for J_k in J]


def fans(shape: Shape) -> tuple[int, int]:
    """The (fan_in, fan_out) of dense weights (in, out) or of kernels (out, in, kh, kw)."""
    if len(shape) < 2 or min(shape) < 1:
        raise ValueError(f"weights need two or more axes, none of them empty, not {shape}")
    if len(shape) == 2:
        return shape[0], shape[1]
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def he_normal(shape: Shape) -> Array:
    """Draw normal weights of the given shape, with mean 0 and variance 2 / fan_in."""
    p, q = fans(shape)
    return N(2 / p, shape)


def he_uniform(shape: Shape) -> Array:
    """Draw uniform weights of the given shape, with mean 0 and variance 2 / fan_in."""
    p, q = fans(shape)
    return U(2 / p, shape)


def glorot_normal(shape: Shape) -> Array:
    """Draw normal weights of the given shape, with mean 0 and variance 2 / (fan_in + fan_out)."""
    p, q = fans(shape)
    return N(2 / (p + q), shape)


def glorot_uniform(shape: Shape) -> Array:
    """Draw uniform weights of the given shape, with mean 0 and variance 2 / (fan_in + fan_out)."""
    p, q = fans(shape)
    return U(2 / (p + q), shape)


class ExponentialDecay:
    """A learning rate that starts at lr and falls smoothly, by half in every half_life steps."""

    def __init__(self, lr: float, half_life: float) -> None:
        _require_positive(lr=lr, half_life=half_life)
        self.lr = lr
        self.half_life = half_life

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        lam = math.log(2) / self.half_life
        return self.lr * math.exp(-lam * step)


class SGDR:
    """Cosine annealing with warm restarts (Loshchilov and Hutter, 2017).

    The first cycle falls from max_lr towards min_lr in `period` steps. Each later one is `growth`
    times as long as the one before, and `decay` times as high above min_lr. After `cycles` cycles,
    if that is given, the rate stays at min_lr.
    """

    def __init__(
        self,
        min_lr: float,
        max_lr: float,
        period: int,
        growth: int = 1,
        decay: float = 1.0,
        cycles: int | None = None,
        on_restart: Callable[[int], object] | None = None,
    ) -> None:
        _require_range(min_lr, max_lr)
        _require_count(period=period, growth=growth)
        if cycles is not None:
            _require_count(cycles=cycles)
        if not 0 < decay <= 1:
            raise ValueError(f"decay must be above 0 and at most 1, not {decay}")
        self.min_lr = min_lr
        self.max_lr = max_lr
        self.period = period
        self.growth = growth
        self.decay = decay
        self.cycles = cycles
        self.on_restart = on_restart

    def __call__(self, step: int) -> float:
        """The rate for this step. The first step of cycle 1, 2, ... calls on_restart(cycle)."""
        # Invariant: step = T_0 + ... + T_(k-1) + p, and T = T_k.
        k, p, T = 0, step, self.period
        while p >= T:
            p -= T
            T *= self.growth
            k += 1
        if self.cycles is not None and k >= self.cycles:
            return self.min_lr
        if self.on_restart is not None and p == 0 and k >= 1:
            self.on_restart(k)
        w = (1 + math.cos(math.pi * p / T)) / 2
        return convex(self.min_lr, self.max_lr, self.decay**k * w)


class CyclicalSchedule:
    """A rate that climbs from min_lr to max_lr in half_period steps, falls back and repeats."""

    def __init__(self, min_lr: float, max_lr: float, half_period: int) -> None:
        _require_range(min_lr, max_lr)
        _require_count(half_period=half_period)
        self.min_lr = min_lr
        self.max_lr = max_lr
        self.half_period = half_period


class TriangularCLR(CyclicalSchedule):
    """A cyclical learning rate that moves in straight lines (Smith, 2017)."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        t = Lambda(step, self.half_period)
        return convex(self.min_lr, self.max_lr, t)


class SineCLR(CyclicalSchedule):
    """A cyclical learning rate made of arches: it lingers at max_lr and bounces off min_lr."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        t = Lambda(step, self.half_period)
        phi = math.sin(math.pi * t / 2)
        return convex(self.min_lr, self.max_lr, phi)


class WaveCLR(CyclicalSchedule):
    """A cyclical learning rate without corners: it lingers at both min_lr and max_lr."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        t = Lambda(step, self.half_period)
        phi = (1 - math.cos(math.pi * t)) / 2
        return convex(self.min_lr, self.max_lr, phi)


def _require_positive(**arguments: float) -> None:
    for name, value in arguments.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")


def _require_count(**arguments: int) -> None:
    for name, value in arguments.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")


def _require_range(min_lr: float, max_lr: float) -> None:
    if not 0 <= min_lr <= max_lr:
        raise ValueError(f"the rates must satisfy 0 <= min_lr <= max_lr, not {min_lr} and {max_lr}")
