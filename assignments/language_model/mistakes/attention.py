"""Known mistakes in RotaryEmbedding, GroupedQueryAttention and blockwise_attention."""

from typing import Any

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.language_model import GroupedQueryAttention, RotaryEmbedding, blockwise_attention


@mistake(
    RotaryEmbedding,
    "neighbours-paired",
    "You pair the features 2i and 2i + 1, as the paper does. This layer pairs i with i + e/2.",
    hint="Where does the partner of feature 0 lie?",
    convention=True,
)
class Interleaved(RotaryEmbedding):
    def forward_impl(self, inputs: Array, positions: Array) -> Array:
        size = inputs.shape[-1]
        self.order = np.r_[0:size:2, 1:size:2]
        return super().forward_impl(inputs[..., self.order], positions)[..., self.order.argsort()]

    def backward_impl(self, grad_outputs: Array) -> Any:
        grad, _ = super().backward_impl(grad_outputs[..., self.order])
        return grad[..., self.order.argsort()], None


@mistake(
    RotaryEmbedding,
    "positions-ignored",
    "Your output is that of positions from 0, whichever are given.",
    hint="Where in the text is a token that is fed by itself?",
)
class FromZero(RotaryEmbedding):
    def forward_impl(self, inputs: Array, positions: Array) -> Array:
        return super().forward_impl(inputs, np.arange(len(positions)))


@mistake(
    RotaryEmbedding,
    "turned-clockwise",
    "Your forward pass turns each pair the opposite way.",
    hint="Where should (1, 0) be after a quarter turn?",
)
class Clockwise(RotaryEmbedding):
    def forward_impl(self, inputs: Array, positions: Array) -> Array:
        return super().forward_impl(inputs, -positions)


@mistake(
    RotaryEmbedding,
    "exponent-halved",
    "Your exponent is −i/e, so all the pairs but the first turn too fast.",
    hint="There are only e/2 pairs. How near to −1 should the last one's exponent come?",
)
class HalfExponent(RotaryEmbedding):
    def __init__(self, base: float = 10000.0) -> None:
        super().__init__(base**0.5)


@mistake(
    RotaryEmbedding,
    "gradient-turned-forward",
    "Your backward pass turns the gradient the same way as the forward pass turned the inputs.",
    hint="What is the transpose of a rotation?",
)
class SameWay(RotaryEmbedding):
    def backward_impl(self, grad_outputs: Array) -> Any:
        return super().forward_impl(grad_outputs, self.forward_inputs[1]), None


@mistake(
    GroupedQueryAttention,
    "groups-take-turns",
    "You deal the heads out to the groups in turn (0, 1, 0, 1), where neighbours should share.",
    hint="What is the difference between tiling an array and repeating its entries?",
)
class Tiled(GroupedQueryAttention):
    def forward_impl(self, q: Array, k: Array, v: Array) -> Array:
        order = np.arange(q.shape[1]).reshape(-1, k.shape[1]).T.ravel()
        return super().forward_impl(q[:, order], k, v)[:, order.argsort()]


