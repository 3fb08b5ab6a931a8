"""Synthetic: a model wrote this solution from the lesson alone."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interface import Array, Initializer, Layer, Loss, Model, Shape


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
        return self.weights[inputs]

    def backward_impl(self, grad_outputs: Array) -> None:
        """Given dLoss/dOutputs (n, ..., features), set `weights_grad`. Tokens have no gradient."""
        self.weights_grad = np.zeros_like(self.weights)
        for token, row in zip(self.forward_inputs.ravel(), grad_outputs.reshape(-1, self.features)):
            self.weights_grad[token] += row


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
        c = inputs - inputs.mean(axis=-1, keepdims=True)
        self.sigma = np.sqrt((c**2).mean(axis=-1, keepdims=True) + self.eps)
        self.z = c / self.sigma
        return self.gamma * self.z + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,).
        """
        others = tuple(range(grad_outputs.ndim - 1))
        self.gamma_grad = (grad_outputs * self.z).sum(axis=others)
        self.beta_grad = grad_outputs.sum(axis=others)
        z_bar = grad_outputs * self.gamma
        p = z_bar.mean(axis=-1, keepdims=True)
        q = (z_bar * self.z).mean(axis=-1, keepdims=True)
        return (z_bar - p - q * self.z) / self.sigma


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


