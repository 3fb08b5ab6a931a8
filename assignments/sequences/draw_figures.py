"""Draw the handout's figures: python -m assignments.sequences.draw_figures"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

FORWARD, BACKWARD = "#333333", "#c2571a"


def unrolled() -> Figure:
    figure, axes = plt.subplots(figsize=(7, 2.6))

    def arrow(start: tuple[float, float], end: tuple[float, float], colour: str) -> None:
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": colour})

    box = {"boxstyle": "round,pad=0.6", "facecolor": "#dbe9f6"}
    axes.text(-0.75, 0.06, "zeros", ha="right", va="center")
    for step in range(3):
        axes.text(step, 0, f"$h_{step}$", ha="center", va="center", size=13, bbox=box)
        axes.text(step, -1, f"$x_{step}$", ha="center", size=12)
        axes.text(step - 0.06, 0.85, "output", ha="right")
        axes.text(step + 0.04, 0.85, f"$G_{step}$", color=BACKWARD)
        axes.text(step + 0.04, -0.58, "$W$")
        axes.text(step - 0.5, 0.14, "$U$")
        arrow((step, -0.8), (step, -0.28), FORWARD)
        arrow((step - 0.06, 0.28), (step - 0.06, 0.78), FORWARD)
        arrow((step + 0.06, 0.78), (step + 0.06, 0.28), BACKWARD)
        arrow((step - (0.82 if step else 0.7), 0.06), (step - 0.18, 0.06), FORWARD)
        if step:
            arrow((step - 0.18, -0.08), (step - 0.82, -0.08), BACKWARD)
    axes.set(xlim=(-1.05, 2.4), ylim=(-1.1, 1.1))
    axes.axis("off")
    return figure


def mask() -> Figure:
    scores = np.array([[1.0, 2, 0, -1], [0, 1, 3, 1], [2, 0, 1, 2], [-1, 1, 0, 2]])
    masked = np.where(np.tri(4, dtype=bool), scores, -np.inf)
    weights = np.exp(masked) / np.exp(masked).sum(axis=1, keepdims=True)
    panels = {"scores": scores, "masked": masked, "softmax of each row": weights}
    figure, row = plt.subplots(1, 3, figsize=(8, 2.9), layout="constrained")
    for axes, (title, values) in zip(row, panels.items(), strict=True):
        axes.pcolormesh(values, cmap="Blues", vmax=2 * values.max(), edgecolors="#bbbbbb")
        for (query, key), value in np.ndenumerate(values):
            text = f"{value:.2g}".replace("inf", "∞").replace("-", "−")
            axes.text(key + 0.5, query + 0.5, text, ha="center", va="center", size=9)
        axes.set(title=title, xlabel="keys", ylabel="queries", xticks=[], yticks=[], ylim=(4, 0))
    return figure


if __name__ == "__main__":
    plt.rcParams.update({"svg.hashsalt": "sequences", "svg.fonttype": "none"})
    for draw in (unrolled, mask):
        path = Path(__file__).parent / "figures" / f"{draw.__name__}.svg"
        draw().savefig(path, metadata={"Date": None}, bbox_inches="tight")
