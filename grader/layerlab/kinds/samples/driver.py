"""A function that draws a random array: called many times, with the results stacked."""

from typing import Any, TypedDict

import numpy as np

from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Shape, Trial


class Inputs(TypedDict):
    shape: Shape
    repeats: int


def run(draw: Any, inputs: Inputs, trial: Trial) -> None:
    shape = tuple(inputs["shape"])
    samples = []
    for _ in range(inputs["repeats"]):
        if trial.record("sample", draw(shape)) is None:
            return trial.stop("sample")
        samples.append(trial.outputs.pop("sample"))
        if samples[-1].shape != shape:
            raise Refusal("sample-shape", f"Asked for {shape}, it gives {samples[-1].shape}.")
    trial.record("samples", np.stack(samples))
