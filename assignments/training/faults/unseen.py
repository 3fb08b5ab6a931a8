"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer, Shape


rng = np.random.default_rng()


def lerp(lo, hi, f):
    return lo + (hi - lo) * f


def tri(s, h):
    lap, r = divmod(s, h)
    return 1 - r / h if lap % 2 else r / h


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
        x, n, k = inputs, len(inputs), self.momentum
        mu, v = (x.mean(0), x.var(0)) if self.is_training else (self.running_mean, self.running_var)
        if self.is_training:
            self.running_mean = lerp(self.running_mean, mu, k)
            self.running_var = lerp(self.running_var, v * n / (n - 1), k)
        self.inv = (v + self.eps) ** -0.5
        self.z = (x - mu) * self.inv
        return self.z * self.gamma + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d) to the input gradient (n, d), and set gamma_grad and beta_grad (d,)."""
        g, z = grad_outputs, self.z
        self.gamma_grad, self.beta_grad = np.einsum("nd,nd->d", g, z), g.sum(0)
        dz = g * self.gamma
        return (dz - dz.mean(0) - z * (dz * z).mean(0)) * self.inv


def one_hot(labels: Array, num_classes: int) -> Array:
    """Turn integer labels (n,) into rows (n, num_classes) of zeros with a single one.

    A label that is not one of 0, ..., num_classes - 1 raises a ValueError.
    """
    labels = np.asarray(labels)
    if labels.ndim != 1 or not np.issubdtype(labels.dtype, np.integer):
        raise ValueError(f"labels must be integers (n,), not {labels.dtype} {labels.shape}")
    _require_count(num_classes=num_classes)
    if bad := [c for c in labels if not 0 <= c < num_classes]:
        raise ValueError(f"bad label {bad[0]}")
    return (labels[:, None] == np.arange(num_classes)).astype(float)


def standardize(x: Array, x_train: Array) -> Array:
    """Shift and scale each feature of x (n, ...) by its statistics in x_train (m, ...).

    A feature that is constant in x_train is shifted but not scaled.
    """
    if x.shape[1:] != x_train.shape[1:]:
        raise ValueError(f"x has samples of shape {x.shape[1:]}, x_train of {x_train.shape[1:]}")
    if len(x_train) == 0:
        raise ValueError("x_train has no samples to take statistics from")
    ref = x_train.astype(float)
    flat = np.ptp(ref, axis=0) == 0
    mu, sd = ref.mean(0), ref.std(0)
    return (x - mu) / np.where(flat, 1, sd)


def batches(
    x: Array, y: Array, batch_size: int, shuffle: bool = True
) -> Iterator[tuple[Array, Array]]:
    """Cut one epoch of samples x (n, ...) and targets y (n, ...) into pairs (x_batch, y_batch).

    Every batch holds batch_size samples, except that the last holds what is left.
    """
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} samples, but y has {len(y)}")
    _require_count(batch_size=batch_size)
    n = len(x)
    ix = rng.permutation(n) if shuffle else np.arange(n)
    cuts = range(batch_size, n, batch_size)
    return [(x[j], y[j]) for j in np.split(ix, cuts)]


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
    fi, _ = fans(shape)
    return rng.standard_normal(shape) * (2 / fi) ** 0.5


def he_uniform(shape: Shape) -> Array:
    """Draw uniform weights of the given shape, with mean 0 and variance 2 / fan_in."""
    a = (6 / fans(shape)[0]) ** 0.5
    return a * (2 * rng.random(shape) - 1)


def glorot_normal(shape: Shape) -> Array:
    """Draw normal weights of the given shape, with mean 0 and variance 2 / (fan_in + fan_out)."""
    return rng.normal(0, (2 / sum(fans(shape))) ** 0.5, shape)


def glorot_uniform(shape: Shape) -> Array:
    """Draw uniform weights of the given shape, with mean 0 and variance 2 / (fan_in + fan_out)."""
    a = (6 / sum(fans(shape))) ** 0.5
    return rng.uniform(-a, a, shape)


class ExponentialDecay:
    """A learning rate that starts at lr and falls smoothly, by half in every half_life steps."""

    def __init__(self, lr: float, half_life: float) -> None:
        _require_positive(lr=lr, half_life=half_life)
        self.lr = lr
        self.half_life = half_life

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        lr = self.lr * 0.5 ** (step / self.half_life)
        return lr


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
        k, p, T = 0, step, self.period
        while p >= T:
            k, p, T = k + 1, p - T, T * self.growth
        if self.cycles and k >= self.cycles:
            return self.min_lr
        if k and not p and self.on_restart is not None:
            self.on_restart(k)
        w = (1 + math.cos(math.pi * p / T)) / 2
        return lerp(self.min_lr, self.max_lr, w * self.decay**k)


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
        return lerp(self.min_lr, self.max_lr, tri(step, self.half_period))


class SineCLR(CyclicalSchedule):
    """A cyclical learning rate made of arches: it lingers at max_lr and bounces off min_lr."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        t = tri(step, self.half_period)
        return lerp(self.min_lr, self.max_lr, math.sin(math.pi * t / 2))


class WaveCLR(CyclicalSchedule):
    """A cyclical learning rate without corners: it lingers at both min_lr and max_lr."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        t = tri(step, self.half_period)
        return lerp(self.min_lr, self.max_lr, (1 - math.cos(math.pi * t)) / 2)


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
