"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer, Shape


def tri(step, H):
    r = step % (2 * H)
    if r <= H:
        return r / H
    return 2 - r / H


class BatchNorm1D(Layer):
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
        N = inputs.shape[0]
        mean, var = self.running_mean, self.running_var
        if self.is_training:
            mean = inputs.sum(0) / N
            var = ((inputs - mean) ** 2).sum(0) / N
            self.running_mean += self.momentum * (mean - self.running_mean)
            self.running_var += self.momentum * (var * N / (N - 1) - self.running_var)
        sd = np.sqrt(var + self.eps)
        z = (inputs - mean) / sd
        self.cache = {"z": z, "sd": sd}
        return z * self.gamma + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        z = self.cache["z"]
        self.gamma_grad = (grad_outputs * z).sum(0)
        self.beta_grad = grad_outputs.sum(0)
        h = grad_outputs * self.gamma
        dx = h - h.mean(0)
        dx -= z * (h * z).mean(0)
        return dx / self.cache["sd"]


def one_hot(labels: Array, num_classes: int) -> Array:
    labels = np.asarray(labels)
    if labels.ndim != 1 or not np.issubdtype(labels.dtype, np.integer):
        raise ValueError(f"labels must be integers (n,), not {labels.dtype} {labels.shape}")
    _require_count(num_classes=num_classes)
    for lab in labels:
        if lab < 0 or lab >= num_classes:
            raise ValueError("bad label")
    return np.eye(num_classes)[labels]


def standardize(x: Array, x_train: Array) -> Array:
    if x.shape[1:] != x_train.shape[1:]:
        raise ValueError(f"x has samples of shape {x.shape[1:]}, x_train of {x_train.shape[1:]}")
    if len(x_train) == 0:
        raise ValueError("x_train has no samples to take statistics from")
    ref = x_train.astype(float)
    centre = ref.mean(axis=0)
    scale = ref.std(axis=0)
    scale = np.where(scale < 1e-7, 1.0, scale)
    return (x - centre) / scale


def batches(
    x: Array, y: Array, batch_size: int, shuffle: bool = True
) -> Iterator[tuple[Array, Array]]:
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} samples, but y has {len(y)}")
    _require_count(batch_size=batch_size)
    idx = np.arange(len(x))
    if shuffle:
        np.random.shuffle(idx)
    out = []
    for lo in range(0, len(x), batch_size):
        pick = idx[lo:lo + batch_size]
        out.append((x[pick], y[pick]))
    return out


def fans(shape: Shape) -> tuple[int, int]:
    if len(shape) < 2 or min(shape) < 1:
        raise ValueError(f"weights need two or more axes, none of them empty, not {shape}")
    if len(shape) == 2:
        return shape[0], shape[1]
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def he_normal(shape: Shape) -> Array:
    fi, fo = fans(shape)
    return np.random.normal(0, math.sqrt(2 / fi), shape)


def he_uniform(shape: Shape) -> Array:
    fi, fo = fans(shape)
    a = math.sqrt(6 / fi)
    return np.random.uniform(-a, a, shape)


def glorot_normal(shape: Shape) -> Array:
    return np.random.randn(*shape) * math.sqrt(2 / sum(fans(shape)))


def glorot_uniform(shape: Shape) -> Array:
    a = math.sqrt(6 / sum(fans(shape)))
    return (2 * np.random.rand(*shape) - 1) * a


class ExponentialDecay:
    def __init__(self, lr: float, half_life: float) -> None:
        _require_positive(lr=lr, half_life=half_life)
        self.lr = lr
        self.half_life = half_life

    def __call__(self, step: int) -> float:
        return self.lr * 0.5 ** (step / self.half_life)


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
        k, T, pos = 0, self.period, step
        while pos >= T:
            pos -= T
            T *= self.growth
            k += 1
        if self.cycles is not None and k >= self.cycles:
            return self.min_lr
        if self.on_restart is not None and pos == 0 and k > 0:
            self.on_restart(k)
        height = (self.max_lr - self.min_lr) * self.decay**k
        return self.min_lr + height * (1 + math.cos(math.pi * pos / T)) / 2


class CyclicalSchedule:
    def __init__(self, min_lr: float, max_lr: float, half_period: int) -> None:
        _require_range(min_lr, max_lr)
        _require_count(half_period=half_period)
        self.min_lr = min_lr
        self.max_lr = max_lr
        self.half_period = half_period


class TriangularCLR(CyclicalSchedule):
    def __call__(self, step: int) -> float:
        return self.min_lr + (self.max_lr - self.min_lr) * tri(step, self.half_period)


class SineCLR(CyclicalSchedule):
    def __call__(self, step: int) -> float:
        t = tri(step, self.half_period)
        return self.min_lr + (self.max_lr - self.min_lr) * math.sin(math.pi * t / 2)


class WaveCLR(CyclicalSchedule):
    def __call__(self, step: int) -> float:
        t = tri(step, self.half_period)
        return self.min_lr + (self.max_lr - self.min_lr) * (1 - math.cos(math.pi * t)) / 2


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
