"""Small layers, losses and models for the interface's tests."""

import numpy as np

from interface import Layer, Loss, Model, SkipConnection
from solution.cnn import BatchNorm, Conv2D, Flatten
from solution.mlp import SGD, CategoricalCrossentropy, Dense, ReLU, Softmax


class Custom(Layer):
    """A layer made of two functions."""

    def __init__(self, forward=np.copy, backward=np.copy, input_shape=(3,)):
        super().__init__(input_shape)
        self.functions = forward, backward

    def forward_impl(self, inputs):
        return self.functions[0](inputs)

    def backward_impl(self, grad_outputs):
        return self.functions[1](grad_outputs)


class Squared(Loss):
    def value_impl(self, y_gt, y_pred):
        return np.mean((y_pred - y_gt) ** 2)

    def gradient_impl(self, y_gt, y_pred):
        return 2 * (y_pred - y_gt) / y_pred.size


class Lookup(Layer):
    takes_indices = True

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.table, self.table_grad = self.add_parameter("table", (4, 4), np.zeros)
        self.output_shape = (*self.input_shape, 4)

    def forward_impl(self, inputs):
        return self.table[inputs]

    def backward_impl(self, grad_outputs):
        self.table_grad.fill(0)
        np.add.at(self.table_grad, self.forward_inputs, grad_outputs)


class SquaredOnLabels(Squared):
    takes_indices = True

    def value_impl(self, y_gt, y_pred):
        return super().value_impl(np.eye(4)[y_gt], y_pred)

    def gradient_impl(self, y_gt, y_pred):
        return super().gradient_impl(np.eye(4)[y_gt], y_pred)


def built(layer, optimizer=None):
    layer.build(optimizer or SGD(0.1))
    return layer


def model_of(*layers, loss=None, optimizer=None, **options):
    model = Model(loss or Squared(), optimizer or SGD(0.1), **options)
    for layer in layers:
        model.add(layer)
    return model


def residual_model(seed=0, classes=3, **options):
    np.random.seed(seed)
    inner = SkipConnection([BatchNorm(), ReLU(), Conv2D(2)])
    outer = SkipConnection([Conv2D(2), inner, ReLU()], input_shape=(2, 4, 3))
    layers = outer, Flatten(), Dense(classes), Softmax()
    return model_of(*layers, loss=CategoricalCrossentropy(), **options)


def images():
    return np.sin(np.arange(120.0)).reshape(5, 2, 4, 3), np.eye(3)[[0, 1, 2, 1, 0]]
