"""A synthetic right solution to training, written from the handout alone."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from interface import Array, Layer, Optimizer, Shape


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
        n = inputs.shape[0]
        if self.is_training:
            mu = inputs.mean(axis=0)
            centered = inputs - mu
            var = (centered**2).mean(axis=0)
            unbiased = var * n / (n - 1)
            self.running_mean = (1 - self.momentum) * self.running_mean + self.momentum * mu
            self.running_var = (1 - self.momentum) * self.running_var + self.momentum * unbiased
        else:
            centered = inputs - self.running_mean
            var = self.running_var
        inv_std = 1.0 / np.sqrt(var + self.eps)
        normed = centered * inv_std
        self.saved = {"normed": normed, "inv_std": inv_std}
        return normed * self.gamma + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        normed = self.saved["normed"]
        self.gamma_grad = np.einsum("nd,nd->d", grad_outputs, normed)
        self.beta_grad = grad_outputs.sum(axis=0)
        h = grad_outputs * self.gamma
        through_mean = h.mean(axis=0)
        through_var = normed * (h * normed).mean(axis=0)
        return (h - through_mean - through_var) * self.saved["inv_std"]


def one_hot(labels: Array, num_classes: int) -> Array:
    labels = np.asarray(labels)
    if labels.ndim != 1 or not np.issubdtype(labels.dtype, np.integer):
        raise ValueError(f"labels must be integers (n,), not {labels.dtype} {labels.shape}")
    _require_count(num_classes=num_classes)
    for label in labels:
        if label < 0 or label >= num_classes:
            raise ValueError(f"bad label {label}")
    table = np.zeros((len(labels), num_classes))
    for row, label in enumerate(labels):
        table[row, label] = 1
    return table


def standardize(x: Array, x_train: Array) -> Array:
    if x.shape[1:] != x_train.shape[1:]:
        raise ValueError(f"x has samples of shape {x.shape[1:]}, x_train of {x_train.shape[1:]}")
    if len(x_train) == 0:
        raise ValueError("x_train has no samples to take statistics from")
    train = x_train.astype(float)
    mean = train.mean(axis=0)
    std = train.std(axis=0)
    constant = train.max(axis=0) == train.min(axis=0)
    std = np.where(constant, 1.0, std)
    return (x - mean) / std


def batches(
    x: Array, y: Array, batch_size: int, shuffle: bool = True
) -> Iterator[tuple[Array, Array]]:
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} samples, but y has {len(y)}")
    _require_count(batch_size=batch_size)
    order = np.arange(len(x))
    if shuffle:
        np.random.shuffle(order)
    result = []
    for start in range(0, len(x), batch_size):
        chosen = order[start:start + batch_size]
        result.append((x[chosen], y[chosen]))
    return result


def fans(shape: Shape) -> tuple[int, int]:
    if len(shape) < 2 or min(shape) < 1:
        raise ValueError(f"weights need two or more axes, none of them empty, not {shape}")
    if len(shape) == 2:
        return shape[0], shape[1]
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def he_normal(shape: Shape) -> Array:
    fan_in, fan_out = fans(shape)
    std = math.sqrt(2 / fan_in)
    return np.random.normal(0, std, size=shape)


def he_uniform(shape: Shape) -> Array:
    fan_in, fan_out = fans(shape)
    limit = math.sqrt(6 / fan_in)
    return np.random.uniform(-limit, limit, size=shape)


def glorot_normal(shape: Shape) -> Array:
    fan_in, fan_out = fans(shape)
    std = math.sqrt(2 / (fan_in + fan_out))
    return std * np.random.randn(*shape)


def glorot_uniform(shape: Shape) -> Array:
    fan_in, fan_out = fans(shape)
    limit = math.sqrt(6 / (fan_in + fan_out))
    return np.random.uniform(-limit, limit, size=shape)


class ExponentialDecay:
    def __init__(self, lr: float, half_life: float) -> None:
        _require_positive(lr=lr, half_life=half_life)
        self.lr = lr
        self.half_life = half_life

    def __call__(self, step: int) -> float:
        halvings = step / self.half_life
        return self.lr * 0.5**halvings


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
        k = 0
        length = self.period
        pos = step
        while pos >= length:
            pos -= length
            length *= self.growth
            k += 1
        if self.cycles is not None and k >= self.cycles:
            return self.min_lr
        if pos == 0 and k > 0 and self.on_restart is not None:
            self.on_restart(k)
        height = (self.max_lr - self.min_lr) * self.decay**k
        wave = (1 + math.cos(math.pi * pos / length)) / 2
        return self.min_lr + height * wave


class CyclicalSchedule:
    def __init__(self, min_lr: float, max_lr: float, half_period: int) -> None:
        _require_range(min_lr, max_lr)
        _require_count(half_period=half_period)
        self.min_lr = min_lr
        self.max_lr = max_lr
        self.half_period = half_period


def triangle(step, half):
    r = step % (2 * half)
    if r <= half:
        return r / half
    return 2 - r / half


class TriangularCLR(CyclicalSchedule):
    def __call__(self, step: int) -> float:
        t = triangle(step, self.half_period)
        return self.min_lr + (self.max_lr - self.min_lr) * t


class SineCLR(CyclicalSchedule):
    def __call__(self, step: int) -> float:
        t = triangle(step, self.half_period)
        arch = math.sin(math.pi * t / 2)
        return self.min_lr + (self.max_lr - self.min_lr) * arch


class WaveCLR(CyclicalSchedule):
    def __call__(self, step: int) -> float:
        t = triangle(step, self.half_period)
        wave = (1 - math.cos(math.pi * t)) / 2
        return self.min_lr + (self.max_lr - self.min_lr) * wave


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
