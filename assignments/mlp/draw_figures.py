"""Draw the handout's figures: python -m assignments.mlp.draw_figures"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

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


if __name__ == "__main__":
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "layerlab"})
    for draw in (passes, momentum):
        target = Path(__file__).parent / "figures" / f"{draw.__name__}.svg"
        draw().savefig(target, bbox_inches="tight", metadata={"Date": None, "Creator": None})