@mistake(
    GroupedQueryAttention,
    "mask-from-the-start",
    "Your mask lets query i see the keys up to i, as if the queries were the first positions.",
    hint="With one query and three keys, at which position does the query stand?",
)
class MaskFromStart(GroupedQueryAttention):
    def forward_impl(self, q: Array, k: Array, v: Array) -> Array:
        super().forward_impl(q, k, v)
        scores = self.q @ self.k.swapaxes(3, 4) / q.shape[3] ** 0.5
        scores = np.where(np.tri(q.shape[2], k.shape[2], dtype=bool), scores, -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        self.attention = weights / weights.sum(-1, keepdims=True)
        return (self.attention @ self.v).reshape(q.shape)


@mistake(
    GroupedQueryAttention,
    "scores-not-scaled",
    "Your attention is that of the plain dot products of queries and keys, with no scale.",
    hint="How does the size of a dot product grow with the length of its vectors?",
)
class NotScaled(GroupedQueryAttention):
    def forward_impl(self, q: Array, k: Array, v: Array) -> Array:
        return super().forward_impl(q * q.shape[3] ** 0.5, k, v)


@mistake(
    GroupedQueryAttention,
    "group-averaged",
    "You average the gradients of keys and values over the heads of a group.",
    hint="What does a value receive when it is used in several places?",
)
class Averaged(GroupedQueryAttention):
    def backward_impl(self, grad_outputs: Array) -> Any:
        grad_q, grad_k, grad_v = super().backward_impl(grad_outputs)
        sharing = grad_q.shape[1] // grad_k.shape[1]
        return grad_q, grad_k / sharing, grad_v / sharing


@mistake(
    GroupedQueryAttention,
    "backward-not-scaled",
    "The gradients of the queries and the keys lack the division by √e.",
    hint="Which steps lie between the dot products and the softmax?",
)
class BackwardNotScaled(GroupedQueryAttention):
    def backward_impl(self, grad_outputs: Array) -> Any:
        grad_q, grad_k, grad_v = super().backward_impl(grad_outputs)
        root = grad_q.shape[3] ** 0.5
        return grad_q * root, grad_k * root, grad_v


def online(q: Array, k: Array, v: Array, size: int, corrects_total: bool) -> Array:
    """An online softmax that never corrects the weighted sum."""
    highest, total, weighted = np.full((len(q), 1), -np.inf), 0.0, np.zeros((len(q), v.shape[1]))
    for start in range(0, len(k), size):
        scores = q @ k[start : start + size].T / q.shape[1] ** 0.5
        old, highest = highest, np.maximum(highest, scores.max(1, keepdims=True))
        weights = np.exp(scores - highest)
        if corrects_total:
            total = total * np.exp(old - highest)
        total = total + weights.sum(1, keepdims=True)
        weighted += weights @ v[start : start + size]
    return weighted / total


@mistake(
    blockwise_attention,
    "nothing-corrected",
    "When the maximum rises, both sums stay as they were measured from the old one.",
    hint="By which factor does an earlier term change when m becomes m′?",
)
def nothing_corrected(q: Array, k: Array, v: Array, block_size: int) -> Array:
    return online(q, k, v, block_size, corrects_total=False)


@mistake(
    blockwise_attention,
    "only-total-corrected",
    "When the maximum rises, you correct the sum of the weights but not the weighted values.",
    hint="Which of the two sums hold terms that depend on m?",
)
def only_total_corrected(q: Array, k: Array, v: Array, block_size: int) -> Array:
    return online(q, k, v, block_size, corrects_total=True)


@mistake(
    blockwise_attention,
    "maximum-starts-at-zero",
    "Where all of a query's scores are far below 0, every one of your weights rounds to 0.",
    hint="What does your running maximum start from, and can a score be lower than that?",
)
def starts_at_zero(q: Array, k: Array, v: Array, block_size: int) -> Array:
    highest, total, weighted = np.zeros((len(q), 1)), 0.0, np.zeros((len(q), v.shape[1]))
    for start in range(0, len(k), block_size):
        scores = q @ k[start : start + block_size].T / q.shape[1] ** 0.5
        old, highest = highest, np.maximum(highest, scores.max(1, keepdims=True))
        weights, correction = np.exp(scores - highest), np.exp(old - highest)
        total = correction * total + weights.sum(1, keepdims=True)
        weighted = correction * weighted + weights @ v[start : start + block_size]
    return weighted / total


@mistake(
    blockwise_attention,
    "softmax-per-block",
    "Your output is the sum of the blocks' outputs, each with a softmax of its own.",
    hint="Over which keys should the weights add up to 1?",
)
def softmax_per_block(q: Array, k: Array, v: Array, block_size: int) -> Array:
    blocks = [slice(start, start + block_size) for start in range(0, len(k), block_size)]
    return np.sum([blockwise_attention(q, k[b], v[b], block_size) for b in blocks], axis=0)


@mistake(
    blockwise_attention,
    "scores-not-scaled",
    "Your attention is that of the plain dot products of queries and keys, with no scale.",
    hint="How does the size of a dot product grow with the length of its vectors?",
)
def not_scaled(q: Array, k: Array, v: Array, block_size: int) -> Array:
    return blockwise_attention(q * q.shape[1] ** 0.5, k, v, block_size)
