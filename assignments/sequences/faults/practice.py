"""A synthetic right solution to sequences, written from the handout alone."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from interface import Array, Initializer, Layer, Loss, Model, Shape, SkipConnection
from solution.mlp import Dense, ReLU
from solution.objectives import SoftmaxCrossentropy
from solution.optimizers import Adam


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
        tokens = self.forward_inputs.reshape(-1)
        rows = grad_outputs.reshape(-1, self.features)
        table = np.zeros_like(self.weights)
        np.add.at(table, tokens, rows)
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
        mu = inputs.mean(axis=-1, keepdims=True)
        var = inputs.var(axis=-1, keepdims=True)
        self.sigma = np.sqrt(var + self.eps)
        self.xhat = (inputs - mu) / self.sigma
        return self.gamma * self.xhat + self.beta

    def backward_impl(self, grad_outputs: Array) -> Array:
        leading = tuple(range(grad_outputs.ndim - 1))
        self.gamma_grad = (grad_outputs * self.xhat).sum(axis=leading)
        self.beta_grad = grad_outputs.sum(axis=leading)
        g = grad_outputs * self.gamma
        a = g.mean(axis=-1, keepdims=True)
        b = (g * self.xhat).mean(axis=-1, keepdims=True)
        return (g - a - self.xhat * b) / self.sigma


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
        h = np.zeros((n, self.units))
        out = np.zeros((n, T, self.units))
        for t in range(T):
            z = inputs[:, t] @ self.input_weights + h @ self.recurrent_weights + self.biases
            h = np.tanh(z)
            out[:, t] = h
        return out

    def backward_impl(self, grad_outputs: Array) -> Array:
        X, H = self.forward_inputs, self.forward_outputs
        n, T, _ = X.shape
        dW = np.zeros_like(self.input_weights)
        dU = np.zeros_like(self.recurrent_weights)
        db = np.zeros_like(self.biases)
        dX = np.zeros(X.shape)
        carry = np.zeros((n, self.units))
        for t in range(T - 1, -1, -1):
            dh = grad_outputs[:, t] + carry
            dz = dh * (1 - H[:, t] ** 2)
            h_prev = H[:, t - 1] if t > 0 else np.zeros((n, self.units))
            dW += X[:, t].T @ dz
            dU += h_prev.T @ dz
            db += dz.sum(axis=0)
            dX[:, t] = dz @ self.input_weights.T
            carry = dz @ self.recurrent_weights.T
        self.input_weights_grad = dW
        self.recurrent_weights_grad = dU
        self.biases_grad = db
        return dX


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -z))


class LSTM(Recurrent):
    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        n, T, _ = inputs.shape
        u = self.units
        h = np.zeros((n, u))
        c = np.zeros((n, u))
        self.steps = []
        outputs = []
        for t in range(T):
            x = inputs[:, t, :]
            z = x @ self.input_weights + h @ self.recurrent_weights + self.biases
            i = sigmoid(z[:, :u])
            f = sigmoid(z[:, u:2 * u])
            g = np.tanh(z[:, 2 * u:3 * u])
            o = sigmoid(z[:, 3 * u:])
            c_new = f * c + i * g
            self.steps.append((x, h, c, i, f, g, o, c_new))
            h = o * np.tanh(c_new)
            c = c_new
            outputs.append(h)
        return np.stack(outputs, axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        n, T, u = grad_outputs.shape
        self.input_weights_grad = np.zeros_like(self.input_weights)
        self.recurrent_weights_grad = np.zeros_like(self.recurrent_weights)
        self.biases_grad = np.zeros_like(self.biases)
        dX = np.zeros(self.forward_inputs.shape)
        dh_next = np.zeros((n, u))
        dc_next = np.zeros((n, u))
        for t in reversed(range(T)):
            x, h_prev, c_prev, i, f, g, o, c = self.steps[t]
            dh = grad_outputs[:, t] + dh_next
            tc = np.tanh(c)
            dc = dc_next + dh * o * (1 - tc**2)
            di = dc * g * i * (1 - i)
            df = dc * c_prev * f * (1 - f)
            dg = dc * i * (1 - g**2)
            do = dh * tc * o * (1 - o)
            dz = np.concatenate([di, df, dg, do], axis=1)
            self.input_weights_grad += x.T @ dz
            self.recurrent_weights_grad += h_prev.T @ dz
            self.biases_grad += dz.sum(axis=0)
            dX[:, t] = dz @ self.input_weights.T
            dh_next = dz @ self.recurrent_weights.T
            dc_next = dc * f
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
        T = inputs.shape[1]
        Q = self.split(inputs @ self.query_weights)
        K = self.split(inputs @ self.key_weights)
        V = self.split(inputs @ self.value_weights)
        S = Q @ K.swapaxes(-1, -2) / math.sqrt(self.head_size)
        if self.causal:
            future = np.triu(np.ones((T, T), dtype=bool), k=1)
            S = np.where(future, -np.inf, S)
        A = np.exp(S - S.max(axis=-1, keepdims=True))
        A = A / A.sum(axis=-1, keepdims=True)
        mixed = self.merge(A @ V)
        self.cache = Q, K, V, A, mixed
        return mixed @ self.output_weights

    def split(self, M):
        n, T, _ = M.shape
        return M.reshape(n, T, self.heads, self.head_size).transpose(0, 2, 1, 3)

    def merge(self, M):
        n, _, T, _ = M.shape
        return M.transpose(0, 2, 1, 3).reshape(n, T, -1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        X = self.forward_inputs
        Q, K, V, A, mixed = self.cache
        self.output_weights_grad = np.einsum("nti,ntj->ij", mixed, grad_outputs)
        dmixed = self.split(grad_outputs @ self.output_weights.T)
        dA = dmixed @ V.swapaxes(-1, -2)
        dV = A.swapaxes(-1, -2) @ dmixed
        dS = A * (dA - (dA * A).sum(axis=-1, keepdims=True))
        dS = dS / math.sqrt(self.head_size)
        dQ = self.merge(dS @ K)
        dK = self.merge(dS.swapaxes(-1, -2) @ Q)
        dV = self.merge(dV)
        self.query_weights_grad = np.einsum("nti,ntj->ij", X, dQ)
        self.key_weights_grad = np.einsum("nti,ntj->ij", X, dK)
        self.value_weights_grad = np.einsum("nti,ntj->ij", X, dV)
        dX = dQ @ self.query_weights.T
        dX += dK @ self.key_weights.T
        dX += dV @ self.value_weights.T
        return dX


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
