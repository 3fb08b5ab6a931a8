"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interface import Array, Initializer, Layer, Loss, Model, Shape, SkipConnection
from solution.mlp import Dense, ReLU
from solution.objectives import SoftmaxCrossentropy
from solution.optimizers import Adam


def media(a):
    return np.mean(a, axis=-1, keepdims=True)


def sigmoide(z):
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
        return np.take(self.weights, inputs, axis=0)

    def backward_impl(self, grad_outputs: Array) -> None:
        """Given dLoss/dOutputs (n, ..., features), set `weights_grad`. Tokens have no gradient."""
        fichas = self.forward_inputs.ravel()
        filas = grad_outputs.reshape(-1, self.features)
        tabla = np.zeros_like(self.weights)
        for ficha, fila in zip(fichas, filas):
            tabla[ficha] += fila
        self.weights_grad = tabla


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
        centrado = inputs - media(inputs)
        varianza = media(centrado**2)
        desvio = np.sqrt(varianza + self.eps)
        z = centrado / desvio
        self.guardado = (z, desvio)
        return self.gamma * z + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,).
        """
        z, desvio = self.guardado
        ejes = tuple(range(grad_outputs.ndim - 1))
        self.gamma_grad = np.sum(grad_outputs * z, axis=ejes)
        self.beta_grad = np.sum(grad_outputs, axis=ejes)
        dz = grad_outputs * self.gamma
        return (
            dz
            - media(dz)
            - z * media(dz * z)
        ) / desvio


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
        n, pasos, _ = inputs.shape
        # estados[0] es el estado inicial
        estados = [np.zeros((n, self.units))]
        for s in range(pasos):
            z = (
                inputs[:, s] @ self.input_weights
                + estados[-1] @ self.recurrent_weights
                + self.biases
            )
            estados.append(np.tanh(z))
        self.estados = estados
        return np.stack(estados[1:], axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        x = self.forward_inputs
        dx = np.zeros(x.shape)
        dW = np.zeros_like(self.input_weights)
        dU = np.zeros_like(self.recurrent_weights)
        db = np.zeros_like(self.biases)
        arrastre = 0
        for s in range(x.shape[1] - 1, -1, -1):
            antes, ahora = self.estados[s], self.estados[s + 1]
            dh = grad_outputs[:, s] + arrastre
            dz = dh * (1 - ahora**2)
            dW += x[:, s].T @ dz
            dU += antes.T @ dz
            db += dz.sum(axis=0)
            dx[:, s] = dz @ self.input_weights.T
            arrastre = dz @ self.recurrent_weights.T
        self.input_weights_grad = dW
        self.recurrent_weights_grad = dU
        self.biases_grad = db
        return dx


def puertas(x, h, w, u, b):
    zi, zf, zg, zo = np.split(x @ w + h @ u + b, 4, axis=1)
    return sigmoide(zi), sigmoide(zf), np.tanh(zg), sigmoide(zo)


def lstm_step(x: Array, h: Array, c: Array, w: Array, u: Array, b: Array) -> tuple[Array, Array]:
    """A stage, for no points: from x (n, d) and the old h and c (n, units), the new (h, c).

    w is (d, 4 * units), u is (units, 4 * units) and b is (4 * units,).
    """
    entrada, olvido, candidato, salida = puertas(x, h, w, u, b)
    c_nueva = olvido * c + entrada * candidato
    h_nueva = salida * np.tanh(c_nueva)
    return h_nueva, c_nueva


def lstm_step_backward(
    x: Array, h: Array, c: Array, w: Array, u: Array, b: Array, grad_h: Array, grad_c: Array
) -> tuple[Array, ...]:
    """A stage, for no points: the gradients of x, h, c, w, u and b, from those of the new state."""
    entrada, olvido, candidato, salida = puertas(x, h, w, u, b)
    c_nueva = olvido * c + entrada * candidato
    tc = np.tanh(c_nueva)
    dc = grad_h * salida * (1 - tc**2) + grad_c
    dz = np.hstack(
        [
            dc * candidato * entrada * (1 - entrada),
            dc * c * olvido * (1 - olvido),
            dc * entrada * (1 - candidato**2),
            grad_h * tc * salida * (1 - salida),
        ]
    )
    return dz @ w.T, dz @ u.T, dc * olvido, x.T @ dz, h.T @ dz, dz.sum(axis=0)


class LSTM(Recurrent):
    """A recurrent layer with a cell, which gates write to, erase and read.

    The four blocks of scores are, in order: input gate, forget gate, candidate, output gate.
    """

    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        """Map sequences (n, t, d) to the hidden state after each step, (n, t, units)."""
        pesos = (self.input_weights, self.recurrent_weights, self.biases)
        h = np.zeros((len(inputs), self.units))
        c = np.zeros((len(inputs), self.units))
        self.historia = []
        salidas = []
        for s in range(inputs.shape[1]):
            self.historia.append((h, c))
            h, c = lstm_step(inputs[:, s], h, c, *pesos)
            salidas.append(h)
        return np.stack(salidas, axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, units), return dLoss/dInputs (n, t, d).

        Also set `input_weights_grad`, `recurrent_weights_grad` and `biases_grad`.
        """
        x = self.forward_inputs
        pesos = (self.input_weights, self.recurrent_weights, self.biases)
        totales = [np.zeros_like(p) for p in pesos]
        dx = np.zeros(x.shape)
        dh = np.zeros((len(x), self.units))
        dc = np.zeros((len(x), self.units))
        for s in reversed(range(x.shape[1])):
            h, c = self.historia[s]
            dx[:, s], dh, dc, *partes = lstm_step_backward(
                x[:, s], h, c, *pesos, grad_outputs[:, s] + dh, dc
            )
            for total, parte in zip(totales, partes):
                total += parte
        self.input_weights_grad, self.recurrent_weights_grad, self.biases_grad = totales
        return dx


