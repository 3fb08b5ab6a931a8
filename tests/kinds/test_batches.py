import itertools

import numpy as np
import pytest

from layerlab.authoring import case
from layerlab.kinds.batches.declaration import BatchesTask
from tests.kinds.symptoms import symptoms


def in_order_of(arrange):
    def cut(x, y, batch_size, shuffle=True):
        order = arrange(len(x)) if shuffle else np.arange(len(x))
        parts = [order[start : start + batch_size] for start in range(0, len(x), batch_size)]
        return [(x[part], y[part]) for part in parts]

    return cut


right = in_order_of(np.random.permutation)


def task(seed=0):
    return BatchesTask(
        right,
        oracle=lambda count, size: [min(size, count - start) for start in range(0, count, size)],
        cases=[
            case((5, 2), (5,), batch_size=2, shuffle=False),
            case((4,), (4, 3), batch_size=2),
            case((43, 2), (43,), batch_size=10),
        ],
    ).freeze(seed)


def reusing_a_buffer(x, y, *arguments):
    buffer = np.empty(x.shape, np.float32)
    for x_batch, y_batch in right(x, y, *arguments):
        buffer[: len(x_batch)] = x_batch
        yield buffer[: len(x_batch)], y_batch.tolist()


@pytest.mark.parametrize(
    "cut", [right, reusing_a_buffer, in_order_of(lambda n: np.random.rand(n).argsort())]
)
def test_any_way_of_shuffling_passes(cut):
    for seed in range(5):
        assert symptoms(task(seed), cut) == {}


@pytest.mark.parametrize(
    ("arrange", "symptom"),
    [
        (np.arange, "unshuffled"),
        (lambda n: np.arange(n)[::-1], "same order"),
        (lambda n: np.roll(np.arange(n), np.random.randint(n)), "biased"),
        (lambda n: np.append(np.random.permutation(n - 1), n - 1), "biased"),
        (lambda n: (np.arange(n) // 8 + np.random.rand(n)).argsort(), "biased"),
        (lambda n: np.random.randint(n, size=n), "repeated"),
    ],
)
def test_a_poor_shuffle_costs_only_the_shuffling(arrange, symptom):
    assert symptoms(task(), in_order_of(arrange)) == {"shuffling": symptom}


def test_a_dropped_remainder_costs_only_the_sizes():
    def cut(x, y, size, *rest):
        return [pair for pair in right(x, y, size, *rest) if len(pair[0]) == size]

    assert symptoms(task(), cut) == {"sizes": "last missing"}


@pytest.mark.parametrize(
    ("cut", "symptom"),
    [
        (lambda *given: [], "no epochs"),
        (lambda *given: itertools.cycle(right(*given)), "repeated"),
        (lambda *given: [x for x, _ in right(*given)], "pairs"),
        (lambda *given: 3, "pairs"),
        (lambda *given: [(x.ravel(), y) for x, y in right(*given)], "batch-shape"),
        (lambda *given: [(x * np.nan, y) for x, y in right(*given)], "foreign"),
        (lambda *given: [(x, y[::-1]) for x, y in right(*given)], "unpaired"),
        (lambda *given: None, "missing-return"),
    ],
)
def test_what_is_no_epoch_earns_nothing_for_its_order(cut, symptom):
    found = symptoms(task(), cut)
    assert found["order"] == symptom
    assert "shuffling" in found
