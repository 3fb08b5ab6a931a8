"""A synthetic right solution to mlp, written from the handout alone."""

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
            return np.subtract(parameter, np.multiply(self.lr, parameter_grad))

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
            friction = velocity * self.momentum
            push = parameter_grad * self.lr
            velocity = friction + push
            moved = parameter - velocity
            return moved

        return updater


class ReLU(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        return np.where(inputs > 0, inputs, 0.0)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.where(self.forward_outputs > 0, grad_outputs, 0.0)


class Softmax(Layer):
    def forward_impl(self, inputs: Array) -> Array:
        rows = []
        for scores in inputs:
            e = np.exp(scores - max(scores))
            rows.append(e / sum(e))
        return np.array(rows)

    def backward_impl(self, grad_outputs: Array) -> Array:
        yg = self.forward_outputs * grad_outputs
        return yg - self.forward_outputs * yg.sum(1)[:, np.newaxis]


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
        return np.einsum("si,ij->sj", inputs, self.weights) + self.biases

    def backward_impl(self, grad_outputs: Array) -> Array:
        gw, gb = 0, 0
        for x_row, g_row in zip(self.forward_inputs, grad_outputs):
            gw = gw + np.outer(x_row, g_row)
            gb = gb + g_row
        self.weights_grad = gw
        self.biases_grad = gb
        return np.einsum("sj,ij->si", grad_outputs, self.weights)


class CategoricalCrossentropy(Loss):
    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        return -(y_gt * np.log(y_pred + eps)).sum(1).mean()

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        ratio = y_gt / (y_pred + eps)
        return -ratio / len(ratio)
