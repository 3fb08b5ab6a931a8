import random

import numpy as np
import pytest

from layerlab.errors import LayerlabError
from layerlab.kinds.samples.declaration import SamplesTask
from tests.kinds.symptoms import symptoms

LIMIT = 3**0.5


def draw(shape):
    raise NotImplementedError


def task(family, seed=0, rivals=(4,)):
    return SamplesTask(
        draw, family=family, oracle=lambda shape: 1, rivals=lambda shape: rivals, cases=[(20, 30)]
    ).freeze(seed)


def normal(shape):
    return np.random.normal(size=shape)


@pytest.mark.parametrize(
    ("family", "right"),
    [
        ("normal", normal),
        ("normal", lambda shape: normal(shape).astype(np.float32).tolist()),
        ("normal", lambda shape: np.vectorize(random.gauss)(np.zeros(shape), 1)),
        ("uniform", lambda shape: np.random.uniform(-LIMIT, LIMIT, shape).astype(np.float32)),
        (
            "uniform",
            lambda shape: np.random.choice([-LIMIT, LIMIT], shape) * np.random.rand(*shape),
        ),
    ],
)
def test_any_way_of_drawing_passes(family, right):
    for seed in range(10):
        assert symptoms(task(family, seed), right) == {}


@pytest.mark.parametrize(
    ("family", "wrong", "symptom"),
    [
        ("normal", lambda shape: 2 * normal(shape), "normal 2"),
        ("normal", lambda shape: 1.05 * normal(shape), "normal wide"),
        ("normal", lambda shape: normal(shape) + 0.1, "other 1"),
        ("normal", lambda shape: np.clip(normal(shape), -3, 3), "normal 1"),
        ("normal", lambda shape: np.random.uniform(-LIMIT, LIMIT, shape), "uniform 1"),
        ("normal", lambda shape: np.repeat(normal((10, 30)), 2, axis=0), "dependent"),
        ("normal", lambda shape: np.random.default_rng(1).normal(size=shape), "same"),
        ("normal", lambda shape: np.zeros(shape), "same"),
        ("normal", lambda shape: normal(shape) * np.inf, "not-finite"),
        ("normal", lambda shape: normal(shape).T, "sample-shape"),
        ("normal", lambda shape: None, "missing-return"),
        ("normal", lambda shape: ..., "not-started"),
        ("uniform", lambda shape: np.random.uniform(-LIMIT, LIMIT, shape) * 1.005, "uniform 1"),
        ("uniform", lambda shape: np.random.uniform(-LIMIT, LIMIT, shape) * 0.995, "uniform 1"),
        ("uniform", lambda shape: np.random.uniform(0, LIMIT, shape), "uniform from zero 1"),
    ],
)
def test_a_wrong_distribution_is_told_apart(family, wrong, symptom):
    assert symptoms(task(family), wrong) == {"distribution": symptom}


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_absurd_sizes_are_wrong_and_do_not_upset_the_judge(size):
    assert symptoms(task("normal"), lambda shape: size * normal(shape))


def test_rivals_that_chance_could_confuse_are_refused():
    with pytest.raises(LayerlabError, match="too close"):
        task("normal", rivals=[1.02])
