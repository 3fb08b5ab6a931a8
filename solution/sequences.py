"""Layers for sequences, from a table of embeddings to a transformer that sorts."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interface import Array, Initializer, Layer, Loss, Model, Shape, SkipConnection
from solution.mlp import Dense, ReLU
from solution.objectives import SoftmaxCrossentropy
from solution.optimizers import Adam


class Embedding(Layer):
    """Replace each token, an integer, by its own row of a learned table."""

    takes_indices = True

    def __init__(self, vocabulary_size: int, features: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.vocabulary_size = _count("vocabulary_size", vocabulary_size)
        self.features = _count("features", features)

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `weights` (vocabulary_size, features) and its gradient."""
        super().build(*args, **kwargs)
        shape = (self.vocabulary_size, self.features)
        self.weights, self.weights_grad = self.add_parameter("weights", shape, _uniform(1))
        self.output_shape = (*self.input_shape, self.features)

    def forward_impl(self, inputs: Array) -> Array:
        """Map tokens (n, ...) to vectors (n, ..., features)."""
        if inputs.min() < 0 or inputs.max() >= self.vocabulary_size:
            found = f"found {inputs.min()} to {inputs.max()}"
            raise ValueError(f"Tokens must be from 0 to {self.vocabulary_size - 1}, {found}")
        ### BEGIN SOLUTION
        return self.weights[inputs]
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> None:
        """Given dLoss/dOutputs (n, ..., features), set `weights_grad`. Tokens have no gradient."""
        ### BEGIN SOLUTION
        self.weights_grad = np.zeros_like(self.weights)
        np.add.at(self.weights_grad, self.forward_inputs, grad_outputs)
        ### END SOLUTION


### BEGIN SOLUTION
def _rows(array: Array) -> Array:
    """One row for each position of each sample."""
    return array.reshape(-1, array.shape[-1])


def _previous(states: Array) -> Array:
    """The states (n, t, u) that each step started from: zeros, and then all but the last."""
    previous = np.zeros_like(states)
    previous[:, 1:] = states[:, :-1]
    return previous


def _sigmoid(x: Array) -> Array:
    # Unlike exp, tanh cannot overflow.
    return (1 + np.tanh(x / 2)) / 2


### END SOLUTION


class LayerNorm(Layer):
    """Standardize each vector along the last axis by itself, then scale and shift it."""

    def __init__(self, eps: float = 1e-5, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not eps > 0:
            raise ValueError(f"eps must be positive, found {eps}")
        self.eps = eps

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `gamma` (d,) and `beta` (d,), and their gradients."""
        super().build(*args, **kwargs)
        if not self.input_shape:
            raise ValueError("LayerNorm needs an axis of features, found the shape ()")
        self.gamma, self.gamma_grad = self.add_parameter("gamma", self.input_shape[-1:], np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", self.input_shape[-1:], np.zeros)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ..., d) to outputs of the same shape."""
        ### BEGIN SOLUTION
        centered = inputs - inputs.mean(axis=-1, keepdims=True)
        self.deviation = np.sqrt(np.mean(centered**2, axis=-1, keepdims=True) + self.eps)
        self.normalized = centered / self.deviation
        return self.gamma * self.normalized + self.beta
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,).
        """
        ### BEGIN SOLUTION
        self.gamma_grad = _rows(grad_outputs * self.normalized).sum(axis=0)
        self.beta_grad = _rows(grad_outputs).sum(axis=0)
        grad = grad_outputs * self.gamma
        through_mean = grad.mean(axis=-1, keepdims=True)
        through_variance = self.normalized * (grad * self.normalized).mean(axis=-1, keepdims=True)
        return (grad - through_mean - through_variance) / self.deviation
        ### END SOLUTION


class Recurrent(Layer):
    """What RNN and LSTM share. At each step they compute `blocks` scores for each unit."""

    blocks = 1

    def __init__(self, units: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.units = _count("units", units)

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `input_weights` (d, s), `recurrent_weights` (units, s) and `biases` (s,).

        s is blocks * units. Each has its gradient, such as `biases_grad`.
        """
        super().build(*args, **kwargs)
        steps, features = _sequence_shape(self)
        scores, initializer = self.blocks * self.units, _uniform(self.units)
        self.input_weights, self.input_weights_grad = self.add_parameter(
            "input_weights", (features, scores), initializer
        )
        self.recurrent_weights, self.recurrent_weights_grad = self.add_parameter(
            "recurrent_weights", (self.units, scores), initializer
        )
        self.biases, self.biases_grad = self.add_parameter("biases", (scores,), np.zeros)
        self.output_shape = (steps, self.units)

    ### BEGIN SOLUTION
    def _backward_from_scores(self, grad_scores: Array) -> Array:
        """Every step uses the same parameters, so their gradients add up over the steps."""
        self.input_weights_grad = _rows(self.forward_inputs).T @ _rows(grad_scores)
        self.recurrent_weights_grad = _rows(_previous(self.forward_outputs)).T @ _rows(grad_scores)
        self.biases_grad = _rows(grad_scores).sum(axis=0)
        return grad_scores @ self.input_weights.T

    ### END SOLUTION


