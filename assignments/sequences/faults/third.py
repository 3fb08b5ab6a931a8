"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interface import Array, Initializer, Layer, Loss, Model, Shape, SkipConnection


def logistic(a):
    return np.exp(-np.logaddexp(0, -a))


class Embedding(Layer):
    takes_indices = True

    def __init__(self, vocabulary_size: int, features: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.vocabulary_size = _count("vocabulary_size", vocabulary_size)
        self.features = _count("features", features)

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        shape = (self.vocabulary_size, self.features)
        self.weights, self.weights_grad = self.add_parameter("weights", shape, _uniform(1))
        self.output_shape = (*self.input_shape, self.features)

    def forward_impl(self, inputs: Array) -> Array:
        if inputs.min() < 0 or inputs.max() >= self.vocabulary_size:
            found = f"found {inputs.min()} to {inputs.max()}"
            raise ValueError(f"Tokens must be from 0 to {self.vocabulary_size - 1}, {found}")
        return self.weights[inputs]

    def backward_impl(self, grad_outputs: Array) -> None:
        table = np.zeros_like(self.weights)
        np.add.at(table, self.forward_inputs, grad_outputs)
        self.weights_grad = table


class LayerNorm(Layer):
    def __init__(self, eps: float = 1e-5, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not eps > 0:
            raise ValueError(f"eps must be positive, found {eps}")
        self.eps = eps

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        if not self.input_shape:
            raise ValueError("LayerNorm needs an axis of features, found the shape ()")
        self.gamma, self.gamma_grad = self.add_parameter("gamma", self.input_shape[-1:], np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", self.input_shape[-1:], np.zeros)

    def forward_impl(self, inputs: Array) -> Array:
        dev = inputs - inputs.mean(-1, keepdims=True)
        self.sigma = np.sqrt((dev**2).mean(-1, keepdims=True) + self.eps)
        self.unit = dev / self.sigma
        return self.gamma * self.unit + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        lead = tuple(range(grad_outputs.ndim - 1))
        self.beta_grad = grad_outputs.sum(lead)
        self.gamma_grad = (grad_outputs * self.unit).sum(lead)
        g = grad_outputs * self.gamma
        along = (g * self.unit).mean(-1, keepdims=True)
        return (g - g.mean(-1, keepdims=True) - self.unit * along) / self.sigma


class Recurrent(Layer):
    blocks = 1

    def __init__(self, units: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.units = _count("units", units)

    def build(self, *args: Any, **kwargs: Any) -> None:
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
    def forward_impl(self, inputs: Array) -> Array:
        n, T, _ = inputs.shape
        hs = np.zeros((n, T + 1, self.units))  # hs[:, 0] is the start
        for s in range(T):
            z = inputs[:, s] @ self.input_weights + hs[:, s] @ self.recurrent_weights + self.biases
            hs[:, s + 1] = np.tanh(z)
        self.hs = hs
        return hs[:, 1:]

    def backward_impl(self, grad_outputs: Array) -> Array:
        dz = np.zeros(grad_outputs.shape)
        carry = 0
        for s in range(dz.shape[1] - 1, -1, -1):
            dz[:, s] = (grad_outputs[:, s] + carry) * (1 - self.hs[:, s + 1] ** 2)
            carry = dz[:, s] @ self.recurrent_weights.T
        self.input_weights_grad = np.einsum("ntd,ntu->du", self.forward_inputs, dz)
        self.recurrent_weights_grad = np.einsum("ntv,ntu->vu", self.hs[:, :-1], dz)
        self.biases_grad = dz.sum((0, 1))
        return dz @ self.input_weights.T


class LSTM(Recurrent):
    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        h = np.zeros((len(inputs), self.units))
        c = np.zeros_like(h)
        self.tape, shown = [], []
        for x in inputs.swapaxes(0, 1):
            zi, zf, zg, zo = np.split(x @ self.input_weights + h @ self.recurrent_weights + self.biases, 4, axis=1)
            i, f, g, o = logistic(zi), logistic(zf), np.tanh(zg), logistic(zo)
            c_new = f * c + i * g
            squashed = np.tanh(c_new)
            self.tape.append((x, h, c, i, f, g, o, squashed))
            h, c = o * squashed, c_new
            shown.append(h)
        return np.stack(shown, axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        dW, dU, db = (np.zeros_like(p) for p in (self.input_weights, self.recurrent_weights, self.biases))
        dX = np.zeros(self.forward_inputs.shape)
        dh_later = dc_later = 0.0
        for s in reversed(range(dX.shape[1])):
            x, h_old, c_old, i, f, g, o, squashed = self.tape[s]
            dh = grad_outputs[:, s] + dh_later
            dc = dc_later + dh * o * (1 - squashed**2)
            dzi = dc * g * i * (1 - i)
            dzf = dc * c_old * f * (1 - f)
            dzg = dc * i * (1 - g**2)
            dzo = dh * squashed * o * (1 - o)
            dz = np.hstack([dzi, dzf, dzg, dzo])
            dW += x.T @ dz
            dU += h_old.T @ dz
            db += dz.sum(0)
            dX[:, s] = dz @ self.input_weights.T
            dh_later = dz @ self.recurrent_weights.T
            dc_later = dc * f
        self.input_weights_grad, self.recurrent_weights_grad, self.biases_grad = dW, dU, db
        return dX


class MultiHeadAttention(Layer):
    def __init__(self, heads: int, causal: bool = True, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heads = _count("heads", heads)
        self.causal = causal

    def build(self, *args: Any, **kwargs: Any) -> None:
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
        n, t, d = inputs.shape
        Q, K, V = inputs @ self.query_weights, inputs @ self.key_weights, inputs @ self.value_weights
        mixed = np.zeros((n, t, d))
        self.maps = []
        for m in range(self.heads):
            own = slice(m * self.head_size, (m + 1) * self.head_size)
            S = Q[..., own] @ K[..., own].swapaxes(1, 2) / math.sqrt(self.head_size)
            if self.causal:
                S = np.where(np.tri(t, dtype=bool), S, -np.inf)
            A = np.exp(S - S.max(2, keepdims=True))
            A /= A.sum(2, keepdims=True)
            mixed[..., own] = A @ V[..., own]
            self.maps.append((own, A))
        self.kept = Q, K, V, mixed
        return mixed @ self.output_weights

    def backward_impl(self, grad_outputs: Array) -> Array:
        X = self.forward_inputs
        Q, K, V, mixed = self.kept
        outer = lambda a, b: np.tensordot(a, b, ((0, 1), (0, 1)))
        self.output_weights_grad = outer(mixed, grad_outputs)
        dmixed = grad_outputs @ self.output_weights.T
        dQ, dK, dV = np.zeros_like(Q), np.zeros_like(K), np.zeros_like(V)
        for own, A in self.maps:
            dV[..., own] = A.swapaxes(1, 2) @ dmixed[..., own]
            dA = dmixed[..., own] @ V[..., own].swapaxes(1, 2)
            dS = A * (dA - (dA * A).sum(2, keepdims=True))
            dS = dS / math.sqrt(self.head_size)
            dQ[..., own] = dS @ K[..., own]
            dK[..., own] = dS.swapaxes(1, 2) @ Q[..., own]
        self.query_weights_grad, self.key_weights_grad, self.value_weights_grad = outer(X, dQ), outer(X, dK), outer(X, dV)
        return dQ @ self.query_weights.T + dK @ self.key_weights.T + dV @ self.value_weights.T


def _uniform(fan_in: int) -> Initializer:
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
