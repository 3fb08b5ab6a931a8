"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


def floored_log(probabilities):
    """Natural logarithm that never goes below LOG_FLOOR."""
    with np.errstate(divide="ignore"):
        logarithms = np.log(probabilities)
    return np.clip(logarithms, a_min=LOG_FLOOR, a_max=None)


def log_softmax_of_row(row):
    """Log-probabilities for ONE sample."""
    shifted_row = row - np.max(row)
    normalizer = np.sum(np.exp(shifted_row))
    return shifted_row - np.log(normalizer)


class SquaredError(Loss):
    """The mean, over all elements, of (y_pred − y_gt)²."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        # Step 1: the errors.
        errors = np.subtract(y_pred, y_gt)
        # Step 2: square them and take the mean.
        sum_of_squares = np.sum(np.square(errors))
        return float(sum_of_squares / errors.size)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        errors = np.subtract(y_pred, y_gt)
        return 2.0 * errors / errors.size


class AbsoluteError(Loss):
    """The mean, over all elements, of |y_pred − y_gt|."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        distances = np.abs(y_pred - y_gt)
        return float(np.mean(distances))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        errors = y_pred - y_gt
        directions = np.sign(errors)
        number_of_elements = y_pred.size
        return directions / number_of_elements


class BinaryCrossentropy(Loss):
    """The mean, over all elements, of −y log p − (1 − y) log(1 − p)."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and probabilities (n, ...), both in [0, 1], to one number."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        # One term for "yes" and one for "no".
        yes_term = y_gt * floored_log(y_pred)
        no_term = (1.0 - y_gt) * floored_log(1.0 - y_pred)
        element_losses = -(yes_term + no_term)
        return float(np.mean(element_losses))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        numerator = y_pred - y_gt
        denominator = np.maximum(
            y_pred * (1.0 - y_pred),
            DENOMINATOR_FLOOR,
        )
        return numerator / denominator / y_pred.size


class NegativeLog(Loss):
    """A generator's loss: the mean, over all elements, of −log p. The targets are not used."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map probabilities (n, ...) in [0, 1] to one number."""
        _check_probabilities(predictions=y_pred)
        element_losses = -floored_log(y_pred)
        return float(np.mean(element_losses))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(predictions=y_pred)
        safe_predictions = np.maximum(y_pred, DENOMINATOR_FLOOR)
        slopes = -1.0 / safe_predictions
        return slopes / y_pred.size


class SoftmaxCrossentropy(Loss):
    """Softmax and cross-entropy in one step: the batch mean of −log softmax(logits)[label]."""

    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map integer labels (n,) and logits (n, d), as large as ±1e3, to one number."""
        _check_labels(y_gt, y_pred)
        total_loss = 0.0
        for label, logits in zip(y_gt, y_pred):
            log_probabilities = log_softmax_of_row(logits)
            total_loss -= log_probabilities[label]
        return float(total_loss / len(y_gt))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the logits, (n, d)."""
        _check_labels(y_gt, y_pred)
        batch_size = len(y_gt)
        gradient = np.zeros(y_pred.shape)
        for sample in range(batch_size):
            # Prediction minus truth.
            gradient[sample] = np.exp(log_softmax_of_row(y_pred[sample]))
            gradient[sample, y_gt[sample]] -= 1.0
        return gradient / batch_size


class L1L2:
    """A penalty on the size of an array, usually of weights: l1 · Σ|w| + l2 · Σw²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        """Map an array of any shape to one number."""
        lasso_part = self.l1 * np.sum(np.abs(array))
        ridge_part = self.l2 * np.sum(np.square(array))
        return float(lasso_part + ridge_part)

    def gradient(self, array: Array) -> Array:
        """Return the value's gradient, which has the array's shape."""
        lasso_slope = self.l1 * np.sign(array)
        ridge_slope = 2.0 * self.l2 * array
        return lasso_slope + ridge_slope


class ActivityRegularizer(Layer):
    """Pass activations on unchanged, at a cost: the batch mean of l1 · Σ|x| + l2 · Σx²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs (n, ...)."""
        # Nothing happens to the values here.
        return np.array(inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the loss's gradient (n, ...) to the gradient of loss plus cost, (n, ...)."""
        activations = self.forward_inputs
        penalty = L1L2(l1=self.l1, l2=self.l2)
        cost_gradient = penalty.gradient(activations) / len(activations)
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
            return np.array(inputs)
        keep_probability = 1.0 - self.p
        survivors = np.random.binomial(
            n=1,
            p=keep_probability,
            size=inputs.shape,
        )
        # Careful: with p = 1 nothing survives.
        scale = 1.0 / keep_probability if keep_probability > 0 else 0.0
        self.multiplier = survivors * scale
        return inputs * self.multiplier

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * self.multiplier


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
