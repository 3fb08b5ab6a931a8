"""The tasks of `sequences`. Each oracle is one of torch's own modules."""

from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.func import functional_call

from interface import Array
from layerlab.authoring import (
    Assignment,
    Generated,
    LayerTask,
    Recipe,
    TrainingTask,
    Values,
    case,
    custom,
    extremes,
    fixed,
    huge,
    long_run,
    mixed,
    realistic,
    rows_apart,
)
from solution.sequences import (
    LSTM,
    RNN,
    Embedding,
    LayerNorm,
    MultiHeadAttention,
    train_transformer,
)


def tokens(*shape: int, using: list[int]) -> Values:
    """Each of these tokens about equally often, so that they repeat on every seed."""
    return custom(
        lambda random: random.permutation(np.resize(using, np.prod(shape))).reshape(shape)
    )


def embed(x: Tensor, weights: Tensor) -> Tensor:
    return functional_call(nn.Embedding(*weights.shape[:2]), {"weight": weights}, x)


embedding = LayerTask(
    Embedding,
    oracle=embed,
    cases=[
        case(tokens(1, 2, using=[1, 3]), vocabulary_size=4, features=3),
        case(tokens(1, 4, using=[0, 2]), vocabulary_size=3, features=2),
        case(tokens(3, 3, using=[0, 1, 2]), vocabulary_size=3, features=3),
        case(
            tokens(3, 4, using=[0, 1, 4]), tokens(2, 4, using=[1, 2]), vocabulary_size=6, features=5
        ),
        case(tokens(3, using=[0, 2]), vocabulary_size=3, features=2),
        case(tokens(2, 3, 2, using=[0, 1, 3]), vocabulary_size=5, features=4),
        *realistic(
            case(tokens(1030, using=[0, 1, 2]), vocabulary_size=3, features=2),
            case(tokens(2, 260, using=list(range(2099, 0, -5))), vocabulary_size=2100, features=2),
            case(tokens(1, 3, using=[0, 2]), vocabulary_size=3, features=1030),
            long_run(tokens(2, 3, using=[0, 1, 3]), vocabulary_size=4, features=2).with_parameters(
                weights=huge(4, 2)
            ),
            case(tokens(1, 3, using=[0, 2]), vocabulary_size=3, features=1),
        ),
    ],
    points={"forward": 0.25, "parameter gradients": 0.75},
)


def spread(*shape: int, size: float = 1.0) -> Values:
    """Vectors with entries of both signs, so that none has a variance near 0 by chance."""

    def draw(random: Generator) -> Array:
        signs = random.permuted(np.broadcast_to(np.resize([1, -1], shape[-1]), shape), axis=-1)
        return size * signs * random.uniform(0.2, 2.5, shape)

    return custom(draw) if size == 1 else custom(draw, f"of size {size:g}", "extreme")