class RNN(Recurrent):
    """Read a sequence step by step, mixing each input into a hidden state."""

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        n, t, _ = inputs.shape
        self.h = [np.zeros((n, self.units))]
        for s in range(t):
            z = inputs[:, s] @ self.input_weights + self.h[-1] @ self.recurrent_weights
            self.h.append(np.tanh(z + self.biases))
        return np.stack(self.h[1:], axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        x = self.forward_inputs
        x_bar = np.zeros_like(x)
        self.input_weights_grad = np.zeros_like(self.input_weights)
        self.recurrent_weights_grad = np.zeros_like(self.recurrent_weights)
        self.biases_grad = np.zeros_like(self.biases)
        a = 0
        for s in range(x.shape[1], 0, -1):
            z_bar = (grad_outputs[:, s - 1] + a) * (1 - self.h[s] ** 2)
            x_bar[:, s - 1] = z_bar @ self.input_weights.T
            a = z_bar @ self.recurrent_weights.T
            self.input_weights_grad += x[:, s - 1].T @ z_bar
            self.recurrent_weights_grad += self.h[s - 1].T @ z_bar
            self.biases_grad += z_bar.sum(axis=0)
        return x_bar


def _blocks(z: Array) -> tuple[Array, ...]:
    zi, zf, zg, zo = np.split(z, 4, axis=1)
    i, f, o = ((1 + np.tanh(score / 2)) / 2 for score in (zi, zf, zo))
    return i, f, np.tanh(zg), o


def lstm_step(x: Array, h: Array, c: Array, w: Array, u: Array, b: Array) -> tuple[Array, Array]:
    """A stage, for no points: from x (n, d) and the old h and c (n, units), the new (h, c).

    w is (d, 4 * units), u is (units, 4 * units) and b is (4 * units,).
    """
    i, f, g, o = _blocks(x @ w + h @ u + b)
    c1 = f * c + i * g
    return o * np.tanh(c1), c1


def lstm_step_backward(
    x: Array, h: Array, c: Array, w: Array, u: Array, b: Array, grad_h: Array, grad_c: Array
) -> tuple[Array, ...]:
    """A stage, for no points: the gradients of x, h, c, w, u and b, from those of the new state."""
    i, f, g, o = _blocks(x @ w + h @ u + b)
    c1 = f * c + i * g
    o_bar = grad_h * np.tanh(c1)  # Step 1.
    c1_bar = grad_h * o * (1 - np.tanh(c1) ** 2) + grad_c  # Step 2.
    f_bar = c1_bar * c  # Step 3.
    c0_bar = c1_bar * f
    i_bar = c1_bar * g
    g_bar = c1_bar * i
    zi_bar = i_bar * i * (1 - i)  # Step 4.
    zf_bar = f_bar * f * (1 - f)
    zg_bar = g_bar * (1 - g**2)
    zo_bar = o_bar * o * (1 - o)
    z_bar = np.concatenate([zi_bar, zf_bar, zg_bar, zo_bar], axis=1)  # Step 5.
    x_bar, w_bar = z_bar @ w.T, x.T @ z_bar  # Step 6.
    h0_bar, u_bar = z_bar @ u.T, h.T @ z_bar
    return x_bar, h0_bar, c0_bar, w_bar, u_bar, z_bar.sum(axis=0)


class LSTM(Recurrent):
    """A recurrent layer with a cell, which gates write to, erase and read.

    The four blocks of scores are, in order: input gate, forget gate, candidate, output gate.
    """

    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        n, t, _ = inputs.shape
        parameters = self.input_weights, self.recurrent_weights, self.biases
        self.h, self.c = [np.zeros((n, self.units))], [np.zeros((n, self.units))]
        for s in range(t):
            h, c = lstm_step(inputs[:, s], self.h[-1], self.c[-1], *parameters)
            self.h.append(h)
            self.c.append(c)
        return np.stack(self.h[1:], axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        x = self.forward_inputs
        parameters = self.input_weights, self.recurrent_weights, self.biases
        x_bar = np.zeros_like(x)
        self.input_weights_grad = np.zeros_like(self.input_weights)  # Step 4: from zero.
        self.recurrent_weights_grad = np.zeros_like(self.recurrent_weights)
        self.biases_grad = np.zeros_like(self.biases)
        a = k = np.zeros_like(self.h[0])
        for s in range(x.shape[1], 0, -1):
            h_bar = grad_outputs[:, s - 1] + a  # Step 1.
            x_bar[:, s - 1], a, k, w_bar, u_bar, b_bar = lstm_step_backward(  # Steps 2 and 3.
                x[:, s - 1], self.h[s - 1], self.c[s - 1], *parameters, h_bar, k
            )
            self.input_weights_grad += w_bar  # Step 4.
            self.recurrent_weights_grad += u_bar
            self.biases_grad += b_bar
        return x_bar


def attention_head(q: Array, k: Array, v: Array, causal: bool) -> tuple[Array, Array]:
    """A stage, for no points: from queries, keys and values (t, e), the (weights, outputs).

    The weights are (t, t), with a row for each query, and the outputs are (t, e).
    """
    t, e = q.shape
    s = q @ k.T / math.sqrt(e)
    if causal:
        s = np.where(np.arange(t)[None, :] > np.arange(t)[:, None], -np.inf, s)
    a = np.exp(s - s.max(axis=1, keepdims=True))
    a = a / a.sum(axis=1, keepdims=True)
    return a, a @ v


def attention_head_backward(
    q: Array, k: Array, v: Array, causal: bool, grad_outputs: Array
) -> tuple[Array, Array, Array]:
    """A stage, for no points: the gradients of q, k and v, from that of the outputs (t, e)."""
    a, _ = attention_head(q, k, v, causal)
    a_bar = grad_outputs @ v.T  # Step 1.
    v_bar = a.T @ grad_outputs
    r = (a_bar * a).sum(axis=1, keepdims=True)  # Step 2.
    s_bar = a * (a_bar - r)
    p_bar = s_bar / math.sqrt(q.shape[1])  # Step 3.
    q_bar = p_bar @ k  # Step 4.
    k_bar = p_bar.T @ q
    return q_bar, k_bar, v_bar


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
        self.q = inputs @ self.query_weights
        self.k = inputs @ self.key_weights
        self.v = inputs @ self.value_weights
        self.joined = np.zeros_like(self.v)
        e = self.head_size
        for b in range(len(inputs)):
            for m in range(self.heads):
                own = np.s_[b, :, m * e : (m + 1) * e]
                _, self.joined[own] = attention_head(
                    self.q[own], self.k[own], self.v[own], self.causal
                )
        return self.joined @ self.output_weights

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, d), return dLoss/dInputs (n, t, d).

        Also set the gradients (d, d) of the four matrices.
        """
        x, e = self.forward_inputs, self.head_size
        c_bar = grad_outputs @ self.output_weights.T  # Step 1.
        self.output_weights_grad = sum(c.T @ g for c, g in zip(self.joined, grad_outputs))
        q_bar, k_bar, v_bar = np.zeros_like(x), np.zeros_like(x), np.zeros_like(x)
        for b in range(len(x)):
            for m in range(self.heads):
                own = np.s_[b, :, m * e : (m + 1) * e]  # Step 2.
                q_bar[own], k_bar[own], v_bar[own] = attention_head_backward(  # Steps 3 and 4.
                    self.q[own], self.k[own], self.v[own], self.causal, c_bar[own]
                )
        self.query_weights_grad = sum(one.T @ bar for one, bar in zip(x, q_bar))  # Step 5.
        self.key_weights_grad = sum(one.T @ bar for one, bar in zip(x, k_bar))
        self.value_weights_grad = sum(one.T @ bar for one, bar in zip(x, v_bar))
        return (  # Step 6.
            q_bar @ self.query_weights.T + k_bar @ self.key_weights.T + v_bar @ self.value_weights.T
        )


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
    # Your code here.
    raise NotImplementedError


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
