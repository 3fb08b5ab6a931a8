"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss, Model, Optimizer, Shape, Updater, eps, he_initializer


class SGD(Optimizer):
    def __init__(self, lr: float) -> None:
        if not lr >= 0:
            raise ValueError(f"The learning rate must not be negative, found {lr}")
        self.lr = lr

    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:

        def updater(parameter: Array, parameter_grad: Array) -> Array:
            step = self.lr * parameter_grad
            return parameter - step

        return updater


class SGDMomentum(Optimizer):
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
            kept = self.momentum * velocity
            push = self.lr * parameter_grad
            velocity = kept + push
            new_value = parameter - velocity
            return new_value

        return updater


class ReLU(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        out = inputs.copy()
        out[out < 0] = 0
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        active = self.forward_inputs > 0
        return grad_outputs * active


class Softmax(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        biggest = np.max(inputs, axis=1, keepdims=True)
        shifted = inputs - biggest
        tops = np.exp(shifted)
        bottoms = np.sum(tops, axis=1, keepdims=True)
        return tops / bottoms

    def backward_impl(self, grad_outputs: Array) -> Array:
        probs = self.forward_outputs
        result = np.zeros_like(probs)
        for row in range(probs.shape[0]):
            p = probs[row]
            jacobian = np.diag(p) - np.outer(p, p)
            result[row] = jacobian @ grad_outputs[row]
        return result


class Dense(Layer):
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
        product = np.dot(inputs, self.weights)
        return product + self.biases

    def backward_impl(self, grad_outputs: Array) -> Array:
        x = self.forward_inputs
        self.weights_grad = np.dot(x.T, grad_outputs)
        self.biases_grad = np.sum(grad_outputs, axis=0)
        grad_inputs = np.dot(grad_outputs, self.weights.T)
        return grad_inputs


class CategoricalCrossentropy(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        safe = np.maximum(y_pred, eps)
        logs = np.log(safe)
        per_sample = -np.sum(y_gt * logs, axis=1)
        return np.mean(per_sample)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        batch = y_pred.shape[0]
        safe = np.maximum(y_pred, eps)
        return -y_gt / (batch * safe)