class RNN(Recurrent):
    """Read a sequence step by step, mixing each input into a hidden state."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        ### BEGIN SOLUTION
        from_inputs = inputs @ self.input_weights + self.biases
        hidden = np.zeros((len(inputs), self.units), from_inputs.dtype)
        outputs = []
        for step in range(inputs.shape[1]):
            hidden = np.tanh(from_inputs[:, step] + hidden @ self.recurrent_weights)
            outputs.append(hidden)
        return np.stack(outputs, axis=1)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        ### BEGIN SOLUTION
        grad_scores = np.empty_like(self.forward_outputs)
        from_later: Array | float = 0.0
        for step in reversed(range(grad_outputs.shape[1])):
            grad_hidden = grad_outputs[:, step] + from_later
            grad_scores[:, step] = grad_hidden * (1 - self.forward_outputs[:, step] ** 2)
            from_later = grad_scores[:, step] @ self.recurrent_weights.T
        return self._backward_from_scores(grad_scores)
        ### END SOLUTION


def lstm_step(x: Array, h: Array, c: Array, w: Array, u: Array, b: Array) -> tuple[Array, Array]:
    """A stage, for no points: from x (n, d) and the old h and c (n, units), the new (h, c).

    w is (d, 4 * units), u is (units, 4 * units) and b is (4 * units,).
    """
    ### BEGIN SOLUTION
    write, keep, candidate, show = _gates(x @ w + h @ u + b)
    new_c = keep * c + write * candidate
    return show * np.tanh(new_c), new_c
    ### END SOLUTION


def lstm_step_backward(
    x: Array, h: Array, c: Array, w: Array, u: Array, b: Array, grad_h: Array, grad_c: Array
) -> tuple[Array, ...]:
    """A stage, for no points: the gradients of x, h, c, w, u and b, from those of the new state."""
    ### BEGIN SOLUTION
    write, keep, candidate, show = _gates(x @ w + h @ u + b)
    tanh_c = np.tanh(keep * c + write * candidate)
    # The new cell has two uses: this step's hidden state, and whatever comes later.
    grad_new_c = grad_h * show * (1 - tanh_c**2) + grad_c
    grad_z = np.hstack(
        [
            grad_new_c * candidate * write * (1 - write),
            grad_new_c * c * keep * (1 - keep),
            grad_new_c * write * (1 - candidate**2),
            grad_h * tanh_c * show * (1 - show),
        ]
    )
    grad_w, grad_u, grad_b = x.T @ grad_z, h.T @ grad_z, grad_z.sum(axis=0)
    return grad_z @ w.T, grad_z @ u.T, grad_new_c * keep, grad_w, grad_u, grad_b
    ### END SOLUTION


### BEGIN SOLUTION
def _gates(z: Array) -> tuple[Array, Array, Array, Array]:
    """The input gate, forget gate, candidate and output gate, from scores (n, 4 * units)."""
    z_i, z_f, z_g, z_o = np.split(z, 4, axis=1)
    return _sigmoid(z_i), _sigmoid(z_f), np.tanh(z_g), _sigmoid(z_o)


### END SOLUTION


class LSTM(Recurrent):
    """A recurrent layer with a cell, which gates write to, erase and read.

    The four blocks of scores are, in order: input gate, forget gate, candidate, output gate.
    """

    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        ### BEGIN SOLUTION
        from_inputs = inputs @ self.input_weights + self.biases
        hidden = cell = np.zeros((len(inputs), self.units), from_inputs.dtype)
        self.history, outputs = [], []
        for step in range(inputs.shape[1]):
            scores = from_inputs[:, step] + hidden @ self.recurrent_weights
            i, f, g, o = np.split(scores, 4, axis=1)
            i, f, g, o = _sigmoid(i), _sigmoid(f), np.tanh(g), _sigmoid(o)
            old_cell, cell = cell, f * cell + i * g
            squashed = np.tanh(cell)
            hidden = o * squashed
            self.history.append((i, f, g, o, old_cell, squashed))
            outputs.append(hidden)
        return np.stack(outputs, axis=1)
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        ### BEGIN SOLUTION
        grad_scores = []
        from_later_hidden: Array | float = 0.0
        from_later_cell: Array | float = 0.0
        for step in reversed(range(grad_outputs.shape[1])):
            i, f, g, o, old_cell, squashed = self.history[step]
            grad_hidden = grad_outputs[:, step] + from_later_hidden
            grad_cell = grad_hidden * o * (1 - squashed**2) + from_later_cell
            grad_i = grad_cell * g * i * (1 - i)
            grad_f = grad_cell * old_cell * f * (1 - f)
            grad_g = grad_cell * i * (1 - g**2)
            grad_o = grad_hidden * squashed * o * (1 - o)
            grad_scores.append(np.hstack([grad_i, grad_f, grad_g, grad_o]))
            from_later_hidden = grad_scores[-1] @ self.recurrent_weights.T
            from_later_cell = grad_cell * f
        return self._backward_from_scores(np.stack(grad_scores[::-1], axis=1))
        ### END SOLUTION


def attention_head(q: Array, k: Array, v: Array, causal: bool) -> tuple[Array, Array]:
    """A stage, for no points: from queries, keys and values (t, e), the (weights, outputs).

    The weights are (t, t), with a row for each query, and the outputs are (t, e).
    """
    ### BEGIN SOLUTION
    s = q @ k.T / math.sqrt(q.shape[1])
    if causal:
        s[np.triu_indices(len(s), 1)] = -np.inf
    exponentials = np.exp(s - s.max(axis=1, keepdims=True))
    a = exponentials / exponentials.sum(axis=1, keepdims=True)
    return a, a @ v
    ### END SOLUTION


def attention_head_backward(
    q: Array, k: Array, v: Array, causal: bool, grad_outputs: Array
) -> tuple[Array, Array, Array]:
    """A stage, for no points: the gradients of q, k and v, from that of the outputs (t, e)."""
    ### BEGIN SOLUTION
    a, _ = attention_head(q, k, v, causal)
    grad_a = grad_outputs @ v.T
    grad_s = a * (grad_a - (grad_a * a).sum(axis=1, keepdims=True))
    grad_p = grad_s / math.sqrt(q.shape[1])
    return grad_p @ k, grad_p.T @ q, a.T @ grad_outputs
    ### END SOLUTION


class MultiHeadAttention(Layer):
    """Let each position gather from the others, or if `causal` from itself and earlier ones."""

    def __init__(self, heads: int, causal: bool = True, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heads = _count("heads", heads)
        self.causal = causal

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create four matrices (d, d), and their gradients."""
        super().build(*args, **kwargs)
        _, features = _sequence_shape(self)
        if features % self.heads:
            raise ValueError(f"{self.heads} heads cannot share {features} features equally")
        self.head_size = features // self.heads

        def matrix(name: str) -> tuple[Array, Array]:
            return self.add_parameter(name, (features, features), _uniform(features))

        self.query_weights, self.query_weights_grad = matrix("query_weights")
        self.key_weights, self.key_weights_grad = matrix("key_weights")
        self.value_weights, self.value_weights_grad = matrix("value_weights")
        self.output_weights, self.output_weights_grad = matrix("output_weights")

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to sequences (n, t, d). Scores may be as large as 1e4."""
        ### BEGIN SOLUTION
        self.queries = self._split(inputs @ self.query_weights)
        self.keys = self._split(inputs @ self.key_weights)
        self.values = self._split(inputs @ self.value_weights)
        scores = self.queries @ self.keys.swapaxes(2, 3) / math.sqrt(self.head_size)
        if self.causal:
            scores = np.where(np.tri(inputs.shape[1], dtype=bool), scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=3, keepdims=True))
        self.attention = weights / weights.sum(axis=3, keepdims=True)
        self.gathered = self._merge(self.attention @ self.values)
        return self.gathered @ self.output_weights
        ### END SOLUTION

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, d), return dLoss/dInputs (n, t, d).

        Also set the gradients (d, d) of the four matrices.
        """
        ### BEGIN SOLUTION
        grad_gathered = self._split(grad_outputs @ self.output_weights.T)
        grad_attention = grad_gathered @ self.values.swapaxes(2, 3)
        expected_grad = (grad_attention * self.attention).sum(axis=3, keepdims=True)
        grad_products = self.attention * (grad_attention - expected_grad)
        grad_products /= math.sqrt(self.head_size)
        grad_queries = self._merge(grad_products @ self.keys)
        grad_keys = self._merge(grad_products.swapaxes(2, 3) @ self.queries)
        grad_values = self._merge(self.attention.swapaxes(2, 3) @ grad_gathered)
        inputs = _rows(self.forward_inputs)
        self.query_weights_grad = inputs.T @ _rows(grad_queries)
        self.key_weights_grad = inputs.T @ _rows(grad_keys)
        self.value_weights_grad = inputs.T @ _rows(grad_values)
        self.output_weights_grad = _rows(self.gathered).T @ _rows(grad_outputs)
        return (
            grad_queries @ self.query_weights.T
            + grad_keys @ self.key_weights.T
            + grad_values @ self.value_weights.T
        )
        ### END SOLUTION

    ### BEGIN SOLUTION
    def _split(self, array: Array) -> Array:
        """From (n, t, d) to (n, heads, t, head_size)."""
        return array.reshape(*array.shape[:2], self.heads, self.head_size).swapaxes(1, 2)

    def _merge(self, array: Array) -> Array:
        """From (n, heads, t, head_size) back to (n, t, d)."""
        return array.swapaxes(1, 2).reshape(self.forward_inputs.shape)

    ### END SOLUTION


