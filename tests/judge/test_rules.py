import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from layerlab.formats.pack import Check
from layerlab.kinds.common import closeness as values
from layerlab.kinds.common import ties
from layerlab.kinds.dropout import rules as dropout
from layerlab.kinds.training import rules as training


def check(expected, **options):
    return Check("x", "output", "forward", np.array(expected, dtype=float), options=options)


@pytest.mark.parametrize(
    ("actual", "expected", "symptom"),
    [
        ([1.0], [1.0, 1.0], "shape"),
        ([[1.0, 1.0]], [1.0, 1.0], "shape"),
        ([np.nan, 1.0], [0.0, 1.0], "not-finite"),
        ([np.inf], [1e308], "not-finite"),
        ([0.0], [1e-20], "values"),
        ([0.84606], [0.84580], "values"),
        ([4e15, 1.1, 2.0], [4e15, 1.0, 2.0], "values"),
        ([True, True], [1.0, 0.0], "values"),
    ],
)
def test_close_refuses(actual, expected, symptom):
    assert values.close(np.array(actual), check(expected), {}).symptom == symptom


def test_close_accepts_float32_and_rounding_of_the_inputs():
    expected = np.random.default_rng(0).normal(size=100)
    assert values.close(expected.astype(np.float32), check(expected), {}) is None
    assert values.close(np.array([1e-13]), check([0.0], floor=1e-12), {}) is None


@pytest.mark.parametrize(("slope", "right"), [(0, True), (0.3, True), (1, True), (1.01, False)])
def test_any_slope_at_a_kink(slope, right):
    kink = check([0.0], low=np.array([-2.0]), high=np.array([0.0]))
    assert (values.between(np.array([-2.0 * slope]), kink, {}) is None) == right


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 10**6))
def test_any_split_among_overlapping_ties_passes_and_a_leak_fails(seed):
    random = np.random.default_rng(seed)
    amounts, actual, winners = random.normal(size=5), np.zeros(8), []
    for window, amount in enumerate(amounts):
        tied = random.choice(7, random.integers(1, 4), replace=False)
        actual[tied] += amount * random.dirichlet(np.full(len(tied), 0.5))
        winners += [(window, entry) for entry in tied]
    tie = check(np.zeros(8), amounts=amounts, winners=np.array(winners))
    assert ties.split(actual, tie, {}) is None
    actual[[winners[0][1], 7]] += [-0.1, 0.1]
    assert ties.split(actual, tie, {}) is not None


@pytest.mark.parametrize("shares", [[1.0, 1.0], [2.0, -1.0], [0.0, 0.0]])
def test_a_split_keeps_the_sum_and_the_sign(shares):
    tie = check([1.0, 0.0], amounts=np.array([1.0]), winners=np.array([[0, 0], [0, 1]]))
    assert ties.split(np.array(shares), tie, {}) is not None


def dropped(draw, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 2, (12, 20))
    rule = Check("x", "output", "forward", options={"inputs": x, "rate": 0.25, "scale": 1.0})
    rule.options["repeats"] = 63
    return dropout.forward(np.stack([x * draw(random, x.shape) for _ in range(63)]), rule, {})


def test_honest_dropout_raises_no_false_alarm():
    assert not any(dropped(lambda r, s: r.random(s) >= 0.25, seed) for seed in range(200))


@pytest.mark.parametrize(
    ("draw", "mistake"),
    [
        (lambda r, s: r.random(s) >= 0.3, "wrong-rate"),
        (lambda r, s: r.random(s) < 0.25, "keep-and-drop-swapped"),
        (lambda r, s: r.random(s[1]) >= 0.25, "mask-shared"),
        (lambda r, s: (r.random(s) >= 0.25) / 0.75, "wrong-scale"),
        (lambda r, s: r.permutation(240).reshape(s) >= 60, "fixed-count"),
        (lambda r, s: (r.random((12, 10)) >= 0.25).repeat(2, axis=1), "not-independent"),
    ],
)
def test_dropout_faults(draw, mistake):
    assert dropped(draw).mistake == mistake


@pytest.mark.parametrize(("right", "credit"), [(100, 1), (90, 1), (85, 0.5), (80, 0), (10, 0)])
def test_training_credit_ramps_over_ten_points(right, credit):
    rule = check(np.zeros(100), metric="accuracy", bar=0.9, shape=(100, 2))
    predictions = np.eye(2)[(np.arange(100) >= right).astype(int)]
    mismatch = training.reaches_bar(predictions, rule, {})
    assert (mismatch.credit if mismatch else 1) == pytest.approx(credit, abs=1e-9)
