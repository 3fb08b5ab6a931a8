"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interface import Array, Initializer, Layer, Loss, Model, Shape, SkipConnection
from solution.mlp import Dense, ReLU
from solution.objectives import SoftmaxCrossentropy
from solution.optimizers import Adam


def sigma(z):
    # the safe form from the lesson
    return (1 + np.tanh(z / 2)) / 2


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
        W = self.weights
        X = inputs
        Y = W[X]
        return Y

    def backward_impl(self, grad_outputs: Array) -> None:
        """Given dLoss/dOutputs (n, ..., features), set `weights_grad`. Tokens have no gradient."""
        X = self.forward_inputs
        G = grad_outputs
        W_bar = np.zeros(self.weights.shape)
        for k in np.unique(X):
            copies = G[X == k]
            W_bar[k] = W_bar[k] + np.sum(copies, axis=0)
        self.weights_grad = W_bar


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
        x = inputs
        mu = np.mean(x, axis=-1, keepdims=True)
        c = x - mu
        sd = np.sqrt(np.mean(c**2, axis=-1, keepdims=True) + self.eps)
        z = c / sd
        y = self.gamma * z + self.beta
        self.z = z
        self.sd = sd
        return y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,).
        """
        g = grad_outputs
        z = self.z
        other_axes = tuple(range(g.ndim - 1))
        # step 1
        z_bar = g * self.gamma
        self.gamma_grad = np.sum(g * z, axis=other_axes)
        self.beta_grad = np.sum(g, axis=other_axes)
        # steps 2 to 4
        q = np.mean(z_bar * z, axis=-1, keepdims=True)
        p = np.mean(z_bar, axis=-1, keepdims=True)
        x_bar = (z_bar - p - q * z) / self.sd
        return x_bar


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
        W = self.input_weights
        U = self.recurrent_weights
        b = self.biases
        n, t, d = inputs.shape
        # h[0] is h_0, so s counts from 1 as in the lesson
        h = np.zeros((t + 1, n, self.units))
        for s in range(1, t + 1):
            x_s = inputs[:, s - 1, :]
            z_s = x_s @ W + h[s - 1] @ U + b
            h[s] = np.tanh(z_s)
        self.h = h
        return np.swapaxes(h[1:], 0, 1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        W = self.input_weights
        U = self.recurrent_weights
        x = self.forward_inputs
        h = self.h
        n, t, d = x.shape
        x_bar = np.zeros((n, t, d))
        W_bar = np.zeros(W.shape)
        U_bar = np.zeros(U.shape)
        b_bar = np.zeros(self.units)
        a = np.zeros((n, self.units))
        for s in range(t, 0, -1):
            G_s = grad_outputs[:, s - 1, :]
            h_bar = G_s + a
            z_bar = h_bar * (1 - h[s]**2)
            x_bar[:, s - 1, :] = z_bar @ W.T
            a = z_bar @ U.T
            W_bar = W_bar + x[:, s - 1, :].T @ z_bar
            U_bar = U_bar + h[s - 1].T @ z_bar
            b_bar = b_bar + np.sum(z_bar, axis=0)
        self.input_weights_grad = W_bar
        self.recurrent_weights_grad = U_bar
        self.biases_grad = b_bar
        return x_bar


def gates(x, h_0, W, U, b):
    z = x @ W + h_0 @ U + b
    z_i, z_f, z_g, z_o = np.split(z, 4, axis=1)
    i = sigma(z_i)
    f = sigma(z_f)
    g = np.tanh(z_g)
    o = sigma(z_o)
    return i, f, g, o


def lstm_step(x: Array, h: Array, c: Array, w: Array, u: Array, b: Array) -> tuple[Array, Array]:
    """A stage, for no points: from x (n, d) and the old h and c (n, units), the new (h, c).

    w is (d, 4 * units), u is (units, 4 * units) and b is (4 * units,).
    """
    i, f, g, o = gates(x, h, w, u, b)
    c_1 = f * c + i * g
    h_1 = o * np.tanh(c_1)
    return h_1, c_1


def lstm_step_backward(
    x: Array, h: Array, c: Array, w: Array, u: Array, b: Array, grad_h: Array, grad_c: Array
) -> tuple[Array, ...]:
    """A stage, for no points: the gradients of x, h, c, w, u and b, from those of the new state."""
    c_0 = c
    k = grad_c
    i, f, g, o = gates(x, h, w, u, b)
    c_1 = f * c_0 + i * g
    # steps 1 and 2
    o_bar = grad_h * np.tanh(c_1)
    c_1_bar = grad_h * o * (1 - np.tanh(c_1)**2) + k
    # step 3
    f_bar = c_1_bar * c_0
    c_0_bar = c_1_bar * f
    i_bar = c_1_bar * g
    g_bar = c_1_bar * i
    # step 4
    z_i_bar = i_bar * i * (1 - i)
    z_f_bar = f_bar * f * (1 - f)
    z_g_bar = g_bar * (1 - g**2)
    z_o_bar = o_bar * o * (1 - o)
    # steps 5 and 6
    z_bar = np.hstack([z_i_bar, z_f_bar, z_g_bar, z_o_bar])
    x_bar = z_bar @ w.T
    h_0_bar = z_bar @ u.T
    W_bar = x.T @ z_bar
    U_bar = h.T @ z_bar
    b_bar = np.sum(z_bar, axis=0)
    return x_bar, h_0_bar, c_0_bar, W_bar, U_bar, b_bar


class LSTM(Recurrent):
    """A recurrent layer with a cell, which gates write to, erase and read.

    The four blocks of scores are, in order: input gate, forget gate, candidate, output gate.
    """

    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        W, U, b = self.input_weights, self.recurrent_weights, self.biases
        n, t, d = inputs.shape
        h = [np.zeros((n, self.units))]
        c = [np.zeros((n, self.units))]
        for s in range(1, t + 1):
            h_s, c_s = lstm_step(inputs[:, s - 1, :], h[s - 1], c[s - 1], W, U, b)
            h.append(h_s)
            c.append(c_s)
        self.h = h
        self.c = c
        return np.stack(h[1:], axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        W, U, b = self.input_weights, self.recurrent_weights, self.biases
        x = self.forward_inputs
        n, t, d = x.shape
        x_bar = np.zeros((n, t, d))
        W_total = np.zeros(W.shape)
        U_total = np.zeros(U.shape)
        b_total = np.zeros(b.shape)
        a = np.zeros((n, self.units))
        k = np.zeros((n, self.units))
        for s in range(t, 0, -1):
            h_bar = grad_outputs[:, s - 1, :] + a
            x_s_bar, a, k, W_bar, U_bar, b_bar = lstm_step_backward(
                x[:, s - 1, :], self.h[s - 1], self.c[s - 1], W, U, b, h_bar, k)
            x_bar[:, s - 1, :] = x_s_bar
            W_total = W_total + W_bar
            U_total = U_total + U_bar
            b_total = b_total + b_bar
        self.input_weights_grad = W_total
        self.recurrent_weights_grad = U_total
        self.biases_grad = b_total
        return x_bar


def attention_head(q: Array, k: Array, v: Array, causal: bool) -> tuple[Array, Array]:
    """A stage, for no points: from queries, keys and values (t, e), the (weights, outputs).

    The weights are (t, t), with a row for each query, and the outputs are (t, e).
    """
    t, e = q.shape
    P = q @ k.T
    S = P / np.sqrt(e)
    if causal:
        for i in range(t):
            S[i, i + 1:] = -np.inf
    S = S - np.max(S, axis=1, keepdims=True)
    A = np.exp(S) / np.sum(np.exp(S), axis=1, keepdims=True)
    O = A @ v
    return A, O


def attention_head_backward(
    q: Array, k: Array, v: Array, causal: bool, grad_outputs: Array
) -> tuple[Array, Array, Array]:
    """A stage, for no points: the gradients of q, k and v, from that of the outputs (t, e)."""
    t, e = q.shape
    A, O = attention_head(q, k, v, causal)
    O_bar = grad_outputs
    A_bar = O_bar @ v.T
    V_bar = A.T @ O_bar
    r = np.sum(A_bar * A, axis=1, keepdims=True)
    S_bar = A * (A_bar - r)
    P_bar = S_bar / np.sqrt(e)
    Q_bar = P_bar @ k
    K_bar = P_bar.T @ q
    return Q_bar, K_bar, V_bar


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
        X = inputs
        n, t, d = X.shape
        e = self.head_size
        Q = X @ self.query_weights
        K = X @ self.key_weights
        V = X @ self.value_weights
        C = np.zeros((n, t, d))
        for b in range(n):
            for m in range(self.heads):
                cols = slice(m * e, (m + 1) * e)
                A_m, O_m = attention_head(Q[b, :, cols], K[b, :, cols], V[b, :, cols], self.causal)
                C[b, :, cols] = O_m
        self.Q, self.K, self.V, self.C = Q, K, V, C
        Y = C @ self.output_weights
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, d), return dLoss/dInputs (n, t, d).

        Also set the gradients (d, d) of the four matrices.
        """
        X = self.forward_inputs
        G = grad_outputs
        n, t, d = X.shape
        e = self.head_size
        C_bar = G @ self.output_weights.T
        Q_bar = np.zeros((n, t, d))
        K_bar = np.zeros((n, t, d))
        V_bar = np.zeros((n, t, d))
        for b in range(n):
            for m in range(self.heads):
                cols = slice(m * e, (m + 1) * e)
                bars = attention_head_backward(self.Q[b, :, cols], self.K[b, :, cols], self.V[b, :, cols],
                                               self.causal, C_bar[b, :, cols])
                Q_bar[b, :, cols] = bars[0]
                K_bar[b, :, cols] = bars[1]
                V_bar[b, :, cols] = bars[2]
        # one row for every position of every sample
        X_rows = X.reshape(n * t, d)
        self.output_weights_grad = self.C.reshape(n * t, d).T @ G.reshape(n * t, d)
        self.query_weights_grad = X_rows.T @ Q_bar.reshape(n * t, d)
        self.key_weights_grad = X_rows.T @ K_bar.reshape(n * t, d)
        self.value_weights_grad = X_rows.T @ V_bar.reshape(n * t, d)
        X_bar = Q_bar @ self.query_weights.T + K_bar @ self.key_weights.T + V_bar @ self.value_weights.T
        return X_bar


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
    d = 32
    model = Model(SequenceLoss(SoftmaxCrossentropy()), Adam(0.005))
    model.add(Embedding(10, d, input_shape=(8,)))
    model.add(AddPositions())
    for block in range(2):
        model.add(SkipConnection([LayerNorm(), MultiHeadAttention(2, causal=False)]))
        model.add(SkipConnection([LayerNorm(), EachPosition([Dense(64), ReLU(), Dense(d)])]))
    model.add(LayerNorm())
    model.add(EachPosition([Dense(10)]))
    epochs = 12
    model.fit(x_train, y_train, 32, epochs, verbose=False, schedule=lambda s: 0.005 * (1 - s / epochs))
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
