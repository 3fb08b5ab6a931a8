"""A layer that drops entries at random: the same pass many times, then evaluation mode."""

from typing import Any

import numpy as np

from layerlab.codec import Array
from layerlab.drivers.layer import build, run_another
from layerlab.drivers.trial import Trial


def run(kind: Any, inputs: dict[str, Any], trial: Trial) -> None:
    layer = build(kind, inputs["arguments"], inputs["inputs"].shape[1:], trial)
    results: dict[str, list[Array]] = {"output": [], "input gradient": [], "evaluation": []}

    def call(name: str, method: Any, given: Array) -> None:
        with trial.step(name):
            if trial.record(name, method(given)) is not None:
                results[name].append(trial.outputs.pop(name))

    # One pass with another batch size first: no mask may outlive its pass.
    other = trial.lend(inputs["evaluation"])
    with trial.step("output"):
        layer.forward(other)
    x, upstream = trial.lend(inputs["inputs"]), trial.lend(inputs["upstream"], "grad_outputs")
    for repeat in range(inputs["repeats"]):
        call("output", layer.forward, x)
        if "output" in trial.faults:
            trial.stop("output")
            break
        if repeat == 0:
            run_another(kind, inputs["arguments"], x, trial)
        if "input gradient" not in trial.faults:
            call("input gradient", layer.backward, upstream)
    layer.is_training = False
    for _ in range(2):
        call("evaluation", layer.forward, other)
    for name, arrays in results.items():
        if arrays and name not in trial.faults:
            with trial.step(name):
                trial.record(name, np.stack(arrays))
