"""The pictures of `layerlab show torch_functions`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from assignments.shared_pictures import DIGITS, KERNELS, Passes, convolution, through_images
from layerlab.drawing import Array, Figures, Heatmap, Images, Work, picture


def _passes(function: Callable[[Any], Any]) -> Passes:
    """Run a function of one tensor on arrays."""

    def passes(array: Array) -> tuple[Array, Callable[[Array], Any]]:
        inputs = _tensor(array).requires_grad_()
        outputs = function(inputs)

        def backward(gradient: Array) -> Array:
            outputs.backward(_tensor(gradient))
            return inputs.grad.numpy()

        return outputs.detach().numpy(), backward

    return passes


def _tensor(array: Array) -> Any:
    import torch  # Late, so that reading this file does not need it.

    return torch.tensor(array)


@picture("LinearFunction")
def templates(work: Work) -> Figures:
    images, labels = work.images()
    rows = (images - images.mean(axis=0)).reshape(-1, 784)
    passes = _passes(lambda weight: work.subject.apply(_tensor(rows), weight, None))
    gradient = passes(np.zeros((10, 784)))[1](np.eye(10)[labels])
    yield Images(
        "The weight's gradient, one row at a time",
        gradient.reshape(10, 28, 28),
        labels=DIGITS,
        signed=True,
        columns=5,
        caption="Each output got a gradient of 1 for images of its own digit, and 0 for others.",
    )
    scores = passes(gradient)[0]
    yield Heatmap(
        "That gradient, used as the weight",
        np.array([scores[labels == digit].mean(axis=0) for digit in range(10)]).round(-1) / 10,
        rows=DIGITS,
        columns=DIGITS,
        caption="The outputs for each digit, in tens. After one step, the diagonal stands out.",
    )


@picture("Conv2dFunction")
def filters(work: Work) -> Figures:
    passes = _passes(lambda x: work.subject.apply(x, _tensor(KERNELS), None, (1, 1), (1, 1)))
    yield from convolution(work, passes, "Each kernel looks for one small pattern, everywhere.")


@picture("MaxPool2dFunction")
def largest(work: Work) -> Figures:
    passes = _passes(lambda x: work.subject.apply(x, (3, 3), (2, 2), (1, 1)))
    backward = "A pixel that wins several windows gets each one's."
    yield from through_images(work, passes, "Strokes grow.", backward)
