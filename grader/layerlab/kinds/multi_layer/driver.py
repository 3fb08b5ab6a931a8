"""A layer of several inputs and outputs: built, given parameters, and taken through its passes."""

from typing import Any, NotRequired, TypedDict

from layerlab.formats.codec import Array
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Arguments, Shape, Trial, construct
from layerlab.kinds.layer.driver import Parameters


class Pass(TypedDict):
    inputs: list[Array]
    parameters: dict[str, Array]
    upstreams: list[Array]
    """One for each output."""


class Inputs(TypedDict):
    arguments: Arguments
    passes: list[Pass]
    earlier: NotRequired[int]
    """How often the first pass is run before it is judged."""


def build(kind: Any, arguments: Arguments, shapes: list[Shape], trial: Trial) -> Any:
    class Idle(trial.setting.interface.Optimizer):  # type: ignore[name-defined]
        def get_parameter_updater(self, shape: Shape) -> Any:
            return lambda parameter, gradient: parameter

    layer = construct(kind, arguments, trial)
    layer.build(Idle(), *shapes)
    layer.guarded = False  # The judge does the checking, and gives partial credit.
    return layer


def run(kind: Any, inputs: Inputs, trial: Trial) -> None:
    first = inputs["passes"][0]
    shapes = [x.shape[1:] for x in first["inputs"]]
    layer = build(kind, inputs["arguments"], shapes, trial)
    parameters = Parameters(layer, first["parameters"], set())
    for index, given in [*[(0, first)] * inputs.get("earlier", 0), *enumerate(inputs["passes"])]:
        parameters.write(given["parameters"])
        outputs = [f"{index} output {n}" for n in range(len(given["upstreams"]))]
        with trial.step(*outputs):
            _record(outputs, layer.forward(*map(trial.lend, given["inputs"])), trial)
        if failed := [name for name in outputs if name in trial.faults]:
            return trial.stop(failed[0])
        gradients = [f"{index} gradient {n}" for n in range(len(shapes))]
        own = {f"{index} {name}_grad": name for name in given["parameters"]}
        with trial.step(*gradients, *own):
            if index:  # As in a model, another layer of the class runs between the two passes.
                build(kind, inputs["arguments"], shapes, trial).forward(
                    *map(trial.lend, first["inputs"])
                )
            found = layer.backward(*(trial.lend(g, "grad_outputs") for g in given["upstreams"]))
            _record(gradients, found, trial, [x.dtype.kind == "f" for x in given["inputs"]])
            for output, name in own.items():
                trial.record(output, parameters.read(name, "_grad"), reusable=True)


def _record(names: list[str], result: Any, trial: Trial, wanted: list[bool] | None = None) -> None:
    if result is Ellipsis:
        raise NotImplementedError
    if result is None or (len(names) == 1 and not isinstance(result, tuple)):
        result = [result] * len(names)
    if not isinstance(result, tuple | list) or len(result) != len(names):
        raise Refusal("result-count", f"It must return {len(names)} values, as a tuple.")
    for index, (name, value) in enumerate(zip(names, result, strict=True)):
        if wanted is None or wanted[index]:
            trial.record(name, value)