class AddPositions(Layer):
    """Add a learned vector for each position. Attention alone cannot tell positions apart."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        shape = _sequence_shape(self)
        self.vectors, self.vectors_grad = self.add_parameter("vectors", shape, _uniform(1))

    def forward_impl(self, inputs: Array) -> Array:
        return inputs + self.vectors

    def backward_impl(self, grad_outputs: Array) -> Array:
        self.vectors_grad = grad_outputs.sum(axis=0)
        return grad_outputs


class EachPosition(Layer):
    """Apply layers made for (n, d) to every position of (n, t, d), as if it were a sample."""

    def __init__(self, layers: Iterable[Layer], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sublayers = list(layers)

    def build(self, optimizer: Any, prev_layer: Any = None) -> None:
        super().build(optimizer, prev_layer)
        steps, features = _sequence_shape(self)
        shape: Shape = (features,)
        for layer in self.sublayers:
            layer.input_shape = shape
            layer.build(optimizer)
            shape = layer.output_shape
        self.output_shape = (steps, *shape)

    def forward_impl(self, inputs: Array) -> Array:
        rows = inputs.reshape(-1, inputs.shape[2])
        for layer in self.sublayers:
            rows = layer.forward(rows)
        return rows.reshape(len(inputs), *self.output_shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        rows = grad_outputs.reshape(-1, *grad_outputs.shape[2:])
        for layer in reversed(self.sublayers):
            rows = layer.backward(rows)
        return rows.reshape(self.forward_inputs.shape)


class SequenceLoss(Loss):
    """Apply a loss made for labels (n,) and logits (n, v) to labels (n, t) and logits (n, t, v)."""

    takes_indices = True

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    def value_impl(self, y_gt: Array, y_pred: Array) -> float:
        return self.loss.value(y_gt.ravel(), y_pred.reshape(-1, y_pred.shape[-1]))

    def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
        gradient = self.loss.gradient(y_gt.ravel(), y_pred.reshape(-1, y_pred.shape[-1]))
        return gradient.reshape(y_pred.shape)


def train_transformer(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a model that sorts: digits (n, 8) in, logits (n, 8, 10) out.

    The targets (n, 8) are the same digits in ascending order.
    """
    ### BEGIN SOLUTION
    features, epochs, lr = 32, 10, 0.01
    model = Model(SequenceLoss(SoftmaxCrossentropy()), Adam(lr), dtype=np.float32)
    model.add(Embedding(10, features, input_shape=x_train.shape[1:]))
    model.add(AddPositions())
    for _ in range(2):
        feed_forward = EachPosition([Dense(2 * features), ReLU(), Dense(features)])
        model.add(SkipConnection([LayerNorm(), MultiHeadAttention(heads=2, causal=False)]))
        model.add(SkipConnection([LayerNorm(), feed_forward]))
    model.add(LayerNorm())
    model.add(EachPosition([Dense(10)]))
    model.fit(
        x_train, y_train, batch_size=64, epochs=epochs, x_valid=x_valid, y_valid=y_valid,
        schedule=lambda epoch: lr * (1 - epoch / epochs),
    )  # fmt: skip
    return model
    ### END SOLUTION


def _uniform(fan_in: int) -> Initializer:
    """Uniform values within ±1/√fan_in."""
    return lambda shape: np.random.uniform(-1, 1, shape) / math.sqrt(fan_in)


def _count(name: str, value: int) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, found {value}")
    return int(value)


def _sequence_shape(layer: Layer) -> Shape:
    if len(layer.input_shape) != 2:
        name = type(layer).__name__
        raise ValueError(f"{name} needs inputs (steps, features), found {layer.input_shape}")
    return layer.input_shape
