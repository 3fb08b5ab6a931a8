"""Draw the handout's figures: python -m assignments.optimizers.draw_figures"""

from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from interface import Array, Optimizer
from solution.mlp import SGD, SGDMomentum
from solution.optimizers import Adagrad, Adam, AdamW, Nadam, Nesterov, RMSprop

FIGURES = Path(__file__).parent / "figures"
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"


def valley(x: Array, y: Array) -> Array:
    return (1 - x) ** 2 / 4 + (y - x**2) ** 2


def valley_gradient(point: Array) -> Array:
    x, y = point
    return np.array([-(1 - x) / 2 - 4 * x * (y - x**2), 2 * (y - x**2)])


def descend(
    optimizer: Optimizer, gradient: Callable[[Array], Array], start: list[float], steps: int
) -> Array:
    """Every point visited, the start included: (steps + 1, len(start))."""
    update = optimizer.get_parameter_updater((len(start),))
    points = [np.array(start)]
    for _ in range(steps):
        points.append(update(points[-1], gradient(points[-1])))
    return np.array(points)


def paths() -> Figure:
    optimizers = {
        "SGD(0.05)": SGD(0.05),
        "SGDMomentum(0.03, 0.9)": SGDMomentum(0.03, 0.9),
        "Nesterov(0.03)": Nesterov(0.03),
        "Adagrad(0.4)": Adagrad(0.4),
        "RMSprop(0.06)": RMSprop(0.06),
        "Adam(0.15)": Adam(0.15),
        "AdamW(0.15, weight_decay=0.3)": AdamW(0.15, weight_decay=0.3),
        "Nadam(0.15)": Nadam(0.15),
    }
    x, y = np.meshgrid(np.linspace(-1.7, 1.6, 70), np.linspace(-0.8, 2.0, 70))
    figure = Figure(figsize=(9.5, 4.7), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True).ravel()
    for panel, (title, optimizer) in zip(panels, optimizers.items(), strict=True):
        panel.contour(x, y, valley(x, y), np.geomspace(0.03, 8, 8), colors="0.8", linewidths=0.7)
        points = descend(optimizer, valley_gradient, [-1.4, 0.9], steps=80)
        panel.plot(*points.T, ".-", color=BLUE, linewidth=0.9, markersize=3)
        panel.plot(*points[0], "o", color="black", markersize=4)
        panel.plot(1, 1, "*", color=ORANGE, markersize=10)
        panel.set_title(title, size=9)
    return figure


def steps() -> Figure:
    figure = Figure(figsize=(6, 3), layout="constrained")
    panel = figure.subplots()
    for optimizer, style, color in [
        (RMSprop(1.0), "--", ORANGE),
        (Adam(1.0), "-", BLUE),
        (Adagrad(1.0), ":", GREEN),
    ]:
        lengths = -np.diff(descend(optimizer, np.ones_like, [0.0], steps=200)[:, 0])
        panel.plot(range(1, 201), lengths, style, color=color, label=type(optimizer).__name__)
    panel.set(xlabel="step", ylabel="step length / learning rate", yscale="log")
    panel.set_yticks([0.1, 1, 10], ["0.1", "1", "10"])
    panel.set_title("The same gradient at every step")
    panel.grid(color="0.9")
    panel.legend()
    return figure


if __name__ == "__main__":
    mpl.rcParams.update({"svg.hashsalt": "layerlab", "svg.fonttype": "none", "font.size": 9})
    for draw in (paths, steps):
        draw().savefig(FIGURES / f"{draw.__name__}.svg", metadata={"Date": None})
