"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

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
        """Map (n, d) to (n, d). In training mode, also update the running statistics (d,)."""
        if self.is_training and len(inputs) < 2:
            raise ValueError("BatchNorm1D cannot train on a batch of one sample: it has no spread")
        # Step 1: decide which statistics to use. This depends on the mode.
        if self.is_training:
            batch_size = inputs.shape[0]  # n in the handout
            # Axis 0 runs over the samples, so both of these have the shape (d,).
            mean = inputs.mean(axis=0)
            variance = ((inputs - mean) ** 2).mean(axis=0)

            # Step 2: move the running statistics towards those of this batch.
            unbiased_variance = variance * batch_size / (batch_size - 1)
            old_share = 1 - self.momentum
            self.running_mean = old_share * self.running_mean + self.momentum * mean
            self.running_var = (
                old_share * self.running_var  # what we knew before
                + self.momentum * unbiased_variance  # what this batch says
            )
        else:
            # In evaluation we only read the statistics.
            mean = self.running_mean
            variance = self.running_var

        # Step 3: normalize. Both results are saved, because backward needs them.
        self.deviation = np.sqrt(variance + self.eps)
        self.normalized = (inputs - mean) / self.deviation

        # Step 4: scale and shift.
        return self.gamma * self.normalized + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map (n, d) to the input gradient (n, d), and set gamma_grad and beta_grad (d,)."""
        # The parameters are shared by all samples, so we add over the batch.
        self.gamma_grad = np.sum(grad_outputs * self.normalized, axis=0)
        self.beta_grad = np.sum(grad_outputs, axis=0)

        # Go back through the scaling.
        grad_normalized = grad_outputs * self.gamma  # (n, d)

        # An input has three paths to the loss. These are the two indirect ones.
        through_mean = np.mean(grad_normalized, axis=0)
        through_variance = self.normalized * np.mean(grad_normalized * self.normalized, axis=0)

        # Put the three together.
        return (grad_normalized - through_mean - through_variance) / self.deviation


def one_hot(labels: Array, num_classes: int) -> Array:
    """Turn integer labels (n,) into rows (n, num_classes) of zeros with a single one.

    A label that is not one of 0, ..., num_classes - 1 raises a ValueError.
    """
    labels = np.asarray(labels)
    if labels.ndim != 1 or not np.issubdtype(labels.dtype, np.integer):
        raise ValueError(f"labels must be integers (n,), not {labels.dtype} {labels.shape}")
    _require_count(num_classes=num_classes)
    # First make sure that every label names a real class.
    is_invalid = (labels < 0) | (labels >= num_classes)
    if is_invalid.any():
        raise ValueError(f"labels must lie between 0 and {num_classes - 1}")

    # Start from all zeros, then switch on one entry in each row.
    encoded = np.zeros((len(labels), num_classes))
    encoded[np.arange(len(labels)), labels] = 1.0
    return encoded


def standardize(x: Array, x_train: Array) -> Array:
    """Shift and scale each feature of x (n, ...) by its statistics in x_train (m, ...).

    A feature that is constant in x_train is shifted but not scaled.
    """
    if x.shape[1:] != x_train.shape[1:]:
        raise ValueError(f"x has samples of shape {x.shape[1:]}, x_train of {x_train.shape[1:]}")
    if len(x_train) == 0:
        raise ValueError("x_train has no samples to take statistics from")
    # Pixels may be integers, so convert to be safe. (This makes a copy.)
    reference = x_train.astype(np.float64)

    # One mean and one deviation for each feature.
    feature_mean = reference.mean(axis=0)
    feature_std = reference.std(axis=0)

    # NOTE: a constant feature must not be scaled, so it is divided by 1.
    is_constant = reference.max(axis=0) == reference.min(axis=0)
    divisor = np.where(is_constant, 1.0, feature_std)

    return (x - feature_mean) / divisor


def batches(
    x: Array, y: Array, batch_size: int, shuffle: bool = True
) -> Iterator[tuple[Array, Array]]:
    """Cut one epoch of samples x (n, ...) and targets y (n, ...) into pairs (x_batch, y_batch).

    Every batch holds batch_size samples, except that the last holds what is left.
    """
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} samples, but y has {len(y)}")
    _require_count(batch_size=batch_size)
    sample_count = len(x)

    # ONE order for both arrays, so that samples stay with their targets.
    order = np.arange(sample_count)
    if shuffle:
        np.random.shuffle(order)

    pairs = []
    for start in range(0, sample_count, batch_size):
        # Slicing past the end is fine: it just gives what is left.
        chosen = order[start : start + batch_size]
        x_batch = x[chosen]
        y_batch = y[chosen]
        pairs.append((x_batch, y_batch))
    return pairs


def fans(shape: Shape) -> tuple[int, int]:
    """The (fan_in, fan_out) of dense weights (in, out) or of kernels (out, in, kh, kw)."""
    if len(shape) < 2 or min(shape) < 1:
        raise ValueError(f"weights need two or more axes, none of them empty, not {shape}")
    if len(shape) == 2:
        return shape[0], shape[1]
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def _uniform_with_variance(variance: float, shape: Shape) -> Array:
    """Draw from U(-a, a), where a is chosen to give this variance."""
    # The variance of U(-a, a) is a^2 / 3. Solve that for a.
    bound = math.sqrt(3 * variance)
    return np.random.uniform(-bound, bound, size=shape)


def he_normal(shape: Shape) -> Array:
    """Draw normal weights of the given shape, with mean 0 and variance 2 / fan_in."""
    fan_in, _ = fans(shape)  # fan_out is not needed here
    variance = 2 / fan_in
    # The second argument is the spread of the bell curve.
    return np.random.normal(0.0, math.sqrt(variance), size=shape)


def he_uniform(shape: Shape) -> Array:
    """Draw uniform weights of the given shape, with mean 0 and variance 2 / fan_in."""
    fan_in, _ = fans(shape)  # fan_out is not needed here
    return _uniform_with_variance(2 / fan_in, shape)


def glorot_normal(shape: Shape) -> Array:
    """Draw normal weights of the given shape, with mean 0 and variance 2 / (fan_in + fan_out)."""
    # Glorot takes both directions into account.
    fan_in, fan_out = fans(shape)
    variance = 2 / (fan_in + fan_out)
    return np.random.normal(0.0, math.sqrt(variance), size=shape)


def glorot_uniform(shape: Shape) -> Array:
    """Draw uniform weights of the given shape, with mean 0 and variance 2 / (fan_in + fan_out)."""
    # The same variance as above, from another distribution.
    fan_in, fan_out = fans(shape)
    variance = 2 / (fan_in + fan_out)
    return _uniform_with_variance(variance, shape)


class ExponentialDecay:
    """A learning rate that starts at lr and falls smoothly, by half in every half_life steps."""

    def __init__(self, lr: float, half_life: float) -> None:
        _require_positive(lr=lr, half_life=half_life)
        self.lr = lr
        self.half_life = half_life

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        # How many half-lives have gone by?
        half_lives = step / self.half_life
        # Each of them halves the rate.
        rate = self.lr * 0.5**half_lives
        return rate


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
        # Step 1: find the cycle (k) and the position within it (p).
        cycle = 0
        position = step
        cycle_length = self.period
        while position >= cycle_length:
            position -= cycle_length
            cycle_length *= self.growth
            cycle += 1

        # Step 2: once all the cycles are over, we stay at the bottom.
        if self.cycles is not None and cycle >= self.cycles:
            return self.min_lr

        # Step 3: tell the callback about a restart.
        is_restart = position == 0 and cycle >= 1
        if is_restart and self.on_restart is not None:
            self.on_restart(cycle)

        # Step 4: the cosine wave, scaled to the height of this cycle.
        wave = (1 + math.cos(math.pi * position / cycle_length)) / 2
        height = self.decay**cycle * (self.max_lr - self.min_lr)
        return self.min_lr + height * wave


class CyclicalSchedule:
    """A rate that climbs from min_lr to max_lr in half_period steps, falls back and repeats."""

    def __init__(self, min_lr: float, max_lr: float, half_period: int) -> None:
        _require_range(min_lr, max_lr)
        _require_count(half_period=half_period)
        self.min_lr = min_lr
        self.max_lr = max_lr
        self.half_period = half_period


def _triangle(step: int, half_period: int) -> float:
    """The triangle t, between 0 and 1, which all three schedules share."""
    # Where are we within the current cycle?
    position = step % (2 * half_period)
    if position <= half_period:
        return position / half_period  # going up
    return 2 - position / half_period  # coming down


class TriangularCLR(CyclicalSchedule):
    """A cyclical learning rate that moves in straight lines (Smith, 2017)."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        fraction = _triangle(step, self.half_period)
        # Map the range from 0 to 1 onto the range of rates.
        return self.min_lr + (self.max_lr - self.min_lr) * fraction


class SineCLR(CyclicalSchedule):
    """A cyclical learning rate made of arches: it lingers at max_lr and bounces off min_lr."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        triangle = _triangle(step, self.half_period)
        # Bend the triangle into an arch.
        fraction = math.sin(math.pi * triangle / 2)
        return self.min_lr + (self.max_lr - self.min_lr) * fraction


class WaveCLR(CyclicalSchedule):
    """A cyclical learning rate without corners: it lingers at both min_lr and max_lr."""

    def __call__(self, step: int) -> float:
        """The rate for this step, counted from 0."""
        triangle = _triangle(step, self.half_period)
        # Round off both corners of the triangle.
        fraction = (1 - math.cos(math.pi * triangle)) / 2
        return self.min_lr + (self.max_lr - self.min_lr) * fraction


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
