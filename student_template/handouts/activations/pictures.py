"""The pictures of `layerlab show activations`."""

import numpy as np

from assignments.shared_pictures import competing_scores, curve_and_slope, passes_of
from layerlab.drawing import Figures, Heatmap, Work, picture

# For each task: the arguments to compare, and what to look for.
CURVES: dict[str, tuple[list[dict[str, float]], str]] = {
    "Sigmoid": ([{}], "It is flat at both ends, where a gradient all but vanishes."),
    "Tanh": ([{}], "Like the sigmoid, but centred on zero and steeper."),
    "LeCunTanh": ([{}], "It passes close to (1, 1) and (−1, −1)."),
    "LeakyReLU": (
        [{"negative_slope": 0.05}, {"negative_slope": 0.3}],
        "The left side is not flat, so a unit that is stuck there can still learn.",
    ),
    "ELU": ([{"alpha": 1.0}, {"alpha": 2.0}], "On the left it levels off at −alpha."),
    "Softplus": ([{"beta": 0.7}, {"beta": 4.0}], "The larger beta is, the closer it is to a ReLU."),
    "GELUApprox": ([{}], "It dips below zero before it rises."),
    "Cos": ([{}], "It never levels off, and its slope keeps changing sign."),
    "ConstAffine": ([{"a": 2, "b": 1}, {"a": -0.5, "b": 3}], "a tilts the line, and b lifts it."),
}


@picture(*CURVES)
def curves(work: Work) -> Figures:
    choices, caption = CURVES[work.name]
    variants = {}
    for arguments in choices:
        label = ", ".join(f"{name} = {value}" for name, value in arguments.items())
        variants[label] = passes_of(work, work.subject(*arguments.values()))
    yield from curve_and_slope(variants, caption)


@picture("AxisSoftmax")
def axes(work: Work) -> Figures:
    scores = np.array([[[2.0, 0, 0, 1], [0, 0, 3, 1], [0, 1, 0, 1]]])
    for axis, direction in ((1, "column"), (2, "row")):
        outputs, _ = passes_of(work, work.subject(axis))(scores)
        caption = f"One sample of shape (3, 4). Every {direction} should add up to 1."
        yield Heatmap(f"Along axis {axis}", outputs[0].round(2), caption=caption)
    yield from competing_scores(passes_of(work, work.subject()), "probability")


@picture("LogSoftmax")
def logarithms(work: Work) -> Figures:
    yield from competing_scores(passes_of(work, work.subject()), "log-probability")
