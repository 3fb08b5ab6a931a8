"""What training minimizes: losses, and regularizers that keep a network from memorizing."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


class SquaredError(Loss):
    """The mean, over all elements, of (y_pred − y_gt)²."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        ### BEGIN SOLUTION
        return np.mean((y_pred - y_gt) ** 2)
        ### END SOLUTION

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        ### BEGIN SOLUTION
        return 2 * (y_pred - y_gt) / y_pred.size
        ### END SOLUTION


class AbsoluteError(Loss):
    """The mean, over all elements, of |y_pred − y_gt|."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        ### BEGIN SOLUTION
        return np.mean(np.abs(y_pred - y_gt))
        ### END SOLUTION

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        ### BEGIN SOLUTION
        return np.sign(y_pred - y_gt) / y_pred.size
        ### END SOLUTION


### BEGIN SOLUTION
def _floored_log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):  # log 0 is −inf, which the floor replaces.
        return np.maximum(np.log(probabilities), LOG_FLOOR)


### END SOLUTION


class BinaryCrossentropy(Loss):
    """The mean, over all elements, of −y log p − (1 − y) log(1 − p)."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and probabilities (n, ...), both in [0, 1], to one number."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        ### BEGIN SOLUTION
        return -np.mean(y_gt * _floored_log(y_pred) + (1 - y_gt) * _floored_log(1 - y_pred))
        ### END SOLUTION

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        ### BEGIN SOLUTION
        denominator = np.maximum(y_pred * (1 - y_pred), DENOMINATOR_FLOOR)
        return (y_pred - y_gt) / denominator / y_pred.size
        ### END SOLUTION


class NegativeLog(Loss):
    """A generator's loss: the mean, over all elements, of −log p. The targets are not used."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map probabilities (n, ...) in [0, 1] to one number."""
        _check_probabilities(predictions=y_pred)
        ### BEGIN SOLUTION
        return -np.mean(_floored_log(y_pred))
        ### END SOLUTION

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(predictions=y_pred)
        ### BEGIN SOLUTION
        return -1 / np.maximum(y_pred, DENOMINATOR_FLOOR) / y_pred.size
        ### END SOLUTION


### BEGIN SOLUTION
def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


### END SOLUTION


class SoftmaxCrossentropy(Loss):
    """Softmax and cross-entropy in one step: the batch mean of −log softmax(logits)[label]."""

    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map integer labels (n,) and logits (n, d), as large as ±1e3, to one number."""
        _check_labels(y_gt, y_pred)
        ### BEGIN SOLUTION
        samples = np.arange(len(y_gt))
        return -np.mean(_log_softmax(y_pred)[samples, y_gt])
        ### END SOLUTION

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the logits, (n, d)."""
        _check_labels(y_gt, y_pred)
        ### BEGIN SOLUTION
        samples = np.arange(len(y_gt))
        gradient = np.exp(_log_softmax(y_pred))
        gradient[samples, y_gt] -= 1
        return gradient / len(y_gt)
        ### END SOLUTION


class L1L2:
    """A penalty on the size of an array, usually of weights: l1 · Σ|w| + l2 · Σw²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        """Map an array of any shape to one number."""
        ### BEGIN SOLUTION
        return self.l1 * np.sum(np.abs(array)) + self.l2 * np.sum(array**2)
        ### END SOLUTION

    def gradient(self, array: Array) -> Array:
        """Return the value's gradient, which has the array's shape."""
        ### BEGIN SOLUTION
        return self.l1 * np.sign(array) + 2 * self.l2 * array
        ### END SOLUTION


class ActivityRegularizer(Layer):
    """Pass activations on unchanged, at a cost: the batch mean of l1 · Σ|x| + l2 · Σx²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        ### BEGIN SOLUTION
        return inputs
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the loss's gradient (n, ...) to the gradient of loss plus cost, (n, ...)."""
        ### BEGIN SOLUTION
        inputs = self.forward_inputs
        return grad_outputs + (self.l1 * np.sign(inputs) + 2 * self.l2 * inputs) / len(inputs)
        ### END SOLUTION

    def penalty_value(self) -> float:
        """The cost of the latest forward pass, which Model adds to the loss that it reports."""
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
        """Map inputs (n, ...) to outputs (n, ...). `self.is_training` tells the mode."""
        ### BEGIN SOLUTION
        self.factors = np.ones_like(inputs)
        if self.is_training:
            kept = np.random.random(inputs.shape) >= self.p
            self.factors[~kept] = 0
            self.factors[kept] /= 1 - self.p  # At p = 1 nothing is kept, so nothing is divided.
        return inputs * self.factors
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        ### BEGIN SOLUTION
        return grad_outputs * self.factors
        ### END SOLUTION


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
