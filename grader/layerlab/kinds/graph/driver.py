"""A model made from a graph of layers: run in both directions, and its flat buffers tried."""

from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.kinds.common.trial import Shape, Trial
from layerlab.kinds.graph.layers import HalfSquares, supplied_layers


class NodeInputs(TypedDict):
    name: str
    kind: str
    sources: tuple[str, ...]
    nested: bool
    penalized: bool
    parameters: list[tuple[str, Array]]


class Pass(TypedDict):
    inputs: Array
    upstream: Array


class Inputs(TypedDict):
    input_shape: Shape
    nodes: list[NodeInputs]
    output: str
    raises: NotRequired[bool]
    passes: NotRequired[list[Pass]]
    earlier: NotRequired[int]
    """How often the first pass is run before it is judged."""
    written: NotRequired[Array]
    """What is written into the two buffers, a row for each."""


def run(kind: Any, inputs: Inputs, trial: Trial) -> None:
    if inputs.get("raises"):
        try:
            _build(kind, inputs, trial)
        except ValueError:
            trial.record("refused", True)
        else:
            trial.record("refused", False)
        return
    model, layers = _build(kind, inputs, trial)
    for _ in range(inputs.get("earlier", 0)):
        _run_pass(model, layers, 0, inputs["passes"][0], trial)
    for index, given in enumerate(inputs["passes"]):
        _run_pass(model, layers, index, given, trial)
    if "written" in inputs:
        _try_buffers(*_build(kind, inputs, trial), inputs["written"], trial)


def _build(kind: Any, inputs: Inputs, trial: Trial) -> tuple[Any, list[Any]]:
    interface: Any = trial.setting.interface

    class Descent(interface.Optimizer):
        def get_parameter_updater(self, shape: Any) -> Any:
            return np.subtract

    class Product(interface.Loss):
        """Its gradient is the targets, so a case can choose the upstream gradient."""

        def value_impl(self, y_gt: Array, y_pred: Array) -> Any:
            return np.vdot(y_gt, y_pred)

        def gradient_impl(self, y_gt: Array, y_pred: Array) -> Array:
            return y_gt

    kinds, nodes, layers = supplied_layers(interface), {}, []
    for node in inputs["nodes"]:
        layer = kinds[node["kind"]](dict(node["parameters"]))
        layer.activity_penalty = HalfSquares() if node["penalized"] else None
        layers.append(layer)
        outer = interface.SkipConnection([layer]) if node["nested"] else layer
        nodes[node["name"]] = outer, list(node["sources"])
    return kind(Product(), Descent(), tuple(inputs["input_shape"]), nodes, inputs["output"]), layers


def _run_pass(model: Any, layers: list[Any], index: int, given: Pass, trial: Trial) -> None:
    for layer in layers:
        layer.restart()
        # Set afresh, so that a fault in the buffers does not spoil the passes.
        for name, value in layer.values.items():
            setattr(layer, name, value.copy())
            if not given["upstream"].any():
                getattr(layer, f"{name}_grad")[...] = 1  # As an earlier pass would have left it.
    forward = [f"{index} output", f"{index} forward calls"]
    backward = [f"{index} {name}" for name in ("input gradient", "gradients", "backward calls")]
    with trial.step(*forward, *backward):
        trial.record(forward[0], model.forward(trial.lend(given["inputs"]), training=True))
        trial.record(forward[1], [layer.forwards for layer in layers])
    if forward[1] not in trial.outputs:
        return
    with trial.step(*backward):
        gradient = model.backward(trial.lend(given["upstream"], "grad_outputs"))
        if gradient is Ellipsis:
            raise NotImplementedError
        trial.record_array(backward[0], gradient)
        trial.record(backward[1], _flat([a for layer in layers for a in layer.gradients()]))
        # Skipping a node that leads nowhere is as right as passing it zeros.
        trial.record(backward[2], [max(1, layer.backwards) for layer in layers])


def _try_buffers(model: Any, layers: list[Any], written: Array, trial: Trial) -> None:
    slots = [(layer, name) for layer in layers for name in layer.values]
    parameters, gradients = model.parameters, model.gradients

    def in_layers(suffix: str) -> Array:
        arrays = [getattr(layer, name + suffix) for layer, name in slots]
        shapes = [layer.values[name].shape for layer, name in slots]
        if [np.shape(array) for array in arrays] != shapes:
            raise ValueError(f"a layer's parameter{suffix} no longer has its own shape")
        return _flat(arrays)

    def record_buffers(moment: str) -> None:
        trial.record(f"{moment} parameters", parameters, reusable=True)
        trial.record(f"{moment} gradients", gradients, reusable=True)

    record_buffers("first")
    parameters[...], gradients[...] = written
    trial.record("layer parameters", in_layers(""))
    trial.record("layer gradients", in_layers("_grad"))
    # Frozen layers keep their views through an update, as those that write in place always do.
    model.freeze()
    model.update_parameters()
    model.freeze(False)
    record_buffers("repacked")
    for layer, name in slots:
        # Column-major, as the result of a transposition is.
        value = np.array(layer.values[name], order="F")
        setattr(layer, name, value)
        setattr(layer, f"{name}_grad", value**2)
    model.update_parameters()
    record_buffers("updated")


def _flat(arrays: list[Array]) -> Array:
    return np.concatenate([np.zeros(0), *map(np.ravel, arrays)])
