"""A synthetic solution, written by a model from the lesson alone."""

import math
import re
import unicodedata
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, TypedDict

import numpy as np

from interface import Array, Layer, MultiLayer, Shape, he_initializer, read_only

Pair = tuple[bytes, bytes]


class RMSNorm(Layer):
    """Divide each vector along the last axis by its root mean square, then scale it."""

    def __init__(self, eps: float = 1e-5, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.eps = eps

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `gamma` (d,) and its gradient."""
        super().build(*args, **kwargs)
        self.gamma, self.gamma_grad = self.add_parameter("gamma", self.input_shape[-1:], np.ones)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ..., d) to outputs of the same shape."""
        self._inv = (
            np.einsum("...j,...j->...", inputs, inputs)[..., None] / inputs.shape[-1] + self.eps
        ) ** -0.5
        self._unit = inputs * self._inv
        return self._unit * self.gamma

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), set `gamma_grad` and return dLoss/dInputs."""
        unit = self._unit
        self.gamma_grad = (grad_outputs * unit).sum(axis=tuple(range(unit.ndim - 1)))
        d_unit = grad_outputs * self.gamma
        along = (d_unit * unit).mean(axis=-1, keepdims=True)
        return (d_unit - along * unit) * self._inv


class SwiGLU(Layer):
    """A feed-forward network in which one projection of the input gates another."""

    def __init__(self, hidden: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.hidden = hidden

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `gate_weights` and `up_weights` (d, hidden), and `down_weights` (hidden, d)."""
        super().build(*args, **kwargs)
        features = self.input_shape[-1]

        def matrix(name: str, rows: int, columns: int) -> tuple[Array, Array]:
            return self.add_parameter(name, (rows, columns), he_initializer(rows))

        self.gate_weights, self.gate_weights_grad = matrix("gate_weights", features, self.hidden)
        self.up_weights, self.up_weights_grad = matrix("up_weights", features, self.hidden)
        self.down_weights, self.down_weights_grad = matrix("down_weights", self.hidden, features)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ..., d) to outputs of the same shape. Gate scores may reach 1e4."""
        score = inputs @ self.gate_weights
        lifted = inputs @ self.up_weights
        sig = np.exp(-np.logaddexp(0, -score))
        self._tape = inputs, score, lifted, sig
        return (score * sig * lifted) @ self.down_weights

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), set the three gradients and return dLoss/dInputs."""
        x, score, lifted, sig = self._tape
        lead = list(range(x.ndim - 1))
        d_hidden = grad_outputs @ self.down_weights.T
        d_lifted = d_hidden * score * sig
        d_score = d_hidden * lifted * sig * (1 + score * (1 - sig))
        self.down_weights_grad = np.tensordot(score * sig * lifted, grad_outputs, (lead, lead))
        self.gate_weights_grad = np.tensordot(x, d_score, (lead, lead))
        self.up_weights_grad = np.tensordot(x, d_lifted, (lead, lead))
        return d_score @ self.gate_weights.T + d_lifted @ self.up_weights.T


class RotaryEmbedding(MultiLayer):
    """Turn the features i and i + e/2 of each vector by an angle that grows with its position."""

    def __init__(self, base: float = 10000.0) -> None:
        super().__init__()
        self.base = base

    def forward_impl(self, inputs: Array, positions: Array) -> Array:
        """Map inputs (n, heads, t, e) at integer positions (t,) to outputs (n, heads, t, e)."""
        half = inputs.shape[-1] // 2
        speeds = self.base ** (-np.arange(half) / half)
        self._phase = np.exp(1j * np.outer(positions, speeds))
        turned = (inputs[..., :half] + 1j * inputs[..., half:]) * self._phase
        return np.concatenate([turned.real, turned.imag], axis=-1).astype(inputs.dtype)

    def backward_impl(self, grad_outputs: Array) -> tuple[Array, None]:
        """Given dLoss/dOutputs, return (dLoss/dInputs, None): positions have no gradient."""
        first, second = np.split(grad_outputs, 2, axis=-1)
        back = (first + 1j * second) * self._phase.conj()
        return np.concatenate([back.real, back.imag], axis=-1).astype(grad_outputs.dtype), None