def normalize(x: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return functional_call(nn.LayerNorm(len(gamma), eps), {"weight": gamma, "bias": beta}, x)


layer_norm = LayerTask(
    LayerNorm,
    oracle=normalize,
    cases=[
        spread(1, 4),
        case(spread(2, 3), eps=0.5),
        spread(3, 3, 3),
        case(spread(2, 3, 5), spread(4, 3, 5), eps=0.1),
        spread(2, 4, size=1e-3),
        rows_apart(by=1e3),
        fixed([[2.0, 2.0, 2.0], [0.0, 0.0, 0.0]], "with constant rows", "extreme"),
        case(spread(2, 3)).with_parameters(gamma=fixed([0.7, 0.0, -1.2])).counts_as("stability"),
        *realistic(
            mixed(1030, 6),
            mixed(1, 260, 6),
            mixed(2, 1030),
            case(huge(2, 6)).with_parameters(gamma=huge(6)),
            long_run(spread(2, 4)),
            spread(2, 1, 2, 2, 3),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.5, "parameter gradients": 0.25, "stability": 0.25},
)


def recur(
    module: Any, x: Tensor, input_weights: Tensor, recurrent_weights: Tensor, biases: Tensor
) -> Tensor:
    parameters = {
        "weight_ih_l0": input_weights.T,
        "weight_hh_l0": recurrent_weights.T,
        "bias_ih_l0": biases,
        "bias_hh_l0": torch.zeros_like(biases),
    }
    layer = module(x.shape[2], len(recurrent_weights), batch_first=True)
    return functional_call(layer, parameters, x)[0]


def gentle(*shape: int) -> Values:
    """Small enough that tanh does not saturate, which would hide a wrong gradient."""
    return mixed(*shape, low=0.1, high=0.6)


RECURRENT_CASES = [
    case(gentle(1, 1, 3), units=2),
    case(gentle(1, 2, 3), units=2),
    case(gentle(3, 3, 3), units=3),
    case(gentle(2, 5, 4), gentle(2, 5, 4), gentle(1, 5, 4), units=3),
    case(gentle(2, 3, 1), units=1),
]


def faint(*shape: int) -> Values:
    return mixed(*shape, low=0.01, high=0.06)


def padded(*shape: int) -> Values:
    """Sequences that begin with a vector of zeros."""
    starts = np.arange(shape[1])[:, None] > 0
    return custom(lambda random: gentle(*shape).draw(random) * starts, "that begin with zeros")


def last_step_only(random: Generator) -> Array:
    """The upstream gradient of a model that classifies whole sequences."""
    return mixed(2, 4, 2).draw(random) * [[0], [0], [0], [1]]


def recurrent_in_use(blocks: int) -> list[Recipe]:
    """For a layer with this many scores for each unit."""
    return realistic(
        case(gentle(1030, 2, 1), units=2),
        case(faint(1, 2, 520), units=2),
        case(gentle(1, 2, 2), units=130).with_parameters(
            recurrent_weights=faint(130, 130 * blocks)
        ),
        long_run(gentle(2, 2, 2), units=2),
        case(huge(2, 2, 2), units=2).with_parameters(input_weights=huge(2, 2 * blocks, size=2e-7)),
        case(padded(2, 4, 2), units=2).with_upstream(custom(last_step_only)),
    )


def rotation(random: Generator) -> Array:
    return np.linalg.qr(random.normal(size=(3, 3)))[0]


# A small state that is only rotated is never forgotten, so the last step's gradient reaches the
# first, and rounding errors do not grow on the way.
rnn_long_memory = case(faint(2, 260, 2), units=3).with_parameters(
    input_weights=mixed(2, 3, low=0.05, high=0.2),
    recurrent_weights=custom(rotation),
    biases=mixed(3, low=1e-4, high=1e-3),
)


def gates(*scores: float) -> Values:
    """For an LSTM of two units: about these values in each of the four blocks."""
    return custom(lambda random: np.repeat(scores, 2) + random.uniform(-0.05, 0.05, 8))


def up_and_down(random: Generator) -> Array:
    signs = np.where(np.arange(260) < 125, 1, -1)[None, :, None]
    return signs * random.uniform(0.9, 1.1, signs.shape)


# With the forget gate open, the cell remembers every step.
lstm_long_memory = case(gentle(2, 70, 2), units=2).with_parameters(
    recurrent_weights=faint(2, 8), biases=gates(-2, 6, 0, 0)
)
# The cell passes 100 and comes back, which magnifies float32's rounding errors.
lstm_full_cell = (
    case(custom(up_and_down, "that fill the cell and empty it"), units=2)
    .with_parameters(
        input_weights=custom(lambda random: gates(0, 0, 2, 0).draw(random)[None]),
        recurrent_weights=faint(2, 8),
        biases=gates(4, 9, 0, 0),
    )
    .within(tolerance=1e-2)
)
# The cell passes 355, where a tanh that is made of exponentials overflows.
lstm_overflowing_cell = case(faint(1, 400, 1), units=2).with_parameters(
    recurrent_weights=faint(2, 8), biases=gates(9, 12, 9, 0)
)

rnn = LayerTask(
    RNN,
    oracle=partial(recur, nn.RNN),
    cases=[*RECURRENT_CASES, *recurrent_in_use(1), *realistic(rnn_long_memory)],
    points={"forward": 0.5, "input gradient": 0.5, "parameter gradients": 0.5},
)

lstm = LayerTask(
    LSTM,
    oracle=partial(recur, nn.LSTM),
    cases=[
        *RECURRENT_CASES,
        case(extremes(2, 3, 1, size=1e4), units=2).within(floor=1e-6),
        *recurrent_in_use(4),
        *realistic(lstm_long_memory, lstm_full_cell, lstm_overflowing_cell.counts_as("stability")),
    ],
    points={"forward": 0.5, "input gradient": 0.75, "parameter gradients": 0.5, "stability": 0.25},
)


def attend(x: Tensor, heads: int, causal: bool, **given: Any) -> Tensor:
    stacked = torch.cat([given[f"{name}_weights"].T for name in ("query", "key", "value")])
    parameters = {"in_proj_weight": stacked, "out_proj.weight": given["output_weights"].T}
    mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1]) if causal else None
    layer = nn.MultiheadAttention(x.shape[2], heads, bias=False, batch_first=True)
    return functional_call(layer, parameters, (x, x, x), {"attn_mask": mask})[0]


