"""An operation that drops entries at random: many calls, their pullbacks, then evaluation."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from layerlab.drivers.operation import backward, forward
from layerlab.drivers.trial import Trial


def run(operation: Any, inputs: dict[str, Any], trial: Trial) -> None:
    def record_stacked(name: str, values: Iterable[Any]) -> None:
        arrays = []
        for value in values:
            if trial.record(name, value) is None:
                return
            arrays.append(trial.outputs.pop(name))
        trial.record(name, np.stack(arrays))

    def passes(output: str, gradient: str, x: Any, upstream: Any, count: int, **mode: bool) -> None:
        x, upstream = trial.lend(x), trial.lend(upstream, "grad")
        with trial.step(output, gradient):
            calls = [forward(operation, x, **inputs["arguments"], **mode) for _ in range(count)]
            record_stacked(output, (result for result, _ in calls))
        if output in trial.outputs:
            with trial.step(gradient):
                record_stacked(gradient, (backward(back, upstream, 1)[0] for _, back in calls))
        else:
            trial.faults[gradient] = trial.faults[output]

    passes("output", "input gradient", inputs["inputs"], inputs["upstream"], inputs["repeats"])
    x, upstream = inputs["evaluation"], inputs["evaluation upstream"]
    passes("evaluation", "evaluation gradient", x, upstream, 2, training=False)
