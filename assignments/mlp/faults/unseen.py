"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss, Model, Optimizer, Shape, Updater, eps, he_initializer


def as_column(values):
    # (n,) -> (n, 1), like a column vector in MATLAB
    return values.reshape(-1, 1)


class SGD(Optimizer):
    """Stochastic gradient descent: step against the gradient."""

    def __init__(self, lr: float) -> None:
        if not lr >= 0:
            raise ValueError(f"The learning rate must not be negative, found {lr}")
        self.lr = lr

    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        """Make the function that steps one parameter."""

        def updater(parameter: Array, parameter_grad: Array) -> Array:
            """Return the next value. All three arrays have `parameter_shape`."""
            dP = self.lr * parameter_grad
            P_next = parameter - dP
            return P_next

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
        """Make the function that steps one parameter, with a velocity of its own."""
        velocity: Array | float = 0.0

        def updater(parameter: Array, parameter_grad: Array) -> Array:
            """Return the next value. All three arrays have `parameter_shape`."""
            nonlocal velocity
            V_old = velocity
            V_new = self.momentum * V_old + self.lr * parameter_grad
            velocity = V_new  # remember for the next call
            P_next = parameter - V_new
            return P_next

        return updater


class ReLU(Layer):
    """Keep the positive values and replace the others by zero."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape."""
        Y = inputs.copy()
        self.is_off = inputs <= 0
        Y[self.is_off] = 0
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs of the same shape."""
        dX = grad_outputs.copy()
        dX[self.is_off] = 0
        return dX


class Softmax(Layer):
    """Turn each row of scores into probabilities: y_i = exp(x_i) / sum_j exp(x_j)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map scores (n, d) to probabilities (n, d). Scores may be as large as 1e3."""
        X = inputs
        # shift so that exp() cannot overflow
        M = as_column(X.max(axis=1))
        E = np.exp(X - M)
        S = as_column(E.sum(axis=1))
        Y = E / S
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d) to dLoss/dInputs (n, d)."""
        Y = self.forward_outputs
        dY = grad_outputs
        R = as_column((dY * Y).sum(axis=1))
        dX = Y * dY - Y * R
        return dX


class Dense(Layer):
    """A fully connected layer: each output is a weighted sum of all inputs, plus a bias."""

    def __init__(self, units: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if units < 1:
            raise ValueError(f"Dense needs at least one unit, found {units}")
        self.output_units = units

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `weights` (d, units) and `biases` (units,), and their gradients."""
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
        """Map inputs (n, d) to outputs (n, units)."""
        N = inputs.shape[0]
        B = np.tile(self.biases, (N, 1))  # repmat
        Y = inputs.dot(self.weights) + B
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, units), return dLoss/dInputs (n, d).

        Also set `weights_grad` (d, units) and `biases_grad` (units,).
        """
        X, W, dY = self.forward_inputs, self.weights, grad_outputs
        N = X.shape[0]

        # parameters
        dW = X.T.dot(dY)
        db = np.ones(N).dot(dY)
        self.weights_grad = dW
        self.biases_grad = db

        # inputs
        dX = dY.dot(W.T)
        return dX


class CategoricalCrossentropy(Loss):
    """The batch's mean of minus the logarithm of the probability given to the true class."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        """Map one-hot targets (n, d) and probabilities (n, d), which may be 0, to one number."""
        N, K = y_pred.shape
        P = np.maximum(y_pred, eps)
        J = 0.0
        for k in range(K):
            J = J - y_gt[:, k].dot(np.log(P[:, k]))
        J = J / N
        return J

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Map one-hot targets (n, d) and probabilities (n, d) to dLoss/dy_pred (n, d)."""
        N, K = y_pred.shape
        P = np.maximum(y_pred, eps)
        dP = -y_gt / P
        return dP / N


def train_mnist_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a model: standardized images (n, 784), one-hot targets (n, 10)."""
    net = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.02, momentum=0.9))
    net.add(Dense(128, input_shape=(784,)))
    net.add(ReLU())
    net.add(Dense(10))
    net.add(Softmax())
    net.fit(x_train, y_train, batch_size=32, epochs=8, x_valid=x_valid, y_valid=y_valid)
    return net