def attention_head(q: Array, k: Array, v: Array, causal: bool) -> tuple[Array, Array]:
    """A stage, for no points: from queries, keys and values (t, e), the (weights, outputs).

    The weights are (t, t), with a row for each query, and the outputs are (t, e).
    """
    t, e = q.shape
    puntos = q @ k.T / math.sqrt(e)
    if causal:
        puntos[np.triu_indices(t, 1)] = -np.inf
    puntos -= puntos.max(axis=1, keepdims=True)
    a = np.exp(puntos)
    a /= a.sum(axis=1, keepdims=True)
    return a, a @ v


def attention_head_backward(
    q: Array, k: Array, v: Array, causal: bool, grad_outputs: Array
) -> tuple[Array, Array, Array]:
    """A stage, for no points: the gradients of q, k and v, from that of the outputs (t, e)."""
    a, _ = attention_head(q, k, v, causal)
    da = grad_outputs @ v.T
    ds = a * (da - np.sum(da * a, axis=1, keepdims=True))
    dp = ds / math.sqrt(q.shape[1])
    dq = dp @ k
    dk = dp.T @ q
    dv = a.T @ grad_outputs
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
        q = inputs @ self.query_weights
        k = inputs @ self.key_weights
        v = inputs @ self.value_weights
        e = self.head_size
        trozos = [
            np.s_[b, :, m * e : (m + 1) * e]
            for b in range(len(inputs))
            for m in range(self.heads)
        ]
        unido = np.zeros_like(q)
        for tr in trozos:
            _, unido[tr] = attention_head(q[tr], k[tr], v[tr], self.causal)
        self.guardado = (q, k, v, unido, trozos)
        return unido @ self.output_weights

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, t, d), return dLoss/dInputs (n, t, d).

        Also set the gradients (d, d) of the four matrices.
        """
        q, k, v, unido, trozos = self.guardado
        x = self.forward_inputs
        ejes = ([0, 1], [0, 1])
        self.output_weights_grad = np.tensordot(unido, grad_outputs, ejes)
        d_unido = grad_outputs @ self.output_weights.T
        dq, dk, dv = (np.zeros_like(q) for _ in range(3))
        for tr in trozos:
            dq[tr], dk[tr], dv[tr] = attention_head_backward(
                q[tr], k[tr], v[tr], self.causal, d_unido[tr]
            )
        self.query_weights_grad = np.tensordot(x, dq, ejes)
        self.key_weights_grad = np.tensordot(x, dk, ejes)
        self.value_weights_grad = np.tensordot(x, dv, ejes)
        return (
            dq @ self.query_weights.T
            + dk @ self.key_weights.T
            + dv @ self.value_weights.T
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
    modelo = Model(SequenceLoss(SoftmaxCrossentropy()), Adam(0.003))
    modelo.add(Embedding(10, 32, input_shape=(8,)))
    modelo.add(AddPositions())
    for _ in range(2):
        modelo.add(SkipConnection([LayerNorm(), MultiHeadAttention(2, causal=False)]))
        modelo.add(SkipConnection([LayerNorm(), EachPosition([Dense(64), ReLU(), Dense(32)])]))
    modelo.add(LayerNorm())
    modelo.add(EachPosition([Dense(10)]))
    modelo.fit(x_train, y_train, 32, 12, verbose=False, schedule=lambda i: 0.004 * (1 - i / 12))
    return modelo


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
