"""A large case costs a pack little room, and still catches one wrong entry."""

import numpy as np
import pytest

from layerlab.authoring import FunctionTask, case, mixed, realistic, uniform
from layerlab.formats.pack import Pack, seal
from layerlab.formats.pack.draws import Draw
from tests.kinds.symptoms import symptoms


def product(x, y):
    return x * y


DECLARED = FunctionTask(
    product, oracle=product, cases=realistic(case(mixed(1001, 7), uniform(1001, 7, low=1, high=2)))
)
FROZEN = DECLARED.freeze(0)
PACK = seal(Pack("large", "Large", [FROZEN], {"large": ["product"]}, []))
(TASK,) = PACK.tasks


def test_the_pack_is_small_and_gives_the_same_inputs():
    assert len(PACK.data) < 6000
    assert TASK.request == FROZEN.request
    assert DECLARED.freeze(1).request != FROZEN.request


def test_a_worker_is_sent_no_seed():
    seeds = [draw.seed for draw in FROZEN.cases[0].draws]
    assert len(seeds) == 2 and not any(seed.encode() in TASK.request for seed in seeds)


def test_a_seed_gives_the_same_values_for_ever():
    assert Draw("5eed", (3,), 0.2, 2.5, True).values().tolist() == [
        -2.097129975609817,
        -1.002110414498016,
        0.46412252722854225,
    ]


def test_float32_passes():
    assert symptoms(TASK, lambda x, y: x.astype(np.float32) * y.astype(np.float32)) == {}


@pytest.mark.parametrize("entry", [0, 31, 32, 3456, 7006])
@pytest.mark.parametrize(("error", "symptom"), [(0.02, "values"), (np.nan, "not-finite")])
def test_one_wrong_entry_is_caught(entry, error, symptom):
    def wrong(x, y):
        result = x * y
        result.flat[entry] += error
        return result

    assert symptoms(TASK, wrong) == {"result": symptom}


def test_places_and_shape_count():
    def swapped(x, y):
        result = x * y
        result[[500, 501]] = result[[501, 500]]
        return result

    assert symptoms(TASK, swapped) == {"result": "values"}
    assert symptoms(TASK, lambda x, y: (x * y).ravel()) == {"result": "shape"}
