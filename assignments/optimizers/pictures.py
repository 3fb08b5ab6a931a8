"""The pictures of `layerlab show optimizers`."""

import numpy as np

from assignments.shared_pictures import valley
from layerlab.drawing import Figures, Line, Plot, Work, picture

# For each task: the learning rates to compare, and what to look for.
RATES = {
    "Nesterov": ((0.004, 0.02, 0.08), "Looking ahead, it brakes before it reaches the far wall."),
    "Adagrad": ((0.2, 0.6, 2.0), "It sets off diagonally, and its steps only ever shrink."),
    "RMSprop": ((0.02, 0.06, 0.2), "It sets off diagonally, although one side is far steeper."),
    "Adam": ((0.05, 0.15, 0.5), "It sets off diagonally like RMSprop, and swings like momentum."),
    "AdamW": ((0.05, 0.15, 0.5), "With a small decay, it is hard to tell from Adam."),
    "Nadam": ((0.05, 0.15, 0.5), "It swings less than Adam does at the same rates."),
}


@picture(*RATES)
def paths(work: Work) -> Figures:
    rates, caption = RATES[work.name]
    yield from valley({f"lr = {lr}": work.subject(lr) for lr in rates}, caption)
    gradients, lines = np.repeat([1.0, 0.0, -1.0], 30), []
    for size in (1, 10):
        update, path = work.subject(0.1).get_parameter_updater((1,)), [np.zeros(1)]
        for gradient in size * gradients:
            path.append(np.array(update(path[-1].copy(), np.array([gradient]))))
        steps = -np.diff(np.ravel(path))
        lines.append(
            Line(
                range(90),
                steps,
                f"gradients of size {size}",
                style="path" if size == 1 else "solid",
            )
        )
    yield Plot(
        "A gradient that pushes, rests and pulls, for 30 steps each",
        lines,
        x_label="step",
        y_label="step taken at lr = 0.1",
        caption="How long does it remember? Does the size of the gradient matter?",
    )


@picture("AdamW")
def decay(work: Work) -> Figures:
    lines = []
    for rate in (0.0, 0.1, 0.5):
        update = work.subject(0.1, (0.9, 0.999), 1e-8, rate).get_parameter_updater((1,))
        path = [np.ones(1)]
        for _ in range(80):
            path.append(np.array(update(path[-1].copy(), np.zeros(1))))
        lines.append(Line(range(81), path, f"weight_decay = {rate}"))
    caption = "The decay works by itself, and each step takes the same share."
    yield Plot("A parameter that gets no gradient", lines, x_label="step", caption=caption)
