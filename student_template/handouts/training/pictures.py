"""The pictures of `layerlab show training`."""

from collections.abc import Mapping
from itertools import zip_longest

import numpy as np

from assignments.shared_pictures import (
    DIGITS,
    histogram,
    normalized,
    passes_of,
    running_statistics,
)
from layerlab.drawing import Figures, Heatmap, Line, Plot, Table, Work, picture

CYCLES = {"half_period = 20": (0.01, 0.1, 20), "half_period = 50": (0.02, 0.06, 50)}
# For each task: the arguments to compare, and what to look for.
SCHEDULES: dict[str, tuple[Mapping[str, tuple[float, ...]], str]] = {
    "ExponentialDecay": (
        {"half_life = 20": (0.1, 20), "half_life = 80": (0.1, 80)},
        "Each should be at 0.05 after its half-life, with no stairs on the way.",
    ),
    "SGDR": (
        {"equal cycles": (0.01, 0.1, 50), "growth = 2, decay = 0.7": (0.0, 0.08, 25, 2, 0.7)},
        "Each restart shakes the model out of the minimum that it has settled in.",
    ),
    "TriangularCLR": (CYCLES, "Straight up, and straight down."),
    "SineCLR": (CYCLES, "Round at the top, and sharp at the bottom."),
    "WaveCLR": (CYCLES, "Round at both ends."),
}


@picture("BatchNorm1D")
def features(work: Work) -> Figures:
    caption = "Every feature should now have mean 0 and spread 1."
    yield from normalized(lambda rows: passes_of(work, work.subject())(rows)[0], caption)
    yield from running_statistics(work.build(work.subject(), (1,)), (1,))


@picture("one_hot")
def rows(work: Work) -> Figures:
    labels = np.array([3, 1, 4, 1, 5, 9, 2, 6])
    encoded, caption = work.subject(labels, 10), "Each label should light its own column."
    names = [f"label {label}" for label in labels]
    yield Heatmap("Eight labels", encoded, rows=names, columns=DIGITS, caption=caption)


@picture("standardize")
def scales(work: Work) -> Figures:
    caption = "On one scale, one learning rate suits every feature."
    yield from normalized(lambda x: work.subject(x, x.copy()), caption)


@picture("batches")
def epochs(work: Work) -> Figures:
    samples = np.arange(14)
    epochs = [
        [" ".join(f"{int(i):2}" for i in np.ravel(x)) for x, _ in cut]
        for cut in (work.subject(samples[:, None], samples, 4, s) for s in (False, True, True))
    ]
    yield Table(
        "Three epochs of 14 samples, in batches of 4",
        list(zip_longest(*epochs, fillvalue="")),
        header=["in order", "shuffled", "and again"],
        caption="Each column should hold every sample once, with a short batch at the end.",
    )


@picture("he_normal", "he_uniform", "glorot_normal", "glorot_uniform")
def initial_weights(work: Work) -> Figures:
    shapes = [(50, 400), (400, 50), (400, 400)]
    lines = [histogram(work.subject(shape), f"shape {shape}") for shape in shapes]
    caption = "Which of the two sizes sets the spread?"
    yield Plot("Your weights", lines, x_label="weight", y_label="density", caption=caption)
    lines = []
    for label, factor in (("your weights", 1.0), ("1.5 times those", 1.5), ("half of those", 0.5)):
        signal, sizes = np.random.normal(size=(32, 128)), [1.0]
        for _ in range(20):
            signal = signal @ (factor * work.subject((128, 128)))
            if work.name.startswith("he"):
                signal[signal < 0] = 0
            sizes.append(float(np.sqrt(np.mean(signal**2))))
        lines.append(Line(range(21), sizes, label))
    yield Plot(
        f"A signal through 20 {'ReLU' if work.name.startswith('he') else 'linear'} layers",
        lines,
        x_label="layer",
        y_label="typical size",
        log_y=True,
        caption="At the right scale it stays level. A little off, it explodes or fades away.",
    )


@picture(*SCHEDULES)
def schedules(work: Work) -> Figures:
    choices, caption = SCHEDULES[work.name]
    steps, lines = range(200), []
    for label, arguments in choices.items():
        schedule = work.subject(*arguments)
        lines.append(Line(steps, [schedule(step) for step in steps], label))
    yield Plot("Your schedule", lines, x_label="step", y_label="learning rate", caption=caption)
