"""The pictures of `layerlab show objectives`."""

from typing import Any

import numpy as np

from assignments.shared_pictures import along, dropped, loss_and_slope, passes_of
from layerlab.drawing import Array, Figures, Line, Plot, Work, picture

AROUND_ZERO = np.linspace(-3, 3, 200)
PROBABILITIES = np.linspace(0.03, 0.97, 200)
PENALTIES = {"l1 = 1": (1.0, 0.0), "l2 = 0.5": (0.0, 0.5), "both": (1.0, 0.5)}


@picture("SquaredError", "AbsoluteError")
def errors(work: Work) -> Figures:
    loss = work.subject()
    variants = {f"target {target:g}": along(loss, [target]) for target in (0.0, 1.5)}
    yield from loss_and_slope(AROUND_ZERO, variants, "prediction", "It is lowest at the target.")
    targets, guesses = np.array([[1.0], [1.5], [2], [2.5], [13]]), np.linspace(0, 8, 81)
    yield Plot(
        "One guess for the targets 1, 1.5, 2, 2.5 and 13",
        [Line(guesses, [loss.value(targets, np.full((5, 1), guess)) for guess in guesses])],
        x_label="guess",
        y_label="loss",
        caption="The mean is 4 and the median is 2. Which does this loss choose?",
    )


@picture("BinaryCrossentropy")
def two_classes(work: Work) -> Figures:
    variants = {f"target {y:g}": along(work.subject(), [y]) for y in (0.0, 0.5, 1.0)}
    caption = "Being sure and wrong costs far more than being unsure."
    yield from loss_and_slope(PROBABILITIES, variants, "predicted probability", caption)


@picture("NegativeLog")
def fooling(work: Work) -> Figures:
    caption = "It is steepest where the generator fools nobody, and has most to learn."
    variants = {"": along(work.subject(), [1.0])}
    yield from loss_and_slope(PROBABILITIES, variants, "probability of passing as real", caption)


@picture("SoftmaxCrossentropy")
def logits(work: Work) -> Figures:
    variants = {
        "it is the true class": along(work.subject(), 0, [0.0, 0.0]),
        "another is": along(work.subject(), 1, [0.0, 0.0]),
    }
    caption = "However wrong the logit is, the slope stays bounded."
    yield from loss_and_slope(2 * AROUND_ZERO, variants, "the first of three logits", caption)


@picture("L1L2")
def weights(work: Work) -> Figures:
    def of_one_weight(penalty: Any) -> tuple[Any, Any]:
        return (
            lambda at: penalty.value(np.array([at])),
            lambda at: penalty.gradient(np.array([at]))[0],
        )

    variants = {label: of_one_weight(work.subject(*rates)) for label, rates in PENALTIES.items()}
    caption = "L1 pulls as hard on a small weight as on a large one, so it makes exact zeros."
    yield from loss_and_slope(AROUND_ZERO, variants, "weight", caption)


@picture("ActivityRegularizer")
def activity(work: Work) -> Figures:
    def of_one_activation(layer: Any) -> tuple[Any, Any]:
        passes = passes_of(work, layer)

        def value(at: float) -> float:
            passes(np.array([[at]]))
            return layer.penalty_value()

        return value, lambda at: passes(np.array([[at]]))[1](np.zeros((1, 1)))[0, 0]

    variants = {name: of_one_activation(work.subject(*rates)) for name, rates in PENALTIES.items()}
    caption = "The outputs equal the inputs. Only the loss and the gradient feel the cost."
    yield from loss_and_slope(AROUND_ZERO, variants, "activation", caption)


@picture("InvertedDropout")
def holes(work: Work) -> Figures:
    def forward(inputs: Array, p: float, training: bool) -> Array:
        layer = work.subject(p)
        layer.is_training = training
        return passes_of(work, layer)(inputs)[0]

    yield from dropped(work, forward)
