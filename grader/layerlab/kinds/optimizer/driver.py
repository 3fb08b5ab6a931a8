"""An optimizer: one updater for each parameter, taking turns over several steps."""

from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import TaskOptions
from layerlab.kinds.common.trial import Arguments, Shape, Trial, construct


class Options(TaskOptions, total=False):
    any_rate_name: bool


class Step(TypedDict):
    output: str
    parameter: int
    value: Array
    gradient: Array
    lr: NotRequired[float]


class EarlierSteps(TypedDict):
    count: int
    values: list[Array]
    gradients: list[Array]


class Inputs(TypedDict):
    arguments: Arguments
    shapes: list[Shape]
    calls: list[Step]
    earlier: NotRequired[EarlierSteps]


def run(kind: Any, inputs: Inputs, trial: Trial[Options]) -> None:
    optimizer = construct(kind, inputs["arguments"], trial)
    updaters = [optimizer.get_parameter_updater(shape) for shape in inputs["shapes"]]
    if updaters[0] is None or updaters[0] is Ellipsis:
        trial.record("", updaters[0])
        return
    if earlier := inputs.get("earlier"):
        values = [trial.lend(value, "parameter") for value in earlier["values"]]
        gradients = [trial.lend(gradient, "gradient") for gradient in earlier["gradients"]]
        turns = list(zip(updaters, values, gradients, strict=True))
        for updater, value, gradient in turns * earlier["count"]:
            updater(value, gradient)
    rate_names = ["lr"]
    if trial.options.get("any_rate_name") and not hasattr(optimizer, "lr"):
        rate = inputs["arguments"]["lr"]
        rate_names += [name for name, value in vars(optimizer).items() if _is_number(value, rate)]
    for call in inputs["calls"]:
        # Each step starts from the right value, so that one wrong step spoils no other.
        old = call["value"]
        with trial.step(call["output"]):
            for name in rate_names if "lr" in call else []:
                setattr(optimizer, name, call["lr"])
            new = updaters[call["parameter"]](
                trial.lend(old, "parameter"), trial.lend(call["gradient"], "gradient")
            )
            # The change is judged rather than the new value, which would dwarf a small step.
            comparable = isinstance(new, np.ndarray) and new.shape == old.shape
            trial.record_array(call["output"], new - old if comparable else new, reusable=True)
            trial.returned.watch(new)


def _is_number(value: Any, number: float) -> bool:
    return isinstance(value, float | np.floating) and bool(np.isclose(value, number))
