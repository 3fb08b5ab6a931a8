"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


def count_elements(array):
    count = 1
    for length in array.shape:
        count *= length
    return count


def safe_log(values):
    with np.errstate(divide="ignore"):
        logarithms = np.log(values)
    return np.maximum(logarithms, LOG_FLOOR)


def log_probabilities(logits):
    row_maxima = logits.max(axis=1, keepdims=True)
    shifted = logits - row_maxima
    row_totals = np.exp(shifted).sum(axis=1, keepdims=True)
    return shifted - np.log(row_totals)


class SquaredError(Loss):
    """The mean, over all elements, of (y_pred − y_gt)²."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        total = 0.0
        for target, prediction in zip(y_gt, y_pred):
            error = prediction - target
            total += np.sum(error**2)
        return total / count_elements(y_pred)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        error = y_pred - y_gt
        scale = 2 / count_elements(y_pred)
        return scale * error


class AbsoluteError(Loss):
    """The mean, over all elements, of |y_pred − y_gt|."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        distances = np.abs(y_pred - y_gt)
        return distances.sum() / count_elements(distances)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        directions = np.zeros_like(y_pred)
        directions[y_pred > y_gt] = 1.0
        directions[y_pred < y_gt] = -1.0
        return directions / count_elements(y_pred)


class BinaryCrossentropy(Loss):
    """The mean, over all elements, of −y log p − (1 − y) log(1 − p)."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and probabilities (n, ...), both in [0, 1], to one number."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        # The two answers, each with its weight and its probability.
        answers = [(y_gt, y_pred), (1 - y_gt, 1 - y_pred)]
        terms = sum(weight * safe_log(probability) for weight, probability in answers)
        return -np.mean(terms)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        numerator = y_pred - y_gt
        denominator = y_pred * (1 - y_pred)
        denominator = np.maximum(denominator, DENOMINATOR_FLOOR)
        return numerator / denominator / count_elements(y_pred)


class NegativeLog(Loss):
    """A generator's loss: the mean, over all elements, of −log p. The targets are not used."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map probabilities (n, ...) in [0, 1] to one number."""
        _check_probabilities(predictions=y_pred)
        surprises = -safe_log(y_pred)
        return np.mean(surprises)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(predictions=y_pred)
        number = count_elements(y_pred)
        denominator = number * np.maximum(y_pred, DENOMINATOR_FLOOR)
        return -1 / denominator


class SoftmaxCrossentropy(Loss):
    """Softmax and cross-entropy in one step: the batch mean of −log softmax(logits)[label]."""

    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map integer labels (n,) and logits (n, d), as large as ±1e3, to one number."""
        _check_labels(y_gt, y_pred)
        table = log_probabilities(y_pred)
        picked = [table[row, label] for row, label in enumerate(y_gt)]
        return -sum(picked) / len(picked)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the logits, (n, d)."""
        _check_labels(y_gt, y_pred)
        gradient = np.exp(log_probabilities(y_pred))
        batch_size = len(y_gt)
        for row in range(batch_size):
            true_class = y_gt[row]
            gradient[row, true_class] -= 1
        gradient /= batch_size
        return gradient


class L1L2:
    """A penalty on the size of an array, usually of weights: l1 · Σ|w| + l2 · Σw²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        """Map an array of any shape to one number."""
        rates = {1: self.l1, 2: self.l2}
        return sum(
            rate * np.sum(np.abs(array) ** power)
            for power, rate in rates.items()
        )

    def gradient(self, array: Array) -> Array:
        """Return the value's gradient, which has the array's shape."""
        lasso_part = self.l1 * np.sign(array)
        ridge_part = 2 * self.l2 * array
        return lasso_part + ridge_part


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
        penalty = L1L2(self.l1, self.l2)
        cost_gradient = penalty.gradient(activations) / len(activations)
        total_gradient = grad_outputs + cost_gradient
        return total_gradient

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
        keep_probability = 1 - self.p
        self.mask = np.random.random(inputs.shape) < keep_probability
        self.scale = 0.0
        if keep_probability > 0:
            self.scale = 1 / keep_probability
        return inputs * self.mask * self.scale

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        surviving = grad_outputs * self.mask
        return surviving * self.scale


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
