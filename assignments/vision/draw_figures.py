"""Draw the handout's figures: python -m assignments.vision.draw_figures"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from interface import Array, Layer
from solution.mlp import SGD
from solution.vision import ConvTranspose2D, MaxPool2D, col2im, im2col

# A title, a matrix, which of its cells to shade, and the sign to put after it.
Panel = tuple[str, Array, Array, str]


def grids(*panels: Panel) -> Figure:
    tallest = max(len(values) for _, values, _, _ in panels)
    figure, axes = plt.subplots(figsize=(8, 2.4))
    left = 0.0
    for title, values, shaded, sign in panels:
        height, width = values.shape
        for row, column in np.ndindex(height, width):
            x, y = left + column, height / 2 - row - 1
            colour = "#fbd9b5" if shaded[row, column] else "white"
            axes.add_patch(Rectangle((x, y), 1, 1, facecolor=colour, edgecolor="#555555"))
            text = f"{values[row, column]:g}"
            axes.text(x + 0.5, y + 0.5, text, ha="center", va="center")
        axes.text(left + width / 2, tallest / 2 + 0.3, title, ha="center", fontsize=9)
        axes.text(left + width + 1, 0, sign, ha="center", va="center", fontsize=14)
        left += width + 2
    axes.set(xlim=(-0.2, left - 1.8), ylim=(-tallest / 2 - 0.2, tallest / 2 + 1), aspect="equal")
    axes.axis("off")
    return figure


def built(layer: Layer, image: Array) -> Layer:
    layer.input_shape = (1, *image.shape)
    layer.build(SGD(0))
    return layer


def columns() -> Figure:
    image = np.arange(1.0, 13).reshape(3, 4)
    unfolded = im2col(image[None, None], 2)
    second = np.zeros_like(unfolded)
    second[:, :, 1] = 1
    return grids(
        ("image", image, col2im(second, (3, 4), 2)[0, 0], "→"),
        ("im2col", unfolded[0], second[0], "→"),
        ("col2im of that", col2im(unfolded, (3, 4), 2)[0, 0], 0 * image, ""),
    )


def stamps() -> Figure:
    image, kernel = np.array([[1.0, 10]]), np.arange(1.0, 7).reshape(2, 3)
    layer = ConvTranspose2D(1, (2, 3), stride=2)
    built(layer, image)
    layer.kernels[...] = kernel
    first, second = (layer.forward((image * only)[None, None])[0, 0] for only in np.eye(2))
    return grids(
        ("input", image, 0 * image, "→"),
        ("1 × kernel", first, first, "+"),
        ("10 × kernel", second, second, "="),
        ("output", first + second, first * second, ""),
    )


def overlapping_maxima() -> Figure:
    image, upstream = np.array([[1.0, 9, 2, 0], [3, 4, 5, 6]]), np.array([[10.0, 20, 40]])
    layer = built(MaxPool2D(2, stride=1), image)
    outputs = layer.forward(image[None, None])[0, 0]
    gradient = layer.backward(upstream[None, None])[0, 0]
    return grids(
        ("input", image, gradient, "→"),
        ("output", outputs, 0 * outputs, ""),
        ("grad_outputs", upstream, 0 * upstream, "→"),
        ("input gradient", gradient, gradient, ""),
    )


if __name__ == "__main__":
    plt.rcParams.update({"svg.hashsalt": "vision", "svg.fonttype": "none"})
    for draw in (columns, stamps, overlapping_maxima):
        path = Path(__file__).parent / "figures" / f"{draw.__name__}.svg"
        draw().savefig(path, bbox_inches="tight", metadata={"Date": None, "Creator": None})
