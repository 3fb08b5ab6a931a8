"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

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
        return np.take(self.weights, inputs, axis=0)

    def backward_impl(self, grad_outputs: Array) -> None:
        """Given dLoss/dOutputs (n, ..., features), set `weights_grad`. Tokens have no gradient."""
        table = np.zeros(self.weights.shape)
        for where in np.ndindex(self.forward_inputs.shape):
            token = self.forward_inputs[where]
            table[token] += grad_outputs[where]
        self.weights_grad = table


def avg(a):
    return a.mean(-1, keepdims=True)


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
        c = inputs - avg(inputs)
        self.sd = (avg(c * c) + self.eps) ** 0.5
        self.z = c / self.sd
        return self.gamma * self.z + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,).
        """
        lead = tuple(ax for ax in range(grad_outputs.ndim - 1))
        self.gamma_grad, self.beta_grad = (
            np.sum(grad_outputs * self.z, axis=lead),
            np.sum(grad_outputs, axis=lead),
        )
        dz = grad_outputs * self.gamma
        return (dz - avg(dz) - avg(dz * self.z) * self.z) / self.sd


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


def outer_total(lefts, rights):
    """Sum of left.T @ right over the steps."""
    return sum(left.T @ right for left, right in zip(lefts, rights))


def steps_of(batch):
    return [batch[:, s] for s in range(batch.shape[1])]


class RNN(Recurrent):
    """Read a sequence step by step, mixing each input into a hidden state."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        self.hs = [np.zeros((len(inputs), self.units))]
        for x in steps_of(inputs):
            z = x @ self.input_weights + self.hs[-1] @ self.recurrent_weights + self.biases
            self.hs.append(np.tanh(z))
        return np.stack(self.hs[1:], axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        xs = steps_of(self.forward_inputs)
        dzs = []
        carry = 0
        for g, h in zip(steps_of(grad_outputs)[::-1], self.hs[::-1]):
            dz = (g + carry) * (1 - h**2)
            carry = dz @ self.recurrent_weights.T
            dzs.insert(0, dz)
        self.input_weights_grad = outer_total(xs, dzs)
        self.recurrent_weights_grad = outer_total(self.hs[:-1], dzs)
        self.biases_grad = sum(dz.sum(0) for dz in dzs)
        return np.stack([dz @ self.input_weights.T for dz in dzs], axis=1)


def sigm(z):
    return (1 + np.tanh(z / 2)) / 2


def gates(x, h, w, u, b):
    blocks = np.split(x @ w + h @ u + b, 4, axis=1)
    squashers = (sigm, sigm, np.tanh, sigm)
    return [squash(block) for squash, block in zip(squashers, blocks)]


def lstm_step(x: Array, h: Array, c: Array, w: Array, u: Array, b: Array) -> tuple[Array, Array]:
    """A stage, for no points: from x (n, d) and the old h and c (n, units), the new (h, c).

    w is (d, 4 * units), u is (units, 4 * units) and b is (4 * units,).
    """
    i, f, g, o = gates(x, h, w, u, b)
    cell = f * c + i * g
    return o * np.tanh(cell), cell


def lstm_step_backward(
    x: Array, h: Array, c: Array, w: Array, u: Array, b: Array, grad_h: Array, grad_c: Array
) -> tuple[Array, ...]:
    """A stage, for no points: the gradients of x, h, c, w, u and b, from those of the new state."""
    i, f, g, o = gates(x, h, w, u, b)
    shown = np.tanh(f * c + i * g)
    dcell = grad_h * o * (1 - shown**2) + grad_c
    dz = np.hstack(
        [
            dcell * g * i * (1 - i),
            dcell * c * f * (1 - f),
            dcell * i * (1 - g**2),
            grad_h * shown * o * (1 - o),
        ]
    )
    return dz @ w.T, dz @ u.T, dcell * f, x.T @ dz, h.T @ dz, dz.sum(0)


class LSTM(Recurrent):
    """A recurrent layer with a cell, which gates write to, erase and read.

    The four blocks of scores are, in order: input gate, forget gate, candidate, output gate.
    """

    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        params = self.input_weights, self.recurrent_weights, self.biases
        h = c = np.zeros((len(inputs), self.units))
        self.tape, shown = [], []
        for x in steps_of(inputs):
            self.tape.append((x, h, c))
            h, c = lstm_step(x, h, c, *params)
            shown.append(h)
        return np.stack(shown, axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        params = self.input_weights, self.recurrent_weights, self.biases
        totals = [np.zeros_like(p) for p in params]
        dx = np.zeros(self.forward_inputs.shape)
        dh = dc = np.zeros_like(grad_outputs[:, 0])
        for s in range(grad_outputs.shape[1] - 1, -1, -1):
            dx[:, s], dh, dc, *shares = lstm_step_backward(
                *self.tape[s], *params, grad_outputs[:, s] + dh, dc
            )
            totals = [total + share for total, share in zip(totals, shares)]
        self.input_weights_grad, self.recurrent_weights_grad, self.biases_grad = totals
        return dx


def attention_head(q: Array, k: Array, v: Array, causal: bool) -> tuple[Array, Array]:
    """A stage, for no points: from queries, keys and values (t, e), the (weights, outputs).

    The weights are (t, t), with a row for each query, and the outputs are (t, e).
    """
    s = np.einsum("...ie,...je->...ij", q, k) / math.sqrt(q.shape[-1])
    if causal:
        future = np.triu(np.ones(s.shape[-2:], dtype=bool), k=1)
        s = np.where(future, -np.inf, s)
    a = np.exp(s - s.max(-1, keepdims=True))
    a /= a.sum(-1, keepdims=True)
    return a, a @ v


def attention_head_backward(
    q: Array, k: Array, v: Array, causal: bool, grad_outputs: Array
) -> tuple[Array, Array, Array]:
    """A stage, for no points: the gradients of q, k and v, from that of the outputs (t, e)."""
    a, _ = attention_head(q, k, v, causal)
    da = np.einsum("...ie,...je->...ij", grad_outputs, v)
    dv = np.einsum("...ij,...ie->...je", a, grad_outputs)
    r = (da * a).sum(-1, keepdims=True)
    dp = a * (da - r) / math.sqrt(q.shape[-1])
    dq = np.einsum("...ij,...je->...ie", dp, k)
    dk = np.einsum("...ij,...ie->...je", dp, q)
    return dq, dk, dv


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
        def split(a):
            return np.stack(np.split(a, self.heads, axis=-1), axis=1)

        def join(a):
            return np.concatenate([a[:, m] for m in range(self.heads)], axis=-1)

        self.split, self.join = split, join
        self.qkv = [
            split(inputs @ w) for w in (self.query_weights, self.key_weights, self.value_weights)
        ]
        self.context = join(attention_head(*self.qkv, self.causal)[1])
        return self.context @ self.output_weights

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, d), return dLoss/dInputs (n, t, d).

        Also set the gradients (d, d) of the four matrices.
        """
        self.output_weights_grad = outer_total(self.context, grad_outputs)
        dheads = self.split(grad_outputs @ self.output_weights.T)
        grads = attention_head_backward(*self.qkv, self.causal, dheads)
        dx = 0
        for name, grad in zip(("query", "key", "value"), map(self.join, grads)):
            setattr(self, name + "_weights_grad", outer_total(self.forward_inputs, grad))
            dx = dx + grad @ getattr(self, name + "_weights").T
        return dx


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
    d, epochs = 32, 14
    model = Model(SequenceLoss(SoftmaxCrossentropy()), Adam(0.005))
    model.add(Embedding(10, d, input_shape=(8,)))
    model.add(AddPositions())
    for _ in range(2):
        model.add(SkipConnection([LayerNorm(), MultiHeadAttention(4, causal=False)]))
        model.add(SkipConnection([LayerNorm(), EachPosition([Dense(2 * d), ReLU(), Dense(d)])]))
    model.add(LayerNorm())
    model.add(EachPosition([Dense(10)]))
    model.fit(x_train, y_train, 50, epochs, verbose=0, schedule=lambda e: 0.005 * (1 - e / epochs))
    return model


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
