"""A synthetic right solution to training, written from the handout alone."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer, Shape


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
        if self.is_training and len(inputs) < 2:
            raise ValueError("BatchNorm1D cannot train on a batch of one sample: it has no spread")
        if not self.is_training:
            z = (inputs - self.running_mean) / (self.running_var + self.eps) ** 0.5
            return self.beta + self.gamma * z
        avg = np.mean(inputs, 0)
        self.sd = (np.var(inputs, 0) + self.eps) ** 0.5
        self.z = (inputs - avg) / self.sd
        old = 1 - self.momentum
        new = self.momentum
        self.running_mean = old * self.running_mean + new * avg
        self.running_var = old * self.running_var + new * np.var(inputs, 0, ddof=1)
        return self.beta + self.gamma * self.z

    def backward_impl(self, grad_outputs: Array) -> Array:
        N = len(grad_outputs)
        dbeta = np.ones(N) @ grad_outputs
        dgamma = np.ones(N) @ (grad_outputs * self.z)
        self.beta_grad, self.gamma_grad = dbeta, dgamma
        return self.gamma / (N * self.sd) * (N * grad_outputs - dbeta - self.z * dgamma)


def one_hot(labels: Array, num_classes: int) -> Array:
    labels = np.asarray(labels)
    if labels.ndim != 1 or not np.issubdtype(labels.dtype, np.integer):
        raise ValueError(f"labels must be integers (n,), not {labels.dtype} {labels.shape}")
    _require_count(num_classes=num_classes)
    if np.any(labels < 0) or np.any(labels >= num_classes):
        raise ValueError("label out of range")
    return (labels[:, None] == np.arange(num_classes)).astype(float)


def standardize(x: Array, x_train: Array) -> Array:
    if x.shape[1:] != x_train.shape[1:]:
        raise ValueError(f"x has samples of shape {x.shape[1:]}, x_train of {x_train.shape[1:]}")
    if len(x_train) == 0:
        raise ValueError("x_train has no samples to take statistics from")
    centre, spread = np.mean(x_train, axis=0), np.std(x_train, axis=0)
    z = x - centre
    return z / np.where(spread < 1e-6, 1, spread)


def batches(
    x: Array, y: Array, batch_size: int, shuffle: bool = True
) -> Iterator[tuple[Array, Array]]:
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} samples, but y has {len(y)}")
    _require_count(batch_size=batch_size)
    n = len(x)
    ids = np.random.permutation(n) if shuffle else np.arange(n)
    how_many = math.ceil(n / batch_size)
    for b in range(how_many):
        take = ids[b * batch_size:(b + 1) * batch_size]
        yield x[take], y[take]


def fans(shape: Shape) -> tuple[int, int]:
    if len(shape) < 2 or min(shape) < 1:
        raise ValueError(f"weights need two or more axes, none of them empty, not {shape}")
    if len(shape) == 2:
        return shape[0], shape[1]
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def he_normal(shape: Shape) -> Array:
    return np.random.standard_normal(shape) * (2 / fans(shape)[0]) ** 0.5


def he_uniform(shape: Shape) -> Array:
    a = np.sqrt(3 * 2 / fans(shape)[0])
    return a * (2 * np.random.random(shape) - 1)


def glorot_normal(shape: Shape) -> Array:
    variance = 2 / sum(fans(shape))
    return np.random.default_rng().normal(scale=np.sqrt(variance), size=shape)


def glorot_uniform(shape: Shape) -> Array:
    n_in, n_out = fans(shape)
    a = np.sqrt(6.0 / (n_in + n_out))
    return np.random.uniform(low=-a, high=a, size=shape)


class ExponentialDecay:
    """A learning rate that starts at lr and falls smoothly, by half in every half_life steps."""

    def __init__(self, lr: float, half_life: float) -> None:
        _require_positive(lr=lr, half_life=half_life)
        self.lr = lr
        self.half_life = half_life

    def __call__(self, step: int) -> float:
        return self.lr * math.exp(-math.log(2) * step / self.half_life)


class SGDR:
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
        cycle, begins, ends = self._locate(step)
        finished = self.cycles is not None and cycle >= self.cycles
        if finished:
            return self.min_lr
        if self.on_restart and cycle and step == begins:
            self.on_restart(cycle)
        progress = (step - begins) / (ends - begins)
        peak = self.min_lr + self.decay**cycle * (self.max_lr - self.min_lr)
        return self.min_lr + (peak - self.min_lr) * math.cos(progress * math.pi / 2) ** 2

    def _locate(self, step):
        cycle, begins = 0, 0
        while True:
            ends = begins + self.period * self.growth**cycle
            if step < ends:
                return cycle, begins, ends
            cycle, begins = cycle + 1, ends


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
        H = self.half_period
        away = abs(step % (2 * H) - H) / H
        return self.max_lr - away * (self.max_lr - self.min_lr)


class SineCLR(CyclicalSchedule):
    """A cyclical learning rate made of arches: it lingers at max_lr and bounces off min_lr."""

    def __call__(self, step: int) -> float:
        lo, hi = self.min_lr, self.max_lr
        return lo + (hi - lo) * abs(math.sin(step * math.pi / (2 * self.half_period)))


class WaveCLR(CyclicalSchedule):
    """A cyclical learning rate without corners: it lingers at both min_lr and max_lr."""

    def __call__(self, step: int) -> float:
        middle = (self.max_lr + self.min_lr) / 2
        swing = (self.max_lr - self.min_lr) / 2
        return middle - swing * np.cos(np.pi * step / self.half_period)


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
