"""An object: made once, then its methods are called and its attributes read, in order."""

from copy import deepcopy
from typing import Any, TypedDict

import numpy as np

from layerlab.kinds.common.trial import Arguments, Trial, construct
from layerlab.kinds.function import driver as function


class Step(TypedDict):
    name: str
    is_attribute: bool
    call: function.Call


class Inputs(TypedDict):
    arguments: Arguments
    steps: list[Step]


def run(kind: Any, inputs: Inputs, trial: Trial) -> None:
    # Another object of the class has been used before, and must have left nothing behind.
    earlier: Trial = Trial(trial.setting, trial.options, trial.seed)
    for one in (earlier, trial):
        instance = construct(kind, deepcopy(inputs["arguments"]), one)
        for step in inputs["steps"]:
            function.run(_caller(instance, step), step["call"], one)
            if one.faults:
                # What a failed call has left in the object is anybody's guess.
                trial.outputs.update(one.outputs)
                trial.faults.update(one.faults)
                return trial.stop(next(iter(one.faults)))


def _caller(instance: Any, step: Step) -> Any:
    if step["is_attribute"]:
        # A copy of an array, since the object may rightly go on writing into its own.
        return lambda: _as_it_is_now(getattr(instance, step["name"]))
    return lambda *arguments, **keywords: getattr(instance, step["name"])(*arguments, **keywords)


def _as_it_is_now(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_as_it_is_now, value))
    return value.copy() if isinstance(value, np.ndarray) else value
