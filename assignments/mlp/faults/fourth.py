"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from typing import Any

import numpy as np

from interface import Array, Layer, Loss, Model, Optimizer, Shape, Updater, eps, he_initializer


def dot_rows(a, b):
    """One dot product for each pair of rows."""
    return np.array([np.dot(u, v) for u, v in zip(a, b)])


def softmax_row(row):
    top = row.max()
    e = np.exp(row - top)
    return e / e.sum()


def floored(p):
    return np.maximum(p, eps)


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
            step = self.lr * parameter_grad
            return parameter - step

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
            kept = self.momentum * velocity
            pushed = self.lr * parameter_grad
            velocity = kept + pushed
            return parameter - velocity

        return updater


class ReLU(Layer):
    """Keep the positive values and replace the others by zero."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape."""
        self.closed = inputs <= 0
        result = inputs.copy()
        result[self.closed] = 0
        return result

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs of the same shape."""
        passed = grad_outputs.copy()
        passed[self.closed] = 0
        return passed


class Softmax(Layer):
    """Turn each row of scores into probabilities: y_i = exp(x_i) / sum_j exp(x_j)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map scores (n, d) to probabilities (n, d). Scores may be as large as 1e3."""
        return np.stack([softmax_row(row) for row in inputs])

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d) to dLoss/dInputs (n, d)."""
        probs = self.forward_outputs
        shared = dot_rows(grad_outputs, probs)
        result = np.zeros_like(probs)
        for s in range(len(probs)):
            result[s] = probs[s] * (grad_outputs[s] - shared[s])
        return result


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
        rows = [sample @ self.weights + self.biases for sample in inputs]
        return np.array(rows)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, units), return dLoss/dInputs (n, d).

        Also set `weights_grad` (d, units) and `biases_grad` (units,).
        """
        x = self.forward_inputs
        self.weights_grad = np.dot(x.T, grad_outputs)
        self.biases_grad = np.zeros_like(self.biases)
        for g in grad_outputs:
            self.biases_grad += g
        return np.dot(grad_outputs, self.weights.T)


class CategoricalCrossentropy(Loss):
    """The batch's mean of minus the logarithm of the probability given to the true class."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        """Map one-hot targets (n, d) and probabilities (n, d), which may be 0, to one number."""
        surprises = [
            -np.sum(target * np.log(floored(p)))
            for target, p in zip(y_gt, y_pred)
        ]
        return sum(surprises) / len(surprises)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Map one-hot targets (n, d) and probabilities (n, d) to dLoss/dy_pred (n, d)."""
        n, d = y_pred.shape
        slopes = -y_gt / floored(y_pred)
        return slopes / n


def train_mnist_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a model: standardized images (n, 784), one-hot targets (n, 10)."""
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.03, momentum=0.9))
    for layer in [Dense(128, input_shape=(784,)), ReLU(), Dense(10), Softmax()]:
        model.add(layer)
    model.fit(x_train, y_train, batch_size=64, epochs=10, verbose=False)
    return model
