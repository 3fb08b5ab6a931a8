"""Draw the handout's figures: python -m assignments.objectives.draw_figures"""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from assignments.drawing import computation_graph, save
from solution.objectives import L1L2, AbsoluteError, BinaryCrossentropy, SquaredError

FIGURES = Path(__file__).parent / "figures"
BLUE, ORANGE = "#0072b2", "#d55e00"


def losses() -> Figure:
    figure = Figure(figsize=(8, 2.9), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    shown = [
        (SquaredError(), 0, np.linspace(-2, 2, 200)),
        (AbsoluteError(), 0, np.linspace(-2, 2, 200)),
        (BinaryCrossentropy(), 1, np.linspace(0.005, 0.995, 200)),
    ]
    for panel, (loss, target, predictions) in zip(panels, shown, strict=True):
        pairs = [(np.array([target]), np.array([prediction])) for prediction in predictions]
        panel.plot(predictions, [loss.value(*pair) for pair in pairs], color=BLUE, label="value")
        slopes = [loss.gradient(*pair) for pair in pairs]
        panel.plot(predictions, slopes, "--", color=ORANGE, label="slope")
        panel.set(title=f"{type(loss).__name__}, target {target}", xlabel="prediction")
        panel.set_ylim(-4, 4)
        panel.grid(color="0.9")
    panels[0].legend(loc="lower right")
    return figure


def penalties() -> Figure:
    figure = Figure(figsize=(5.6, 2.7), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    weights = np.linspace(-1, 1, 200)
    shown = {"L1L2(l1=1)": L1L2(l1=1), "L1L2(l2=1)": L1L2(l2=1)}
    for panel, (title, penalty) in zip(panels, shown.items(), strict=True):
        panel.plot(weights, [penalty.value(w) for w in weights], color=BLUE, label="value")
        panel.plot(weights, penalty.gradient(weights), "--", color=ORANGE, label="slope")
        panel.set(title=title, xlabel="weight")
        panel.grid(color="0.9")
    panels[0].legend(loc="lower right")
    return figure


def activity() -> Figure:
    nodes = {
        "x": (1, 0, "x"),
        "y": (0, 1, "y = x"),
        "L": (0, 2, "the loss L"),
        "C": (2, 1.5, "C = R(x) / n"),
        "total": (1, 3, "L + C"),
    }
    edges = [("x", "y", "× 1"), ("y", "L", "becomes g"), ("L", "total", "× 1")]
    edges += [("x", "C", "× R′(x) / n"), ("C", "total", "× 1")]
    return computation_graph(nodes, edges)


if __name__ == "__main__":
    mpl.rcParams.update({"svg.hashsalt": "layerlab", "svg.fonttype": "none", "font.size": 9})
    for draw in (losses, penalties):
        draw().savefig(FIGURES / f"{draw.__name__}.svg", metadata={"Date": None})
    save(__file__, activity)
