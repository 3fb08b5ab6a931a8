"""A schedule: an object that is asked for the rate at some steps, and may use a callback."""

from typing import Any, TypedDict

import numpy as np

from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Arguments, Trial, construct


class Inputs(TypedDict):
    arguments: Arguments
    steps: list[int]
    callback: str
    """The argument that takes a callback, if the case hands one over."""


def run(kind: Any, inputs: Inputs, trial: Trial) -> None:
    heard: list[tuple[Any, ...]] = []
    arguments = dict(inputs["arguments"])
    if inputs["callback"]:
        arguments[inputs["callback"]] = lambda *given: heard.append(given)
    schedule = construct(kind, arguments, trial)
    rates, calls = [], []
    for step in inputs["steps"]:
        if trial.record("rate", schedule(step)) is None:
            return trial.stop("rate")
        rates.append(trial.outputs.pop("rate"))
        if rates[-1].shape != ():
            raise Refusal("not-a-number")
        calls.append(heard.copy())
        heard.clear()
    trial.record("rates", rates)
    trial.record("calls", [len(made) for made in calls])
    trial.record("told", [_number(made[0]) if made else np.nan for made in calls])


def _number(given: tuple[Any, ...]) -> float:
    fits = len(given) == 1 and isinstance(given[0], int | float | np.integer | np.floating)
    return float(given[0]) if fits else np.nan