def far_apart(random: Generator) -> Array:
    """With queries and keys as they are, scores in the thousands, the largest of them masked."""
    return np.array([20.0, -25, 60, 60])[:, None] + random.uniform(-0.02, 0.02, (2, 4, 2))


def opposed(random: Generator) -> Array:
    """With the keys negated, the first position's only score is far below those that are masked."""
    return np.array([84.08, -84, 1])[:, None] + random.uniform(-0.005, 0.005, (1, 3, 2))


attention = LayerTask(
    MultiHeadAttention,
    oracle=attend,
    cases=[
        case(gentle(1, 3, 2), heads=1),
        case(gentle(1, 3, 2), heads=1, causal=False),
        case(gentle(2, 2, 2), heads=2),
        case(gentle(4, 4, 4), heads=2, causal=False),
        case(gentle(4, 5, 6), gentle(1, 5, 6), heads=2),
        case(gentle(2, 1, 3), heads=3),
        # A right backward pass magnifies rounding, or a harmless 1e-8, a million times here.
        case(custom(far_apart, "giving scores in the thousands", "extreme"), heads=1)
        .with_parameters(query_weights=fixed(np.eye(2)), key_weights=fixed(np.eye(2)))
        .within(floor=0.05),
        *realistic(
            case(gentle(1030, 2, 2), heads=1),
            case(gentle(1, 130, 2), heads=1),
            case(gentle(1, 130, 2), heads=1, causal=False),
            case(faint(1, 2, 132), heads=1),
            case(faint(1, 2, 36), heads=18),
            case(huge(1, 3, 2), heads=1).with_parameters(query_weights=huge(2, 2, size=1e-13)),
            long_run(gentle(1, 3, 2), heads=2).with_parameters(value_weights=huge(2, 2)),
            case(custom(opposed, "giving scores near ±10,000", "extreme"), heads=1)
            .with_parameters(query_weights=fixed(np.eye(2)), key_weights=fixed(-np.eye(2)))
            .within(floor=0.05),
            case(padded(1, 3, 2), heads=1),
        ),
    ],
    points={"forward": 1, "input gradient": 0.75, "parameter gradients": 0.5, "stability": 0.25},
)


def sorting_data(random: Generator) -> tuple[Array, ...]:
    """Eight digits, and the same in order. No sequence is even a reordering of another."""
    every = np.array(list(combinations_with_replacement(range(10), 8)), np.int32)
    y = random.permutation(every)[:6500]
    x = random.permuted(y, axis=1)
    return x[:5000], y[:5000], x[5000:5500], y[5000:5500], x[5500:], y[5500:]


training = TrainingTask(
    train_transformer,
    data=Generated(sorting_data),
    bar=0.95,
    contains="MultiHeadAttention",
    points=1.5,
    needs=["Embedding", "LayerNorm", "MultiHeadAttention"],
)

assignment = Assignment([embedding, layer_norm, rnn, lstm, attention, training], order=11)
