"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


def floored_log(values):
    with np.errstate(divide="ignore"):
        raw = np.log(values)
    return np.clip(raw, LOG_FLOOR, None)


class SquaredError(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        residual = y_pred - y_gt
        return float(np.square(residual).sum() / residual.size)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        residual = y_pred - y_gt
        return 2.0 * residual / residual.size


class AbsoluteError(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return float(np.abs(y_pred - y_gt).mean())

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        direction = np.sign(y_pred - y_gt)
        return direction / direction.size


class BinaryCrossentropy(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_probabilities(targets=y_gt, predictions=y_pred)
        # one term for "yes", one for "no"
        yes_term = y_gt * floored_log(y_pred)
        no_term = (1 - y_gt) * floored_log(1 - y_pred)
        return -float(np.mean(yes_term + no_term))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_probabilities(targets=y_gt, predictions=y_pred)
        spread = y_pred * (1 - y_pred)
        spread = np.clip(spread, DENOMINATOR_FLOOR, None)
        return (y_pred - y_gt) / spread / y_pred.size


class NegativeLog(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_probabilities(predictions=y_pred)
        return -float(np.mean(floored_log(y_pred)))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_probabilities(predictions=y_pred)
        bottom = np.clip(y_pred, DENOMINATOR_FLOOR, None)
        return -1.0 / (y_pred.size * bottom)


class SoftmaxCrossentropy(Loss):
    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_labels(y_gt, y_pred)
        total = 0.0
        for label, scores in zip(y_gt, y_pred):
            peak = scores.max()
            log_norm = peak + np.log(np.exp(scores - peak).sum())
            total += log_norm - scores[label]
        return total / len(y_gt)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_labels(y_gt, y_pred)
        count = len(y_gt)
        table = np.exp(y_pred - y_pred.max(axis=1)[:, None])
        table /= table.sum(axis=1)[:, None]
        table[np.arange(count), y_gt] -= 1
        return table / count


class L1L2:
    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        lasso = self.l1 * np.abs(array).sum()
        ridge = self.l2 * np.square(array).sum()
        return float(lasso + ridge)

    def gradient(self, array: Array) -> Array:
        return self.l1 * np.sign(array) + 2 * self.l2 * array


class ActivityRegularizer(Layer):
    def __init__(self, l1: float = 0.0, l2: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def forward_impl(self, inputs: Array) -> Array:
        return inputs.copy()

    def backward_impl(self, grad_outputs: Array) -> Array:
        seen = self.forward_inputs
        pull = self.l1 * np.sign(seen)
        pull += 2 * self.l2 * seen
        return grad_outputs + pull / len(seen)

    def penalty_value(self) -> float:
        inputs = self.forward_inputs
        cost = 0.0 if inputs is None else L1L2(self.l1, self.l2).value(inputs) / len(inputs)
        return super().penalty_value() + float(cost)


class InvertedDropout(Layer):
    def __init__(self, p: float = 0.5, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"p, the probability of dropping, must be in [0, 1], got {p}")
        self.p = float(p)

    def forward_impl(self, inputs: Array) -> Array:
        if not self.is_training:
            return inputs
        survives = np.random.uniform(size=inputs.shape) >= self.p
        boost = 1 / (1 - self.p) if self.p < 1 else 0.0
        self.factor = survives * boost
        return inputs * self.factor

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.factor


def _rate(name: str, value: float) -> float:
    if not 0 <= value < np.inf:
        raise ValueError(f"{name} must be finite and at least 0, got {value}")
    return float(value)


def _check_probabilities(**arrays: Array) -> None:
    for name, array in arrays.items():
        if array.min() < 0 or array.max() > 1:
            raise ValueError(f"{name} must be in [0, 1], got {array.min():g} to {array.max():g}")


def _check_labels(labels: Array, logits: Array) -> None:
    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise ValueError(
            f"expected labels (n,) and logits (n, d), got {labels.shape} and {logits.shape}"
        )
    classes = logits.shape[1]
    outside = labels[(labels < 0) | (labels >= classes)]
    if outside.size:
        raise ValueError(f"label {outside[0]} is out of range for {classes} classes")
