"""Known mistakes in MultiHeadAttention."""

from collections.abc import Callable

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.sequences import MultiHeadAttention


def softmax(scores: Array, allowed: Array | bool, axis: int = -1) -> Array:
    scores = np.where(allowed, scores, -np.inf)
    weights = np.exp(scores - scores.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def attend(layer: MultiHeadAttention, weigh: Callable[[Array, Array], Array]) -> Array:
    """A forward pass in which `weigh(scores, allowed)` gives the attention."""
    x = layer.forward_inputs
    matrices = (layer.query_weights, layer.key_weights, layer.value_weights)
    layer.queries, layer.keys, layer.values = (layer._split(x @ matrix) for matrix in matrices)
    scores = layer.queries @ layer.keys.swapaxes(2, 3) / np.sqrt(layer.head_size)
    layer.attention = weigh(scores, np.tri(x.shape[1], dtype=bool) | (not layer.causal))
    layer.gathered = layer._merge(layer.attention @ layer.values)
    return layer.gathered @ layer.output_weights


@mistake(
    MultiHeadAttention,
    "scores-not-scaled",
    "Your attention is that of the plain dot products of queries and keys, with no scale.",
    hint="How does the size of a dot product grow with the length of its vectors?",
)
class NotScaled(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores * self.head_size**0.5, allowed))


@mistake(
    MultiHeadAttention,
    "scaled-by-all-features",
    "You divide the scores by √d, counting the features of all the heads.",
    hint="How many terms does one head's dot product have?",
)
class AllFeatures(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores / self.heads**0.5, allowed))


@mistake(
    MultiHeadAttention,
    "no-mask",
    "Positions attend to later ones even when causal is True.",
    hint="Change the last input. Which outputs may change?",
)
class NoMask(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores, True))


@mistake(
    MultiHeadAttention,
    "always-masked",
    "You hide later positions even when causal is False.",
    hint="Where does your code read self.causal?",
)
class AlwaysMasked(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores, np.tril(allowed)))


@mistake(
    MultiHeadAttention,
    "mask-hides-the-past",
    "Your mask hides the earlier positions, and shows the later ones.",
    hint="Rows are queries and columns are keys. What may the first row see?",
)
class HidesThePast(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores, allowed.T))


@mistake(
    MultiHeadAttention,
    "masked-scores-are-zero",
    "Later positions count with a score of 0, so they still get attention.",
    hint="What weight does softmax give to a score of 0? Which score would get none?",
)
class ZeroScores(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores * allowed, True))


@mistake(
    MultiHeadAttention,
    "masked-after-softmax",
    "Later positions get no attention, but a position's weights no longer add up to 1.",
    hint="The later positions are still in the softmax's denominator.",
)
class MaskedLate(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores, True) * allowed)


@mistake(
    MultiHeadAttention,
    "softmax-over-queries",
    "Your softmax runs over the queries.",
    hint="Which weights must add up to 1: those that a position gives, or those that it gets?",
)
class OverQueries(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        return attend(self, lambda scores, allowed: softmax(scores, allowed, axis=-2))


@mistake(
    MultiHeadAttention,
    "no-shift",
    "Your softmax gives NaN when the scores are large.",
    hint="Softmax ignores a constant added to a row. Which one keeps exp small, but not all 0?",
)
class NoShift(MultiHeadAttention):
    def forward_impl(self, inputs: Array) -> Array:
        def weigh(scores: Array, allowed: Array) -> Array:
            weights = np.exp(np.where(allowed, scores, -np.inf))
            return weights / weights.sum(-1, keepdims=True)

        return attend(self, weigh)


@mistake(
    MultiHeadAttention,
    "heads-by-reshape-alone",
    "Positions and heads are mixed up, as by a reshape straight to (n, heads, t, head_size).",
    hint="A reshape keeps the order of the entries. Which axis is being cut into heads?",
)
class ReshapeAlone(MultiHeadAttention):
    def _split(self, array: Array) -> Array:
        return array.reshape(len(array), self.heads, -1, self.head_size)

    def _merge(self, array: Array) -> Array:
        return array.reshape(self.forward_inputs.shape)


@mistake(
    MultiHeadAttention,
    "scale-missing-in-backward",
    "Your gradients of the queries and the keys are √head_size times too large.",
    hint="Every step of the forward pass has a step in the backward pass. Which is missing?",
)
class ScaleMissing(MultiHeadAttention):
    def backward_impl(self, grad_outputs: Array) -> Array:
        self.queries = self.queries * self.head_size**0.5
        self.keys = self.keys * self.head_size**0.5
        return super().backward_impl(grad_outputs)


@mistake(
    MultiHeadAttention,
    "input-gradient-through-values-only",
    "Your input gradient follows the values, but not the queries and the keys.",
    hint="How many times does the forward pass use the inputs?",
)
class ValuesOnly(MultiHeadAttention):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        grad_gathered = self._split(grad_outputs @ self.output_weights.T)
        return self._merge(self.attention.swapaxes(2, 3) @ grad_gathered) @ self.value_weights.T
