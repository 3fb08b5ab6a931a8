"""A loss or a penalty: `value` and `gradient`, called in the order that the case gives."""

from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.kinds.common.differences import slope_along
from layerlab.kinds.common.trial import Arguments, Trial, construct


class Call(TypedDict):
    output: str
    method: str
    arrays: list[Array]


class Inputs(TypedDict):
    arguments: Arguments
    calls: list[Call]
    earlier: NotRequired[int]
    """How often each call is made before it is judged."""


def _create(kind: Any, inputs: Inputs, trial: Trial) -> Any:
    loss = construct(kind, inputs["arguments"], trial)
    if isinstance(loss, trial.setting.interface.Loss):
        loss.guarded = False  # The judge does the checking, and gives partial credit.
    return loss


def run(kind: Any, inputs: Inputs, trial: Trial) -> None:
    loss = _create(kind, inputs, trial)
    for call in inputs["calls"]:
        with trial.step(call["output"]):
            arrays = [trial.lend(array) for array in call["arrays"]]
            for _ in range(inputs.get("earlier", 0) + 1):
                result = getattr(loss, call["method"])(*arrays)
            if call["method"] == "value" and np.size(result) == 1 and np.ndim(result) > 0:
                result = np.reshape(result, ())
            trial.record_array(call["output"], result)


def probe(kind: Any, inputs: Inputs, trial: Trial) -> None:
    """Whether the gradient is the slope of the student's own value."""
    loss = _create(kind, inputs, trial)
    *fixed, point = inputs["calls"][0]["arrays"]
    direction = np.random.default_rng(0).normal(size=point.shape) * point
    numeric = slope_along(lambda at: np.sum(loss.value(*fixed, at)), point, direction)
    loss.value(*fixed, point)
    trial.record("slopes", [[numeric, np.vdot(loss.gradient(*fixed, point), direction)]])
