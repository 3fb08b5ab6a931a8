"""The peers' way to grade: ordinary assertions, here on the very cases of the mlp pack.

This file is copied beside each submission with `cases.pickle`, and imports nothing of layerlab.
"""

import pickle
from types import SimpleNamespace

import numpy as np

with open("cases.pickle", "rb") as file:
    TASKS = pickle.load(file)


def optimizer_outputs(kind, inputs):
    optimizer = kind(**inputs["arguments"])
    updaters = [optimizer.get_parameter_updater(shape) for shape in inputs["shapes"]]
    if earlier := inputs.get("earlier"):
        turns = list(zip(updaters, earlier["values"], earlier["gradients"], strict=True))
        for updater, value, gradient in turns * earlier["count"]:
            updater(value, gradient)
    for call in inputs["calls"]:
        optimizer.lr = call.get("lr", optimizer.lr)
        new = updaters[call["parameter"]](call["value"], call["gradient"])
        yield call["output"], new - call["value"]


def loss_outputs(kind, inputs):
    loss = kind(**inputs["arguments"])
    for call in inputs["calls"]:
        for _ in range(inputs.get("earlier", 0) + 1):
            result = getattr(loss, call["method"])(*call["arrays"])
        yield call["output"], result


def layer_outputs(kind, inputs):
    layer = kind(**inputs["arguments"], input_shape=inputs["passes"][0]["inputs"].shape[1:])
    layer.build(SimpleNamespace(get_parameter_updater=lambda shape: lambda p, g: 0.5 * p + 0.25))
    vars(layer).update(inputs["parameters"])
    for given in inputs["passes"][:1] * inputs.get("earlier", 0):
        layer.forward(given["inputs"])
        layer.backward(given["upstream"])
    for index, given in enumerate(inputs["passes"]):
        layer.is_training = given["training"]
        yield f"{index} output", layer.forward(given["inputs"])
        if "upstream" not in given:
            continue
        yield f"{index} input gradient", layer.backward(given["upstream"])
        layer.update_parameters()
        for name in inputs["parameters"]:
            yield f"{index} {name}_grad", getattr(layer, f"{name}_grad")
            yield f"{index} {name}", getattr(layer, name)


def assert_right(name, kind):
    driver, cases = TASKS[name]
    for inputs, expected in cases:
        for output, actual in globals()[f"{driver}_outputs"](kind, inputs):
            if output in expected:
                np.testing.assert_allclose(actual, expected[output], rtol=1e-5, atol=1e-9)
