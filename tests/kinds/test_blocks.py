import numpy as np
import pytest

from interface import Model, SkipConnection
from layerlab.authoring import Images
from layerlab.catalog import load_interface
from layerlab.kinds.common.trial import Setting, run_cases
from layerlab.kinds.training.declaration import BlocksTask
from solution.mlp import SGD, CategoricalCrossentropy, Dense, ReLU


def block(*layers):
    return SkipConnection([*layers, Dense(2)])


class Zero(Dense):
    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.weights, self.biases = np.zeros_like(self.weights), np.zeros_like(self.biases)


@pytest.mark.parametrize(
    ("layers", "faults"),
    [
        (lambda: [block(), block()], []),
        (lambda: [block(block())], []),
        (lambda: [block(), Dense(2)], ["blocks"]),
        (lambda: [block(), SkipConnection([]), SkipConnection([ReLU()])], ["blocks"]),
        (lambda: [block(), SkipConnection([Zero(2)])], ["idle-blocks"]),
        (lambda: [block(), block(), SkipConnection([Zero(2)])], []),
        (lambda: [block(), block(), Zero(2)], ["idle-blocks"]),
    ],
)
def test_only_blocks_with_parameters_and_an_effect_count(layers, faults):
    def train():
        model = Model(CategoricalCrossentropy(), SGD(0.1))
        for layer in [Dense(2, input_shape=(3,)), *layers()]:
            model.add(layer)
        return model

    declared = BlocksTask(train, data=Images("mnist"), bar=0.9, block="SkipConnection", count=2)
    case = {"inputs": {"arguments": [], "x_test": np.ones((4, 3))}, "seed": 0}
    request = {"driver": declared.driver, "options": declared.options(), "cases": [case]}
    (reply,) = run_cases(train, request, Setting(load_interface(), {}.get))
    assert [fault["kind"] for fault in reply["faults"].values()] == faults
    assert ("predictions" in reply["outputs"]) == (not faults)
