"""A synthetic right solution to objectives, written from the handout alone."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


def flog(values):
    with np.errstate(divide="ignore"):
        logs = np.log(values)
    return np.maximum(logs, LOG_FLOOR)


class SquaredError(Loss):
    """The mean, over all elements, of (y_pred − y_gt)²."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        difference = y_pred - y_gt
        squares = difference * difference
        return float(squares.sum() / squares.size)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        difference = y_pred - y_gt
        return 2 * difference / difference.size


class AbsoluteError(Loss):
    """The mean, over all elements, of |y_pred − y_gt|."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return float(np.mean(np.abs(y_pred - y_gt)))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        direction = np.sign(y_pred - y_gt)
        return direction / y_pred.size


class BinaryCrossentropy(Loss):
    """The mean, over all elements, of −y log p − (1 − y) log(1 − p)."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_probabilities(targets=y_gt, predictions=y_pred)
        yes_part = y_gt * flog(y_pred)
        no_part = (1 - y_gt) * flog(1 - y_pred)
        total = np.sum(yes_part + no_part)
        return float(-total / y_pred.size)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_probabilities(targets=y_gt, predictions=y_pred)
        numerator = y_pred - y_gt
        denominator = y_pred * (1 - y_pred)
        denominator = np.maximum(denominator, DENOMINATOR_FLOOR)
        return numerator / denominator / y_pred.size


class NegativeLog(Loss):
    """A generator's loss: the mean, over all elements, of −log p. The targets are not used."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_probabilities(predictions=y_pred)
        return float(-flog(y_pred).mean())

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_probabilities(predictions=y_pred)
        floored = np.maximum(y_pred, DENOMINATOR_FLOOR)
        return -1.0 / (floored * y_pred.size)


class SoftmaxCrossentropy(Loss):
    """Softmax and cross-entropy in one step: the batch mean of −log softmax(logits)[label]."""

    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_labels(y_gt, y_pred)
        total = 0.0
        for row, label in zip(y_pred, y_gt):
            top = row.max()
            log_sum = top + np.log(np.sum(np.exp(row - top)))
            total += log_sum - row[label]
        return float(total / len(y_gt))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_labels(y_gt, y_pred)
        n = len(y_gt)
        exps = np.exp(y_pred - y_pred.max(axis=1, keepdims=True))
        grad = exps / exps.sum(axis=1, keepdims=True)
        grad[np.arange(n), y_gt] -= 1
        grad /= n
        return grad


class L1L2:
    """A penalty on the size of an array, usually of weights: l1 · Σ|w| + l2 · Σw²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        lasso = self.l1 * np.sum(np.abs(array))
        ridge = self.l2 * np.sum(array**2)
        return float(lasso + ridge)

    def gradient(self, array: Array) -> Array:
        return self.l1 * np.sign(array) + 2 * self.l2 * array


class ActivityRegularizer(Layer):
    """Pass activations on unchanged, at a cost: the batch mean of l1 · Σ|x| + l2 · Σx²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def forward_impl(self, inputs: Array) -> Array:
        return inputs.copy()

    def backward_impl(self, grad_outputs: Array) -> Array:
        x = self.forward_inputs
        extra = self.l1 * np.sign(x)
        extra += 2 * self.l2 * x
        return grad_outputs + extra / len(x)

    def penalty_value(self) -> float:
        inputs = self.forward_inputs
        cost = 0.0 if inputs is None else L1L2(self.l1, self.l2).value(inputs) / len(inputs)
        return super().penalty_value() + float(cost)


class InvertedDropout(Layer):
    """Dropout that rescales while it trains, so that evaluation has nothing to correct."""

    def __init__(self, p: float = 0.5, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"p, the probability of dropping, must be in [0, 1], got {p}")
        self.p = float(p)

    def forward_impl(self, inputs: Array) -> Array:
        if not self.is_training:
            return inputs
        keep = 1 - self.p
        if keep == 0:
            self.scale = np.zeros(inputs.shape)
        else:
            kept = np.random.binomial(1, keep, size=inputs.shape)
            self.scale = kept / keep
        return inputs * self.scale

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.scale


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
