"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss

# Where a probability reaches 0, a logarithm or a denominator stops at its floor, as in PyTorch.
LOG_FLOOR = -100.0
DENOMINATOR_FLOOR = 1e-12


def safe_log(preds):
    with np.errstate(divide="ignore"):
        return np.log(preds).clip(min=LOG_FLOOR)


def to_logprobs(logits):
    # logsumexp trick
    z = logits - logits.max(1, keepdims=True)
    lse = np.log(np.exp(z).sum(1))
    return z - lse[:, None]


class SquaredError(Loss):
    """The mean, over all elements, of (y_pred − y_gt)²."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        mse = ((y_pred - y_gt) ** 2).mean()
        return mse

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        resid = y_pred - y_gt
        return 2 * resid / resid.size


class AbsoluteError(Loss):
    """The mean, over all elements, of |y_pred − y_gt|."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and predictions (n, ...) to one number."""
        mae = np.abs(y_pred - y_gt).mean()
        return mae

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the predictions, (n, ...)."""
        resid = y_pred - y_gt
        grad = np.sign(resid)
        return grad / grad.size


class BinaryCrossentropy(Loss):
    """The mean, over all elements, of −y log p − (1 − y) log(1 − p)."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map targets (n, ...) and probabilities (n, ...), both in [0, 1], to one number."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        pos = y_gt * safe_log(y_pred)
        neg = (1 - y_gt) * safe_log(1 - y_pred)
        logloss = -(pos + neg).mean()
        return logloss

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(targets=y_gt, predictions=y_pred)
        denom = (y_pred * (1 - y_pred)).clip(min=DENOMINATOR_FLOOR)
        grad = (y_pred - y_gt) / denom
        return grad / grad.size


class NegativeLog(Loss):
    """A generator's loss: the mean, over all elements, of −log p. The targets are not used."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map probabilities (n, ...) in [0, 1] to one number."""
        _check_probabilities(predictions=y_pred)
        return -safe_log(y_pred).mean()

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the probabilities, (n, ...)."""
        _check_probabilities(predictions=y_pred)
        preds = y_pred.clip(min=DENOMINATOR_FLOOR)
        return -1 / (preds * preds.size)


class SoftmaxCrossentropy(Loss):
    """Softmax and cross-entropy in one step: the batch mean of −log softmax(logits)[label]."""

    takes_indices = True

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        """Map integer labels (n,) and logits (n, d), as large as ±1e3, to one number."""
        _check_labels(y_gt, y_pred)
        logp = to_logprobs(y_pred)
        scores = logp[np.arange(len(y_gt)), y_gt]
        return -scores.mean()

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Return the value's gradient with respect to the logits, (n, d)."""
        _check_labels(y_gt, y_pred)
        bs, n_classes = y_pred.shape
        proba = np.exp(to_logprobs(y_pred))
        ohe = np.eye(n_classes)[y_gt]
        return (proba - ohe) / bs


class L1L2:
    """A penalty on the size of an array, usually of weights: l1 · Σ|w| + l2 · Σw²."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = _rate("l1", l1)
        self.l2 = _rate("l2", l2)

    def value(self, array: Array) -> float:
        """Map an array of any shape to one number."""
        lasso = np.abs(array).sum()
        ridge = np.square(array).sum()
        return self.l1 * lasso + self.l2 * ridge

    def gradient(self, array: Array) -> Array:
        """Return the value's gradient, which has the array's shape."""
        grad = self.l1 * np.sign(array)
        grad += 2 * self.l2 * array
        return grad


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
        X = self.forward_inputs
        reg = L1L2(l1=self.l1, l2=self.l2)
        reg_grad = reg.gradient(X) / len(X)
        return grad_outputs + reg_grad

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
        keep_prob = 1 - self.p
        self.scale = 1 / keep_prob if keep_prob > 0 else 0.0
        self.mask = np.random.binomial(1, keep_prob, size=inputs.shape)
        return inputs * self.mask * self.scale

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map the outputs' gradient (n, ...) to the inputs' gradient (n, ...)."""
        return grad_outputs * self.mask * self.scale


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
