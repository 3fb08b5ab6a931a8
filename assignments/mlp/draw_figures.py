"""Draw the handout's figures: python -m assignments.mlp.draw_figures"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from assignments.drawing import computation_graph, save
from solution.mlp import SGD, SGDMomentum

BLUE, ORANGE = "#1f6fb2", "#c8551b"


def passes() -> Figure:
    figure, axes = plt.subplots(figsize=(8, 2))
    axes.set(xlim=(-1.1, 3.9), ylim=(-1, 1))
    axes.axis("off")
    box = {"boxstyle": "round,pad=0.5", "facecolor": "#f1f1f1", "edgecolor": "#555555"}
    for x, name in enumerate(["Dense", "ReLU", "Dense", "Softmax"]):
        axes.text(x - 0.4, 0, name, ha="center", va="center", bbox=box)
    axes.text(3.58, 0, "Loss", ha="center", va="center", bbox=box)
    for x, value in enumerate(["X", "A", "B", "C", "P"]):
        left, right = x - 1.1, x - 0.72
        axes.arrow(left, 0.12, right - left, 0, color=BLUE, width=0.012, length_includes_head=True)
        axes.arrow(
            right, -0.12, left - right, 0, color=ORANGE, width=0.012, length_includes_head=True
        )
        axes.text(x - 0.91, 0.25, value, color=BLUE, ha="center")
        axes.text(x - 0.91, -0.4, f"∂L/∂{value}", color=ORANGE, ha="center")
    axes.text(1.1, 0.75, "forward: inputs to outputs", color=BLUE, ha="center")
    axes.text(1.1, -0.85, "backward: grad_outputs to input gradient", color=ORANGE, ha="center")
    return figure


def momentum() -> Figure:
    figure, axes = plt.subplots(figsize=(8, 2.8))
    curvature = np.array([1.0, 40.0])
    x, y = np.meshgrid(np.linspace(-10.5, 2, 60), np.linspace(-1.6, 1.6, 40))
    height = curvature[0] * x**2 + curvature[1] * y**2
    axes.contour(x, y, height, np.linspace(1, 14, 8) ** 2, colors="#cccccc", linewidths=0.8)
    runs = [("SGD", SGD(0.047), BLUE), ("momentum 0.6", SGDMomentum(0.047, 0.6), ORANGE)]
    for label, optimizer, colour in runs:
        updater, path = optimizer.get_parameter_updater((2,)), [np.array([-10.0, 1.0])]
        for _ in range(15):
            path.append(updater(path[-1], curvature * path[-1]))
        axes.plot(*np.transpose(path), "o-", color=colour, markersize=3, label=f"{label}, 15 steps")
    axes.plot(0, 0, "k*", markersize=10, label="minimum")
    axes.set(xticks=[], yticks=[])
    axes.legend(loc="upper right", fontsize=9)
    return figure


def two_paths() -> Figure:
    nodes = {
        "u": (1, 0, "u = 2"),
        "a": (0, 1, "a = u + 1 = 3"),
        "b": (2, 1, "b = u² = 4"),
        "L": (1, 2, "L = a b = 12"),
    }
    edges = [("u", "a", "× 1"), ("u", "b", "× 2u"), ("a", "L", "× b"), ("b", "L", "× a")]
    return computation_graph(nodes, edges)


def softmax() -> Figure:
    nodes = {
        "x1": (0, 0, "x₁"),
        "x2": (2.6, 0, "x₂"),
        "e1": (0, 1, "exp x₁"),
        "e2": (2.6, 1, "exp x₂"),
        "s": (1.3, 1.8, "sum s"),
        "y1": (0, 2.8, "y₁"),
        "y2": (2.6, 2.8, "y₂"),
    }
    edges = []
    for i, index in ("1₁", "2₂"):
        edges += [(f"x{i}", f"e{i}", f"× exp x{index}"), (f"e{i}", "s", "× 1")]
        edges += [(f"e{i}", f"y{i}", "÷ s"), ("s", f"y{i}", f"× −y{index} / s")]
    return computation_graph(nodes, edges)


def dense() -> Figure:
    figure, rows = plt.subplots(2, 1, figsize=(4.6, 3.6))
    titles = ["One input is used by every unit of its sample", "One weight is used by every sample"]
    shaded: list[tuple[Any, ...]] = [
        (np.s_[1, 0], np.s_[0, :], np.s_[1, :]),
        (np.s_[:, 0], np.s_[0, 2], np.s_[:, 2]),
    ]
    matrices = [("X (n, d)", (3, 2), 0), ("W (d, units)", (2, 4), 3.5), ("Y (n, units)", (3, 4), 9)]
    for axes, title, parts in zip(rows, titles, shaded, strict=True):
        for (name, shape, left), part in zip(matrices, parts, strict=True):
            shade = np.zeros(shape)
            shade[part] = 0.7 if shade[part].size == 1 else 0.3
            x, y = left + np.arange(shape[1] + 1), np.arange(shape[0] + 1) - shape[0] / 2
            axes.pcolormesh(
                x, y, shade, cmap="Oranges", vmin=0, vmax=1, edgecolors="#555555", lw=0.5
            )
            axes.text(x.mean(), 2.2, name, ha="center", size=9)
        axes.text(2.75, 0, "×", ha="center", va="center")
        axes.text(8.25, 0, "→", ha="center", va="center")
        axes.set(xlim=(-0.2, 13.2), ylim=(2.6, -1.7), aspect="equal")
        axes.set_title(title, size=10)
        axes.axis("off")
    return figure


if __name__ == "__main__":
    save(__file__, passes, momentum, two_paths, softmax, dense)
