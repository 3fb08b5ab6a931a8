"""Known mistakes in KVCache, Decoder and sample_token."""

import numpy as np
from numpy.random import Generator

from interface import Array
from layerlab.authoring import mistake
from solution.language_model import Block, Decoder, KVCache, sample_token


@mistake(
    KVCache,
    "newest-first",
    "You put the new positions in front of the old ones.",
    hint="Where does the mask expect the latest position?",
)
class NewestFirst(KVCache):
    def append(self, keys: Array, values: Array) -> tuple[Array, Array]:
        held = super().append(keys, values)
        self.keys, self.values = (np.roll(array, keys.shape[2], axis=2) for array in held)
        return self.keys, self.values


@mistake(
    KVCache,
    "calls-counted",
    "Your `length` counts the calls, not the positions.",
    hint="How many positions may one call bring?",
)
class CallsCounted(KVCache):
    def append(self, keys: Array, values: Array) -> tuple[Array, Array]:
        calls = self.length + 1
        held = super().append(keys, values)
        self.length = calls
        return held


def attend(block: Block, x: Array, first: int, turns_values: bool = False) -> Array:
    """Attention for tokens that are taken to start at the position `first`."""
    t = x.shape[1]
    matrices = (block.query_weights, block.key_weights, block.value_weights)
    q, k, v = ((x @ w).reshape(1, t, -1, block.head_size).swapaxes(1, 2) for w in matrices)
    q, k, turned = (block.rotary.forward(part, first + np.arange(t)) for part in (q, k, v))
    gathered = block.attention.forward(q, *block.cache.append(k, turned if turns_values else v))
    return gathered.swapaxes(1, 2).reshape(1, t, -1) @ block.output_weights


@mistake(
    Decoder,
    "positions-restart",
    "The positions start from 0 again in every call.",
    hint="How many tokens came before this call, and what knows that?",
)
class Restarting(Decoder):
    def _attend(self, block: Block, x: Array) -> Array:
        return attend(block, x, 0)


@mistake(
    Decoder,
    "values-turned",
    "You turn the values as well as the queries and the keys.",
    hint="Which two of the three meet in a dot product?",
)
class ValuesTurned(Decoder):
    def _attend(self, block: Block, x: Array) -> Array:
        return attend(block, x, block.cache.length, turns_values=True)


@mistake(
    Decoder,
    "nothing-remembered",
    "Each call reads its tokens as if they began a new text.",
    hint="Which keys and values should the new queries attend over?",
)
class Forgetful(Decoder):
    def feed(self, tokens: Array) -> Array:
        self.forget()
        return super().feed(tokens)


@mistake(
    Decoder,
    "no-final-norm",
    "Your logits are those of the last block's output before it is normalized.",
    hint="Which of the decoder's attributes have you not used?",
)
class NoFinalNorm(Decoder):
    def feed(self, tokens: Array) -> Array:
        super().feed(tokens)
        return self.final_norm.forward_inputs[0] @ self.unembedding


@mistake(
    Decoder,
    "added-to-normalized",
    "You add each branch's output to the normalized vectors, not to those from before the norm.",
    hint="What should pass through a block whose branches give zeros?",
)
class AddedToNormalized(Decoder):
    def feed(self, tokens: Array) -> Array:
        x = self.embedding[tokens][None]
        for block in self.blocks:
            x = block.attention_norm.forward(x)
            x = block.feed_forward_norm.forward(x + self._attend(block, x))
            x = x + block.feed_forward.forward(x)
        return self.final_norm.forward(x)[0] @ self.unembedding


@mistake(
    sample_token,
    "place-for-id",
    "You return the token's place among the sorted logits, not its id.",
    hint="After sorting, how do you find where a logit came from?",
)
def place_for_id(
    logits: Array,
    rng: Generator,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> int:
    if temperature > 0:
        logits = -np.sort(-logits)
    return sample_token(logits, rng, temperature, top_k, top_p)


@mistake(
    sample_token,
    "temperature-multiplies",
    "You multiply the logits by the temperature.",
    hint="Should a high temperature make the chances more alike, or less?",
)
def temperature_multiplies(
    logits: Array,
    rng: Generator,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> int:
    return sample_token(logits, rng, 1 / temperature if temperature else 0, top_k, top_p)


@mistake(
    sample_token,
    "crossing-token-dropped",
    "You drop the token with which the chances reach top_p, so those left add up to less.",
    hint="Whose chances decide whether a token stays: those before it, or its own too?",
)
def crossing_token_dropped(
    logits: Array,
    rng: Generator,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> int:
    if temperature > 0 and top_p < 1:
        weights = np.exp((-np.sort(-logits)[:top_k] - logits.max()) / temperature)
        top_k = max(1, int(np.sum(np.cumsum(weights) <= top_p * weights.sum())))
    return sample_token(logits, rng, temperature, top_k)
