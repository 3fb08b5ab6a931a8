"""Draw the handout's figures: python -m assignments.cnn.draw_figures"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from assignments.drawing import computation_graph, save
from interface import Array
from solution.cnn import Pooling2D, convolve_numpy
from solution.mlp import SGD

# A title, a matrix, which of its cells to shade, and the sign to put after it.
Panel = tuple[str, Array, Array, str]


def row_of_grids(panels: list[Panel]) -> Figure:
    figure, axes = plt.subplots(figsize=(8, 2))
    left, top = 0.0, max(len(values) for _, values, _, _ in panels) / 2
    for title, values, shaded, sign in panels:
        height, width = values.shape
        for row, column in np.ndindex(height, width):
            x, y = left + column, height / 2 - row - 1
            colour = "#fbd9b5" if shaded[row, column] else "white"
            axes.add_patch(Rectangle((x, y), 1, 1, facecolor=colour, edgecolor="#555555"))
            axes.text(x + 0.5, y + 0.5, f"{values[row, column]:g}", ha="center", va="center")
        axes.text(left + width / 2, top + 0.4, title, ha="center", fontsize=9)
        axes.text(left + width + 1, 0, sign, ha="center", va="center", fontsize=14)
        left += width + 2
    axes.set(xlim=(-0.2, left - 1.8), ylim=(-top - 0.2, top + 1), aspect="equal")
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


def batch_norm_graph() -> Figure:
    nodes = {
        "x": (0, 0, "x"),
        "mean": (2.2, 0.7, "μ = mean of x"),
        "c": (0, 1.4, "c = x − μ"),
        "v": (2.2, 2.1, "v = mean of c²"),
        "s": (2.2, 3.1, "σ = √(v + ε)"),
        "z": (0, 3.8, "z = c / σ"),
    }
    edges = [("x", "mean", "÷ m"), ("x", "c", "× 1"), ("mean", "c", "× −1, sum")]
    edges += [("c", "v", "× 2c / m"), ("v", "s", "÷ 2σ")]
    edges += [("c", "z", "÷ σ"), ("s", "z", "× −c / σ², sum")]
    return computation_graph(nodes, edges)


def one_pixel() -> Figure:
    kernel, pixel = np.arange(1.0, 10).reshape(3, 3), np.zeros((3, 4))
    pixel[1, 1] = 1
    outputs = convolve_numpy(pixel[None, None], kernel[None, None], 1)[0, 0]
    return row_of_grids(
        [
            ("a nudge to one pixel", pixel, pixel, "∗"),
            ("kernel", kernel, np.zeros((3, 3)), "→"),
            ("how the outputs move", outputs, outputs, ""),
        ]
    )


if __name__ == "__main__":
    save(__file__, convolution, pooling, one_pixel, batch_norm_graph)
