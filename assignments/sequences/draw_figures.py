"""Draw the handout's figures: python -m assignments.sequences.draw_figures"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from assignments.drawing import BACKWARD, FORWARD, computation_graph, save


def unrolled() -> Figure:
    figure, axes = plt.subplots(figsize=(7, 2.6))

    def arrow(start: tuple[float, float], end: tuple[float, float], colour: str) -> None:
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": colour})

    box = {"boxstyle": "round,pad=0.6", "facecolor": "#dbe9f6"}
    axes.text(-0.75, 0.06, "zeros", ha="right", va="center")
    for step in range(3):
        axes.text(step, 0, f"$h_{step + 1}$", ha="center", va="center", size=13, bbox=box)
        axes.text(step, -1, f"$x_{step + 1}$", ha="center", size=12)
        axes.text(step - 0.06, 0.85, "output", ha="right")
        axes.text(step + 0.04, 0.85, f"$G_{step + 1}$", color=BACKWARD)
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


def lstm_step() -> Figure:
    nodes = {
        "z": (2.3, 0, "z = x W + h₀ U + b"),
        "c0": (-0.3, 1.2, "c₀"),
        "f": (0.6, 1.2, "f"),
        "i": (1.6, 1.2, "i"),
        "g": (2.7, 1.2, "g"),
        "o": (3.9, 1.2, "o"),
        "c1": (1.15, 2.5, "c₁ = f c₀ + i g"),
        "later": (0.1, 3.7, "later cells"),
        "h1": (2.9, 3.7, "h₁ = o tanh c₁"),
    }
    edges = [("z", "f", "× σ′"), ("z", "i", "× σ′"), ("z", "g", "× tanh′"), ("z", "o", "× σ′")]
    edges += [("c0", "c1", "× f"), ("f", "c1", "× c₀"), ("i", "c1", "× g"), ("g", "c1", "× i")]
    edges += [("c1", "h1", "× o tanh′ c₁"), ("o", "h1", "× tanh c₁"), ("c1", "later", "k")]
    return computation_graph(nodes, edges)


def attention_head() -> Figure:
    nodes = {
        "Q": (0, 0, "Q (t, e)"),
        "K": (1.8, 0, "K (t, e)"),
        "V": (3, 2.7, "V (t, e)"),
        "P": (0.9, 0.9, "P = Q Kᵀ (t, t)"),
        "S": (0.9, 1.8, "S = P / √e, masked"),
        "A": (0.9, 2.7, "A = softmax S (t, t)"),
        "O": (1.95, 3.6, "O = A V (t, e)"),
    }
    edges = [("Q", "P", "… K"), ("K", "P", "…ᵀ Q"), ("P", "S", "÷ √e")]
    edges += [("S", "A", "the softmax rule, row by row"), ("A", "O", "… Vᵀ"), ("V", "O", "Aᵀ …")]
    return computation_graph(nodes, edges)


def heads() -> Figure:
    nodes = {
        "X": (1.5, 0, "X (t, d)"),
        "QKV": (1.5, 1, "Q, K and V, each (t, d)"),
        "0": (0.3, 2, "head 0 (t, e)"),
        "1": (2.7, 2, "head 1 (t, e)"),
        "C": (1.5, 3, "C, side by side (t, d)"),
        "Y": (1.5, 4, "Y (t, d)"),
    }
    edges = [("X", "QKV", "three products with Wᵀ, added"), ("C", "Y", "a product with Wᵀ")]
    edges += [("QKV", "0", "join columns"), ("QKV", "1", "join columns")]
    edges += [("0", "C", "first e columns"), ("1", "C", "next e columns")]
    return computation_graph(nodes, edges)


if __name__ == "__main__":
    save(__file__, unrolled, mask, lstm_step, attention_head, heads)
