"""Draw the handout's figures: python -m assignments.cnn.draw_figures"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from interface import Array
from solution.cnn import Pooling2D, convolve_numpy
from solution.mlp import SGD

# A title, a matrix, which of its cells to shade, and the sign to put after it.
Panel = tuple[str, Array, Array, str]


def row_of_grids(panels: list[Panel]) -> Figure:
    figure, axes = plt.subplots(figsize=(8, 2))
    left = 0.0
    for title, values, shaded, sign in panels:
        height, width = values.shape
        for row, column in np.ndindex(height, width):
            x, y = left + column, height / 2 - row - 1
            colour = "#fbd9b5" if shaded[row, column] else "white"
            axes.add_patch(Rectangle((x, y), 1, 1, facecolor=colour, edgecolor="#555555"))
            axes.text(x + 0.5, y + 0.5, f"{values[row, column]:g}", ha="center", va="center")
        axes.text(left + width / 2, 1.4, title, ha="center", fontsize=9)
        axes.text(left + width + 1, 0, sign, ha="center", va="center", fontsize=14)
        left += width + 2
    axes.set(xlim=(-0.2, left - 1.8), ylim=(-1.2, 2), aspect="equal")
    axes.axis("off")
    return figure


def convolution() -> Figure:
    image, kernel = np.arange(1.0, 7).reshape(2, 3), np.arange(1.0, 5).reshape(2, 2)
    result = convolve_numpy(image[None, None], kernel[None, None], 0)[0, 0]
    return row_of_grids(
        [
            ("kernel", kernel, np.zeros((2, 2)), "→"),
            ("flipped", kernel[::-1, ::-1], np.ones((2, 2)), "×"),
            ("first window of the image", image, np.array([[1, 1, 0]] * 2), "→"),
            ("sum of the products", result, np.array([[1, 0]]), ""),
        ]
    )


def pooling() -> Figure:
    image, upstream = np.array([[1.0, 5, 2, 0], [3, 4, 8, 6]]), np.array([[4.0, 8]])
    layer = Pooling2D(input_shape=(1, 2, 4))
    layer.build(SGD(0))
    outputs = layer.forward(image[None, None])[0, 0]
    gradient = layer.backward(upstream[None, None])[0, 0]
    return row_of_grids(
        [
            ("input", image, gradient, "→"),
            ("output", outputs, outputs, ""),
            ("grad_outputs", upstream, upstream, "→"),
            ("input gradient", gradient, gradient, ""),
        ]
    )


if __name__ == "__main__":
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "layerlab"})
    for draw in (convolution, pooling):
        target = Path(__file__).parent / "figures" / f"{draw.__name__}.svg"
        draw().savefig(target, bbox_inches="tight", metadata={"Date": None, "Creator": None})
