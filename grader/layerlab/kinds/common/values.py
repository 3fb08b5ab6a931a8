"""Families of arrays. The public pack and a hidden one draw from the same family."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from layerlab.formats.codec import Array
from layerlab.formats.pack.draws import Draw

# Of a larger `mixed` or `uniform` array, a pack stores only the seed.
LARGEST_STORED = 128


class CaseGenerator(Generator):
    """The generator that one case is drawn from. It notes the arrays that a seed stands for."""

    def __init__(self, seed: list[int]) -> None:
        super().__init__(np.random.PCG64(seed))
        self.draws: list[Draw] = []


@dataclass(frozen=True)
class Values:
    draw: Callable[[Generator], Any]
    """Gives an array, or a tuple of arrays that belong together and fill several arguments."""
    note: str = ""
    """Added to the case's label, which students see."""
    conditions: tuple[str, ...] = ()
    """Names from `layerlab.grading.diagnosis.conditions`. "extreme" counts towards "stability"."""


def custom(draw: Callable[[Generator], Any], note: str = "", *conditions: str) -> Values:
    """Any family at all: `draw` gets a NumPy generator."""
    return Values(draw, note, conditions)


def normal(*shape: int, scale: float = 1.0, offset: float = 0.0) -> Values:
    """Normal values. A scale or an offset far from 1 makes the case an extreme one."""
    notes = [f"of size {scale:g}"] if scale != 1 else []
    if offset != 0:
        notes.append(f"around {offset:g}")
    extreme = not 1e-3 < scale < 100 or abs(offset) >= 100
    return Values(
        lambda random: np.asarray(random.normal(offset, scale, shape)),
        " ".join(notes),
        ("extreme",) if extreme else (),
    )


def _seeded(
    shape: tuple[int, ...], low: float, high: float, signed: bool, note: str = ""
) -> Values:
    def draw(random: Generator) -> Array:
        drawn = Draw(random.bytes(8).hex(), shape, low, high, signed)
        if isinstance(random, CaseGenerator):
            random.draws.append(drawn)
        return drawn.values()

    return Values(draw, note)


def uniform(*shape: int, low: float = 0.0, high: float = 1.0) -> Values:
    note = f"from {low:g} to {high:g}"
    if math.prod(shape) > LARGEST_STORED:
        return _seeded(shape, low, high, False, note)
    return Values(lambda random: random.uniform(low, high, shape), note)


def integers(*shape: int, high: int, low: int = 0) -> Values:
    """Whole numbers from `low` to `high` - 1."""
    return Values(lambda random: random.integers(low, high, shape), f"of integers below {high}")


def fixed(values: Any, note: str = "", *conditions: str) -> Values:
    """The same array in every pack."""
    return Values(lambda random: np.array(values), note, conditions)


def _signs(random: Generator, shape: tuple[int, ...], signs: list[int]) -> Array:
    """Each sign about equally often, so that no seed leaves one out."""
    return random.permutation(np.resize(signs, int(np.prod(shape)))).reshape(shape)


def mixed(*shape: int, low: float = 0.2, high: float = 2.5) -> Values:
    """Half positive and half negative whatever the seed, of sizes from `low` to `high`."""
    if math.prod(shape) > LARGEST_STORED:
        return _seeded(shape, low, high, True)  # So many signs even out by themselves.
    return Values(lambda random: random.uniform(low, high, shape) * _signs(random, shape, [1, -1]))


def huge(*shape: int, size: float = 1e6) -> Values:
    """As `mixed`, times `size`. Unlike `extremes`, it counts towards the ordinary aspects."""
    return replace(mixed(*shape, low=0.2 * size, high=2.5 * size), note=f"of size {size:g}")


def with_zeros(*shape: int) -> Values:
    """A third each of positive values, negative values and exact zeros."""

    def draw(random: Generator) -> Array:
        return random.uniform(0.2, 2.5, shape) * _signs(random, shape, [0, 1, -1])

    return Values(draw, "with exact zeros", ("zeros",))


def with_ties(*shape: int) -> Values:
    """Only three different values, so that maxima are often tied."""

    def draw(random: Generator) -> Array:
        levels = np.array([-random.uniform(0.5, 2), 0.0, random.uniform(0.5, 2)])
        return levels[_signs(random, shape, [2, 2, 1, 0])]

    return Values(draw, "with ties", ("ties",))


def extremes(*shape: int, size: float = 1e3) -> Values:
    """Values near -size and +size, among ordinary ones."""

    def draw(random: Generator) -> Array:
        return random.normal(size=shape) + size * _signs(random, shape, [1, -1, 0])

    return Values(draw, f"with values near ±{size:g}", ("extreme",))


def rows_apart(rows: int = 3, columns: int = 4, *, by: float = 1e3) -> Values:
    """Ordinary differences within a row, and huge ones between rows."""
    offsets = np.linspace(-by, by, rows)[:, None]
    return Values(
        lambda random: random.normal(size=(rows, columns)) + offsets,
        f"with rows up to {2 * by:g} apart",
        ("extreme",),
    )


def one_hot(rows: int, classes: int) -> Values:
    return Values(lambda random: np.eye(classes)[random.integers(classes, size=rows)])


def probabilities(rows: int, classes: int) -> Values:
    """Rows that sum to 1, with no entry close to 0."""

    def draw(random: Generator) -> Array:
        shares = random.uniform(0.1, 1, (rows, classes))
        return shares / shares.sum(axis=1, keepdims=True)

    return Values(draw)


def forward_only(values: Values) -> Values:
    """In a layer's case: a forward pass in training mode with no backward pass after it."""
    note = f"{values.note} (forward only)".strip()
    return replace(values, note=note, conditions=(*values.conditions, "no backward"))


def evaluation(values: Values) -> Values:
    """In a layer's case: a forward pass in evaluation mode."""
    return replace(values, conditions=(*values.conditions, "evaluation"))


def constant(values: Values) -> Values:
    """Among tensors: one that requires no gradient."""
    return replace(values, conditions=(*values.conditions, "constant"))


def column_major(values: Values) -> Values:
    """In a function's case: its arrays lie in memory as a transposed array does."""
    return replace(values, note="not contiguous", conditions=(*values.conditions, "column-major"))


def in_float32(values: Values) -> Values:
    return replace(
        values, draw=lambda random: values.draw(random).astype(np.float32), note="float32"
    )
