"""A synthetic right solution to mlp, written from the handout alone."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss, Model, Optimizer, Shape, Updater, eps, he_initializer


class SGD(Optimizer):
    """Stochastic gradient descent: step against the gradient."""

    def __init__(self, lr: float) -> None:
        if not lr >= 0:
            raise ValueError(f"The learning rate must not be negative, found {lr}")
        self.lr = lr

    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        def updater(parameter: Array, parameter_grad: Array) -> Array:
            step = self.lr * parameter_grad
            new_parameter = parameter - step
            return new_parameter

        return updater


class SGDMomentum(Optimizer):
    """Gradient descent with a velocity, which remembers the earlier steps."""

    def __init__(self, lr: float, momentum: float = 0.0) -> None:
        if not lr >= 0:
            raise ValueError(f"The learning rate must not be negative, found {lr}")
        if not 0 <= momentum <= 1:
            raise ValueError(f"The momentum must be between 0 and 1, found {momentum}")
        self.lr = lr
        self.momentum = momentum

    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        velocity: Array | float = 0.0

        def updater(parameter: Array, parameter_grad: Array) -> Array:
            nonlocal velocity
            velocity = self.momentum * velocity + self.lr * parameter_grad
            return parameter - velocity

        return updater


class ReLU(Layer):
    """Keep the positive values and replace the others by zero."""

    def forward_impl(self, inputs: Array) -> Array:
        self.positive = inputs > 0
        return np.maximum(inputs, 0)

    def backward_impl(self, grad_outputs: Array) -> Array:
        grad = grad_outputs.copy()
        grad[~self.positive] = 0
        return grad


class Softmax(Layer):
    """Turn each row of scores into probabilities: y_i = exp(x_i) / sum_j exp(x_j)."""

    def forward_impl(self, inputs: Array) -> Array:
        # subtract the max so that exp does not overflow
        row_max = np.max(inputs, axis=1, keepdims=True)
        exps = np.exp(inputs - row_max)
        totals = np.sum(exps, axis=1, keepdims=True)
        return exps / totals

    def backward_impl(self, grad_outputs: Array) -> Array:
        probs = self.forward_outputs
        result = np.zeros_like(probs)
        for s in range(probs.shape[0]):
            y = probs[s]
            jacobian = np.diag(y) - np.outer(y, y)
            result[s] = jacobian.dot(grad_outputs[s])
        return result


class Dense(Layer):
    """A fully connected layer: each output is a weighted sum of all inputs, plus a bias."""

    def __init__(self, units: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if units < 1:
            raise ValueError(f"Dense needs at least one unit, found {units}")
        self.output_units = units

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        if len(self.input_shape) != 1:
            raise ValueError(f"Dense needs flat inputs, found the shape {self.input_shape}")
        (input_units,) = self.input_shape
        self.weights, self.weights_grad = self.add_parameter(
            "weights", (input_units, self.output_units), he_initializer(input_units)
        )
        self.biases, self.biases_grad = self.add_parameter("biases", (self.output_units,), np.zeros)
        self.output_shape = (self.output_units,)

    def forward_impl(self, inputs: Array) -> Array:
        out = np.dot(inputs, self.weights)
        out = out + self.biases
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        X = self.forward_inputs
        self.weights_grad = np.dot(X.T, grad_outputs)
        self.biases_grad = np.sum(grad_outputs, axis=0)
        grad_inputs = np.dot(grad_outputs, self.weights.T)
        return grad_inputs


class CategoricalCrossentropy(Loss):
    """The batch's mean of minus the logarithm of the probability given to the true class."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        n = y_gt.shape[0]
        safe = np.maximum(y_pred, eps)
        per_sample = -np.sum(y_gt * np.log(safe), axis=1)
        return per_sample.sum() / n

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        n = y_gt.shape[0]
        safe = np.maximum(y_pred, eps)
        return -y_gt / (n * safe)
