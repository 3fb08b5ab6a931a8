"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interface import Array, Initializer, Layer, Loss, Model, Shape, SkipConnection
from solution.mlp import Dense, ReLU
from solution.objectives import SoftmaxCrossentropy
from solution.optimizers import Adam


def sigm(Z):
    # SIGM  Logistic function, safe for large abs(Z).
    S = (1 + np.tanh(Z / 2)) / 2
    return S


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
        sz = inputs.shape
        idx = inputs.flatten()  # idx = X(:)
        Y = self.weights[idx, :]
        Y = np.reshape(Y, sz + (self.features,))
        return Y

    def backward_impl(self, grad_outputs: Array) -> None:
        """Given dLoss/dOutputs (n, ..., features), set `weights_grad`. Tokens have no gradient."""
        idx = self.forward_inputs.flatten()
        G = np.reshape(grad_outputs, (idx.size, self.features))
        dW = np.zeros(self.weights.shape)
        # same as accumarray
        for ii in range(0, idx.size):
            dW[idx[ii], :] = dW[idx[ii], :] + G[ii, :]
        self.weights_grad = dW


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
        sz = inputs.shape
        D = sz[-1]
        X = np.reshape(inputs, (-1, D))  # [M x D], one vector per row
        mu = np.mean(X, 1, keepdims=True)  # [M x 1]
        Xc = X - mu
        s2 = np.sum(Xc**2, 1, keepdims=True) / D
        sig = np.sqrt(s2 + self.eps)
        Z = Xc / sig
        Y = Z * self.gamma + self.beta
        self.Z = Z
        self.sig = sig
        return np.reshape(Y, sz)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,).
        """
        sz = grad_outputs.shape
        G = np.reshape(grad_outputs, (-1, sz[-1]))
        Z = self.Z

        # %% parameters
        self.gamma_grad = np.sum(G * Z, 0)
        self.beta_grad = np.sum(G, 0)

        # %% input
        dZ = G * self.gamma
        p = np.mean(dZ, 1, keepdims=True)
        q = np.mean(dZ * Z, 1, keepdims=True)
        dX = (dZ - p - q * Z) / self.sig
        return np.reshape(dX, sz)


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
        N, T, D = inputs.shape
        W = self.input_weights
        U = self.recurrent_weights
        b = self.biases

        # preallocate; H(:,0,:) is the initial state
        H = np.zeros((N, T + 1, self.units))
        for k in range(1, T + 1):
            z = inputs[:, k - 1, :] @ W + H[:, k - 1, :] @ U + b
            H[:, k, :] = np.tanh(z)
        self.H = H
        return H[:, 1:, :]

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        X = self.forward_inputs
        N, T, D = X.shape
        H = self.H
        W = self.input_weights
        U = self.recurrent_weights

        dX = np.zeros((N, T, D))
        dW = np.zeros(W.shape)
        dU = np.zeros(U.shape)
        db = np.zeros(self.units)
        a = np.zeros((N, self.units))
        for k in range(T, 0, -1):  # k = T:-1:1
            dh = grad_outputs[:, k - 1, :] + a
            dz = dh * (1 - H[:, k, :] ** 2)
            dW = dW + X[:, k - 1, :].T @ dz
            dU = dU + H[:, k - 1, :].T @ dz
            db = db + np.sum(dz, 0)
            dX[:, k - 1, :] = dz @ W.T
            a = dz @ U.T

        self.input_weights_grad = dW
        self.recurrent_weights_grad = dU
        self.biases_grad = db
        return dX


def calc_gates(x, h, w, u, b):
    # CALC_GATES  [I, F, G, O] for one time step, each [N x nu].
    nu = h.shape[1]
    Z = x @ w + h @ u + b
    I = sigm(Z[:, 0:nu])
    F = sigm(Z[:, nu : 2 * nu])
    G = np.tanh(Z[:, 2 * nu : 3 * nu])
    O = sigm(Z[:, 3 * nu : 4 * nu])
    return I, F, G, O


def lstm_step(x: Array, h: Array, c: Array, w: Array, u: Array, b: Array) -> tuple[Array, Array]:
    """A stage, for no points: from x (n, d) and the old h and c (n, units), the new (h, c).

    w is (d, 4 * units), u is (units, 4 * units) and b is (4 * units,).
    """
    I, F, G, O = calc_gates(x, h, w, u, b)
    c1 = F * c + I * G
    h1 = O * np.tanh(c1)
    return h1, c1


def lstm_step_backward(
    x: Array, h: Array, c: Array, w: Array, u: Array, b: Array, grad_h: Array, grad_c: Array
) -> tuple[Array, ...]:
    """A stage, for no points: the gradients of x, h, c, w, u and b, from those of the new state."""
    I, F, G, O = calc_gates(x, h, w, u, b)
    c1 = F * c + I * G
    tc = np.tanh(c1)

    dO = grad_h * tc
    dc1 = grad_h * O * (1 - tc**2) + grad_c
    dF = dc1 * c
    dI = dc1 * G
    dG = dc1 * I
    dc0 = dc1 * F

    # dZ = [dZi dZf dZg dZo]
    dZ = np.hstack((dI * I * (1 - I),
                    dF * F * (1 - F),
                    dG * (1 - G**2),
                    dO * O * (1 - O)))

    dx = dZ @ w.T
    dh0 = dZ @ u.T
    dw = x.T @ dZ
    du = h.T @ dZ
    db = np.sum(dZ, 0)
    return dx, dh0, dc0, dw, du, db


class LSTM(Recurrent):
    """A recurrent layer with a cell, which gates write to, erase and read.

    The four blocks of scores are, in order: input gate, forget gate, candidate, output gate.
    """

    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        N, T, D = inputs.shape
        W, U, b = self.input_weights, self.recurrent_weights, self.biases
        H = np.zeros((N, T + 1, self.units))
        C = np.zeros((N, T + 1, self.units))
        for k in range(T):
            hk, ck = lstm_step(inputs[:, k, :], H[:, k, :], C[:, k, :], W, U, b)
            H[:, k + 1, :] = hk
            C[:, k + 1, :] = ck
        self.H = H
        self.C = C
        return H[:, 1:, :]

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        X = self.forward_inputs
        N, T, D = X.shape
        W, U, b = self.input_weights, self.recurrent_weights, self.biases

        dX = np.zeros((N, T, D))
        dW = np.zeros(W.shape)
        dU = np.zeros(U.shape)
        db = np.zeros(b.shape)
        dh = np.zeros((N, self.units))
        dc = np.zeros((N, self.units))
        for k in range(T - 1, -1, -1):
            dh = dh + grad_outputs[:, k, :]
            dxk, dh, dc, dWk, dUk, dbk = lstm_step_backward(
                X[:, k, :], self.H[:, k, :], self.C[:, k, :], W, U, b, dh, dc)
            dX[:, k, :] = dxk
            dW = dW + dWk
            dU = dU + dUk
            db = db + dbk

        self.input_weights_grad = dW
        self.recurrent_weights_grad = dU
        self.biases_grad = db
        return dX


def attention_head(q: Array, k: Array, v: Array, causal: bool) -> tuple[Array, Array]:
    """A stage, for no points: from queries, keys and values (t, e), the (weights, outputs).

    The weights are (t, t), with a row for each query, and the outputs are (t, e).
    """
    T, E = q.shape
    S = (q @ k.T) / np.sqrt(E)
    if causal:
        mask = np.triu(np.ones((T, T)), 1)
        S[mask == 1] = -np.inf
    S = S - np.max(S, 1, keepdims=True)
    A = np.exp(S)
    A = A / np.sum(A, 1, keepdims=True)
    O = A @ v
    return A, O


def attention_head_backward(
    q: Array, k: Array, v: Array, causal: bool, grad_outputs: Array
) -> tuple[Array, Array, Array]:
    """A stage, for no points: the gradients of q, k and v, from that of the outputs (t, e)."""
    T, E = q.shape
    A, _ = attention_head(q, k, v, causal)
    dA = grad_outputs @ v.T
    dV = A.T @ grad_outputs
    r = np.sum(dA * A, 1, keepdims=True)
    dS = A * (dA - r)
    dP = dS / np.sqrt(E)
    dQ = dP @ k
    dK = dP.T @ q
    return dQ, dK, dV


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
        N, T, D = inputs.shape
        E = self.head_size
        Q = inputs @ self.query_weights
        K = inputs @ self.key_weights
        V = inputs @ self.value_weights

        C = np.zeros((N, T, D))
        for n in range(N):
            for m in range(self.heads):
                jj = slice(m * E, (m + 1) * E)  # columns of head m
                _, O = attention_head(Q[n, :, jj], K[n, :, jj], V[n, :, jj], self.causal)
                C[n, :, jj] = O

        self.ws = {'Q': Q, 'K': K, 'V': V, 'C': C}
        Y = C @ self.output_weights
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, d), return dLoss/dInputs (n, t, d).

        Also set the gradients (d, d) of the four matrices.
        """
        N, T, D = grad_outputs.shape
        E = self.head_size
        Q, K, V, C = self.ws['Q'], self.ws['K'], self.ws['V'], self.ws['C']

        # %% heads
        dC = grad_outputs @ self.output_weights.T
        dQ = np.zeros((N, T, D))
        dK = np.zeros((N, T, D))
        dV = np.zeros((N, T, D))
        for n in range(N):
            for m in range(self.heads):
                jj = slice(m * E, (m + 1) * E)
                dQ[n, :, jj], dK[n, :, jj], dV[n, :, jj] = attention_head_backward(
                    Q[n, :, jj], K[n, :, jj], V[n, :, jj], self.causal, dC[n, :, jj])

        # %% weights, all samples stacked to [N*T x D]
        X2 = np.reshape(self.forward_inputs, (N * T, D))
        G2 = np.reshape(grad_outputs, (N * T, D))
        self.output_weights_grad = np.reshape(C, (N * T, D)).T @ G2
        self.query_weights_grad = X2.T @ np.reshape(dQ, (N * T, D))
        self.key_weights_grad = X2.T @ np.reshape(dK, (N * T, D))
        self.value_weights_grad = X2.T @ np.reshape(dV, (N * T, D))

        # %% input
        dX = dQ @ self.query_weights.T
        dX = dX + dK @ self.key_weights.T
        dX = dX + dV @ self.value_weights.T
        return dX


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
    D = 32
    nEpochs = 10
    lr0 = 0.005
    model = Model(SequenceLoss(SoftmaxCrossentropy()), Adam(lr0))
    model.add(Embedding(10, D, input_shape=(8,)))
    model.add(AddPositions())
    for k in range(2):
        model.add(SkipConnection([LayerNorm(), MultiHeadAttention(2, causal=False)]))
        model.add(SkipConnection([LayerNorm(), EachPosition([Dense(2 * D), ReLU(), Dense(D)])]))
    model.add(LayerNorm())
    model.add(EachPosition([Dense(10)]))
    model.fit(x_train, y_train, batch_size=32, epochs=nEpochs, verbose=False,
              schedule=lambda ep: lr0 * (1 - ep / nEpochs))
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
