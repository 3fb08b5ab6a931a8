"""A layer or an operation that drops entries at random: many passes, then evaluation."""

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import TaskOptions
from layerlab.kinds.common.trial import Arguments, Trial
from layerlab.kinds.layer.driver import build, run_another
from layerlab.kinds.operation.driver import backward, forward


class Options(TaskOptions, total=False):
    operation: bool
    """Whether it is a function with a pullback, rather than a layer."""


Inputs = TypedDict(
    "Inputs",
    {
        "arguments": Arguments,
        "inputs": Array,
        "upstream": Array,
        "repeats": int,
        "evaluation": Array,
        "evaluation upstream": NotRequired[Array],
    },
)


def run(target: Any, inputs: Inputs, trial: Trial[Options]) -> None:
    if trial.options.get("operation"):
        _run_operation(target, inputs, trial)
    else:
        _run_layer(target, inputs, trial)


def _run_layer(kind: Any, inputs: Inputs, trial: Trial[Options]) -> None:
    layer = build(kind, inputs["arguments"], inputs["inputs"].shape[1:], trial)
    results: dict[str, list[Array]] = {"output": [], "input gradient": [], "evaluation": []}

    def call(name: str, method: Any, given: Array) -> None:
        with trial.step(name):
            if trial.record_array(name, method(given)) is not None:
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


def _run_operation(operation: Any, inputs: Inputs, trial: Trial[Options]) -> None:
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
