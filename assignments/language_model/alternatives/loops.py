"""Jacobians, a loop over heads, a finite mask, a cache that doubles, and a Gumbel draw."""

import unicodedata
from types import SimpleNamespace

from interface import *


def small(shape):
    return 0.1 * np.random.randn(*shape)


def flat(a):
    return a.reshape(-1, a.shape[-1])


class RMSNorm(Layer):
    def __init__(self, eps=1e-5, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.eps = eps

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.gamma, self.gamma_grad = self.add_parameter("gamma", self.input_shape[-1], np.ones)

    def inverse(self, x):
        return (x @ x / len(x) + self.eps) ** -0.5

    def forward_impl(self, inputs):
        rows = [x * self.inverse(x) * self.gamma for x in flat(inputs)]
        return np.reshape(rows, inputs.shape)

    def backward_impl(self, grad_outputs):
        self.gamma_grad, rows = np.zeros_like(self.gamma), []
        for x, g in zip(flat(self.forward_inputs), flat(grad_outputs), strict=True):
            c = self.inverse(x)
            self.gamma_grad += g * x * c
            rows.append((c * np.eye(len(x)) - c**3 * np.outer(x, x) / len(x)) @ (g * self.gamma))
        return np.reshape(rows, grad_outputs.shape)


def sigmoid(a):
    return np.exp(-np.logaddexp(0, -a))


class SwiGLU(Layer):
    def __init__(self, hidden, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.hidden = hidden

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        shape = (self.input_shape[-1], self.hidden)
        self.gate_weights, self.gate_weights_grad = self.add_parameter("gate_weights", shape, small)
        self.up_weights, self.up_weights_grad = self.add_parameter("up_weights", shape, small)
        self.down_weights, self.down_weights_grad = self.add_parameter(
            "down_weights", shape[::-1], small
        )

    def both(self):
        return np.hstack([self.gate_weights, self.up_weights])

    def forward_impl(self, inputs):
        a, u = np.split(inputs @ self.both(), 2, axis=-1)
        return np.einsum("...h,hd->...d", a * sigmoid(a) * u, self.down_weights)

    def backward_impl(self, grad_outputs):
        x, g = flat(self.forward_inputs), flat(grad_outputs)
        a, u = np.hsplit(x @ self.both(), 2)
        dh = g @ self.down_weights.T
        both = np.hstack([dh * u * sigmoid(a) * (1 + a * sigmoid(-a)), dh * a * sigmoid(a)])
        self.gate_weights_grad[:], self.up_weights_grad[:] = np.hsplit(x.T @ both, 2)
        self.down_weights_grad[:] = np.einsum("nh,nd->hd", a * sigmoid(a) * u, g)
        return (both @ self.both().T).reshape(grad_outputs.shape)


class RotaryEmbedding(MultiLayer):
    def __init__(self, base=10000.0):
        super().__init__()
        self.base = base

    def matrices(self, positions, e):
        turns = np.zeros((len(positions), e, e))
        for i in range(e // 2):
            angle, j = positions * np.exp(-2 * i / e * np.log(self.base)), i + e // 2
            turns[:, i, i] = turns[:, j, j] = np.cos(angle)
            turns[:, j, i], turns[:, i, j] = np.sin(angle), -np.sin(angle)
        return turns

    def forward_impl(self, x, positions):
        return np.einsum("tij,nhtj->nhti", self.matrices(positions, x.shape[3]), x)

    def backward_impl(self, g):
        turns = self.matrices(self.forward_inputs[1], g.shape[3])
        return [np.einsum("tij,nhti->nhtj", turns, g), None]


class GroupedQueryAttention(MultiLayer):
    def each_head(self):
        q, k, _ = self.forward_inputs
        for n, m in np.ndindex(q.shape[:2]):
            c = m * k.shape[1] // q.shape[1]
            scores = q[n, m] @ k[n, c].T * q.shape[3] ** -0.5
            scores += np.triu(np.full(scores.shape, -1e9), 1 + k.shape[2] - q.shape[2])
            yield (n, m), (n, c), np.exp(scores - np.logaddexp.reduce(scores, 1, keepdims=True))

    def forward_impl(self, q, k, v):
        return np.reshape([a @ v[group] for _, group, a in self.each_head()], q.shape)

    def backward_impl(self, g):
        q, k, v = self.forward_inputs
        dq, dk, dv = np.zeros(q.shape), np.zeros(k.shape), np.zeros(v.shape)
        for head, group, a in self.each_head():
            along = (g[head] * self.forward_outputs[head]).sum(1, keepdims=True)
            ds = a * (g[head] @ v[group].T - along) / np.sqrt(q.shape[3])
            dq[head] = ds @ k[group]
            dk[group] += ds.T @ q[head]
            dv[group] += a.T @ g[head]
        return dq, dk, dv


def blockwise_attention(q, k, v, block_size):
    """Keeps a finished output, and the logarithm of its denominator."""
    out, log_total, k = 0, np.full((len(q), 1), -1e30), k / np.sqrt(q.shape[1])
    cuts = range(block_size, len(k), block_size)
    for keys, values in zip(np.split(k, cuts), np.split(v, cuts), strict=True):
        scores = q @ keys.T
        new = np.logaddexp(log_total, np.logaddexp.reduce(scores, 1, keepdims=True))
        out, log_total = out * np.exp(log_total - new) + np.exp(scores - new) @ values, new
    return out


class KVCache:
    def __init__(self):
        self.length, self.store = 0, None

    def append(self, keys, values):
        n, groups, t, e = keys.shape
        start, self.length = self.length, self.length + t
        if self.store is None or self.length > self.store.shape[3]:
            old, self.store = self.store, np.empty((2, n, groups, 2 * self.length, e), keys.dtype)
            if start:
                self.store[:, :, :, :start] = old[:, :, :, :start]
        self.store[:, :, :, start : self.length] = keys, values
        return self.store[0, :, :, : self.length], self.store[1, :, :, : self.length]


class Decoder:
    """Takes one token at a time."""

    def __init__(self, weights, heads, base=10000.0, eps=1e-5):
        self.weights, self.heads, self.eps = weights, heads, eps
        self.rotary, self.position = RotaryEmbedding(base), 0
        self.caches = [KVCache() for _ in weights["blocks"]]

    def norm(self, x, gamma):
        return gamma * x / np.sqrt(np.mean(x * x) + self.eps)

    def feed(self, tokens):
        return np.array([self.step(token) for token in tokens])

    def step(self, token):
        x, here = self.weights["embedding"][token], np.array([self.position])
        for w, cache in zip(self.weights["blocks"], self.caches, strict=True):
            n, e = self.norm(x, w["attention_norm"]), w["query"].shape[1] // self.heads
            q, k, v = ((n @ w[name]).reshape(1, -1, 1, e) for name in ("query", "key", "value"))
            q, k = self.rotary.forward_impl(q, here), self.rotary.forward_impl(k, here)
            x = x + GroupedQueryAttention().forward(q, *cache.append(k, v)).ravel() @ w["output"]
            n = self.norm(x, w["feed_forward_norm"])
            x = x + (n @ w["gate"] * sigmoid(n @ w["gate"]) * (n @ w["up"])) @ w["down"]
        self.position += 1
        return self.norm(x, self.weights["final_norm"]) @ self.weights["unembedding"]


def split_words(text):
    def kind(c):
        group = unicodedata.category(c)[0]
        return " " if c.isspace() else group if group in "LN" else "!"

    words = []
    while text:
        endings = [e for e in ("'s", "'t", "'re", "'ve", "'m", "'ll", "'d") if text.startswith(e)]
        end = start = int(text[0] == " " and len(text) > 1 and kind(text[1]) != " ")
        while end < len(text) and kind(text[end]) == kind(text[start]):
            end += 1
        if kind(text[start]) == " " and 1 < end < len(text):
            end -= 1
        words.append(endings[0] if endings else text[:end])
        text = text[len(words[-1]) :]
    return words


def pieces(word):
    return [word[i : i + 1] for i in range(len(word))]


def learn_merges(text, count):
    words = [pieces(word.encode("utf-8")) for word in split_words(text)]
    merges = []
    while len(merges) < count and any(len(word) > 1 for word in words):
        counts = {}
        for word in words:
            for i in range(len(word) - 1):
                counts[word[i], word[i + 1]] = counts.get((word[i], word[i + 1]), 0) + 1
        most = max(counts.values())
        merges.append(list(min(pair for pair in counts if counts[pair] == most)))
        for word in words:
            for i in range(len(word)):
                if word[i : i + 2] == merges[-1]:
                    word[i : i + 2] = [word[i] + word[i + 1]]
    return merges


class Tokenizer:
    def __init__(self, vocabulary, merges):
        self.vocabulary = vocabulary
        self.ranks = {a + b"|" + b: rank for rank, (a, b) in enumerate(merges)}

    def encode_word(self, word):
        tokens = pieces(word)
        while len(tokens) > 1:
            names = (tokens[i] + b"|" + tokens[i + 1] for i in range(len(tokens) - 1))
            rank, i = min((self.ranks.get(name, np.inf), i) for i, name in enumerate(names))
            if rank == np.inf:
                break
            tokens[i] += tokens.pop(i + 1)
        return [self.vocabulary.index(token) for token in tokens]

    def encode(self, text):
        ids = []
        for word in split_words(text):
            ids.extend(self.encode_word(bytes(word, "utf-8")))
        return np.array(ids, int)

    def decode(self, ids):
        data = bytearray()
        for i in ids:
            data += self.vocabulary[i]
        return data.decode("utf-8", "replace")


def sample_token(logits, rng, temperature=1.0, top_k=None, top_p=1.0):
    if not temperature:
        return np.argmax(logits)
    scores = logits / temperature
    best = np.sort(scores)[::-1][: top_k or len(scores)]
    reached = np.cumsum(np.exp(best - np.logaddexp.reduce(best)))
    lowest = best[min(np.searchsorted(reached, top_p), len(best) - 1)]
    return np.argmax(np.where(scores >= lowest, scores + rng.gumbel(size=len(scores)), -np.inf))


class LoRA(Layer):
    """Makes the whole adapted matrix, and its gradient."""

    def __init__(self, weights, rank, alpha=1.0, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.base = SimpleNamespace(weights=weights, rank=rank, scale=alpha / rank)

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        d, units = self.base.weights.shape
        self.down, self.down_grad = self.add_parameter("down", (d, self.base.rank), small)
        self.up, self.up_grad = self.add_parameter("up", (self.base.rank, units), np.zeros)
        self.output_shape = (*self.input_shape[:-1], units)

    def forward_impl(self, inputs):
        self.whole = self.base.weights + self.base.scale * self.down @ self.up
        return inputs @ self.whole

    def backward_impl(self, grad_outputs):
        whole_grad = self.base.scale * flat(self.forward_inputs).T @ flat(grad_outputs)
        self.down_grad, self.up_grad = whole_grad @ self.up.T, self.down.T @ whole_grad
        return grad_outputs @ self.whole.T
