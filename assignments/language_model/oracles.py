"""What is right in `language_model`, each by another route than the reference takes."""

from collections import Counter
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from interface import Array
from solution.language_model import Pair, split_words


def rms_norm(x: Tensor, gamma: Tensor, eps: float) -> Tensor:
    return functional.rms_norm(x, gamma.shape, gamma, eps)


def swiglu(x: Tensor, gate_weights: Tensor, up_weights: Tensor, down_weights: Tensor) -> Tensor:
    return (functional.silu(x @ gate_weights) * (x @ up_weights)) @ down_weights


def rotary(x: Tensor, positions: Tensor, base: float) -> Tensor:
    """A pair of features is a complex number, and turning it is a multiplication."""
    half = x.shape[-1] // 2
    angles = positions[:, None] / base ** (torch.arange(half) / half)
    turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag], -1)


def grouped_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    places = torch.arange(k.shape[2])
    visible = places <= places[-q.shape[2] :, None]
    k, v = (shared.repeat_interleave(q.shape[1] // k.shape[1], 1) for shared in (k, v))
    return functional.scaled_dot_product_attention(q, k, v, visible)


def plain_attention(q: Tensor, k: Tensor, v: Tensor, block_size: int) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v)


class Cache:
    def __init__(self) -> None:
        self.appended: list[Tensor] = []
        self.length = 0

    def append(self, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        self.appended.append(torch.stack([keys, values]))
        self.length += keys.shape[2]
        return torch.cat(self.appended, 3).unbind()


class Decoder:
    """It has no cache: every call is a full pass over the whole text."""

    def __init__(self, weights: dict[str, Any], heads: int, base: float, eps: float) -> None:
        self.weights, self.heads, self.base, self.eps = weights, heads, base, eps
        self.text: list[int] = []

    def feed(self, tokens: Tensor) -> Tensor:
        self.text += tokens.tolist()
        x = self.weights["embedding"][self.text]
        for block in self.weights["blocks"]:
            x = x + self._attend(block, rms_norm(x, block["attention_norm"], self.eps))
            normalized = rms_norm(x, block["feed_forward_norm"], self.eps)
            x = x + swiglu(normalized, block["gate"], block["up"], block["down"])
        logits = rms_norm(x, self.weights["final_norm"], self.eps) @ self.weights["unembedding"]
        return logits[-len(tokens) :]

    def _attend(self, block: dict[str, Tensor], x: Tensor) -> Tensor:
        size = block["query"].shape[1] // self.heads
        q, k, v = (
            torch.stack((x @ block[name]).split(size, 1))[None]
            for name in ("query", "key", "value")
        )
        q, k = (rotary(part, torch.arange(len(x)), self.base) for part in (q, k))
        return torch.cat(grouped_attention(q, k, v)[0].unbind(), 1) @ block["output"]


def _spelled(word: bytes) -> str:
    """Each token in hexadecimal between brackets, so that a merge is a replacement of text."""
    return "".join(f"[{byte:02x}]" for byte in word)


def _merge(spelled: str, pair: Pair) -> str:
    first, second = (token.hex() for token in pair)
    return spelled.replace(f"[{first}][{second}]", f"[{first}{second}]")


def _tokens(spelled: str) -> list[bytes]:
    return [bytes.fromhex(token[1:]) for token in spelled.split("]")[:-1]]


def learn_merges(text: str, count: int) -> list[Pair]:
    words = [_spelled(word.encode()) for word in split_words(text)]
    merges: list[Pair] = []
    while len(merges) < count:
        pairs = Counter(pair for word in words for pair in pairwise(_tokens(word)))
        if not pairs:
            break
        merges.append(max(sorted(pairs), key=pairs.__getitem__))
        words = [_merge(word, merges[-1]) for word in words]
    return merges


class Tokenizer:
    """It replays every merge in the order of learning."""

    def __init__(self, vocabulary: list[bytes], merges: list[Pair]) -> None:
        self.vocabulary, self.merges = vocabulary, merges

    def encode_word(self, word: bytes) -> list[int]:
        spelled = _spelled(word)
        for pair in self.merges:
            spelled = _merge(spelled, pair)
        return [self.vocabulary.index(token) for token in _tokens(spelled)]

    def encode(self, text: str) -> list[int]:
        return [i for word in split_words(text) for i in self.encode_word(word.encode())]

    def decode(self, ids: list[int]) -> str:
        return str(b"".join(self.vocabulary[i] for i in ids), "utf-8", "replace")


def chances(logits: Tensor, temperature: float, top_k: int | None, top_p: float) -> Tensor:
    if temperature == 0:
        return (logits == logits.max()).double()
    scores = logits / temperature
    if top_k is not None and top_k < len(scores):
        scores[scores < scores.topk(top_k).values[-1]] = -torch.inf
    # From the least likely up, drop tokens for as long as top_p would be left.
    ascending, order = scores.softmax(0).sort()
    scores[order[ascending.cumsum(0) <= 1 - top_p]] = -torch.inf
    return scores.softmax(0)


def lora(x: Tensor, weights: Array, down: Tensor, up: Tensor, rank: int, alpha: float) -> Tensor:
    return x @ (torch.tensor(weights) + alpha / rank * down @ up)
