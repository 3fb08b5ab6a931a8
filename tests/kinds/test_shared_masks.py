"""A mask shared along an axis has few independent draws, so it must not be judged by its rate."""

import numpy as np
import pytest

from layerlab.authoring import mixed, with_zeros
from layerlab.formats.pack import Check
from layerlab.kinds.dropout import rules as dropout


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(
    ("mask_shape", "symptom"),
    [((30, 6, 40), None), ((30, 6, 1), "shared [2]"), ((30, 1, 40), "shared [1]")],
)
def test_the_verdict_on_inputs_with_zeros_does_not_depend_on_luck(mask_shape, symptom, seed):
    random = np.random.default_rng(seed)
    x, upstream = with_zeros(6, 40).draw(random), mixed(6, 40).draw(random)
    mask = random.random(mask_shape) >= 0.3
    options = {"inputs": x, "upstream": upstream, "rate": 0.3, "scale": 1, "repeats": 30}
    check = Check("output", "output", "forward", None, options=options | {"forward": "output"})
    outputs = {"output": x * mask}

    mismatch = dropout.forward(x * mask, check, outputs)
    assert (mismatch and mismatch.symptom) == symptom
    assert dropout.backward(upstream * mask, check, outputs) is None
