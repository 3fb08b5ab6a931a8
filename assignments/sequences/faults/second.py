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
    """Replace each token, an integer, by its own row of a learned table."""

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
        self.hot = np.eye(self.vocabulary_size)[inputs]
        return self.hot.dot(self.weights)

    def backward_impl(self, grad_outputs: Array) -> None:
        lead = list(range(self.hot.ndim - 1))
        self.weights_grad = np.tensordot(self.hot, grad_outputs, (lead, lead))


class LayerNorm(Layer):
    """Standardize each vector along the last axis by itself, then scale and shift it."""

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
        d = inputs.shape[-1]
        rows = inputs.reshape(-1, d)
        dev = rows - rows.sum(1)[:, None] / d
        rstd = ((dev * dev).sum(1)[:, None] / d + self.eps) ** -0.5
        self.memo = [dev * rstd, rstd]
        return (self.memo[0] * self.gamma + self.beta).reshape(inputs.shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        unit, rstd = self.memo
        up = grad_outputs.reshape(unit.shape)
        self.beta_grad = up.sum(0)
        self.gamma_grad = (unit * up).sum(0)
        up = up * self.gamma
        down = up - up.mean(1)[:, None]
        down -= unit * (unit * up).mean(1)[:, None]
        return (down * rstd).reshape(grad_outputs.shape)


class Recurrent(Layer):
    """What RNN and LSTM share. At each step they compute `blocks` scores for each unit."""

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
    """Read a sequence step by step, mixing each input into a hidden state."""

    def forward_impl(self, inputs: Array) -> Array:
        drive = np.dot(inputs, self.input_weights) + self.biases
        states = [np.zeros((len(inputs), self.units))]
        for s in range(inputs.shape[1]):
            states.append(np.tanh(drive[:, s] + np.dot(states[-1], self.recurrent_weights)))
        self.trail = np.stack(states, 1)
        return self.trail[:, 1:]

    def backward_impl(self, grad_outputs: Array) -> Array:
        before, after = self.trail[:, :-1], self.trail[:, 1:]
        delta = np.array(grad_outputs)
        last = delta.shape[1] - 1
        for s in range(last, -1, -1):
            if s < last:
                delta[:, s] += np.dot(delta[:, s + 1], self.recurrent_weights.T)
            delta[:, s] *= 1 - np.square(after[:, s])
        both = ([0, 1], [0, 1])
        self.input_weights_grad = np.tensordot(self.forward_inputs, delta, both)
        self.recurrent_weights_grad = np.tensordot(before, delta, both)
        self.biases_grad = delta.sum((0, 1))
        return np.dot(delta, self.input_weights.T)


class LSTM(Recurrent):
    blocks = 4

    def forward_impl(self, inputs: Array) -> Array:
        N, L, _ = inputs.shape
        H = self.units
        stacked = np.vstack([self.input_weights, self.recurrent_weights])
        tape = {"xh": {}, "gates": {}, "cell": {-1: np.zeros((N, H))}}
        hidden = np.zeros((N, H))
        ys = np.empty((N, L, H))
        for s in range(L):
            xh = np.hstack([inputs[:, s], hidden])
            act = xh.dot(stacked) + self.biases
            gates = 0.5 * np.tanh(0.5 * act) + 0.5
            gates[:, 2 * H:3 * H] = np.tanh(act[:, 2 * H:3 * H])
            write, keep, cand, show = np.split(gates, 4, axis=1)
            cell = keep * tape["cell"][s - 1] + write * cand
            hidden = show * np.tanh(cell)
            tape["xh"][s], tape["gates"][s], tape["cell"][s] = xh, gates, cell
            ys[:, s] = hidden
        self.tape, self.stacked = tape, stacked
        return ys

    def backward_impl(self, grad_outputs: Array) -> Array:
        N, L, D = self.forward_inputs.shape
        H = self.units
        g_stacked = np.zeros_like(self.stacked)
        g_bias = np.zeros(4 * H)
        g_x = np.empty((N, L, D))
        g_h = g_c = 0.0
        for s in range(L)[::-1]:
            gates = self.tape["gates"][s]
            write, keep, cand, show = np.split(gates, 4, axis=1)
            squashed = np.tanh(self.tape["cell"][s])
            g_h = g_h + grad_outputs[:, s]
            g_c = g_c + g_h * show * (1 - squashed * squashed)
            g_gates = np.hstack([
                g_c * cand,
                g_c * self.tape["cell"][s - 1],
                g_c * write,
                g_h * squashed,
            ])
            bend = gates * (1 - gates)
            bend[:, 2 * H:3 * H] = 1 - cand**2
            g_act = g_gates * bend
            g_stacked += self.tape["xh"][s].T.dot(g_act)
            g_bias += g_act.sum(0)
            g_xh = g_act.dot(self.stacked.T)
            g_x[:, s], g_h = g_xh[:, :D], g_xh[:, D:]
            g_c = g_c * keep
        self.input_weights_grad = g_stacked[:D]
        self.recurrent_weights_grad = g_stacked[D:]
        self.biases_grad = g_bias
        return g_x


class MultiHeadAttention(Layer):
    """Let each position gather from the others, or if `causal` from itself and earlier ones."""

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
        e = self.head_size
        q, k, v = (inputs @ m for m in (self.query_weights, self.key_weights, self.value_weights))
        pos = np.arange(inputs.shape[1])
        self.maps = []
        joined = np.zeros(inputs.shape)
        for head in range(self.heads):
            own = slice(head * e, (head + 1) * e)
            logit = np.einsum("bie,bje->bij", q[..., own], k[..., own]) * e**-0.5
            if self.causal:
                logit[:, pos[:, None] < pos] = -np.inf
            att = np.exp(logit - logit.max(2)[..., None])
            att /= att.sum(2)[..., None]
            joined[..., own] = att @ v[..., own]
            self.maps.append(att)
        self.q, self.k, self.v, self.joined = q, k, v, joined
        return joined @ self.output_weights

    def backward_impl(self, grad_outputs: Array) -> Array:
        e = self.head_size

        def flat(a):
            return a.reshape(-1, a.shape[-1])

        self.output_weights_grad = flat(self.joined).T @ flat(grad_outputs)
        g_joined = grad_outputs @ self.output_weights.T
        gq, gk, gv = np.zeros((3, *g_joined.shape))
        for head, att in enumerate(self.maps):
            own = slice(head * e, (head + 1) * e)
            gv[..., own] = np.einsum("bij,bie->bje", att, g_joined[..., own])
            g_att = np.einsum("bie,bje->bij", g_joined[..., own], self.v[..., own])
            weighted = att * g_att
            g_logit = (weighted - att * weighted.sum(2)[..., None]) * e**-0.5
            gq[..., own] = np.einsum("bij,bje->bie", g_logit, self.k[..., own])
            gk[..., own] = np.einsum("bij,bie->bje", g_logit, self.q[..., own])
        g_in = 0
        for name, part in [("query", gq), ("key", gk), ("value", gv)]:
            setattr(self, name + "_weights_grad", flat(self.forward_inputs).T @ flat(part))
            g_in = g_in + part @ getattr(self, name + "_weights").T
        return g_in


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
