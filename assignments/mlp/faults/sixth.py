"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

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
            step = self.lr * parameter_grad
            new_param = parameter - step
            return new_param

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
            old_v = velocity
            velocity = self.momentum * old_v + self.lr * parameter_grad
            new_param = parameter - velocity
            return new_param

        return updater


class ReLU(Layer):
    """Keep the positive values and replace the others by zero."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape."""
        out = inputs.copy()
        out[out < 0] = 0
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs of the same shape."""
        x = self.forward_inputs
        mask = x > 0
        dx = grad_outputs * mask
        return dx


class Softmax(Layer):
    """Turn each row of scores into probabilities: y_i = exp(x_i) / sum_j exp(x_j)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map scores (n, d) to probabilities (n, d). Scores may be as large as 1e3."""
        # subtract max so exp doesnt overflow
        row_max = np.max(inputs, axis=1, keepdims=True)
        shifted = inputs - row_max
        exps = np.exp(shifted)
        total = np.sum(exps, axis=1, keepdims=True)
        probs = exps / total
        return probs

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d) to dLoss/dInputs (n, d)."""
        probs = self.forward_outputs
        tmp = grad_outputs * probs
        r = tmp.sum(axis=1).reshape(-1, 1)
        dx = tmp - probs * r
        return dx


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
        W = self.weights
        out = np.dot(inputs, W)
        out = out + self.biases
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, units), return dLoss/dInputs (n, d).

        Also set `weights_grad` (d, units) and `biases_grad` (units,).
        """
        x = self.forward_inputs
        dW = np.dot(x.T, grad_outputs)
        db = np.sum(grad_outputs, axis=0)
        self.weights_grad = dW
        self.biases_grad = db
        dx = np.dot(grad_outputs, self.weights.T)
        return dx


class CategoricalCrossentropy(Loss):
    """The batch's mean of minus the logarithm of the probability given to the true class."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        """Map one-hot targets (n, d) and probabilities (n, d), which may be 0, to one number."""
        p = np.maximum(y_pred, eps)  # avoid log(0)
        losses = -np.sum(y_gt * np.log(p), axis=1)
        return np.mean(losses)

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Map one-hot targets (n, d) and probabilities (n, d) to dLoss/dy_pred (n, d)."""
        n = y_pred.shape[0]
        p = np.maximum(y_pred, eps)
        grad = -y_gt / p
        return grad / n


def train_mnist_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a model: standardized images (n, 784), one-hot targets (n, 10)."""
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.03, momentum=0.9))
    model.add(Dense(128, input_shape=(784,)))
    model.add(ReLU())
    model.add(Dense(10))
    model.add(Softmax())
    model.fit(x_train, y_train, batch_size=64, epochs=8, x_valid=x_valid, y_valid=y_valid)
    return model
