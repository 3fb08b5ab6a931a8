"""A sampler is judged by its distribution, however it draws."""

import itertools
import random

import numpy as np
import pytest
import torch

from layerlab.authoring import SamplerTask, case, fixed
from layerlab.errors import LayerlabError
from layerlab.kinds.common import plain
from layerlab.kinds.sampler.rules import follows
from tests.kinds.symptoms import symptoms

CHANCES = np.array([0.5, 0.3, 0.0, 0.2])


def draw(chances, rng):
    return chances.cumsum().searchsorted(rng.random())


def declared(chances=CHANCES, oracle=lambda chances: chances):
    return SamplerTask(draw, oracle=oracle, generator="rng", cases=[case(fixed(chances))]).freeze(0)


TURNS = itertools.cycle([0, 1, 0, 3, 0, 1, 0, 3, 0, 1])


@pytest.mark.parametrize(
    ("sampler", "symptom"),
    [
        (draw, None),
        (lambda chances, rng: random.choices(range(4), chances)[0], None),
        (lambda chances, rng: chances.argmax(), "constant"),
        (lambda chances, rng: draw(chances, random.Random(0)), "constant"),
        (lambda chances, rng: next(TURNS), "dependent"),
        (lambda chances, rng: rng.integers(4), "impossible"),
        (lambda chances, rng: draw(chances**2 / (chances**2).sum(), rng), "shares"),
        (lambda chances, rng: "a", "form"),
        (lambda chances, rng: None, "missing-return"),
    ],
)
def test_only_real_sampling_passes(sampler, symptom):
    assert symptoms(declared(), sampler).get("distribution") == symptom


def test_outcomes_may_be_text_rows_or_real_numbers():
    words = declared(oracle=lambda chances: {("a", 1): 0.25, "b": 0.75})
    assert not symptoms(words, lambda chances, rng: ["a", 1] if rng.random() < 0.25 else "b")
    assert symptoms(words, lambda chances, rng: ["a", 1] if rng.random() < 0.75 else "b")
    real = declared(oracle=lambda chances: torch.distributions.Exponential(2.0))
    assert not symptoms(real, lambda chances, rng: rng.exponential(0.5))
    assert symptoms(real, lambda chances, rng: rng.exponential(0.7))
    rows = declared(np.stack([CHANCES, CHANCES]))
    assert not symptoms(rows, lambda chances, rng: np.array([draw(row, rng) for row in chances]))
    assert symptoms(rows, lambda chances, rng: [draw(chances[0], rng)] * 2) == {
        "distribution": "dependent"
    }


def test_right_draws_are_never_refused():
    rng = np.random.default_rng(0)
    for size in (2, 5, 40, 300) * 10:
        chances = rng.dirichlet(np.full(size, 0.5)) * 0.8 + 0.2 / size
        (check,) = declared(chances).cases[0].checks
        assert follows(plain.to_array(rng.choice(size, 4000, p=chances)), check, {}) is None


def test_a_task_that_needs_no_sampling_is_refused():
    with pytest.raises(LayerlabError, match="likeliest"):
        declared(np.array([0.9999, 0.0001]))