class GroupedQueryAttention(MultiLayer):
    """Causal attention in which neighbouring query heads share one head of keys and values."""

    def forward_impl(self, q: Array, k: Array, v: Array) -> Array:
        """Map q (n, heads, t, e), and k and v (n, groups, s, e), to outputs (n, heads, t, e).

        The queries are those of the last t of the s positions. Scores may be as large as 1e4.
        """
        _, heads, t, e = q.shape
        groups, s = k.shape[1:3]
        keys = np.repeat(k, heads // groups, axis=1)
        values = np.repeat(v, heads // groups, axis=1)
        scores = np.einsum("nhte,nhse->nhts", q, keys) / math.sqrt(e)
        scores = np.where(np.tri(t, s, s - t, dtype=bool), scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        weights /= weights.sum(axis=-1, keepdims=True)
        self._tape = q, keys, values, weights, groups
        return weights @ values

    def backward_impl(self, grad_outputs: Array) -> tuple[Array, ...]:
        """Given dLoss/dOutputs (n, heads, t, e), return the gradients of q, k and v."""
        q, keys, values, weights, groups = self._tape
        n, _, s, e = keys.shape
        d_weights = grad_outputs @ values.swapaxes(-1, -2)
        d_scores = weights * (d_weights - (d_weights * weights).sum(axis=-1, keepdims=True))
        d_scores = d_scores / math.sqrt(e)
        d_keys = d_scores.swapaxes(-1, -2) @ q
        d_values = weights.swapaxes(-1, -2) @ grad_outputs
        d_k = d_keys.reshape(n, groups, -1, s, e).sum(axis=2)
        d_v = d_values.reshape(n, groups, -1, s, e).sum(axis=2)
        return d_scores @ keys, d_k, d_v


def blockwise_attention(q: Array, k: Array, v: Array, block_size: int) -> Array:
    """Unmasked attention of q (t, e) over k (s, e) and v (s, f), giving (t, f).

    It never holds the scores of more than `block_size` keys. Scores may be as large as 1e4.
    """
    top = np.full((len(q), 1), -np.inf, q.dtype)
    mass = np.zeros((len(q), 1), q.dtype)
    total = np.zeros((len(q), v.shape[1]), q.dtype)
    for at in range(0, len(k), block_size):
        scores = q @ k[at : at + block_size].T / math.sqrt(q.shape[1])
        new_top = np.maximum(top, scores.max(axis=1, keepdims=True))
        shrink = np.exp(top - new_top)
        terms = np.exp(scores - new_top)
        mass = shrink * mass + terms.sum(axis=1, keepdims=True)
        total = shrink * total + terms @ v[at : at + block_size]
        top = new_top
    return total / mass


class KVCache:
    """The keys and values of all positions so far. `length` says how many positions that is."""

    length: int

    def __init__(self) -> None:
        """Start empty."""
        self._keys, self._values = [], []
        self.length = 0

    def append(self, keys: Array, values: Array) -> tuple[Array, Array]:
        """Add keys and values (n, groups, t, e), and return all so far, (n, groups, length, e)."""
        self._keys.append(keys)
        self._values.append(values)
        self.length += keys.shape[2]
        return np.concatenate(self._keys, axis=2), np.concatenate(self._values, axis=2)


def split_words(text: str) -> list[str]:
    """Given: cut text as GPT-2 does. "It's 42!" becomes "It", "'s", " 42" and "!"."""
    # Python's patterns know no Unicode categories, so an ASCII character stands in for each other.
    stand_ins = {"L": "a", "N": "0", "Z": "\t"}
    outline = "".join(
        c if c.isascii() else stand_ins.get(unicodedata.category(c)[0], "!")
        for c in text.replace("\N{NEXT LINE}", "\n")
    )
    word = r"'(?:s|t|re|ve|m|ll|d)| ?[A-Za-z]+| ?\d+| ?[^\sA-Za-z\d]+|\s+(?!\S)|\s+"
    return [text[found.start() : found.end()] for found in re.finditer(word, outline, re.ASCII)]


def _glue(pieces: list[bytes], pair: Pair) -> list[bytes]:
    out: list[bytes] = []
    for piece in pieces:
        if out and (out[-1], piece) == pair:
            out[-1] += piece
        else:
            out.append(piece)
    return out


def learn_merges(text: str, count: int) -> list[Pair]:
    """The first `count` merges of byte-pair encoding, or fewer if no pair is left."""
    words = [[bytes([b]) for b in word.encode()] for word in split_words(text)]
    learned = []
    while len(learned) < count:
        tally = Counter(pair for word in words for pair in pairwise(word))
        if not tally:
            break
        best = min(tally, key=lambda pair: (-tally[pair], pair))
        learned.append(best)
        words = [_glue(word, best) for word in words]
    return learned


class Tokenizer:
    """Text to ids and back. A token's id is its place in `vocabulary`, which has every byte."""

    def __init__(self, vocabulary: list[bytes], merges: list[Pair]) -> None:
        self.vocabulary = vocabulary
        self.ids = {token: index for index, token in enumerate(vocabulary)}
        self.ranks = {pair: rank for rank, pair in enumerate(merges)}

    def encode_word(self, word: bytes) -> list[int]:
        """The ids of one word's tokens, after all the merges that apply."""
        pieces = [bytes([b]) for b in word]
        while known := [pair for pair in pairwise(pieces) if pair in self.ranks]:
            pieces = _glue(pieces, min(known, key=self.ranks.get))
        return [self.ids[piece] for piece in pieces]

    def encode(self, text: str) -> list[int]:
        """The ids of any text."""
        return [i for word in split_words(text) for i in self.encode_word(word.encode())]

    def decode(self, ids: list[int]) -> str:
        """The text of any ids, with U+FFFD for bytes that are not valid UTF-8."""
        return b"".join(self.vocabulary[i] for i in ids).decode(errors="replace")


def sample_token(
    logits: Array,
    rng: np.random.Generator,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> int:
    """Draw one id from logits (vocabulary,). At temperature 0, take the likeliest."""
    if temperature == 0:
        return int(np.argmax(logits))
    order = np.argsort(-logits)[:top_k]
    z = logits[order] / temperature
    chances = np.exp(z - z[0])
    chances /= chances.sum()
    stay = np.cumsum(chances) - chances < top_p
    stay[0] = True
    return int(order[stay][np.argmax(z[stay] + rng.gumbel(size=stay.sum()))])


class LoRA(Layer):
    """A frozen matrix `weights` (d, units), and beside it a trainable one of low rank."""

    def __init__(
        self, weights: Array, rank: int, alpha: float = 1.0, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.weights, self.rank, self.alpha = read_only(weights), rank, alpha

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `down` (d, rank) and `up` (rank, units). `weights` is not a parameter."""
        super().build(*args, **kwargs)
        features, units = self.weights.shape
        random = he_initializer(features)
        self.down, self.down_grad = self.add_parameter("down", (features, self.rank), random)
        self.up, self.up_grad = self.add_parameter("up", (self.rank, units), np.zeros)
        self.output_shape = (*self.input_shape[:-1], units)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ..., d) to outputs (n, ..., units)."""
        return inputs @ self.weights + self.alpha / self.rank * (inputs @ self.down @ self.up)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs, set `down_grad` and `up_grad`, and return dLoss/dInputs."""
        rows = self.forward_inputs.reshape(-1, self.down.shape[0])
        scaled = grad_outputs.reshape(len(rows), -1) * (self.alpha / self.rank)
        self.up_grad = (rows @ self.down).T @ scaled
        d_thin = scaled @ self.up.T
        self.down_grad = rows.T @ d_thin
        return grad_outputs @ self.weights.T + (d_thin @ self.down.T).reshape(
            self.forward_inputs.shape
        )


class Weights(TypedDict):
    """A decoder's numbers. Matrices are (in, out), and `Block` reads each entry of `blocks`."""

    embedding: Array
    blocks: list[dict[str, Array]]
    final_norm: Array
    unembedding: Array


def _ready(layer: Any, *input_shapes: Shape, **parameters: Array) -> Any:
    """Build a layer for forward passes of any length, with these parameters."""
    no_training = SimpleNamespace(get_parameter_updater=lambda shape: None)
    if isinstance(layer, MultiLayer):
        layer.build(no_training, *input_shapes)  # type: ignore[arg-type]
    else:
        layer.build(no_training, SimpleNamespace(output_shape=input_shapes[0]))
    for name, value in parameters.items():
        setattr(layer, name, value)
        setattr(layer, f"{name}_grad", None)  # Gradients would double a large model's memory.
    layer.guarded = False
    return layer


class Block:
    """Given: the parts of one of a decoder's blocks, loaded and ready for `forward`."""

    def __init__(self, weights: dict[str, Array], heads: int, base: float, eps: float) -> None:
        self.query_weights, self.key_weights = weights["query"], weights["key"]
        self.value_weights, self.output_weights = weights["value"], weights["output"]
        self.head_size = self.query_weights.shape[1] // heads
        self.heads, self.groups = heads, self.key_weights.shape[1] // self.head_size
        features, hidden = weights["gate"].shape
        x, q, k = (1, features), (heads, 1, self.head_size), (self.groups, 1, self.head_size)
        self.attention_norm = _ready(RMSNorm(eps), x, gamma=weights["attention_norm"])
        self.rotary = _ready(RotaryEmbedding(base), q, ())
        self.cache = KVCache()
        self.attention = _ready(GroupedQueryAttention(), q, k, k)
        self.feed_forward_norm = _ready(RMSNorm(eps), x, gamma=weights["feed_forward_norm"])
        matrices = {f"{name}_weights": weights[name] for name in ("gate", "up", "down")}
        self.feed_forward = _ready(SwiGLU(hidden), x, **matrices)


class Decoder:
    """A Llama-style language model, which reads one text and remembers what it has read."""

    def __init__(
        self, weights: Weights, heads: int, base: float = 10000.0, eps: float = 1e-5
    ) -> None:
        self.embedding, self.unembedding = weights["embedding"], weights["unembedding"]
        self.blocks = [Block(block, heads, base, eps) for block in weights["blocks"]]
        features = self.embedding.shape[1]
        self.final_norm = _ready(RMSNorm(eps), (1, features), gamma=weights["final_norm"])

    def forget(self) -> None:
        """Start a new text."""
        for block in self.blocks:
            block.cache = KVCache()

    def feed(self, tokens: Array) -> Array:
        """Read the text's next tokens (t,), and return the logits (t, vocabulary) after each."""
        t = len(tokens)
        x = self.embedding[tokens][None]
        for block in self.blocks:
            normed = block.attention_norm.forward(x)
            q, k, v = (
                (normed @ w).reshape(1, t, -1, block.head_size).swapaxes(1, 2)
                for w in (block.query_weights, block.key_weights, block.value_weights)
            )
            where = block.cache.length + np.arange(t)
            q = block.rotary.forward(q, where)
            k = block.rotary.forward(k, where)
            k, v = block.cache.append(k, v)
            gathered = block.attention.forward(q, k, v)
            x = x + gathered.swapaxes(1, 2).reshape(1, t, -1) @ block.output_weights
            x = x + block.feed_forward.forward(block.feed_forward_norm.forward(x))
        return self.final_norm.forward(x)[0] @ self.unembedding
