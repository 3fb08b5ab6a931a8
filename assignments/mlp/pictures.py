"""The pictures of `layerlab show mlp`."""

import numpy as np

from assignments.shared_pictures import (
    DIGITS,
    along,
    as_picture,
    competing_scores,
    curve_and_slope,
    loss_and_slope,
    mistakes,
    passes_of,
    valley,
)
from layerlab.drawing import Figures, Images, Line, Plot, Work, picture


@picture("SGD")
def rates(work: Work) -> Figures:
    optimizers = {f"lr = {lr}": work.subject(lr) for lr in (0.02, 0.07, 0.155)}
    yield from valley(optimizers, "A small rate creeps. A large one bounces between the walls.")


@picture("SGDMomentum")
def momenta(work: Work) -> Figures:
    optimizers = {f"momentum = {m}": work.subject(0.02, m) for m in (0, 0.7, 0.9)}
    yield from valley(optimizers, "At the same rate, momentum gathers speed. Too much overshoots.")


@picture("ReLU")
def bend(work: Work) -> Figures:
    caption = "One bend is enough: sums of shifted bends can follow any curve."
    yield from curve_and_slope({"": passes_of(work, work.subject())}, caption)


@picture("Softmax")
def probabilities(work: Work) -> Figures:
    yield from competing_scores(passes_of(work, work.subject()), "probability")


@picture("Dense")
def linear_map(work: Work) -> Figures:
    house = np.array([[0, 0], [1, 0], [1, 1], [0.5, 1.6], [0, 1], [0, 0], [1, 1], [0, 1]])
    lines = [Line(house[:, 0], house[:, 1], "inputs", style="path")]
    for label, weights, biases in [
        ("stretched", [[1.8, 0], [0, 0.6]], [1.6, 0]),
        ("turned", [[0.8, 0.6], [-0.6, 0.8]], [-1.5, 0]),
        ("sheared", [[1, 0], [0.8, 1]], [1.2, 1.1]),
    ]:
        passes = passes_of(
            work, work.subject(2), weights=np.array(weights), biases=np.array(biases)
        )
        moved, _ = passes(house)
        lines.append(Line(moved[:, 0], moved[:, 1], label, style="path"))
    caption = "Weights stretch, turn and shear, and biases move. Straight lines stay straight."
    yield Plot("Three layers of two units", lines, caption=caption)
    images, labels = work.images()
    layer = work.build(work.subject(10), (784,))
    layer.forward((images - images.mean(axis=0)).reshape(-1, 784))
    layer.backward(np.eye(10)[labels])
    gradient = layer.weights_grad if len(layer.weights_grad) == 10 else layer.weights_grad.T
    yield Images(
        "weights_grad, one unit at a time",
        gradient.reshape(10, 28, 28),
        labels=DIGITS,
        signed=True,
        columns=5,
        caption="Each unit got a gradient of 1 for images of its own digit, and 0 for others.",
    )


@picture("CategoricalCrossentropy")
def surprise(work: Work) -> Figures:
    yield from loss_and_slope(
        np.linspace(0.03, 1, 200),
        {"": along(work.subject(), [1.0, 0.0], [0.5])},
        "probability given to the true class",
        "Being sure and wrong costs far more than being unsure.",
    )


@picture("train_mnist_model")
def digits(work: Work) -> Figures:
    yield from mistakes(work)
    trained = work.trained
    classes = range(trained.predictions.shape[1])
    evidence = []
    for label in classes:
        outputs = trained.model.forward(trained.inputs[:200])
        gradient = trained.model.backward_from(np.eye(len(classes))[[label] * len(outputs)])
        image = as_picture(gradient.mean(axis=0))
        # Blurring hides the speckle that the random initial weights leave.
        for axis in (0, 1):
            image = np.roll(image, 1, axis) + image + np.roll(image, -1, axis)
        evidence.append(image)
    yield Images(
        "What it looks for",
        evidence,
        labels=[str(label) for label in classes],
        signed=True,
        same_scale=False,
        columns=5,
        caption="Your gradients, down to the pixels. Orange speaks for a digit, blue against.",
    )
