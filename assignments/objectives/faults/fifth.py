"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


def _mean_gradient(slopes: Array) -> Array:
    """Turn the slopes of the single terms into the gradient of their mean."""
    num_terms = slopes.size
    return slopes / num_terms


def _floored_log(values: Array) -> Array:
    """Return the natural logarithm, but never less than LOG_FLOOR."""
    with np.errstate(divide="ignore"):
        logarithms = np.log(values)
    return np.maximum(logarithms, LOG_FLOOR)


def _floored_divide(numerator: Array | float, denominator: Array) -> Array:
    """Divide by a denominator that is never less than DENOMINATOR_FLOOR."""
    safe_denominator = np.maximum(denominator, DENOMINATOR_FLOOR)
    return numerator / safe_denominator


def _log_softmax(logits: Array) -> Array:
    """Return the log-probabilities of each row, without overflow."""
    shifted = logits - np.max(logits, axis=1, keepdims=True)
    log_normalizer = np.log(np.sum(np.exp(shifted), axis=1, keepdims=True))
    return shifted - log_normalizer


class SquaredError(Loss):
    """The mean, over all elements, of (y_pred − y_gt)²."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        errors = y_pred - y_gt
        return float(np.mean(np.square(errors)))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        errors = y_pred - y_gt
        return _mean_gradient(2.0 * errors)


class AbsoluteError(Loss):
    """The mean, over all elements, of |y_pred − y_gt|."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        distances = np.abs(y_pred - y_gt)
        return float(np.mean(distances))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        directions = np.sign(y_pred - y_gt)
        return _mean_gradient(directions)


class BinaryCrossentropy(Loss):
    """The mean, over all elements, of −y log p − (1 − y) log(1 − p)."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and probabilities (n, ...), both in [0, 1], to one number."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        positive_term = y_gt * _floored_log(y_pred)
        negative_term = (1.0 - y_gt) * _floored_log(1.0 - y_pred)
        return float(-np.mean(positive_term + negative_term))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        slopes = _floored_divide(
            numerator=y_pred - y_gt,
            denominator=y_pred * (1.0 - y_pred),
        )
        return _mean_gradient(slopes)


class NegativeLog(Loss):
    """A generator's loss: the mean, over all elements, of −log p. The targets are not used."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map probabilities (n, ...) in [0, 1] to one number."""
        _check_probabilities(predictions=y_pred)
        log_probabilities = _floored_log(y_pred)
        return float(-np.mean(log_probabilities))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(predictions=y_pred)
        slopes = _floored_divide(numerator=-1.0, denominator=y_pred)
        return _mean_gradient(slopes)


class SoftmaxCrossentropy(Loss):
    """Softmax and cross-entropy in one step: the batch mean of −log softmax(logits)[label]."""

    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map integer labels (n,) and logits (n, d), as large as ±1e3, to one number."""
        _check_labels(y_gt, y_pred)
        log_probabilities = _log_softmax(y_pred)
        rows = np.arange(len(y_gt))
        true_class_terms = log_probabilities[rows, y_gt]
        return float(-np.mean(true_class_terms))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the logits, (n, d)."""
        _check_labels(y_gt, y_pred)
        batch_size, num_classes = y_pred.shape
        probabilities = np.exp(_log_softmax(y_pred))
        targets = np.zeros((batch_size, num_classes))
        targets[np.arange(batch_size), y_gt] = 1.0
        return (probabilities - targets) / batch_size


class L1L2:
    """A penalty on the size of an array, usually of weights: l1 · Σ|w| + l2 · Σw²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        """Map an array of any shape to one number."""
        l1_norm = np.sum(np.abs(array))
        squared_norm = np.sum(np.square(array))
        return float(self.l1 * l1_norm + self.l2 * squared_norm)

    def gradient(self, array: Array) -> Array:
        """Return the value's gradient, which has the array's shape."""
        l1_gradient = self.l1 * np.sign(array)
        l2_gradient = 2.0 * self.l2 * array
        return l1_gradient + l2_gradient


class ActivityRegularizer(Layer):
    """Pass activations on unchanged, at a cost: the batch mean of l1 · Σ|x| + l2 · Σx²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        return inputs.copy()

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the loss's gradient (n, ...) to the gradient of loss plus cost, (n, ...)."""
        activations = self.forward_inputs
        batch_size = len(activations)
        penalty = L1L2(l1=self.l1, l2=self.l2)
        cost_gradient = penalty.gradient(activations) / batch_size
        return grad_outputs + cost_gradient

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
        if not self.is_training:
            return inputs.copy()

        keep_probability = 1.0 - self.p
        # Nothing survives at p = 1, so there is nothing to rescale.
        self._scale = 1.0 / keep_probability if keep_probability > 0 else 0.0
        self._is_kept = np.random.random(inputs.shape) < keep_probability
        return inputs * self._is_kept * self._scale

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        if not self.is_training:
            return grad_outputs.copy()
        return grad_outputs * self._is_kept * self._scale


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
