"""A synthetic right solution to objectives, written from the handout alone."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


class SquaredError(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        r = (y_pred - y_gt).ravel()
        return r.dot(r) / len(r)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        return (y_pred - y_gt) * (2.0 / np.prod(y_pred.shape))


class AbsoluteError(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return np.average(abs(y_gt - y_pred))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        out = np.zeros(y_pred.shape)
        out[y_pred > y_gt] = 1
        out[y_pred < y_gt] = -1
        return out / out.size


class BinaryCrossentropy(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_probabilities(targets=y_gt, predictions=y_pred)
        tiny = np.exp(LOG_FLOOR)
        lp = np.log(np.clip(y_pred, tiny, 1))
        lq = np.log(np.clip(1 - y_pred, tiny, 1))
        return -np.mean(y_gt * lp + (1 - y_gt) * lq)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_probabilities(targets=y_gt, predictions=y_pred)
        p, y, N = y_pred, y_gt, y_gt.size
        return (p - y) / (N * np.clip(p - p * p, DENOMINATOR_FLOOR, None))


class NegativeLog(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_probabilities(predictions=y_pred)
        acc = 0.0
        for prob in y_pred.flat:
            acc -= max(np.log(prob), LOG_FLOOR) if prob > 0 else LOG_FLOOR
        return acc / y_pred.size

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_probabilities(predictions=y_pred)
        return -np.reciprocal(y_pred.clip(min=DENOMINATOR_FLOOR)) / y_pred.size


def log_softmax_rows(z):
    z = z - np.amax(z, axis=1)[:, None]
    return z - np.log(np.exp(z).sum(axis=1))[:, None]


class SoftmaxCrossentropy(Loss):
    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        _check_labels(y_gt, y_pred)
        picked = np.take_along_axis(log_softmax_rows(y_pred), y_gt[:, None], axis=1)
        return -picked.mean()

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        _check_labels(y_gt, y_pred)
        batch, classes = y_pred.shape
        hot = np.eye(classes)[y_gt]
        soft = np.exp(log_softmax_rows(y_pred))
        return (soft - hot) / batch


class L1L2:
    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        return (self.l1 * abs(array) + self.l2 * array * array).sum()

    def gradient(self, array: Array) -> Array:
        pull = array * (2 * self.l2)
        pull = pull + np.sign(array) * self.l1
        return pull


class ActivityRegularizer(Layer):
    def __init__(self, l1: float = 0.0, l2: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def forward_impl(self, inputs: Array) -> Array:
        self.batch = inputs.shape[0]
        return inputs

    def backward_impl(self, grad_outputs: Array) -> Array:
        rule = L1L2(self.l1, self.l2)
        return grad_outputs + rule.gradient(self.forward_inputs) / self.batch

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
        self.alive, self.boost = True, 1.0
        if self.is_training:
            self.alive = np.random.default_rng().random(inputs.shape) >= self.p
            self.boost = 1 / (1 - self.p) if self.p < 1 else 0.0
        return inputs * self.alive * self.boost

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs * self.alive * self.boost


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
