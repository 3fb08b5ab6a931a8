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
            new_param = parameter - self.lr * parameter_grad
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
            velocity = self.momentum * velocity
            velocity = velocity + self.lr * parameter_grad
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
        grad = grad_outputs.copy()
        grad[x <= 0] = 0
        # print(grad)
        return grad


class Softmax(Layer):
    """Turn each row of scores into probabilities: y_i = exp(x_i) / sum_j exp(x_j)."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map scores (n, d) to probabilities (n, d). Scores may be as large as 1e3."""
        res = []
        for i in range(len(inputs)):
            row = inputs[i]
            mx = np.max(row)  # so exp doesnt blow up
            e = np.exp(row - mx)
            res.append(e / np.sum(e))
        return np.array(res)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d) to dLoss/dInputs (n, d)."""
        y = self.forward_outputs
        res = np.zeros(grad_outputs.shape)
        for i in range(len(y)):
            g = grad_outputs[i]
            r = np.sum(g * y[i])
            res[i] = y[i] * (g - r)
        return res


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
        self.x = inputs  # need it later
        out = np.dot(inputs, self.weights)
        out = out + self.biases
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, units), return dLoss/dInputs (n, d).

        Also set `weights_grad` (d, units) and `biases_grad` (units,).
        """
        # print(self.x.shape, grad_outputs.shape)
        dw = np.dot(self.x.T, grad_outputs)
        db = np.sum(grad_outputs, axis=0)
        dx = np.dot(grad_outputs, self.weights.T)
        self.weights_grad = dw
        self.biases_grad = db
        return dx


class CategoricalCrossentropy(Loss):
    """The batch's mean of minus the logarithm of the probability given to the true class."""

    def value_impl(self, y_gt: Array, y_pred: Array) -> Array | float:
        """Map one-hot targets (n, d) and probabilities (n, d), which may be 0, to one number."""
        n = y_gt.shape[0]
        p = np.maximum(y_pred, eps)
        tmp = y_gt * np.log(p)
        loss = -np.sum(tmp) / n
        return loss

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        """Map one-hot targets (n, d) and probabilities (n, d) to dLoss/dy_pred (n, d)."""
        n = y_gt.shape[0]
        p = np.maximum(y_pred, eps)  # same as above
        grad = -y_gt / p
        grad = grad / n
        return grad


def train_mnist_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a model: standardized images (n, 784), one-hot targets (n, 10)."""
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.02, momentum=0.9))
    model.add(Dense(256, input_shape=(784,)))
    model.add(ReLU())
    model.add(Dense(10))
    model.add(Softmax())
    model.fit(x_train, y_train, batch_size=32, epochs=8, x_valid=x_valid, y_valid=y_valid)
    return model
