"""Flat vectors, one-hot matrices, other slopes at the corners, and a generator of its own."""

import math

from interface import *


def flog(p):
    return math.log(p) if p > math.exp(-100) else -100.0


class SquaredError(Loss):
    def value_impl(self, y_gt, y_pred):
        r = (y_gt - y_pred).ravel()
        return np.array([r @ r / len(r)])

    def gradient_impl(self, y_gt, y_pred):
        return -2.0 / np.prod(y_gt.shape) * (y_gt - y_pred)


class AbsoluteError(Loss):
    def value_impl(self, y_gt, y_pred):
        return np.linalg.norm((y_gt - y_pred).ravel(), 1) / y_gt.size

    def gradient_impl(self, y_gt, y_pred):
        return np.where(y_pred >= y_gt, 1.0, -1.0) / y_gt.size


class BinaryCrossentropy(Loss):
    def value_impl(self, y_gt, y_pred):
        total = 0.0
        for y, p in zip(y_gt.flat, y_pred.flat, strict=True):
            total -= y * flog(p) + (1 - y) * flog(1 - p)
        return total / y_gt.size

    def gradient_impl(self, y_gt, y_pred):
        variance = np.clip(y_pred - y_pred**2, 1e-12, None)
        return ((1 - y_gt) * y_pred - y_gt * (1 - y_pred)) / (y_gt.size * variance)


class NegativeLog(Loss):
    def value_impl(self, y_gt, y_pred):
        return np.minimum(np.log(1 / y_pred), 100).mean()

    def gradient_impl(self, y_gt, y_pred):
        return np.reciprocal(-y_pred.size * y_pred.clip(1e-12, 1))


class SoftmaxCrossentropy(Loss):
    takes_indices = True

    def value_impl(self, y_gt, y_pred):
        chosen = np.take_along_axis(y_pred, y_gt[:, None], axis=1)
        return np.logaddexp.reduce(y_pred - chosen, axis=1).mean()

    def gradient_impl(self, y_gt, y_pred):
        n, d = y_pred.shape
        e = np.exp(y_pred.T - y_pred.max(axis=1))
        return ((e / e.sum(axis=0)).T - np.eye(d)[y_gt]) / n


class L1L2:
    def __init__(self, l1=0.0, l2=0.0):
        self.rates = l1, l2

    def value(self, w):
        l1, l2 = self.rates
        return float((abs(w) * (l1 + l2 * abs(w))).sum())

    def gradient(self, w):
        l1, l2 = self.rates
        return np.where(w > 0, l1, -l1) + l2 * (w + w)


class ActivityRegularizer(Layer):
    def __init__(self, l1=0.0, l2=0.0, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.penalty = L1L2(l1, l2)

    def forward_impl(self, inputs):
        self.pull = self.penalty.gradient(inputs) / inputs.shape[0]
        return inputs.copy()

    def backward_impl(self, grad_outputs):
        return self.pull + grad_outputs


class InvertedDropout(Layer):
    def __init__(self, p=0.5, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.keep = 1 - p
        self.rng = np.random.default_rng()

    def thin(self, array):
        return np.where(self.alive, array / self.keep, 0.0)

    def forward_impl(self, inputs):
        if not self.is_training:
            return inputs
        self.alive = self.rng.binomial(1, self.keep, inputs.shape) == 1
        return self.thin(inputs)

    def backward_impl(self, grad_outputs):
        return self.thin(grad_outputs)
