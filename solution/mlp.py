"""A multilayer perceptron: two optimizers, three layers, a loss, and a model that reads digits."""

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
        """Make the function that steps one parameter."""

        def updater(parameter: Array, parameter_grad: Array) -> Array:
            """Return the next value. All three arrays have `parameter_shape`."""
            ### BEGIN SOLUTION
            return parameter - self.lr * parameter_grad
            ### END SOLUTION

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
            ### BEGIN SOLUTION
            velocity = self.momentum * velocity + self.lr * parameter_grad
            return parameter - velocity
            ### END SOLUTION

        return updater


class ReLU(Layer):
    """Keep the positive values and replace the others by zero."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape."""
        ### BEGIN SOLUTION
        return np.maximum(inputs, 0)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs of the same shape."""
        ### BEGIN SOLUTION
        return grad_outputs * (self.forward_inputs > 0)
        ### END SOLUTION


class Softmax(Layer):
    """Turn each row of scores into probabilities: y_i = exp(x_i) / sum_j exp(x_j)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map scores (n, d) to probabilities (n, d). Scores may be as large as 1e3."""
        ### BEGIN SOLUTION
        weights = np.exp(inputs - inputs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d) to dLoss/dInputs (n, d)."""
        ### BEGIN SOLUTION
        probabilities = self.forward_outputs
        expected_grad = (grad_outputs * probabilities).sum(axis=1, keepdims=True)
        return probabilities * (grad_outputs - expected_grad)
        ### END SOLUTION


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
        ### BEGIN SOLUTION
        return inputs @ self.weights + self.biases
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, units), return dLoss/dInputs (n, d).

        Also set `weights_grad` (d, units) and `biases_grad` (units,).
        """
        ### BEGIN SOLUTION
        self.weights_grad = self.forward_inputs.T @ grad_outputs
        self.biases_grad = grad_outputs.sum(axis=0)
        return grad_outputs @ self.weights.T
        ### END SOLUTION


class CategoricalCrossentropy(Loss):
    """The batch's mean of minus the logarithm of the probability given to the true class."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        """Map one-hot targets (n, d) and probabilities (n, d), which may be 0, to one number."""
        ### BEGIN SOLUTION
        return -np.sum(y_gt * np.log(np.maximum(y_pred, eps))) / len(y_pred)
        ### END SOLUTION

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Map one-hot targets (n, d) and probabilities (n, d) to dLoss/dy_pred (n, d)."""
        ### BEGIN SOLUTION
        return -y_gt / (len(y_pred) * np.maximum(y_pred, eps))
        ### END SOLUTION


def train_mnist_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a model: standardized images (n, 784), one-hot targets (n, 10)."""
    ### BEGIN SOLUTION
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.02, momentum=0.9))
    model.add(Dense(128, input_shape=(784,)))
    model.add(ReLU())
    model.add(Dense(10))
    model.add(Softmax())
    model.fit(x_train, y_train, batch_size=64, epochs=10, x_valid=x_valid, y_valid=y_valid)
    return model
    ### END SOLUTION
